"""Validates the page tree of a complete file, and repairs wrong `/Count` values and invalid `/Kids` entries."""

import heapq
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

import pymupdf
from pymupdf import mupdf

from finepdfs_assets.stages.extract.salvage.objects import MAX_OBJECT_COUNT, MUPDF_ERRORS, get_pdf_document

type Orphans = dict[int, list[mupdf.PdfObj]]  # pages and nodes outside the tree, by the xref in their /Parent


@dataclass(slots=True)
class _Traversal:
    pages: list[mupdf.PdfObj | None] = field(default_factory=list)  # None for an entry that leads to no page
    visited_xrefs: set[int] = field(default_factory=set)
    is_valid: bool = True


def repair_page_tree(document: pymupdf.Document) -> frozenset[int]:
    """Replace an invalid page tree with a flat one, in memory, and return the numbers of the unrecoverable pages.

    An empty page is inserted for each of those, so that the other pages keep their numbers. If no page is found, the
    tree is left empty.
    """
    pdf = get_pdf_document(document)
    if _traverse_tree(_get_root(pdf), {}).is_valid:
        return frozenset()
    # Loading every object can trigger MuPDF's xref repair, which would discard edits, so it comes before them.
    children = _group_by_parent(pdf)
    root = _get_root(pdf)
    reachable = _traverse_tree(root, {}).visited_xrefs
    orphans = {parent: [kid for kid in kids if kid.pdf_to_num() not in reachable] for parent, kids in children.items()}
    pages = _traverse_tree(root, orphans, min(mupdf.pdf_xref_len(pdf), MAX_OBJECT_COUNT)).pages
    if all(page is None for page in pages):
        pages = []
    kids = mupdf.pdf_new_array(pdf, len(pages))
    for page in pages:
        kids.pdf_array_push(_add_empty_page(pdf) if page is None else page)
    root.pdf_dict_puts("Kids", kids)
    root.pdf_dict_puts("Count", mupdf.pdf_new_int(len(pages)))
    mupdf.ll_pdf_drop_page_tree_internal(pdf.m_internal)
    return frozenset(number for number, page in enumerate(pages, 1) if page is None)


def _get_root(pdf: mupdf.PdfDocument) -> mupdf.PdfObj:
    return mupdf.pdf_trailer(pdf).pdf_dict_getp("Root/Pages")


def _traverse_tree(root: mupdf.PdfObj, orphans: Orphans, max_page_count: int = 0) -> _Traversal:
    """List the pages depth first. A stack replaces recursion, since the depth is unbounded.

    An invalid entry represents as many pages as its node's `/Count` lacks, unless that exceeds `max_page_count`.
    """
    traversal = _Traversal(visited_xrefs={root.pdf_to_num()})
    stack = [(root, 0, _iterate_kids(root, orphans, traversal))]
    invalid_indices: dict[int, int] = {}  # in `pages`, by depth in the stack
    while stack:
        node, first_index, kids = stack[-1]
        for kid in kids:
            if kid is None:
                invalid_indices[len(stack)] = len(traversal.pages)
                traversal.pages.append(None)
                continue
            traversal.visited_xrefs.add(kid.pdf_to_num())
            if not _is_page(kid):
                stack.append((kid, len(traversal.pages), _iterate_kids(kid, orphans, traversal)))
                break
            traversal.pages.append(kid)
        else:
            invalid_index = invalid_indices.pop(len(stack), None)
            stack.pop()
            deficit = node.pdf_dict_gets("Count").pdf_to_int() - (len(traversal.pages) - first_index)
            traversal.is_valid &= deficit == 0
            if invalid_index is not None and 0 < deficit <= max_page_count - len(traversal.pages):
                traversal.pages[invalid_index:invalid_index] = [None] * deficit
    return traversal


def _iterate_kids(node: mupdf.PdfObj, orphans: Orphans, traversal: _Traversal) -> Iterator[mupdf.PdfObj | None]:
    """Yield each page or unvisited node in the `/Kids` of `node`, and orphans or None for each invalid entry."""
    array = node.pdf_dict_gets("Kids")
    if array.pdf_is_array() and (array_xref := array.pdf_to_num()):
        if array_xref in traversal.visited_xrefs:  # a cycle through direct nodes, which have no xref of their own
            traversal.is_valid = False
            return
        traversal.visited_xrefs.add(array_xref)
    kids = [array.pdf_array_get(index) for index in range(array.pdf_array_len())]
    node_orphans = orphans.pop(node.pdf_to_num(), [])
    # An orphan that no invalid entry accounts for was deleted by the author, unless /Count still includes it.
    if (
        node_orphans
        and all(_is_page(kid) or _is_node(kid) for kid in kids)
        and sum(map(_count_declared_pages, kids + node_orphans)) == _count_declared_pages(node)
    ):
        kids = list(heapq.merge(kids, node_orphans, key=mupdf.pdf_to_num))
    replacements = iter(node_orphans)
    for kid in kids:
        xref = kid.pdf_to_num()
        if _is_page(kid) or (_is_node(kid) and not (xref and xref in traversal.visited_xrefs)):
            yield kid
        else:
            traversal.is_valid = False
            yield from orphans.pop(xref, None) or [next(replacements, None)]


def _is_page(entry: mupdf.PdfObj) -> bool:
    """Return whether `entry` is a page. Some producers omit or misspell its `/Type`."""
    if entry.pdf_dict_gets("Type").pdf_to_name() == "Page":
        return True
    return not _is_node(entry) and any(entry.pdf_dict_gets(key).m_internal for key in ("Contents", "MediaBox"))


def _is_node(entry: mupdf.PdfObj) -> bool:
    return entry.pdf_dict_gets("Type").pdf_to_name() == "Pages" or bool(entry.pdf_dict_gets("Kids").pdf_is_array())


def _count_declared_pages(entry: mupdf.PdfObj) -> int:
    return 1 if _is_page(entry) else int(entry.pdf_dict_gets("Count").pdf_to_int())


def _group_by_parent(pdf: mupdf.PdfDocument) -> Orphans:
    children = defaultdict(list)
    for xref in range(1, min(mupdf.pdf_xref_len(pdf), MAX_OBJECT_COUNT)):
        with suppress(*MUPDF_ERRORS):
            entry = mupdf.pdf_new_indirect(pdf, xref, 0)
            parent_xref = entry.pdf_dict_gets("Parent").pdf_to_num()
            if parent_xref and entry.pdf_dict_gets("Type").pdf_to_name() in ("Page", "Pages"):
                children[parent_xref].append(entry)
    return children


def _add_empty_page(pdf: mupdf.PdfDocument) -> mupdf.PdfObj:
    """Return a direct object: a new xref could equal that of a missing object, which others still reference."""
    return pymupdf.JM_pdf_obj_from_str(pdf, "<</Type/Page/MediaBox[0 0 595 842]>>")
