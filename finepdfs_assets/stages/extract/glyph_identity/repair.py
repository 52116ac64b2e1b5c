"""Decides which fonts of a document to examine, and keeps their corrections installed."""

import re
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial

import pymupdf
from pymupdf import mupdf

from finepdfs_assets.layout.scripts import select_special_characters
from finepdfs_assets.stages.extract.actual_text import PageReader, read_fuller_text_page
from finepdfs_assets.stages.extract.glyph_identity.font_state import FontState
from finepdfs_assets.stages.extract.glyph_identity.guesses import Words
from finepdfs_assets.stages.extract.glyph_identity.identification import resolve_conflicts
from finepdfs_assets.stages.extract.glyph_identity.labels import (
    DOUBLED_LETTER,
    has_borrowed_names,
    is_math_font,
    is_pi_font,
    read_label,
)
from finepdfs_assets.stages.extract.glyph_identity.loaded_font import (
    SIMPLE_FONT_CODES,
    LoadedFont,
    format_object,
    get_name,
    load_font,
    remove_subset_prefix,
)
from finepdfs_assets.stages.extract.glyph_identity.page_fonts import FontLister, PdfObject
from finepdfs_assets.stages.extract.glyph_identity.scaled_content import select_scaled_fonts
from finepdfs_assets.stages.extract.glyph_identity.symbol_fonts import find_glyph_order, find_symbol_encoding
from finepdfs_assets.stages.extract.glyph_identity.type3 import ScaledFont, scale_font
from finepdfs_assets.stages.extract.glyph_identity.unknown import has_unknown_character
from finepdfs_assets.stages.extract.glyph_identity.words import read_words
from finepdfs_assets.stages.extract.salvage.objects import MUPDF_ERRORS, get_pdf_document
from finepdfs_assets.stages.extract.textpage import TextPage

_has_misread_name = re.compile(r"_|/[A-Za-z]{0,2}\d").search  # MuPDF reads `f_t` as `f`, and `a65` as a code


@dataclass(slots=True)
class _DocumentState:
    lister: FontLister = field(default_factory=FontLister)
    fonts: dict[int, FontState] = field(default_factory=dict)
    scaled_fonts: dict[int, ScaledFont] = field(default_factory=dict)
    orientations: dict[int, bool] = field(default_factory=dict)  # `is_upside_down`, by the xref of each copy
    scaled_streams: set[int] = field(default_factory=set)  # the xrefs of the pages and forms that select those


def read_identified_page(page: pymupdf.Page, read_page: PageReader) -> TextPage:
    """Read `page` with corrected fonts. It is read again if its text reveals a fault that is fixed."""
    fonts = _PageFonts(page)
    text_page = read_fuller_text_page(page, read_page)
    return read_fuller_text_page(page, read_page) if fonts.identify_unknown_glyphs(text_page) else text_page


def correct_garbled_fonts(page: pymupdf.Page) -> bool:
    """Identify the glyphs of `page`, whose text is garbled, by shape. Return whether parsing it again may help."""
    return _PageFonts(page).distrust_fonts()


class _PageFonts:
    """The fonts of a page. Creating it corrects those whose faults the text would not reveal."""

    def __init__(self, page: pymupdf.Page) -> None:
        self._page, self._pdf = page, get_pdf_document(page.parent)
        # The state is kept in the document, so that both have the same lifetime.
        self._document: _DocumentState = vars(page.parent).setdefault("_glyph_identity_state", _DocumentState())
        page_object = mupdf.pdf_lookup_page_obj(self._pdf, page.number)
        self._resources = mupdf.pdf_dict_gets_inheritable(page_object, "Resources").m_internal
        self._fonts = self._document.lister.list_fonts(self._resources)
        if self._fonts.keys() - self._document.fonts.keys():
            with suppress(*MUPDF_ERRORS):
                self._scale_type3_fonts(page_object)
        for key, dictionary in self._fonts.items():
            state = self._document.fonts.get(key)
            if not state or state.cmap or state.font_name:
                with suppress(*MUPDF_ERRORS):
                    self._prepare_font(key, dictionary)

    def _load_font(self, dictionary: PdfObject) -> AbstractContextManager[LoadedFont]:
        return load_font(self._pdf, self._resources, dictionary)

    def _scale_type3_fonts(self, page_object: mupdf.PdfObj) -> None:
        """Replace the fonts whose unit is not an em. The largest are measured first, as the others lean on them."""
        states, scaled_fonts = self._document.fonts, self._document.scaled_fonts
        new_keys = [key for key in self._fonts if key not in states and key not in scaled_fonts]
        counts = {key: count for key in new_keys if (count := _count_procedures(self._fonts[key]))}
        for key in sorted(counts, key=lambda key: -counts[key]):
            if mupdf.ll_pdf_is_indirect(dictionary := self._fonts[key]):
                with suppress(*MUPDF_ERRORS), self._load_font(dictionary) as font:
                    if scaled_font := scale_font(self._pdf, font, list(scaled_fonts.values())):
                        scaled_fonts[key] = scaled_font
                        self._document.orientations[scaled_font.reference.pdf_to_num()] = scaled_font.is_upside_down
        if keys := self._fonts.keys() & scaled_fonts.keys():
            select_scaled_fonts(self._pdf, page_object, scaled_fonts, self._document.scaled_streams)
            self._fonts = {key: font for key, font in self._fonts.items() if key not in keys}
            references = [scaled_fonts[key].reference for key in keys]
            self._fonts |= {reference.pdf_to_num(): reference.m_internal for reference in references}

    def _prepare_font(self, key: int, dictionary: PdfObject) -> None:
        if state := self._document.fonts.get(key):
            with self._load_font(dictionary) as font:  # MuPDF may have evicted the font from its cache
                state.install(font)
            return
        subtype = get_name(dictionary, "Subtype")
        state = self._document.fonts[key] = FontState(
            subtype == "Type0", is_upside_down=self._document.orientations.get(key)
        )
        name = remove_subset_prefix(get_name(dictionary, "BaseFont"))
        if state.is_composite:
            if codes := list(find_glyph_order(name) or (SIMPLE_FONT_CODES if find_symbol_encoding(name) else ())):
                with self._load_font(dictionary) as font:
                    codes = font.list_declared_codes(codes)  # the others show as unknown, if the page uses them
                    state.add_corrections(font, {code: text for code in codes if (text := read_label(font, code))})
            return
        is_symbolic = is_math_font(name) or find_symbol_encoding(name)
        is_suspect = (
            _count_procedures(dictionary)
            if subtype == "Type3"
            else is_symbolic or is_pi_font(name) or _has_misread_names(dictionary)
        )
        may_conflict = not is_symbolic and subtype == "Type1" and mupdf.ll_pdf_dict_gets(dictionary, "ToUnicode")
        if is_suspect or may_conflict:
            with self._load_font(dictionary) as font:
                if is_suspect:
                    state.is_distrusted = has_borrowed_names(font)
                    self._examine_fonts({font: state})
                if may_conflict and not state.is_distrusted:
                    state.add_corrections(font, resolve_conflicts(font))

    def identify_unknown_glyphs(self, text_page: TextPage) -> bool:
        """Examine the fonts that left unknown characters in `text_page`. Return whether any glyph was corrected."""
        if not _has_fault(select_special_characters(text_page.glyphs.text)):
            return False
        if not (states := {key: state for key, state in self._get_states().items() if not state.is_exhausted}):
            return False
        spans = [span for raw_line in text_page.list_lines() for span in raw_line["spans"]]
        span_fonts = {remove_subset_prefix(span["font"]) for span in spans if _has_fault(span["text"])}
        with self._load_fonts(states if span_fonts else {}) as fonts:
            return self._examine_fonts(
                {font: state for font, state in fonts.items() if remove_subset_prefix(font.program.name) in span_fonts}
            )

    def distrust_fonts(self) -> bool:
        """Check every glyph of the page against its shape. Return whether any of its fonts has corrections."""
        states = self._get_states()
        hopeful = {key: state for key, state in states.items() if state.may_be_recovered}
        with self._load_fonts(hopeful) as fonts:
            fonts = {
                font: state
                for font, state in fonts.items()
                if (font.has_own_glyphs or state.is_composite)
                and not (is_math_font(font.name) or find_symbol_encoding(font.name))
            }
            for state in fonts.values():
                if not state.is_distrusted:
                    state.is_distrusted, state.examined_codes = True, set()
            self._examine_fonts(fonts)
        return any(state.corrections for state in states.values())

    def _get_states(self) -> dict[int, FontState]:
        return {key: state for key in self._fonts if (state := self._document.fonts.get(key))}

    @contextmanager
    def _load_fonts(self, states: Mapping[int, FontState]) -> Iterator[dict[LoadedFont, FontState]]:
        """Yield `states` by font instead of by key, without the fonts that can't be loaded."""
        with ExitStack() as stack:
            fonts = {}
            for key, state in states.items():
                with suppress(*MUPDF_ERRORS):
                    fonts[stack.enter_context(self._load_font(self._fonts[key]))] = state
            yield fonts

    def _examine_fonts(self, fonts: Mapping[LoadedFont, FontState]) -> bool:
        """Return whether a glyph of `fonts` was corrected. The page is interpreted at most once, for all of them."""
        words: dict[LoadedFont, Words] = {}

        def get_words(font: LoadedFont) -> Words:
            if not words:
                words.update(read_words(self._page, list(fonts)))
            return words[font]

        is_corrected = False
        for font, state in fonts.items():
            with suppress(*MUPDF_ERRORS):
                is_corrected |= state.examine_page(font, partial(get_words, font))
        return is_corrected


def _count_procedures(dictionary: PdfObject) -> int:
    """Return the number of glyphs of a Type 3 font, or 0 for any other font and for one that describes itself fully."""
    if not (procedures := mupdf.ll_pdf_dict_gets(dictionary, "CharProcs")):
        return 0
    is_described = all(mupdf.ll_pdf_dict_gets(dictionary, key) for key in ("ToUnicode", "FontDescriptor"))
    return 0 if is_described else mupdf.ll_pdf_dict_len(procedures)


def _has_fault(text: str) -> bool:
    if text.isascii():
        return not text.isprintable() and bool(has_unknown_character(text))
    return bool(has_unknown_character(text) or DOUBLED_LETTER.search(text))


def _has_misread_names(dictionary: PdfObject) -> bool:
    differences = mupdf.ll_pdf_dict_getp(dictionary, "Encoding/Differences")
    return bool(differences and _has_misread_name(format_object(differences)))
