"""Works around the letters that MuPDF loses or repeats when it fits the ActualText of a cluster to its glyphs."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import pymupdf
from pymupdf import mupdf

from finepdfs_assets.layout.scripts import has_right_to_left, select_special_characters
from finepdfs_assets.stages.extract.content_editing import read_editable_content, substitute_content
from finepdfs_assets.stages.extract.content_streams import get_page_object, read_page_content
from finepdfs_assets.stages.extract.glyph_identity.page_fonts import list_values
from finepdfs_assets.stages.extract.line_repair.clusters import has_clustered_script
from finepdfs_assets.stages.extract.salvage.objects import MUPDF_ERRORS, get_pdf_document
from finepdfs_assets.stages.extract.textpage import TextPage

PageReader = Callable[[pymupdf.Page, bool], TextPage]  # takes whether to apply ActualText

MIN_PROVING_SPAN_COUNT = 100  # with ActualText on one page. If none adds a letter, the fonts' own maps are complete


@dataclass(slots=True)
class _Expectations:
    """What the earlier pages of a document were like, which saves a second reading of similar ones."""

    has_complete_maps: bool = False
    has_cluster_texts: bool = False


def read_fuller_text_page(page: pymupdf.Page, read_page: PageReader) -> TextPage:
    """Return the reading of `page` with ActualText, unless it is right-to-left and has as many letters without."""
    expectations: _Expectations = vars(page.parent).setdefault("_actual_text_expectations", _Expectations())
    plain = read_page(page, False) if expectations.has_complete_maps else None
    if plain and _has_script(plain, has_right_to_left) and "\ufffd" not in plain.glyphs.text:
        return plain
    expectations.has_complete_maps = False
    marked = _read_marked_page(page, read_page, expectations)
    if not (_has_script(marked, has_right_to_left) and (span_count := _count_actual_texts(page))):
        return marked
    plain = plain or read_page(page, False)
    if _count_letters(plain) < _count_letters(marked):
        return marked
    expectations.has_complete_maps = span_count >= MIN_PROVING_SPAN_COUNT and "\ufffd" not in plain.glyphs.text
    return plain


def _read_marked_page(page: pymupdf.Page, read_page: PageReader, expectations: _Expectations) -> TextPage:
    """Read `page` with ActualText, in which that of each Indic, Thai or Khmer cluster ends with a zero-width space."""
    text_page = None if expectations.has_cluster_texts else read_page(page, True)
    if text_page and not _has_script(text_page, has_clustered_script):
        return text_page
    if not (content := _terminate_cluster_texts(page)):
        return text_page or read_page(page, True)
    expectations.has_cluster_texts = True
    with substitute_content(get_pdf_document(page.parent), get_page_object(page), content):
        return read_page(page, True)


# In hexadecimal UTF-16, with a first character in `clusters.CLUSTERED_SCRIPTS`.
_CLUSTER_TEXT = re.compile(rb"(/ActualText ?<[Ff][Ee][Ff][Ff](?:0[9A-Fa-f]|1[07])\w\w(?:\w{4})*+)(?=>)")


def _terminate_cluster_texts(page: pymupdf.Page) -> bytes | None:
    """Return the content of `page` with a zero-width space after each cluster's ActualText, or None if it has none.

    MuPDF's faults arise only where the last glyph is mapped to the last character of the ActualText.
    """
    with suppress(*MUPDF_ERRORS):
        parts = _CLUSTER_TEXT.split(read_editable_content(get_page_object(page).pdf_dict_gets("Contents")) or b"")
        if len(parts) > 1:
            parts[1::2] = [part + b"200B" for part in parts[1::2]]
            return b"".join(parts)
    return None


def _has_script(text_page: TextPage, search: Callable[[str], object]) -> bool:
    return bool(search(select_special_characters(text_page.glyphs.text)))


def _count_letters(text_page: TextPage) -> int:
    return sum(map(str.isalpha, text_page.glyphs.text))


def _count_actual_texts(page: pymupdf.Page) -> int:
    """Count those in the content, the marked-content properties and the structure elements. A form counts as one."""
    page_object = get_page_object(page)
    resources = page_object.pdf_dict_gets_inheritable("Resources")
    dictionaries = list_values(resources.pdf_dict_gets("Properties").m_internal)
    if (key := page_object.pdf_dict_gets("StructParents")).pdf_is_int():
        parent_tree = mupdf.pdf_trailer(get_pdf_document(page.parent)).pdf_dict_getp("Root/StructTreeRoot/ParentTree")
        elements = parent_tree.pdf_lookup_number(key.pdf_to_int()).m_internal
        dictionaries += [mupdf.ll_pdf_array_get(elements, index) for index in range(mupdf.ll_pdf_array_len(elements))]
    count = sum(bool(mupdf.ll_pdf_dict_gets(dictionary, "ActualText")) for dictionary in dictionaries)
    return count + read_page_content(page).count(b"/ActualText") + bool(page.get_xobjects())
