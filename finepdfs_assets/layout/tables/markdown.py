"""Markdown rendering of tables."""

from finepdfs_assets.formats.markdown import format_pipe_table
from finepdfs_assets.layout.math.markup import render_inline_formulas
from finepdfs_assets.layout.tables.table import Table


def render_table(table: Table) -> str:
    """Render `table` as a pipe table. That syntax has exactly one header row, which is empty if `table` has none."""
    rows = [[render_inline_formulas(cell.text, in_table=True) for cell in row] for row in table.rows]
    return format_pipe_table(rows if table.header_row_count else [[], *rows])
