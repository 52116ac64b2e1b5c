"""Renders labelled blocks as plain text with light Markdown: headings, bullets, fenced code and tables."""

import re
from collections.abc import Iterable

from finepdfs_assets.formats.markdown import format_code_block
from finepdfs_assets.layout.blocks import Block, Label
from finepdfs_assets.layout.math.markup import render_inline_formulas
from finepdfs_assets.layout.scripts import match_bullet
from finepdfs_assets.layout.tables import render_table

OMITTED_LABELS = frozenset([Label.PAGE_HEADER, Label.PAGE_FOOTER, Label.PICTURE])
MAX_STRAY_SYMBOLS = 2  # a block with no other text is omitted
LIST_INDENT = "  "  # for each level
_PROSE_LABELS = frozenset([Label.TEXT, Label.LIST_ITEM, Label.CAPTION, Label.FOOTNOTE])
_CHECK_MARKS = "□✓✔"  # unlike other bullets, these carry meaning
_starts_with_markup = re.compile(r"#{1,6} |\||```").match


def render_markdown(blocks: Iterable[Block]) -> str:
    """Render the `blocks` of one page, except those with `OMITTED_LABELS`."""
    parts: list[str] = []
    follows_bullet = follows_prose = False
    level = -1  # of the previous block, if it is a list item
    for block in blocks:
        if block.label in OMITTED_LABELS:
            continue
        is_item = block.label is Label.LIST_ITEM
        bullet_item = _render_bullet_item(block) if is_item else None
        text = _render_block(block) if bullet_item is None else bullet_item
        if len(text) > MAX_STRAY_SYMBOLS or any(map(str.isalnum, text)):
            is_bullet, is_prose = bullet_item is not None, block.label in _PROSE_LABELS
            previous_level, level = level, min(block.list_level, level + 1) if is_item else -1
            is_nested = min(level, previous_level) >= 0 and level + previous_level > 0
            is_adjacent = is_nested or (is_bullet and follows_bullet) or (block.is_tight and follows_prose)
            parts += ["\n" if is_adjacent else "\n\n", LIST_INDENT * level + text]
            follows_bullet, follows_prose = is_bullet, is_prose
    return "".join(parts[1:])


def _render_bullet_item(block: Block) -> str | None:
    """Render a list item with `-` as its bullet. Return None if it must keep its own marker."""
    marker = match_bullet(block.source_text)
    if not marker or block.source_text[0] in _CHECK_MARKS:
        return None
    content = render_inline_formulas(block.source_text[marker.end() :])
    return f"- {content}" if content else ""


def _render_block(block: Block) -> str:
    if block.table:
        return render_table(block.table)
    if block.label is Label.CODE:
        return format_code_block(block.text)
    if block.label is Label.FORMULA:
        return block.text
    text = render_inline_formulas(block.source_text)
    if block.heading_level:
        return f"{'#' * block.heading_level} {text}"
    return "\\" + text if _starts_with_markup(text) else text
