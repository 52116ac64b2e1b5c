"""Detection of ruled and unruled tables, and their rendering as Markdown."""

from finepdfs_assets.layout.tables.detection import detect_document_tables
from finepdfs_assets.layout.tables.markdown import render_table
from finepdfs_assets.layout.tables.page_text import PageText, TableDetection
from finepdfs_assets.layout.tables.table import Cell, Table, build_table

__all__ = ["Cell", "PageText", "Table", "TableDetection", "build_table", "detect_document_tables", "render_table"]
