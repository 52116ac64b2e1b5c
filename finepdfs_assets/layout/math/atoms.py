"""The unit of formula parsing: a glyph, a word, or a construct that has replaced the atoms in it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import filterfalse
from operator import attrgetter
from typing import NamedTuple

from finepdfs_assets.layout.geometry import Box

AXIS_HEIGHT_EMS = 0.25  # fraction bars, large operators and stretched delimiters are centred this far above a baseline
MAX_SCRIPT_SIZE_RATIO = 0.88
SLOT = "\x00"  # in the LaTeX of a construct, stands for its next part
COMMAND_END = "\x01"  # follows a command's name, and becomes a space if a letter comes next


class Kind(Enum):
    LETTER = auto()  # may be a variable
    DIGIT = auto()
    WORD = auto()  # upright text, or several words of prose
    FUNCTION = auto()  # a word such as "sin"
    RELATION = auto()
    BINARY = auto()
    OPENING = auto()
    CLOSING = auto()
    VERTICAL_BAR = auto()
    PUNCTUATION = auto()
    LARGE_OPERATOR = auto()
    RADICAL = auto()
    ACCENT = auto()
    PIECE = auto()  # of an extensible delimiter
    SYMBOL = auto()  # any other mathematical character
    TEXT_MARK = auto()  # a quotation mark, a dash or another character of prose
    CONSTRUCT = auto()  # a fraction, a root, or a formula between stretched delimiters

    __hash__ = object.__hash__  # `Enum` hashes in Python, which dominates the cost of a set lookup


OPERATORS = frozenset([Kind.RELATION, Kind.BINARY])
DELIMITERS = frozenset([Kind.OPENING, Kind.CLOSING, Kind.VERTICAL_BAR])
WORDS = frozenset([Kind.WORD, Kind.FUNCTION])

TextRange = tuple[int, int, int]  # the index of a span, and the start and end of a range of its text


@dataclass(slots=True, eq=False)
class Atom:
    """Coordinates are in points. `top` and `bottom` bound the ink, and are estimated for ordinary characters."""

    text: str
    latex: str
    kind: Kind
    is_math: bool  # the font or the character is used only in mathematics
    x0: float
    x1: float
    top: float
    bottom: float
    baseline: float
    size: float
    index: int  # in drawing order
    last_index: int
    source: TextRange | None = None  # None for an atom that has `members`
    is_variable: bool = False  # a letter of a text font that stands alone
    members: Sequence[Atom] = ()  # the atoms that it has replaced
    parts: Sequence[Sequence[Atom]] = ()  # the unparsed row for each `SLOT` in `latex`
    scripts: Sequence[Atom] = ()  # the atoms that are raised or lowered after it
    is_centered: bool = False  # positioned by the axis, so that `baseline` and `size` are estimates
    is_consumed: bool = False  # another atom has replaced it
    right: float = 0  # the right edge with its scripts, once it is in a row

    @property
    def center_x(self) -> float:
        return (self.x0 + self.x1) / 2

    @property
    def center_y(self) -> float:
        return (self.top + self.bottom) / 2

    @property
    def axis(self) -> float:
        return self.baseline - AXIS_HEIGHT_EMS * self.size

    def center_on(self, axis: float) -> None:
        self.is_centered = True
        self.baseline = axis + AXIS_HEIGHT_EMS * self.size


MAX_OVERHANG_EMS = 0.18  # of an atom, beyond the end of its bar


class Bar(NamedTuple):
    """A horizontal rule."""

    x0: float
    x1: float
    y: float
    radical: Box | None = None  # a path at its left end that draws a radical sign
    is_border: bool = False  # of a box or a table cell

    def spans_atom(self, atom: Atom) -> bool:
        overhang = MAX_OVERHANG_EMS * atom.size
        return self.x0 - overhang < atom.x0 and atom.x1 < self.x1 + overhang and self.x0 < atom.center_x < self.x1


get_left = attrgetter("x0")
get_right = attrgetter("x1")
get_size = attrgetter("size")
get_index = attrgetter("index")
_is_consumed = attrgetter("is_consumed")


def merge_atoms(
    members: Sequence[Atom], model: Atom, latex: str, kind: Kind, parts: Sequence[Sequence[Atom]] = ()
) -> Atom:
    """Consume `members`, and return one atom with their extent and with the text, size and baseline of `model`."""
    x0, x1, top, bottom, first, last = model.x0, model.x1, model.top, model.bottom, model.index, model.last_index
    is_math = False
    for member in members:
        member.is_consumed = True
        is_math |= member.is_math
        x0, x1 = min(x0, member.x0), max(x1, member.x1)
        top, bottom = min(top, member.top), max(bottom, member.bottom)
        first, last = min(first, member.index), max(last, member.last_index)
    merged = Atom(model.text, latex, kind, is_math, x0, x1, top, bottom, model.baseline, model.size, first, last)
    merged.members, merged.parts = members, parts
    merged.is_centered, merged.is_variable = model.is_centered, model.is_variable
    return merged


def release_atoms(atoms: Iterable[Atom]) -> list[Atom]:
    """Return the `atoms` of one part in drawing order, ready to be merged among themselves."""
    released = sorted(atoms, key=get_index)
    for atom in released:
        atom.is_consumed = False
    return released


def list_remaining(atoms: Iterable[Atom]) -> list[Atom]:
    """Return the `atoms` that are not consumed, in drawing order."""
    return sorted(filterfalse(_is_consumed, atoms), key=get_index)


def list_leaves(atoms: Iterable[Atom]) -> list[Atom]:
    """Return the glyphs and words in `atoms` and in their scripts, in no particular order."""
    pending = list(atoms)
    seen: set[Atom] = set()  # a script may also be listed beside its base
    for atom in pending:
        if (atom.scripts or atom.members) and atom not in seen:
            seen.add(atom)
            pending += atom.scripts
            pending += atom.members
    return [atom for atom in (dict.fromkeys(pending) if seen else pending) if atom.source]


def join_texts(atoms: Sequence[Atom]) -> str:
    return "".join([atom.text for atom in atoms])


def measure_width(atoms: Sequence[Atom]) -> tuple[float, float]:
    """Return the left and right edges of `atoms`."""
    return min(map(get_left, atoms)), max(map(get_right, atoms))


_SCALABLE_KINDS = DELIMITERS | {Kind.ACCENT, Kind.RADICAL}  # some programs stretch these by using a larger font
MAX_AXIS_ERROR_EMS = 0.13
MIN_BODY_ATOMS_PER_OVERSIZED = 2  # on one baseline, for the larger font to be that of a few symbols only


def find_reference(atoms: Sequence[Atom]) -> Atom:
    """Return an atom on the main baseline of the row `atoms`, if possible an ordinary one of the row's font size."""
    first = min(atoms, key=get_left)
    ordinary = [atom for atom in atoms if not atom.is_centered and atom.kind not in _SCALABLE_KINDS]
    size = max(map(get_size, ordinary), default=0)
    if size < MAX_SCRIPT_SIZE_RATIO * first.size:
        ordinary = [atom for atom in atoms if not atom.is_centered and atom.kind is not Kind.ACCENT]
        size = max(map(get_size, ordinary), default=0)
    min_size = MAX_SCRIPT_SIZE_RATIO * size
    if not ordinary or (first is ordinary[0] and first.size > min_size):
        return first
    full_size = [atom for atom in ordinary if atom.size > min_size]
    if first.is_centered and first.size > min_size:
        full_size = [atom for atom in full_size if abs(first.axis - atom.axis) < MAX_AXIS_ERROR_EMS * atom.size]
    reference = min(full_size, key=get_left, default=first)
    smaller = [atom for atom in ordinary if atom.baseline == reference.baseline and atom.size <= min_size]
    is_oversized = len(smaller) > MIN_BODY_ATOMS_PER_OVERSIZED * max(len(full_size), 1)
    return max(smaller, key=get_size) if is_oversized else reference
