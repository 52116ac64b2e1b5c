"""Identifies the glyphs of one font: by what the font states, then by their shapes, then by the text that they form."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

from pymupdf import mupdf

from finepdfs_assets.stages.extract.glyph_identity.glyph_names import resolve_glyph_name
from finepdfs_assets.stages.extract.glyph_identity.guesses import Words
from finepdfs_assets.stages.extract.glyph_identity.labels import (
    SYMBOL_PAGE,
    is_math_font,
    read_label,
    read_program_cmap,
)
from finepdfs_assets.stages.extract.glyph_identity.loaded_font import SIMPLE_FONT_CODES, LoadedFont
from finepdfs_assets.stages.extract.glyph_identity.outlines import GlyphImage, render_glyph
from finepdfs_assets.stages.extract.glyph_identity.shape_model import load_shape_model
from finepdfs_assets.stages.extract.glyph_identity.shapes import (
    GLYPH_ORDERS,
    SIMPLE_ENCODINGS,
    FontContext,
    compare_readings,
    read_shapes,
)
from finepdfs_assets.stages.extract.glyph_identity.symbol_fonts import (
    SYMBOL,
    find_private_use_encoding,
    find_symbol_encoding,
)
from finepdfs_assets.stages.extract.glyph_identity.type3 import is_upside_down
from finepdfs_assets.stages.extract.glyph_identity.unknown import is_known
from finepdfs_assets.stages.extract.salvage.encodings import ASCII, Encoding

# Scripts whose letters change shape with their neighbours. Their unmapped glyphs are such forms, not Latin letters.
_has_shaped_script = re.compile("[\u0590-\u1cff\ufb1d-\ufefc]").search
MAX_SHAPED_FRACTION = 0.1  # of the identified glyphs of a font that is read by shape
MAX_RENDERED_GLYPH_COUNT = 400  # at a time; a font with more unknown glyphs has ideographs


@dataclass(slots=True)
class Identification:
    texts: Encoding = field(default_factory=dict)
    font_name: str = ""  # for a Type 3 font, whose own name says nothing about its style
    is_upside_down: bool | None = None  # None if no glyph was rendered
    has_shaped_script: bool = False


@dataclass(frozen=True, slots=True)
class Examination:
    codes: Sequence[int]
    read_words: Callable[[], Words]  # of the page at hand
    is_upside_down: bool | None  # None if it is not known
    is_distrusted: bool


def identify_glyphs(font: LoadedFont, examination: Examination) -> Identification:
    """Return the text of those codes of `examination` that can be identified."""
    codes = examination.codes
    texts = {code: text for code in codes if (text := read_label(font, code))}
    shaped_count = sum(map(bool, map(_has_shaped_script, texts.values())))
    states_shaped_script = shaped_count > MAX_SHAPED_FRACTION * len(texts)
    is_shaped = states_shaped_script and not examination.is_distrusted
    if not is_shaped and _has_broken_map(font, codes):
        examination = replace(examination, is_distrusted=True)
    if is_distrusted := examination.is_distrusted:
        texts |= {code: text for code in codes if is_known(text := read_program_cmap(font, code))}
    result = Identification(texts, is_upside_down=examination.is_upside_down, has_shaped_script=is_shaped)
    if font.has_own_glyphs and not is_shaped:
        unstated = [code for code in codes if is_distrusted or code not in texts or _is_guessed(font, code)]
        needs_style = font.subtype == "Type3" and not mupdf.ll_pdf_dict_gets(font.dictionary, "FontDescriptor")
        if (unstated or needs_style) and len(unstated) <= MAX_RENDERED_GLYPH_COUNT:
            stated_texts = texts.copy()
            _add_shapes(font, examination, unstated, result)
            result.has_shaped_script = states_shaped_script and result.texts == stated_texts  # no shape refutes it
    return result


MIN_BROKEN_CODE_COUNT = 6
MIN_BROKEN_CODE_FRACTION = 0.25


def _has_broken_map(font: LoadedFont, codes: Sequence[int]) -> bool:
    """Return whether ToUnicode has control characters for so many `codes` that its other values are doubtful too."""
    if len(codes) < MIN_BROKEN_CODE_COUNT or is_math_font(font.name) or not font.has_declared_map:
        return False
    count = sum(unicodedata.category(font.get_declared_text(code)[:1].strip("\0") or " ") == "Cc" for code in codes)
    return count >= max(MIN_BROKEN_CODE_COUNT, MIN_BROKEN_CODE_FRACTION * len(codes))


def _is_guessed(font: LoadedFont, code: int) -> bool:
    """Return whether MuPDF's text for `code` rests only on the code, or on a name that was derived from it."""
    if font.subtype == "Type0" or is_known(font.get_declared_text(code)) or find_symbol_encoding(font.name):
        return False
    if font.subtype == "Type3":
        return not font.name or not resolve_glyph_name(font.get_glyph_name(code))
    if font.has_named_encoding or resolve_glyph_name(font.get_glyph_name(code), True):
        return False
    return ord(font.get_encoded_text(code) or "\0") not in find_private_use_encoding(font.name)


def _render_glyphs(font: LoadedFont, codes: Sequence[int]) -> dict[int, GlyphImage]:
    return {code: image for code in codes if (image := render_glyph(font.program, font.get_glyph_id(code)))}


def _add_shapes(font: LoadedFont, examination: Examination, unstated: Sequence[int], result: Identification) -> None:
    """Identify the `unstated` codes. In a Type 3 font, all glyphs help to tell its encoding and style."""
    codes, is_type3 = examination.codes, font.subtype == "Type3"
    images = _render_glyphs(font, codes if is_type3 else [code for code in unstated if font.get_glyph_id(code)])
    if not images:
        _add_spaces(font, unstated if result.texts else (), result, False)  # a font without ink may stand for text
        return
    if result.is_upside_down is None:
        result.is_upside_down = is_type3 and is_upside_down(font, list(images.values()), 1)
    if result.is_upside_down:
        images = {code: image.flip() for code, image in images.items()}
    is_mostly_stated = not is_type3 and 2 * len(unstated) < len(codes)
    candidates = [] if is_mostly_stated else _list_candidates(font, images)
    current = {code: result.texts.get(code, "") for code in images}
    stated_texts = [result.texts[code] for code in result.texts.keys() - set(unstated)]
    context = FontContext(current, candidates, stated_texts, examination.read_words, examination.is_distrusted)
    reading = read_shapes(images, context)
    result.texts |= {code: reading.texts[code] for code in unstated if code in reading.texts}
    if reading.texts or is_mostly_stated:
        _add_spaces(font, [code for code in unstated if code not in images], result, examination.is_distrusted)
    if is_type3 and not font.name and reading.texts:
        result.font_name = f"Type3-{reading.math_font or _describe_style(images, reading.texts)}"


def _list_candidates(font: LoadedFont, codes: Iterable[int]) -> list[tuple[str, Encoding]]:
    """Return the encodings that `font` may follow. Windows keeps a symbol font's own codes in its private-use page."""
    values = {code: ord(font.get_current_text(code)[:1] or "\0") for code in codes}
    page_codes = {code: value & 0xFF for code, value in values.items() if value in SYMBOL_PAGE}
    candidates = [
        ("", {code: encoding.get(page_code, "") for code, page_code in page_codes.items()})
        for encoding in (SYMBOL, ASCII)
        if page_codes
    ]
    return candidates + (GLYPH_ORDERS if font.subtype == "Type0" else [*SIMPLE_ENCODINGS, ("", SYMBOL)])


def _add_spaces(font: LoadedFont, blank_codes: Iterable[int], result: Identification, overrides: bool) -> None:
    """Identify those of `blank_codes` that advance as spaces. Glyph 0 stands for a missing glyph."""
    for code in blank_codes:
        glyph_id = font.get_glyph_id(code)
        is_present = 0 < glyph_id < (font.program.glyph_count or len(SIMPLE_FONT_CODES))
        if (
            is_present
            and mupdf.ll_fz_advance_glyph(font.program, glyph_id, 0) > 0
            and (overrides or code not in result.texts)
        ):
            result.texts[code] = " "


MIN_MONOSPACED_LETTER_COUNT = 5
MAX_MONOSPACED_DEVIATION_EMS = 0.025


def _describe_style(images: dict[int, GlyphImage], texts: Encoding) -> str:
    letters = [image for code, image in images.items() if texts.get(code, "").isalnum()]
    if not letters:
        return "Regular"
    is_bold, is_italic = load_shape_model().predict_style(letters)
    advances = [image.advance for code, image in images.items() if texts.get(code, "").isalpha()]
    is_mono = (
        len(advances) >= MIN_MONOSPACED_LETTER_COUNT and max(advances) - min(advances) < MAX_MONOSPACED_DEVIATION_EMS
    )
    return "Mono" * is_mono + "Bold" * is_bold + "Italic" * is_italic or "Regular"


MIN_NAME_LIKELIHOOD_RATIO = 100  # above that of two letters that look alike, such as `i` and Cyrillic `і`
_PLAIN_CODES = range(33, 127)


def resolve_conflicts(font: LoadedFont) -> Encoding:
    """Return what the glyph names say, where ToUnicode contradicts them and the shapes agree with them."""
    if not font.has_own_glyphs or not font.list_conflicting_codes(_PLAIN_CODES):
        return {}
    named = {code: resolve_glyph_name(font.get_glyph_name(code)) for code in font.simple_codes}
    declared = {code: font.get_current_text(code) for code in named}
    codes = [code for code, text in named.items() if text and _fold_text(text) != _fold_text(declared[code])]
    if not any(named[code].isalnum() or named[code] in ".," for code in codes):
        return {}
    ratios = compare_readings(images, named, declared) if (images := _render_glyphs(font, codes)) else {}
    refuted_codes = [code for code, ratio in ratios.items() if ratio > MIN_NAME_LIKELIHOOD_RATIO]
    return {code: named[code] for code in (codes if 2 * len(refuted_codes) > len(ratios) > 0 else refuted_codes)}


def _fold_text(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


MIN_INFERRED_GLYPH_COUNT = 12  # in a font whose encoding is inferred from its text


def infer_from_text(font: LoadedFont, words: Words) -> Encoding:
    """Return the glyph order that makes `words` read like language, if `font` has no shapes to go by."""
    from finepdfs_assets.stages.extract.salvage.encoding_inference import infer_encoding

    codes = {code for word in words for code in word}
    if len(codes) < MIN_INFERRED_GLYPH_COUNT or (
        font.has_own_glyphs
        and _render_glyphs(font, [code for code in codes if font.get_glyph_id(code)][:MIN_INFERRED_GLYPH_COUNT])
    ):
        return {}
    return infer_encoding(words, is_two_byte=True, is_kerned=False, unicode_maps=[])
