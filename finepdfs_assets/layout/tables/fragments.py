"""Splits lines at padding into fragments."""

import re
from collections.abc import Sequence

from finepdfs_assets.layout.geometry import Box, expand_box
from finepdfs_assets.layout.page import Line, PageGeometry, select_lines_in_box
from finepdfs_assets.layout.rows import DOT_LEADER, Row, cut_line
from finepdfs_assets.layout.tables.borders import build_layers

MAX_TYPED_RULE_DISTANCE_EMS = 1.2
_PADDING = re.compile(rf"{DOT_LEADER.pattern}|\s{{3,}}")
_MONOSPACE_PADDING = re.compile(rf"{DOT_LEADER.pattern}|\s{{2,}}")
is_typed_rule = re.compile(r"[-_=─—+| ]{6,}").fullmatch


class PageFragments:
    """The fragments of a page's `lines`, and what remains of those lines once tables have taken theirs."""

    def __init__(self, lines: Sequence[Line], geometry: PageGeometry) -> None:
        self._parts = {line: parts for line in lines if (parts := split_at_padding(line)) is not None}
        self._removed: set[Line] = set()
        self._empty_lines = [line for line, parts in self._parts.items() if not parts]
        self.leaders = {part for line, parts in self._parts.items() if DOT_LEADER.search(line.text) for part in parts}
        if self._parts:
            lines = [part for line in lines for part in self._parts.get(line, (line,))]
        self.fragments = sorted(lines, key=lambda line: line.y0 + line.y1)
        typed_rules = [
            (line.x0, (line.y0 + line.y1) / 2, line.x1, (line.y0 + line.y1) / 2)
            for line in self._empty_lines
            if is_typed_rule(line.text)
        ]
        self.layers = build_layers([*geometry.rules, *typed_rules], geometry.panels)

    def remove(self, fragments: Sequence[Line], box: Box) -> None:
        """Remove the `fragments` of a table, and the typed rules and dot leaders in and around its `box`."""
        margin = MAX_TYPED_RULE_DISTANCE_EMS * fragments[0].size
        self._removed.update(fragments, select_lines_in_box(self._empty_lines, expand_box(box, margin)))

    def list_remaining(self, lines: Sequence[Line]) -> list[Line]:
        """Return each of `lines` whole if no table took a part of it, and otherwise its other parts."""
        remaining = []
        for line in lines:
            if line in self._removed:
                continue
            if line in self._parts and not self._removed.isdisjoint(self._parts[line]):
                remaining += [part for part in self._parts[line] if part not in self._removed]
            else:
                remaining.append(line)
        return remaining

    def list_remaining_rows(self, rows: Sequence[Row]) -> list[Row]:
        return [
            remaining for row in rows if not self._removed.issuperset(row) and (remaining := self.list_remaining(row))
        ]


def split_at_padding(line: Line) -> list[Line] | None:
    """Return the parts of `line` between runs of spaces and dot leaders, or None without any. A typed rule has none."""
    text = line.text
    if text[-1] in "-_=─—+|" and is_typed_rule(text):
        return []
    if not line.turns and may_have_padding(line):
        pattern = _MONOSPACE_PADDING if line.mono else _PADDING
        if gaps := [match.span() for match in pattern.finditer(text)]:
            return cut_line(line, gaps)
    return None


def may_have_padding(line: Line) -> bool:
    """Return False if `line` has no padding. It is much faster than a search for the patterns."""
    text = line.text
    if "  " in text and (line.mono or "   " in text or ".  ." in text):
        return True
    return ".." in text or ". . " in text or "…" in text
