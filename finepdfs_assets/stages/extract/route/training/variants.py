"""Generates synthetic pages with known routes from a real page with usable text.

Each kind of synthetic fault has intact synthetic counterparts, so that the router can't learn to detect synthesis.
"""

import re
import string
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from random import Random

import pymupdf

from finepdfs_assets.corpus.document import Route
from finepdfs_assets.layout.geometry import Box
from finepdfs_assets.layout.page import Line, PageGeometry
from finepdfs_assets.stages.extract.route.training import garbling
from finepdfs_assets.stages.extract.route.training.drawing import draw_page

MIN_LETTERS = 150  # of a page from which variants are generated
STAMPS = ["Scanned with CamScanner", "CONFIDENTIAL", "Page 3 of 12", "ACME-0001234", "17", "Digitized by the library"]
STAMPS += ["Case 1:19-cv-01234 Document 12-3 Filed 04/05/19 Page 7 of 40", "Downloaded from example.org on 4 May 2019"]


@dataclass(frozen=True)
class Variant:
    route: Route
    geometry: PageGeometry
    hidden: bool = False


def generate_variants(
    geometry: PageGeometry, page_count: int, rng: Random, texts: Sequence[str] = ()
) -> tuple[pymupdf.Document, list[Route]]:
    """Return a document of `page_count` synthetic pages, and their routes. Half take their words from `texts`."""
    document, routes = pymupdf.open(), []
    for create_variant in rng.choices(list(VARIANT_WEIGHTS), list(VARIANT_WEIGHTS.values()), k=page_count):
        source = _refill_lines(geometry, rng.choice(texts), rng) if texts and rng.random() < 0.5 else geometry
        variant = create_variant(source, rng)
        draw_page(document, variant.geometry, variant.hidden)
        routes.append(variant.route)
    scan_routes = {Route.SCAN, Route.BAD_OCR_LAYER} & set(routes)
    document.set_metadata({"producer": "Scanner" if rng.random() < (0.15 if scan_routes else 0.03) else ""})
    return document, routes


def has_enough_letters(geometry: PageGeometry) -> bool:
    text = "".join(line.text for line in geometry.lines)
    return sum(map(str.isalpha, text)) >= max(MIN_LETTERS, len(text) / 2)


def convert_to_outlines(page: pymupdf.Page) -> pymupdf.Document:
    """Return a document of `page` with its glyphs converted to paths, as for printing."""
    with pymupdf.open(stream=page.get_svg_image(text_as_path=True).encode(), filetype="svg") as svg_document:
        return pymupdf.open(stream=svg_document.convert_to_pdf(), filetype="pdf")


def _get_texts(lines: Sequence[Line]) -> list[str]:
    return [line.text for line in lines]


def _replace_texts(lines: Sequence[Line], texts: Sequence[str]) -> list[Line]:
    return [replace(line, text=text) for line, text in zip(lines, texts, strict=False) if text]


def _refill_lines(geometry: PageGeometry, text: str, rng: Random) -> PageGeometry:
    """Return `geometry` with the same line geometry and words from `text`."""
    text = " ".join(text.split())
    start, texts = rng.randrange(max(len(text) - 2000, 1)), []
    for line in geometry.lines:
        end = start + len(line.text)
        end = space if (space := text.find(" ", end, end + 15)) > 0 else end
        texts.append(text[start:end].strip())
        start = end
    refilled = replace(geometry, lines=_replace_texts(geometry.lines, texts))
    return refilled if has_enough_letters(refilled) else geometry


def _maybe_shorten_page(geometry: PageGeometry, rng: Random) -> PageGeometry:
    """Keep only a few long lines, as on a slide or at the end of a chapter, with probability 0.25."""
    lines = [line for line in geometry.lines if sum(map(str.isalpha, line.text)) > 25][: rng.randint(2, 6)]
    return replace(geometry, lines=lines) if len(lines) > 1 and rng.random() < 0.25 else geometry


def _generate_scan_boxes(geometry: PageGeometry, rng: Random) -> list[Box]:
    """Return the image boxes of a scan: full-page, inset, in strips, or a background with masks."""
    inset_x, inset_y = rng.choice([(0, 0), (0, 0), (rng.uniform(0, 0.1), rng.uniform(0, 0.12))])
    x0, y0, x1, y1 = (
        geometry.width * inset_x,
        geometry.height * inset_y,
        geometry.width * (1 - inset_x),
        geometry.height * (1 - inset_y),
    )
    strip_count = rng.choice([1, 1, 1, rng.randint(2, 60)])
    strip_height = (y1 - y0) / strip_count
    masks = [(line.x0, line.y0, line.x1, line.y1) for line in geometry.lines[: rng.choice([0, 0, 0, 1, 40])]]
    return [
        (x0, y0 + strip_height * strip, x1, y0 + strip_height * (strip + 1)) for strip in range(strip_count)
    ] + masks


def _overlay_on_scan(geometry: PageGeometry, texts: Sequence[str], rng: Random) -> PageGeometry:
    lines = _replace_texts(geometry.lines, texts)
    if rng.random() < 0.7:
        lines = [replace(line, font="", mono=False) for line in lines]
    return replace(geometry, lines=lines, rules=(), curves=(), images=_generate_scan_boxes(geometry, rng))


def _generate_stamps(geometry: PageGeometry, rng: Random) -> list[Line]:
    lines = []
    for text in rng.sample(STAMPS, rng.choice([0, 0, 1, 1, 2])):
        size, top = rng.uniform(6, 12), geometry.height * rng.choice([rng.uniform(0, 0.06), rng.uniform(0.92, 0.97)])
        lines.append(Line(20, top, 20 + len(text) * size / 2, top + size, text, size))
    return lines


def _create_intact_page(geometry: PageGeometry, rng: Random) -> Variant:
    geometry = _maybe_shorten_page(geometry, rng)
    texts = _get_texts(geometry.lines)
    return Variant(
        Route.TEXT,
        replace(geometry, lines=_replace_texts(geometry.lines, rng.choice([texts] * 7 + [[*map(str.upper, texts)]]))),
    )


def _create_minor_fault_page(geometry: PageGeometry, rng: Random) -> Variant:
    """Unmap a ligature or garble a heading, which does not justify OCR of the page."""
    texts = _get_texts(geometry.lines)
    if rng.random() < 0.5:
        texts = garbling.unmap_letters(texts, rng, rng.uniform(0.003, 0.03))
    else:
        texts = _garble_fraction(texts, rng.uniform(0.02, 0.12), rng)
    return Variant(Route.TEXT, replace(geometry, lines=_replace_texts(geometry.lines, texts)))


def _create_symbol_page(geometry: PageGeometry, rng: Random) -> Variant:
    """Add isolated unmapped glyphs, as in formulas and diagrams, or runs of symbols, as in frames."""
    symbol_count = min(int(sum(map(len, _get_texts(geometry.lines))) * rng.uniform(0.01, 0.3)), 300)
    positions = ((rng.uniform(0, geometry.width - 5), rng.uniform(10, geometry.height)) for _ in range(symbol_count))
    symbol_lines = [Line(x, y - 10, x + 5, y, "\ufffd" * rng.choice([1, 1, 1, 2]), 10) for x, y in positions]
    if rng.random() < 0.4:
        symbol_lines = [
            replace(line, text=rng.choice("─═■□→_=*·") * rng.randint(1, 40), x1=line.x0 + 99)
            for line in symbol_lines[::8]
        ]
    return Variant(Route.TEXT, replace(geometry, lines=[*geometry.lines, *symbol_lines]))


def _create_table_page(geometry: PageGeometry, rng: Random) -> Variant:
    """Create a table of numbers, dates and codes, which has few words and is usable text."""
    patterns = [
        "9,999",
        "99.9",
        "-9.99",
        "(999)",
        "99%",
        "$9,999.99",
        "99/99/9999",
        "99:99",
        "9",
        "9.999***",
        "9 999,99 €",
    ]
    patterns += ["AA-9999", "9.99E-09", "0x99", "A9", "<9.99", "9.9±9.9", "AAA", "+9", "n/a", "—", "X", "99°99'"]
    patterns = rng.sample(patterns, rng.randint(1, 4))
    symbols = {"9": string.digits, "A": string.ascii_uppercase}
    prose_rate = rng.choice([0, 0.05, 0.2, 0.5])

    def generate_cells(text: str) -> str:
        pattern = " ".join(rng.choices(patterns, k=len(text) // 8 + 1))
        return "".join(rng.choice(symbols.get(c, c)) for c in pattern)

    texts = [
        text if rng.random() < prose_rate or not index else generate_cells(text)
        for index, text in enumerate(_get_texts(geometry.lines))
    ]
    return Variant(Route.TEXT, replace(geometry, lines=_replace_texts(geometry.lines, texts)))


def _create_code_page(geometry: PageGeometry, rng: Random) -> Variant:
    """Create source code, file names and abbreviations, which resemble no language and are usable text."""
    separators = rng.sample([*"_./-\\@:=,", "", "", "}{", "::", "->", "(", ");", " = ", "=0x", '", "', "><", "</"], 4)
    abbreviation_rate, mono, is_camel_case = rng.uniform(0, 0.8), rng.random() < 0.7, rng.random() < 0.35
    separators += [""] * 8 * is_camel_case

    def create_identifier(word: str) -> str:
        if rng.random() < abbreviation_rate:
            word = (word[0] + re.sub("[aeiou]", "", word[1:]))[: rng.randint(2, 5)]
        return word.title() if is_camel_case else rng.choice([word, word, word.upper(), f"{word}{rng.randrange(100)}"])

    lines = []
    for line in _maybe_shorten_page(geometry, rng).lines:
        words = re.findall("[A-Za-z]+", line.text)
        if words and rng.random() < 0.85:
            line = replace(
                line,
                text="".join(create_identifier(word) + rng.choice([*separators, " "]) for word in words),
                mono=mono,
            )
        lines.append(line)
    return Variant(Route.TEXT, replace(geometry, lines=lines))


def _create_title_page(geometry: PageGeometry, rng: Random) -> Variant:
    """Create a page with only a few words or a page number."""
    line = rng.choice(geometry.lines)
    text = rng.choice([line.text[: rng.randint(3, 30)], rng.choice(["iii", "xiv", "- 12 -", "A-3", "[4]", "* * *"])])
    return Variant(Route.TEXT, replace(geometry, lines=_replace_texts([line], [text]), curves=(), images=()))


def _create_illustrated_page(geometry: PageGeometry, rng: Random) -> Variant:
    """Create a letterhead, a slide or cover with a background image, or a picture with its caption."""
    images = (
        _generate_scan_boxes(geometry, rng)[:1] if rng.random() < 0.3 else [(0, 0, geometry.width, geometry.height)]
    )
    if rng.random() < 0.3:
        return Variant(Route.TEXT, replace(geometry, images=images))
    size, top = geometry.height * rng.uniform(0.015, 0.08), geometry.height * rng.uniform(0.1, 0.6)
    longest = sorted(_get_texts(geometry.lines), key=lambda text: -sum(map(str.isalpha, text)))[: rng.randint(1, 4)]
    texts = [text[: rng.randint(12 if size > geometry.height * 0.03 else 50, 70)] for text in longest]
    lines = [
        Line(20, top + size * row, min(20 + len(text) * size / 2, geometry.width), top + size * (row + 1), text, size)
        for row, text in enumerate(texts)
    ]
    return Variant(
        Route.TEXT, replace(geometry, lines=lines + _generate_stamps(geometry, rng), images=images, rules=(), curves=())
    )


def _create_good_layer_page(geometry: PageGeometry, rng: Random) -> Variant:
    geometry = _maybe_shorten_page(geometry, rng)
    texts = garbling.add_ocr_errors(_get_texts(geometry.lines), rng, rng.choice([0, 0.005, rng.uniform(0, 0.05)]))
    return Variant(Route.TEXT, _overlay_on_scan(geometry, texts, rng), hidden=rng.random() < 0.8)


def _create_bad_layer_page(geometry: PageGeometry, rng: Random) -> Variant:
    texts = _get_texts(geometry.lines)
    if rng.random() < 0.3:  # OCR for another script
        texts = rng.choice([garbling.permute_letters, garbling.substitute_script])(texts, rng)
    texts = garbling.add_ocr_errors(texts, rng, rng.uniform(0.18, 0.5))
    return Variant(Route.BAD_OCR_LAYER, _overlay_on_scan(geometry, texts, rng), hidden=rng.random() < 0.8)


def _create_scan_page(geometry: PageGeometry, rng: Random) -> Variant:
    images = _generate_scan_boxes(geometry, rng)
    if is_pasted := rng.random() < 0.2:  # a picture in a word processor's empty page
        images = [
            (
                geometry.width * 0.1,
                geometry.height * 0.1,
                geometry.width * 0.9,
                geometry.height * rng.uniform(0.35, 0.8),
            )
        ]
    lines, rules = [] if is_pasted else _generate_stamps(geometry, rng), geometry.rules[: rng.choice([0, 0, 1, 4])]
    if rng.random() < 0.1:  # a date, typed onto a scanned form
        lines += _replace_texts(rng.sample(geometry.lines, 1), [f"{rng.randint(1, 28)} {rng.randint(1, 12)} 2019"])
    return Variant(Route.SCAN, replace(geometry, lines=lines, rules=rules, curves=(), images=images))


def _garble_fraction(texts: Sequence[str], fraction: float, rng: Random) -> list[str]:
    """Apply one encoding fault to the first lines, up to `fraction` of the text."""
    remaining_count, end = fraction * sum(map(len, texts)), 0
    while end < len(texts) and (remaining_count := remaining_count - len(texts[end])) >= 0:
        end += 1
    return rng.choice(garbling.ENCODING_FAULTS)(texts[:end], rng) + list(texts[end:])


def _create_garbled_page(geometry: PageGeometry, rng: Random) -> Variant:
    geometry = _maybe_shorten_page(geometry, rng)
    original_texts = _get_texts(geometry.lines)
    character_count = len("".join(original_texts).replace(" ", ""))
    for _ in range(20):  # a mild fault in part of the page may change too little to count
        garbled_texts = _garble_fraction(original_texts, rng.choice([1, rng.uniform(0.4, 1)]), rng)
        changed = [b for a, b in zip("".join(original_texts), "".join(garbled_texts), strict=False) if a != b]
        if len(changed) + 3.5 * changed.count("\ufffd") > 0.3 * character_count:
            return Variant(Route.GARBLED, replace(geometry, lines=_replace_texts(geometry.lines, garbled_texts)))
    return Variant(Route.TEXT, geometry)


def _create_outlined_page(geometry: PageGeometry, rng: Random) -> Variant:
    """Draw one path for each glyph, word or line, possibly with a header that is still text."""
    curves: list[Box] = []
    unit = rng.choice(["glyph", "word", "line"])
    labels_only = rng.random() < 0.3  # of a figure, on a page of real text
    for line in geometry.lines[: len(geometry.lines) // 4] if labels_only else geometry.lines:
        x, advance = line.x0, (line.x1 - line.x0) / len(line.text)
        for segment in {"glyph": line.text, "word": line.text.split(), "line": [line.text]}[unit]:
            width = advance * len(segment) * rng.uniform(0.6, 1) if unit == "glyph" else advance * len(segment)
            if not segment.isspace():
                curves.append((x, line.y1 - (line.y1 - line.y0) * rng.choice([0.5, 0.7, 0.9]), x + width, line.y1))
            x += advance * (len(segment) + (unit == "word"))
    if labels_only or len(curves) < 8:
        return Variant(Route.TEXT, replace(geometry, curves=curves))
    return Variant(
        Route.OUTLINED,
        replace(geometry, lines=_generate_stamps(geometry, rng), curves=curves, images=geometry.images[:1]),
    )


def _create_blank_page(geometry: PageGeometry, rng: Random) -> Variant:
    logo = [(20.0, 20.0, rng.uniform(25, 120), rng.uniform(25, 70))][: rng.randint(0, 1)]
    return Variant(Route.BLANK, replace(geometry, lines=(), images=logo, curves=geometry.curves[:5]))


VARIANT_WEIGHTS: dict[Callable[[PageGeometry, Random], Variant], float] = {
    _create_intact_page: 5,
    _create_minor_fault_page: 2,
    _create_symbol_page: 0.8,
    _create_table_page: 1.5,
    _create_code_page: 1.5,
    _create_title_page: 0.5,
    _create_illustrated_page: 2,
    _create_good_layer_page: 2,
    _create_bad_layer_page: 3,
    _create_scan_page: 1.5,
    _create_garbled_page: 6,
    _create_outlined_page: 0.9,
    _create_blank_page: 0.4,
}
