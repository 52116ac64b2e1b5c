"""The structure tags of a page's text, and their assignment to lines."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

from finepdfs_assets.layout.geometry import Box

HEADING_ROLES = frozenset(["Title", "H", "H1", "H2", "H3", "H4", "H5", "H6"])
CELL_ROLES = frozenset(["TD", "TH"])
BLOCK_ROLES = HEADING_ROLES | CELL_ROLES | {"P", "LI", "TOCI", "Caption", "Note", "BlockQuote", "Figure"}


@dataclass(frozen=True, slots=True)
class Element:
    """An element of the structure tree. It compares equal on every page that it spans."""

    role: str  # the standard type, after the document's role map: `P`, `H1`, `LI`, `Table`, `TR`, `TD`…
    name: str  # the type as the producer wrote it, which may be the name of a paragraph style
    path: tuple[int, ...]  # its index among its siblings, after those of its ancestors


@dataclass(frozen=True, slots=True)
class TaggedText:
    """A run of text in one line and one element."""

    box: Box
    text: str
    ancestors: tuple[Element, ...]  # from the root inward

    @property
    def is_artifact(self) -> bool:
        """Whether the text is outside the structure tree, as running headers and footers are."""
        return not self.ancestors

    def find_element(self, roles: Collection[str] = BLOCK_ROLES) -> Element | None:
        """Return the innermost ancestor that has one of `roles`."""
        return next((element for element in reversed(self.ancestors) if element.role in roles), None)


class Positioned(Protocol):
    @property
    def box(self) -> Box: ...


def match_tagged_text[T: Positioned](lines: Iterable[T], runs: Sequence[TaggedText]) -> dict[T, TaggedText]:
    """Return, for each of `lines` that has one, a run of the element that covers most of its width."""
    ordered = sorted(runs, key=_get_centre)
    centres = list(map(_get_centre, ordered))
    matches = {}
    for line in lines:
        x0, y0, x1, y1 = line.box
        widths: defaultdict[Element | None, float] = defaultdict(float)
        widest: dict[Element | None, tuple[float, TaggedText]] = {}
        for run in ordered[bisect_left(centres, y0) : bisect_left(centres, y1)]:
            if (width := min(x1, run.box[2]) - max(x0, run.box[0])) > 0:
                element = run.find_element()
                widths[element] += width
                if element not in widest or width > widest[element][0]:
                    widest[element] = width, run
        if widths:
            matches[line] = widest[max(widths, key=widths.__getitem__)][1]
    return matches


def _get_centre(run: TaggedText) -> float:
    return (run.box[1] + run.box[3]) / 2
