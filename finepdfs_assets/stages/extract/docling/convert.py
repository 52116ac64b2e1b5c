"""Runs Docling's stages directly. Its standard pipeline imports torch, and cannot skip the pages that need OCR."""

from collections.abc import Sequence
from pathlib import Path

import pymupdf
from docling.datamodel import base_models
from docling.datamodel.document import ConversionResult, InputDocument
from docling.datamodel.pipeline_options import LayoutPostprocessorOptions
from docling.models.stages.layout.layout_postprocessing_model import LayoutPostprocessingModel
from docling.models.stages.page_assemble.page_assemble_model import PageAssembleModel, PageAssembleOptions
from docling.models.stages.reading_order.readingorder_model import ReadingOrderModel, ReadingOrderOptions

from finepdfs_assets.corpus.document import DOCLING_EXTRACTOR, Page
from finepdfs_assets.layout.joining import LineJoiner
from finepdfs_assets.stages.extract.docling.backend import PyMuPdfPage
from finepdfs_assets.stages.extract.docling.export import render_pages
from finepdfs_assets.stages.extract.docling.heron import Heron, HeronOptions
from finepdfs_assets.stages.extract.parse import ParsedPage


class _Assembler(PageAssembleModel):
    """Joins a region's lines like the native engine. Docling drops real hyphens, and inserts spaces into Chinese."""

    def __init__(self, joiner: LineJoiner) -> None:
        super().__init__(PageAssembleOptions())
        self._joiner = joiner

    def sanitize_text(self, lines: list[str]) -> str:
        return self._joiner.join_lines(texts) if (texts := [line for line in lines if line]) else ""


def convert_document(document: pymupdf.Document, parsed_pages: Sequence[ParsedPage], model_path: Path) -> list[Page]:
    """Return one `Page` for each of `parsed_pages`, using the layout model at `model_path`."""
    joiner = LineJoiner([page.geometry.lines for page in parsed_pages])
    stages = (
        Heron(options=HeronOptions(path=model_path)),
        LayoutPostprocessingModel(options=LayoutPostprocessorOptions()),
        _Assembler(joiner),
    )
    input_document = InputDocument.model_construct(
        file=Path("document.pdf"), document_hash="0", format=base_models.InputFormat.PDF
    )
    result = ConversionResult(input=input_document)
    backends = {page.number: _create_backend(document, page) for page in parsed_pages}
    for number, backend in backends.items():
        page = base_models.Page(page_no=number, size=backend.get_size(), parsed_page=backend.get_segmented_page())
        page._backend = backend
        for stage in stages:
            (page,) = stage(result, [page])
        page._image_cache, page.parsed_page = {}, None  # as in Docling's pipeline, to bound memory
        assert page.assembled is not None
        result.pages.append(page)
        result.assembled.elements += page.assembled.elements
    texts = render_pages(ReadingOrderModel(ReadingOrderOptions())(result), backends, joiner)
    return [Page(number, text, DOCLING_EXTRACTOR) for number, text in texts.items()]


def _create_backend(document: pymupdf.Document, parsed: ParsedPage) -> PyMuPdfPage:
    page = document[parsed.number - 1]
    page.set_rotation(-90 * parsed.turns % 360)
    return PyMuPdfPage(page, parsed.geometry)
