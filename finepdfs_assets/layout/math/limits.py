"""Attaches what is set above or below an operator, a function name, a relation or a horizontal brace."""

from collections.abc import Iterable, Sequence

from finepdfs_assets.layout.math.atoms import (
    MAX_SCRIPT_SIZE_RATIO,
    SLOT,
    WORDS,
    Atom,
    Kind,
    get_left,
    list_remaining,
    merge_atoms,
)
from finepdfs_assets.layout.math.braces import attach_brace
from finepdfs_assets.layout.math.symbols import LATEX_FUNCTIONS

_BASE_KINDS = frozenset([Kind.LARGE_OPERATOR, Kind.FUNCTION, Kind.RELATION, Kind.WORD])
MAX_LIMIT_ATOMS = 80
MAX_ADJACENT_LIMIT_ATOMS = 6  # on the baseline of a limit, which may be those of the next operator
MAX_LIMIT_GAP_EMS = 0.55
MAX_LIMIT_HEIGHT_EMS = 3.2
MIN_DISPLAY_OPERATOR_EMS = 1.25
SEARCH_ATOMS = 25  # on each side of a display operator, in drawing order


def attach_limits(atoms: list[Atom]) -> list[Atom]:
    """Return `atoms`, which are in drawing order, with each base merged with its limits."""
    has_changed = False
    last = len(atoms) - 1
    for position, base in enumerate(atoms):
        kind = base.kind
        if kind not in _BASE_KINDS:
            if kind is Kind.PIECE and not base.is_consumed:
                has_changed |= attach_brace(atoms, position)
            continue
        # Limits are drawn next to their base, and overlap it, which nothing else on a line does.
        before, after = atoms[position - 1], atoms[position + 1 if position < last else position]
        max_size = MAX_SCRIPT_SIZE_RATIO * base.size
        overlaps = (before.size < max_size and before.x1 > base.x0 + 1) or (
            after.size < max_size and after.x0 < base.x1 - 1
        )
        if (overlaps or kind is Kind.LARGE_OPERATOR) and not (base.is_consumed or base.parts or " " in base.text):
            has_changed |= _attach_to_base(atoms, position)
    return list_remaining(atoms) if has_changed else atoms


def _attach_to_base(atoms: list[Atom], position: int) -> bool:
    base = atoms[position]
    bases = [base]
    if base.kind in WORDS and position and atoms[position - 1].text in ("lim", "arg", "ess"):
        bases.insert(0, atoms[position - 1])
    if base.kind is Kind.LARGE_OPERATOR and base.bottom - base.top > MIN_DISPLAY_OPERATOR_EMS * base.size:
        candidates = atoms[max(0, position - SEARCH_ATOMS) : position + SEARCH_ATOMS]
        candidates = [atom for atom in candidates if _may_be_limit(atom, base)]
    else:
        candidates = []
    for positions in (range(position - len(bases), -1, -1), range(position + 1, len(atoms))):
        candidates += _take_limit_atoms((atoms[other] for other in positions[:MAX_LIMIT_ATOMS]), base)
    candidates = list(dict.fromkeys(candidates))
    for group in (bases, [base]):
        upper = _select_limit([atom for atom in candidates if atom.center_y < base.top], group)
        lower = _select_limit([atom for atom in candidates if atom.center_y > base.bottom], group)
        if (limits := upper + lower) and _accepts_limits(base, limits, candidates):
            atoms[position] = _merge_limits(group, upper, lower)
            return True
    return False


def _accepts_limits(base: Atom, limits: Sequence[Atom], candidates: Sequence[Atom]) -> bool:
    """Return False if `base` is in a heading, and `limits` are part of a line of smaller text next to it."""
    if base.kind is not Kind.WORD:
        return True
    if not base.text.isascii() or not any(atom.is_math or atom.is_variable for atom in limits):
        return False
    baselines, selected = {atom.baseline for atom in limits}, set(limits)
    return sum(atom.baseline in baselines and atom not in selected for atom in candidates) <= MAX_ADJACENT_LIMIT_ATOMS


def _may_be_limit(atom: Atom, base: Atom) -> bool:
    distance = max(base.top - atom.center_y, atom.center_y - base.bottom)
    is_small = atom.size < MAX_SCRIPT_SIZE_RATIO * base.size
    return is_small and 0 < distance < MAX_LIMIT_HEIGHT_EMS * base.size and not atom.is_consumed


def _take_limit_atoms(atoms: Iterable[Atom], base: Atom) -> list[Atom]:
    taken = []
    for atom in atoms:
        if not _may_be_limit(atom, base):
            break
        taken.append(atom)
    return taken


MAX_CENTERING_ERROR_EMS = 0.12
MAX_INTEGRAL_CENTERING_ERROR_EMS = 0.4  # its limits follow its slant
MAX_INNER_GAP_EMS = 0.7
MAX_STACK_GAP_EMS = 0.35


def _select_limit(candidates: Sequence[Atom], bases: Sequence[Atom]) -> list[Atom]:
    """Return the widest run of `candidates`, which are on one side of `bases`, that is centred on them."""
    base = bases[-1]
    candidates = _select_connected(candidates, base)
    if not candidates:
        return []
    center = (bases[0].x0 + base.x1) / 2
    is_integral = base.text in "∫∬∭∮"
    tolerance = (MAX_INTEGRAL_CENTERING_ERROR_EMS if is_integral else MAX_CENTERING_ERROR_EMS) * base.size
    ordered = sorted(candidates, key=get_left)
    for start, first in enumerate(ordered):
        if first.x0 > center + (0 if not is_integral else tolerance / 2):
            break
        right, end = first.x1, 0
        for stop, atom in enumerate(ordered[start:], start + 1):
            if atom.x0 - right > MAX_INNER_GAP_EMS * base.size:
                break
            right = max(right, atom.x1)
            if abs((first.x0 + right) / 2 - center) < tolerance:
                end = stop
        if end:
            return ordered[start:end]
    return []


def _select_connected(candidates: Sequence[Atom], base: Atom) -> list[Atom]:
    """Return the `candidates` that form rows next to `base`, without those of another line."""
    overlapping = [atom for atom in candidates if atom.x0 < base.x1 and base.x0 < atom.x1]
    if not overlapping:
        return []
    anchor = min(overlapping, key=lambda atom: abs(atom.center_y - base.center_y))
    connected: list[Atom] = []
    reach = MAX_LIMIT_GAP_EMS * base.size
    for atom in sorted(candidates, key=lambda atom: max(atom.top - base.bottom, base.top - atom.bottom)):
        if max(atom.top - base.bottom, base.top - atom.bottom) > reach:
            break
        is_drawn_on_same_side = (atom.index < base.index) == (anchor.index < base.index)
        if is_drawn_on_same_side or atom.baseline == anchor.baseline:
            connected.append(atom)
            extent = max(atom.bottom - base.bottom, base.top - atom.top)
            reach = max(reach, extent + MAX_STACK_GAP_EMS * base.size * (atom.center_y > base.bottom))
    return connected


_ARROW_COMMANDS = {"→": "xrightarrow", "⟶": "xrightarrow", "←": "xleftarrow", "⟵": "xleftarrow"}


def _merge_limits(bases: Sequence[Atom], upper: Sequence[Atom], lower: Sequence[Atom]) -> Atom:
    base = bases[-1]
    parts = [part for part in (lower, upper) if part]
    scripts = f"_{{{SLOT}}}" * bool(lower) + f"^{{{SLOT}}}" * bool(upper)
    kind = Kind.LARGE_OPERATOR
    if base.kind is Kind.LARGE_OPERATOR:
        latex = base.latex + scripts
    elif base.kind in WORDS:
        name = "".join([word.text for word in bases])
        latex = f"\\{name}{scripts}" if name in LATEX_FUNCTIONS else f"\\mathop{{\\mathrm{{{name}}}}}\\limits{scripts}"
    elif base.text in _ARROW_COMMANDS and upper:
        latex, kind = f"\\{_ARROW_COMMANDS[base.text]}{f'[{SLOT}]' * bool(lower)}{{{SLOT}}}", Kind.RELATION
    else:
        latex, kind = f"\\overset{{{SLOT}}}{{{base.latex}}}" if upper else base.latex, Kind.RELATION
        latex = f"\\underset{{{SLOT}}}{{{latex}}}" if lower else latex
    merged = merge_atoms([*bases, *upper, *lower], base, latex, kind, parts)
    merged.is_math = True
    return merged
