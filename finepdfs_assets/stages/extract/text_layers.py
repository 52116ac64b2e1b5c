"""Converts a page's raw lines to visible and hidden lines, and repairs the text that MuPDF reads wrongly."""

import re
from collections.abc import Sequence

from finepdfs_assets.layout.math.markup import FORMULA_START, replace_formulas
from finepdfs_assets.layout.page import Line
from finepdfs_assets.layout.scripts import select_special_characters
from finepdfs_assets.stages.extract.line_repair.layers import repair_layers
from finepdfs_assets.stages.extract.lines import TextLayers, convert_lines
from finepdfs_assets.stages.extract.packed_spans import PageFrame
from finepdfs_assets.stages.extract.ruby import has_ideograph, remove_ruby
from finepdfs_assets.stages.extract.textpage import RawLine, TextPage

_CHECK_BOX = re.compile("([☐☑☒]) *")


def read_text_layers(text_page: TextPage, raw_lines: list[RawLine], frame: PageFrame) -> TextLayers:
    """Read the spans, and then the glyphs of those lines whose text may need repair."""
    visible, hidden = convert_lines(raw_lines, frame)
    text = _join_texts(visible + hidden)
    visible, hidden = repair_layers((visible, hidden), text, raw_lines, text_page, frame)
    special_characters = select_special_characters(text)
    if has_ideograph(special_characters):
        visible = remove_ruby(visible)
    for line in visible if _CHECK_BOX.search(special_characters) else ():
        line.text = _CHECK_BOX.sub(lambda match: "[ ] " if match[1] == "☐" else "[x] ", line.text).rstrip()
    return visible, hidden


def _join_texts(lines: Sequence[Line]) -> str:
    """Return the text of `lines` without formulas, with a line for each."""
    texts = [line.text for line in lines]
    text = "\n".join(texts)
    return "\n".join(map(replace_formulas, texts)) if FORMULA_START in text else text
