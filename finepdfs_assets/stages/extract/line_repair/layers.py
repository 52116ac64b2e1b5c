"""Selects the lines whose text MuPDF may have read wrongly, and repairs them from the positions of their glyphs."""

from collections.abc import Sequence

from finepdfs_assets.layout.page import Line
from finepdfs_assets.stages.extract.line_repair.baselines import needs_rebuilding, rebuild_lines
from finepdfs_assets.stages.extract.line_repair.letter_spacing import SPACED_LETTERS, remove_letter_spacing
from finepdfs_assets.stages.extract.line_repair.letters import list_letter_faults, repair_letters
from finepdfs_assets.stages.extract.line_repair.line_glyphs import LineGlyphs, is_formula_span
from finepdfs_assets.stages.extract.line_repair.overstrikes import find_overstruck_lines, remove_overstruck_runs
from finepdfs_assets.stages.extract.line_repair.word_gaps import (
    is_gapped_code,
    list_gap_faults,
    may_have_fused_words,
    repair_spaces,
)
from finepdfs_assets.stages.extract.lines import TextLayers, convert_line
from finepdfs_assets.stages.extract.packed_spans import PageFrame
from finepdfs_assets.stages.extract.textpage import RawLine, TextPage


def repair_layers(
    layers: TextLayers, text: str, raw_lines: Sequence[RawLine], text_page: TextPage, frame: PageFrame
) -> TextLayers:
    """Repair the `layers` that were converted from `raw_lines`. `text` has a line for each of their lines."""
    visible, hidden = layers
    if not (lines := visible + hidden):
        return layers
    is_rebuilt = needs_rebuilding(text, lines)
    suspects = raw_lines if is_rebuilt else [raw_lines[line.index - 1] for line in _find_suspect_lines(lines, text)]
    overstruck = [raw_lines[line.index - 1] for line in find_overstruck_lines(visible)]
    if not (selected := (suspects or overstruck) and _select_lines(text_page, raw_lines, suspects, overstruck)):
        return layers
    by_index = {line.index: line for line in lines}
    glyphs = LineGlyphs([*selected.values()], [*map(by_index.get, selected)], text_page.glyphs, frame)
    repair_letters(glyphs)
    repair_spaces(glyphs)
    if repaired := {index: convert_line(raw_line, index, frame) for index, raw_line in _build_changed_lines(glyphs)}:
        visible, hidden = ([new for line in layer if (new := repaired.get(line.index, line))] for layer in layers)
    if is_rebuilt:
        return rebuild_lines(visible, glyphs, frame[0]), rebuild_lines(hidden, glyphs, frame[0])
    return visible, hidden


def _find_suspect_lines(lines: Sequence[Line], text: str) -> list[Line]:
    texts = list(zip(lines, text.split("\n"), strict=True))
    suspects = [line for line, line_text in texts if (is_gapped_code if line.mono else may_have_fused_words)(line_text)]
    patterns = list_letter_faults(text) + list_gap_faults(text) + [SPACED_LETTERS] * bool(SPACED_LETTERS.search(text))
    return suspects + [line for pattern in patterns for line, line_text in texts if pattern.search(line_text)]


def _select_lines(
    text_page: TextPage, raw_lines: Sequence[RawLine], suspects: Sequence[RawLine], overstruck: Sequence[RawLine]
) -> dict[int, RawLine]:
    """Return the lines of the blocks of `suspects` and `overstruck`, which tend to share a fault, by 1-based index.

    Each has a `glyph_range` or `chars`. The copies in the blocks of `overstruck` are removed.
    """
    ids = {*map(id, suspects), *map(id, overstruck)}
    ids.update(
        [id(line) for block in text_page.block_lines.values() if not ids.isdisjoint(map(id, block)) for line in block]
    )
    selected = {index: raw_line for index, raw_line in enumerate(raw_lines, 1) if id(raw_line) in ids}
    if edited := [*overstruck, *(raw_line for raw_line in selected.values() if "glyph_range" not in raw_line)]:
        copies = dict(zip(map(id, text_page.list_lines()), text_page.list_lines_with_glyphs(edited), strict=True))
        selected = {index: copies[id(raw_line)] for index, raw_line in selected.items() if id(raw_line) in copies}
    if overstruck:
        remove_overstruck_runs([raw_line for raw_line in selected.values() if "glyph_range" not in raw_line])
    return selected


def _build_changed_lines(glyphs: LineGlyphs) -> list[tuple[int, RawLine]]:
    """Return the `index` and a new raw line for each line of `glyphs` whose text may have changed."""
    spaced_indices = [segment.start for segment in glyphs.find_segments(SPACED_LETTERS.search)]
    line_indices = {index for index, raw_line in enumerate(glyphs.raw_lines) if "glyph_range" not in raw_line}
    if glyph_indices := [*glyphs.edited_indices, *glyphs.word_starts, *spaced_indices]:
        line_indices.update(glyphs.line_indices[glyph_indices].tolist())
    texts = glyphs.texts.copy()
    for index in glyphs.word_starts:
        texts[index - 1] += " "
    return [
        (line.index, _build_raw_line(glyphs, index, texts)) for index in line_indices if (line := glyphs.lines[index])
    ]


def _build_raw_line(glyphs: LineGlyphs, line_index: int, texts: Sequence[str]) -> RawLine:
    raw_line, spans = glyphs.raw_lines[line_index], []
    for span, indices in zip(raw_line["spans"], glyphs.list_span_ranges(line_index), strict=True):
        text = "".join(texts[indices.start : indices.stop])
        if not ("chars" in span and is_formula_span(span)):
            text = remove_letter_spacing(text, glyphs, indices, span["size"])
        spans.append(span | {"text": text})
    return raw_line | {"spans": spans}
