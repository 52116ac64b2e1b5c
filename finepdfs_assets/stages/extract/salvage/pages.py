"""Recovery of the pages of a truncated PDF, and construction of a new page tree for them."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

import pymupdf
from pymupdf import mupdf

from finepdfs_assets.errors import DocumentError
from finepdfs_assets.stages.extract.salvage.fallback_fonts import replace_fonts
from finepdfs_assets.stages.extract.salvage.objects import RecoveredObjects, parse_references

INHERITABLE_KEYS = ("Resources", "MediaBox", "CropBox", "Rotate")
MIN_PAGE_SIZE_POINTS = (595, 842)  # A4, for pages without a MediaBox
MAX_PAGE_SIDE_POINTS = 14_400  # the limit of the PDF format
_FONT_OPERATOR = re.compile(rb"/([\w.+#-]{1,127})\s+[-+.\d]{1,20}\s+Tf")
_TEXT_OPERATOR = re.compile(rb"[)>\]]\s?T[jJ]")


@dataclass
class _Page:
    xref: int
    content_xrefs: list[int]
    attributes: dict[str, str] = field(default_factory=dict)  # the recovered values of `INHERITABLE_KEYS`
    fonts: dict[str, int] = field(default_factory=dict)  # the xref of each font that the content selects, by name


def salvage_pdf(data: bytes, max_pages: int) -> tuple[pymupdf.Document, frozenset[int]]:
    """Return a document of the recovered pages, and the numbers of those with missing content, fonts or images."""
    document = pymupdf.open(stream=data[: data.rfind(b"endobj") + len(b"endobj")], filetype="pdf")
    if document.needs_pass:
        raise DocumentError("encrypted", "the file needs a password")
    objects = RecoveredObjects(document)
    pages = _find_pages(objects)
    if not any(xref in objects for page in pages for xref in page.content_xrefs):
        raise DocumentError("corrupt", "the file is damaged or truncated, and no page can be recovered")
    pages = pages[: max_pages + 1]  # enough for the caller to reject the file
    _assign_fonts(objects, pages)
    damaged_numbers = frozenset(number for number, page in enumerate(pages, 1) if _is_damaged(objects, page))
    _write_page_tree(objects, pages)
    replace_fonts(objects, _find_missing_fonts(objects, pages))
    _fit_media_boxes(document, [index for index, page in enumerate(pages) if "MediaBox" not in page.attributes])
    return document, damaged_numbers


def _find_pages(objects: RecoveredObjects) -> list[_Page]:
    """Return the pages in tree order if the tree is complete, else in file order with one for each orphan stream."""
    pages = {xref: _read_page(objects, xref) for xref in objects.find_by_type("Page")}
    if tree_order := _read_tree_order(objects):
        return [pages[xref] for xref in tree_order]
    referenced_xrefs = {xref for page in pages.values() for xref in page.content_xrefs}
    orphan_pages = [
        _Page(objects.add_object("<</Type/Page>>"), [xref])
        for xref in objects.iter_untyped_streams()
        if xref not in referenced_xrefs and _has_text_operators(objects.read_stream(xref))
    ]
    return sorted([*pages.values(), *orphan_pages], key=lambda page: objects.get_file_offset(page.content_xrefs))


def _has_text_operators(content: bytes) -> bool:
    return bool(_FONT_OPERATOR.search(content) and _TEXT_OPERATOR.search(content))


def _read_tree_order(objects: RecoveredObjects) -> list[int] | None:
    """Return the page xrefs of a complete tree, or None. Such a tree excludes the pages that the author deleted."""
    node_xrefs, page_xrefs = set(objects.find_by_type("Pages")), set(objects.find_by_type("Page"))
    roots = [xref for xref in node_xrefs if "/Parent" not in objects.sources[xref]]
    order, visited = [], set()
    stack = [max(roots)] if roots else []
    while stack:
        if (xref := stack.pop()) in visited:
            continue
        visited.add(xref)
        if xref in node_xrefs:
            stack += reversed(objects.get_references(xref, "Kids"))
        elif xref in page_xrefs:
            order.append(xref)
        else:
            return None
    return order


def _read_page(objects: RecoveredObjects, xref: int) -> _Page:
    page = _Page(xref, objects.get_references(xref, "Contents"))
    for key in INHERITABLE_KEYS:
        if value := objects.get_inherited_value(xref, key):
            page.attributes[key] = value
    return page


def _assign_fonts(objects: RecoveredObjects, pages: list[_Page]) -> None:
    """Set `fonts` of each page.

    A page without resources gets the font that all other pages use under the same name, or else a missing font.
    """
    fonts_by_resources = _read_font_resources(objects, pages)
    xrefs_by_name: defaultdict[str, set[int]] = defaultdict(set)
    for fonts in fonts_by_resources.values():
        for name, xref in fonts.items():
            xrefs_by_name[name].add(xref)
    for page in pages:
        names = _read_font_names(objects, page)
        if resources := page.attributes.get("Resources"):
            fonts = fonts_by_resources[resources]
            page.fonts = {name: xref for name, xref in fonts.items() if name in names or not names}
            continue
        for name in sorted(names):
            if len(xrefs_by_name[name]) != 1:
                xrefs_by_name[name] = {objects.add_object("null")}
            (page.fonts[name],) = xrefs_by_name[name]


def _read_font_resources(objects: RecoveredObjects, pages: list[_Page]) -> dict[str, dict[str, int]]:
    distinct_resources = dict.fromkeys(page.attributes.get("Resources") for page in pages)
    return {resources: objects.read_fonts(resources) for resources in distinct_resources if resources}


def _read_font_names(objects: RecoveredObjects, page: _Page) -> set[str]:
    return {name.decode() for xref in page.content_xrefs for name in _FONT_OPERATOR.findall(objects.read_stream(xref))}


def _is_damaged(objects: RecoveredObjects, page: _Page) -> bool:
    resources = page.attributes.get("Resources")
    return resources is None or objects.has_missing_dependency([*page.content_xrefs, *parse_references(resources)])


def _find_missing_fonts(objects: RecoveredObjects, pages: list[_Page]) -> dict[int, list[int]]:
    """Return the indices of the pages that select each missing font, by its xref."""
    pages_by_font: defaultdict[int, list[int]] = defaultdict(list)
    for index, page in enumerate(pages):
        for font in page.fonts.values():
            pages_by_font[font].append(index)
    return {font: indices for font, indices in pages_by_font.items() if objects.is_missing_font(font)}


def _write_page_tree(objects: RecoveredObjects, pages: list[_Page]) -> None:
    """Write a new tree and new page objects, without annotations and other references to missing objects."""
    document, root = objects.document, objects.add_object("null")
    media_box = f"[0 0 {MAX_PAGE_SIDE_POINTS} {MAX_PAGE_SIDE_POINTS}]"
    for page in pages:
        fonts = "".join(f"/{name} {xref} 0 R" for name, xref in page.fonts.items())
        attributes = {"Resources": f"<</Font<<{fonts}>>>>", "MediaBox": media_box} | page.attributes
        entries = "".join(f"/{key} {value}" for key, value in attributes.items())
        contents = _format_array(xref for xref in page.content_xrefs if xref in objects)
        document.update_object(page.xref, f"<</Type/Page/Parent {root} 0 R/Contents{contents}{entries}>>")
    kids = _format_array(page.xref for page in pages)
    document.update_object(root, f"<</Type/Pages/Count {len(pages)}/Kids{kids}>>")
    catalog = objects.add_object(f"<</Type/Catalog/Pages {root} 0 R>>")
    document.xref_set_key(-1, "Root", f"{catalog} 0 R")
    mupdf.ll_pdf_drop_page_tree_internal(objects.pdf.m_internal)


def _fit_media_boxes(document: pymupdf.Document, page_indices: list[int]) -> None:
    """Give the pages at `page_indices` one MediaBox that contains all their text."""
    width, height = MIN_PAGE_SIZE_POINTS
    for index in page_indices:
        for _, top, right, *_ in document[index].get_text("blocks"):
            width, height = max(width, right + 1), max(height, MAX_PAGE_SIDE_POINTS - top + 1)
    for index in page_indices:
        document.xref_set_key(document.page_xref(index), "MediaBox", f"[0 0 {width:.0f} {height:.0f}]")


def _format_array(xrefs: Iterable[int]) -> str:
    return f"[{' '.join(f'{xref} 0 R' for xref in xrefs)}]"
