"""Joins glyphs that together draw one symbol: the pieces of a delimiter, long arrows, dots and negations."""

from collections.abc import Sequence

from finepdfs_assets.layout.math.atoms import COMMAND_END, DELIMITERS, Atom, Kind, merge_atoms
from finepdfs_assets.layout.math.symbols import HORIZONTAL_BRACES, PIECES, SYMBOLS

_OVERLAPPING_PAIRS = {
    "−→": "⟶",
    "←−": "⟵",
    "←→": "⟷",
    "=⇒": "⟹",
    "⇐=": "⟸",
    "⇐⇒": "⟺",
    "↦→": "↦",
    "↦−": "⟼",
    "⟼→": "⟼",
    "↪→": "↪",
    "←↩": "↩",
    "−−": "−",
    "⟵−": "⟵",
    "⟵→": "⟷",
    "|=": "⊧",
    "∼=": "≅",
    ".=": "≐",
    "∈/": "∉",
    "/∈": "∉",
    "⇀↽": "⇌",
    "ℏh": "ℏ",
    "▷◁": "⋈",
}
_TOUCHING_PAIRS = {":=": "≔", "∶=": "≔", "=:": "≕"}
_NEGATIONS = {"=": "≠", "∈": "∉", "|": "∤", "∣": "∤"}
_NEGATION_SLASH = "\u0338"
_PAIRS = frozenset(map(tuple, [*_OVERLAPPING_PAIRS, *_TOUCHING_PAIRS, *[2 * char for char in ".·⋅|∣‖∥()[]{}⌊⌋⌈⌉√"]]))
_FRAGMENTS = frozenset([_NEGATION_SLASH, *PIECES])  # may be joined with any character
_JOINABLE_CHARACTERS = _FRAGMENTS.union(second for _, second in _PAIRS)
MIN_OVERLAP_EMS = 0.08
MAX_PAIR_OFFSET_EMS = 0.7  # between the baselines


def join_ligatures(atoms: Sequence[Atom]) -> list[Atom]:
    """Return `atoms`, which are in drawing order, with one atom for each symbol."""
    joined: list[Atom] = []
    previous = ""
    for atom in atoms:
        text = atom.text
        if (text in _JOINABLE_CHARACTERS and (text in _FRAGMENTS or (previous, text) in _PAIRS) and joined) or (
            previous in _FRAGMENTS
        ):
            atom = _join_pieces(joined, atom) or _join_pair(joined, atom) or _join_dots(joined, atom) or atom
        joined.append(atom)
        previous = atom.text
    for stack in [atom for atom in joined if atom.kind is Kind.PIECE and atom.text not in HORIZONTAL_BRACES]:
        _identify_delimiter(stack)
    return joined


def _create_symbol(members: Sequence[Atom], model: Atom, char: str) -> Atom:
    symbol = merge_atoms(members, model, *SYMBOLS[char])
    symbol.text = char
    return symbol


def _join_pair(joined: list[Atom], atom: Atom) -> Atom | None:
    previous = joined[-1]
    if (
        abs(previous.baseline - atom.baseline) > MAX_PAIR_OFFSET_EMS * atom.size
        or previous.x0 > atom.x1 + MIN_OVERLAP_EMS * atom.size
    ):
        return None
    if previous.text + atom.text in _TOUCHING_PAIRS and abs(atom.x0 - previous.x1) < MIN_OVERLAP_EMS * atom.size:
        return _create_symbol([joined.pop(), atom], atom, _TOUCHING_PAIRS[previous.text + atom.text])
    if _NEGATION_SLASH in (previous.text, atom.text):
        slash, base = (previous, atom) if previous.text == _NEGATION_SLASH else (atom, previous)
        if not base.x0 - MIN_OVERLAP_EMS * base.size < slash.center_x < base.x1 or base.kind is Kind.WORD:
            return None
        if base.text in _NEGATIONS:
            return _create_symbol([joined.pop(), atom], base, _NEGATIONS[base.text])
        return merge_atoms([joined.pop(), atom], base, f"\\not{COMMAND_END}{base.latex}", base.kind)
    char = _OVERLAPPING_PAIRS.get(previous.text + atom.text)
    if not char or abs(previous.size - atom.size) > MIN_OVERLAP_EMS * atom.size:
        return None
    is_stacked = char in "≅≐⇌"
    if not is_stacked and abs(previous.baseline - atom.baseline) > MIN_OVERLAP_EMS * atom.size:
        return None
    if previous.x1 - atom.x0 > MIN_OVERLAP_EMS * atom.size or (
        previous.text == "↦" and previous.x1 - previous.x0 < atom.size / 2
    ):
        return _create_symbol([joined.pop(), atom], atom, char)
    return None


MAX_DOT_PITCH_EMS = 0.62
MAX_DOT_PITCH_ERROR_EMS = 0.06
MIN_DOT_STEP_EMS = 0.1


def _join_dots(joined: list[Atom], atom: Atom) -> Atom | None:
    if atom.text not in ".·⋅" or len(joined) < 2 or not joined[-2].text == joined[-1].text == atom.text:
        return None
    first, second = joined[-2:]
    dx, dy = (atom.x0 - second.x0) / atom.size, (atom.baseline - second.baseline) / atom.size
    error = abs(first.x0 + atom.x0 - 2 * second.x0) + abs(first.baseline + atom.baseline - 2 * second.baseline)
    if max(abs(dx), abs(dy)) > MAX_DOT_PITCH_EMS or error > MAX_DOT_PITCH_ERROR_EMS * atom.size:
        return None
    del joined[-2:]
    if dy > MIN_DOT_STEP_EMS:
        return _create_symbol([first, second, atom], atom, "⋱" if dx > MIN_DOT_STEP_EMS else "⋮")
    return _create_symbol([first, second, atom], atom, "…" if atom.text == "." else "⋯")


_STACKABLE_KINDS = DELIMITERS | {Kind.PIECE, Kind.RADICAL}  # a font may give each piece the value of its delimiter
MAX_PIECE_OFFSET_EMS = 0.15


PIECE_SEARCH_ATOMS = 30  # MathType draws the pieces of several delimiters in turn


def _join_pieces(joined: list[Atom], atom: Atom) -> Atom | None:
    if atom.kind not in _STACKABLE_KINDS:
        return None
    for distance in range(1, 1 + min(len(joined), PIECE_SEARCH_ATOMS if atom.kind is Kind.PIECE else 1)):
        previous = joined[-distance]
        if (previous.kind is Kind.PIECE or (distance == 1 and previous.text == atom.text)) and _is_stacked(
            previous, atom
        ):
            members = [*(previous.members or [previous]), atom]
            stack = merge_atoms([joined.pop(-distance), atom], previous, "|", Kind.PIECE)
            stack.members = members if len(members) < MAX_PIECES else stack.members
            return stack
    return None


def _is_stacked(previous: Atom, atom: Atom) -> bool:
    tolerance = MAX_PIECE_OFFSET_EMS * atom.size
    max_gap = tolerance if atom.kind is Kind.PIECE else tolerance / 10
    is_touching = max(previous.top - atom.bottom, atom.top - previous.bottom) < max_gap
    return is_touching and abs(previous.x0 - atom.x0) < tolerance and atom.baseline != previous.baseline


MAX_PIECES = 200  # further pieces are nested, so that joining takes linear time
_HALF_BRACKETS = {"⎡⎢": "⌈", "⎢⎣": "⌊", "⎤⎥": "⌉", "⎥⎦": "⌋"}


def _identify_delimiter(stack: Atom) -> None:
    chars = sorted({piece.text for piece in stack.members or [stack]})
    char = _HALF_BRACKETS.get("".join(chars)) or next(filter(None, map(PIECES.get, chars)), None)
    stack.text = char or next((char for char in chars if char not in PIECES), "|")
    stack.latex, stack.kind = SYMBOLS[stack.text]
    stack.is_math = True
    stack.center_on(stack.center_y)
