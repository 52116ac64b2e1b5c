"""Measures the typography of a document: body font size, line pitch, right margins and monospaced fonts."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import median

from finepdfs_assets.layout.page import Line
from finepdfs_assets.layout.scripts import ends_sentence, is_numeric

MAX_SAMPLED_PAGES = 40
DEFAULT_SIZE_POINTS = 10.0
DEFAULT_PITCH_EMS = 1.25
MIN_TYPEWRITTEN_FRACTION = 0.75  # of the characters


@dataclass(frozen=True, slots=True)
class DocumentStyle:
    size: float  # of the body font
    font: str  # the body font; empty for OCR lines
    bold: bool
    typewritten: bool  # the prose is monospaced, so a monospaced line is not code
    right_edges: frozenset[int]  # the x where justified lines end
    pitches: dict[int, float]  # baseline to baseline in ems, by rounded font size

    def get_pitch(self, size: float) -> float:
        """Return the usual distance between baselines, in points, for font size `size`."""
        return self.get_pitch_ems(size) * size

    def get_pitch_ems(self, size: float) -> float:
        return self.pitches.get(round(size), DEFAULT_PITCH_EMS)


def measure_style(pages: Sequence[Sequence[Line]]) -> DocumentStyle:
    """Measure a sample of `pages`, whose lines must be in drawing order."""
    sample = _sample_pages(pages)
    typeface_counts: defaultdict[tuple[float, str, bool, bool], int] = defaultdict(int)  # of characters
    for lines in sample:
        for line in lines:
            typeface_counts[line.size, line.font, line.bold, line.mono] += len(line.text)
    character_counts: Counter[float] = Counter()  # by font size
    font_counts: Counter[str] = Counter()
    bold_count = mono_count = 0
    for (size, font, bold, mono), count in typeface_counts.items():
        character_counts[size] += count
        font_counts[font] += count
        bold_count += count * bold
        mono_count += count * mono
    total = character_counts.total()
    return DocumentStyle(
        size=character_counts.most_common(1)[0][0] if total else DEFAULT_SIZE_POINTS,
        font=font_counts.most_common(1)[0][0] if total else "",
        bold=2 * bold_count > total,
        typewritten=mono_count > MIN_TYPEWRITTEN_FRACTION * total,
        right_edges=_find_right_edges(sample),
        pitches=_measure_pitches(sample),
    )


def _sample_pages(pages: Sequence[Sequence[Line]]) -> Sequence[Sequence[Line]]:
    return pages[:: len(pages) // MAX_SAMPLED_PAGES + 1]


MIN_PROSE_CHARACTERS = 30
MAX_RIGHT_EDGES = 4
MIN_EDGE_LINES = 5
MIN_EDGE_FRACTION = 0.1  # of the prose lines


def _find_right_edges(pages: Sequence[Sequence[Line]]) -> frozenset[int]:
    counts = Counter([round(line.x1) for lines in pages for line in lines if len(line.text) > MIN_PROSE_CHARACTERS])
    min_count = max(MIN_EDGE_LINES, MIN_EDGE_FRACTION * counts.total())
    return frozenset(x for x, count in counts.most_common(MAX_RIGHT_EDGES) if count >= min_count)


MIN_PITCH_EMS, MAX_PITCH_EMS = 0.85, 2.8
MIN_WRAPPED_WIDTH_EMS = 12
SIZE_TOLERANCE_POINTS = 0.3
PITCH_BINS_PER_EM = 20
LOWERCASE_VOTES = 3  # a line that starts in lower case is stronger evidence of a wrap
MIN_PITCH_VOTES = 3


def _measure_pitches(pages: Sequence[Sequence[Line]]) -> dict[int, float]:
    """Return the most common pitch of wrapped lines for each rounded font size."""
    votes: defaultdict[int, defaultdict[int, int]] = defaultdict(lambda: defaultdict(int))  # by size and pitch bin
    for lines in pages:
        for above, below in pairwise(lines):
            pitch = (below.y1 - above.y1) / below.size
            if (
                MIN_PITCH_EMS < pitch < MAX_PITCH_EMS
                and above.x1 - above.x0 > MIN_WRAPPED_WIDTH_EMS * above.size
                and below.x0 < above.x1
                and abs(above.size - below.size) < SIZE_TOLERANCE_POINTS
                and not ends_sentence(above.text)
            ):
                weight = LOWERCASE_VOTES if below.text[0].islower() else 1
                votes[round(below.size)][round(pitch * PITCH_BINS_PER_EM)] += weight
    return {
        size: max(counts, key=counts.__getitem__) / PITCH_BINS_PER_EM
        for size, counts in votes.items()
        if sum(counts.values()) >= MIN_PITCH_VOTES
    }


MIN_SAMPLE_CHARACTERS, MAX_SAMPLE_CHARACTERS = 8, 59
MIN_DISTINCT_LENGTHS = 6
MIN_MONO_ADVANCE_EMS, MAX_MONO_ADVANCE_EMS = 0.45, 0.65
FONT_ADVANCE_TOLERANCE_EMS = 0.006
MIN_UNIFORM_FRACTION = 0.7  # of the sampled lines of a font
LINE_ADVANCE_TOLERANCE_EMS = 0.03


def mark_monospaced_lines(pages: list[list[Line]]) -> list[list[Line]]:
    """Set `mono` on the lines of fonts that have a constant advance but are not declared monospaced."""
    advances = {
        font: advance
        for font, samples in _sample_advances(pages).items()
        if (advance := _find_constant_advance(samples.values()))
    }
    if not advances:
        return pages

    def is_monospaced(line: Line) -> bool:
        return abs(_compute_advance(line) - advances[line.font]) < LINE_ADVANCE_TOLERANCE_EMS

    return [
        [replace(line, mono=True) if line.font in advances and is_monospaced(line) else line for line in lines]
        for lines in pages
    ]


def _sample_advances(pages: Sequence[Sequence[Line]]) -> dict[str, dict[int, float]]:
    """Return the mean advance of one line for each font and text length."""
    advances: defaultdict[str, dict[int, float]] = defaultdict(dict)
    for lines in _sample_pages(pages):
        for line in lines:
            if (
                MIN_SAMPLE_CHARACTERS <= len(line.text) <= MAX_SAMPLE_CHARACTERS
                and line.font
                and not line.mono
                and line.text.isascii()
                and (line.text[0].isalpha() or not is_numeric(line.text))
            ):
                advances[line.font][len(line.text)] = _compute_advance(line)
    return advances


def _find_constant_advance(advances: Collection[float]) -> float | None:
    typical = median(advances)
    if len(advances) < MIN_DISTINCT_LENGTHS or not MIN_MONO_ADVANCE_EMS < typical < MAX_MONO_ADVANCE_EMS:
        return None
    uniform_count = sum(abs(advance - typical) < FONT_ADVANCE_TOLERANCE_EMS for advance in advances)
    return typical if uniform_count > MIN_UNIFORM_FRACTION * len(advances) else None


def _compute_advance(line: Line) -> float:
    """Return the mean character width in ems."""
    return (line.x1 - line.x0) / len(line.text) / line.size
