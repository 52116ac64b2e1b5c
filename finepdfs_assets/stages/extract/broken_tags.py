"""Detaches a page from a structure tree whose parent links are broken, since MuPDF would follow them forever."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import pymupdf
from pymupdf import mupdf

from finepdfs_assets.stages.extract.salvage.objects import MUPDF_ERRORS, get_pdf_document


def detach_broken_tags(page: pymupdf.Page) -> None:
    """Make `page` untagged unless its elements have one root. Call it before rendering `page` or reading its tags."""
    with suppress(*MUPDF_ERRORS):
        pdf = get_pdf_document(page.parent)
        page_object = mupdf.pdf_lookup_page_obj(pdf, page.number)
        if (key := page_object.pdf_dict_gets("StructParents")).pdf_is_int():
            parent_tree = mupdf.pdf_trailer(pdf).pdf_dict_getp("Root/StructTreeRoot/ParentTree")
            array = parent_tree.pdf_lookup_number(key.pdf_to_int()).m_internal
            if not _has_one_root([mupdf.ll_pdf_array_get(array, i) for i in range(mupdf.ll_pdf_array_len(array))]):
                page_object.pdf_dict_dels("StructParents")


def _has_one_root(elements: Sequence[Any]) -> bool:
    """Return whether the `/P` links of all `elements` lead to the same dictionary, without a cycle."""
    rooted_numbers: set[int] = set()
    for node in elements:
        numbers: set[int] = set()
        while mupdf.ll_pdf_is_dict(node) and (number := mupdf.ll_pdf_to_num(node)) not in rooted_numbers:
            if number in numbers:
                return False
            numbers.add(number)
            node = mupdf.ll_pdf_dict_gets(node, "P")
        if numbers and rooted_numbers and not mupdf.ll_pdf_is_dict(node):
            return False
        rooted_numbers |= numbers
    return True
