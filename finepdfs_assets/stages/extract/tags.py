"""Reads the structure tags of a tagged PDF: which element of the structure tree each run of text belongs to."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any

import pymupdf
from pymupdf import mupdf

from finepdfs_assets.layout.geometry import rotate_box
from finepdfs_assets.layout.tags import Element, TaggedText
from finepdfs_assets.stages.extract.broken_tags import detach_broken_tags
from finepdfs_assets.stages.extract.packed_spans import PageFrame
from finepdfs_assets.stages.extract.salvage.objects import MUPDF_ERRORS

_FLAGS = pymupdf.TEXT_CLIP | pymupdf.TEXT_COLLECT_STRUCTURE
_STANDARD_ROLE_CORRECTIONS = {"NonDtruct": "NonStruct"}  # MuPDF misspells it
MAX_DEPTH = 64  # of the structure tree; deeper elements are not read


def has_tags(document: pymupdf.Document) -> bool:
    return document.is_pdf and document.xref_get_key(document.pdf_catalog(), "StructTreeRoot")[0] != "null"


def create_tag_reader(page: pymupdf.Page, frame: PageFrame) -> Callable[[], list[TaggedText]] | None:
    """Return a function that reads the tags of `page` on the upright page, or None if it has none.

    The runs have no text, which may be hidden. After the document is closed, the function returns no runs.
    """
    if not mupdf.pdf_is_int(mupdf.pdf_dict_gets(mupdf.pdf_page_from_fz_page(page.this).obj(), "StructParents")):
        return None
    document, index = page.parent, page.number

    @cache
    def read_runs() -> list[TaggedText]:
        try:
            runs = [] if document.is_closed else read_tagged_text(document[index])
        except MUPDF_ERRORS:  # a damaged structure tree
            return []
        return [TaggedText(rotate_box(run.box, *frame), "", run.ancestors) for run in runs]

    return read_runs


def read_tagged_text(page: pymupdf.Page) -> list[TaggedText]:
    """Interpret `page`, and return its runs of text in the coordinates of the unrotated page.

    A run ends where its line or its element ends.
    """
    detach_broken_tags(page)
    _, _, width, height = page.rect
    clip = (0, 0, height, width) if page.rotation % 180 else (0, 0, width, height)
    return list(_iter_runs(page.get_textpage(clip=clip, flags=_FLAGS).extractDICT()["blocks"], ()))


def _iter_runs(blocks: Sequence[dict[str, Any]], ancestors: tuple[Element, ...]) -> Iterator[TaggedText]:
    for block in blocks:
        if block["type"] == mupdf.FZ_STEXT_BLOCK_STRUCT and len(ancestors) < MAX_DEPTH:
            role = block.get("std", "")
            path = (*ancestors[-1].path, block["index"]) if ancestors else (block["index"],)
            element = Element(_STANDARD_ROLE_CORRECTIONS.get(role, role), block.get("raw", ""), path)
            yield from _iter_runs(block.get("blocks", ()), (*ancestors, element))
        for line in block.get("lines", ()):
            if text := "".join([span["text"] for span in line["spans"]]).strip():
                yield TaggedText(line["bbox"], text, ancestors)
