"""Groups atoms into runs: the lines of the page as a reader sees them, each with all of its scripts and matrices."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf

from finepdfs_assets.layout.math.atoms import AXIS_HEIGHT_EMS, MAX_SCRIPT_SIZE_RATIO, Atom


@dataclass(slots=True, eq=False)
class Run:
    atoms: list[Atom]
    x0: float
    x1: float
    top: float
    bottom: float
    size: float  # of its largest font

    def absorb_run(self, other: Run) -> None:
        self.atoms += other.atoms
        self.x0, self.x1 = min(self.x0, other.x0), max(self.x1, other.x1)
        self.top, self.bottom = min(self.top, other.top), max(self.bottom, other.bottom)
        self.size = max(self.size, other.size)


MAX_SCRIPT_GAP_EMS = 0.3  # between a run and a script above or below its end
MAX_SCRIPT_DISTANCE_EMS = 1.0


def group_runs(atoms: Sequence[Atom]) -> list[Run]:
    """Group `atoms`, which are in drawing order. A run ends where the next atom is not beside it."""
    runs: list[Run] = []
    run = Run([], 0, 0, inf, inf, 0)
    previous = atoms[0]
    for atom in atoms:
        axis = atom.baseline - AXIS_HEIGHT_EMS * atom.size
        if run.top < axis < run.bottom or (run.atoms and _is_attached(atom, previous, run)):
            run.atoms.append(atom)
            if atom.x1 > run.x1:
                run.x1 = atom.x1
            if atom.x0 < run.x0:
                run.x0 = atom.x0
            if atom.top < run.top:
                run.top = atom.top
            if atom.bottom > run.bottom:
                run.bottom = atom.bottom
            if atom.size > run.size:
                run.size = atom.size
        else:
            run = Run([atom], atom.x0, atom.x1, min(atom.top, axis - atom.size / 4), atom.bottom, atom.size)
            runs.append(run)
        previous = atom
    return _merge_overlapping(runs)


def _is_attached(atom: Atom, previous: Atom, run: Run) -> bool:
    """Return whether `atom` is a script at the end of `run`, or `run` is a script before `atom`."""
    size = max(run.size, atom.size)
    is_subscript = (
        atom.size < MAX_SCRIPT_SIZE_RATIO * size and run.top < atom.top < run.bottom and run.x0 < atom.x0 < run.x1
    )
    if not -MAX_SCRIPT_DISTANCE_EMS * size < atom.x0 - previous.x1 < MAX_SCRIPT_DISTANCE_EMS * size:
        return is_subscript and previous.size < MAX_SCRIPT_SIZE_RATIO * size
    gap = max(run.top - atom.bottom, atom.top - run.bottom)
    is_script = min(run.size, atom.size) < MAX_SCRIPT_SIZE_RATIO * size
    return gap < (MAX_SCRIPT_GAP_EMS * size if is_script else 0)


MAX_CONSECUTIVE_GAP_EMS = 1.5
MAX_MERGED_GAP_EMS = 0.5  # between runs that are not drawn one after the other; less than any gutter
SEARCH_RUNS = 40


def _merge_overlapping(runs: Sequence[Run]) -> list[Run]:
    """Merge runs that are beside each other. MathType draws a formula font by font, and apart from its paragraph."""
    merged: list[Run] = []
    max_bottom = -inf
    for run in runs:
        while run.top < max_bottom and (host := _find_host(merged, run)):
            del merged[merged.index(host, -SEARCH_RUNS)]
            host.absorb_run(run)
            run = host
        merged.append(run)
        max_bottom = max(max_bottom, run.bottom)
    return merged


def _find_host(runs: Sequence[Run], run: Run) -> Run | None:
    """Return the recent run that shares most of its height with `run`, if they are on one line."""
    host, best_overlap = None, 0.0
    top, bottom = run.top, run.bottom
    for other in [other for other in runs[-SEARCH_RUNS:] if top < other.bottom and other.top < bottom]:
        overlap = min(bottom, other.bottom) - max(top, other.top)
        max_gap_ems = MAX_CONSECUTIVE_GAP_EMS if other is runs[-1] else MAX_MERGED_GAP_EMS
        if overlap > best_overlap and _is_beside(other, run, overlap, max_gap_ems):
            host, best_overlap = other, overlap
    return host


def _is_beside(first: Run, second: Run, overlap: float, max_gap_ems: float) -> bool:
    size = max(first.size, second.size)
    if max(first.x0 - second.x1, second.x0 - first.x1) > max_gap_ems * size:
        return False
    height = min(first.bottom - first.top, second.bottom - second.top)
    are_scripts = min(first.size, second.size) < MAX_SCRIPT_SIZE_RATIO * size and height < size
    return overlap > (MIN_SCRIPT_OVERLAP_FRACTION if are_scripts else MIN_OVERLAP_FRACTION) * height


MIN_OVERLAP_FRACTION = 0.55  # of the height of the lower run
MIN_SCRIPT_OVERLAP_FRACTION = 0.25
