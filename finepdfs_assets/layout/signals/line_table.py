"""The lines of a document in reading order, as one array for each property."""

import re
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from finepdfs_assets.layout.blocks import Fragment
from finepdfs_assets.layout.centred_blocks import find_contact_lines
from finepdfs_assets.layout.classifier import build_matrix
from finepdfs_assets.layout.math.markup import FORMULA_START, replace_formulas
from finepdfs_assets.layout.paragraph import FlowRegion
from finepdfs_assets.layout.rows import is_contents_entry
from finepdfs_assets.layout.scripts import NOTE_MARK, SUPERSCRIPTS, is_caption, starts_in_unspaced_script
from finepdfs_assets.layout.signals.text import (
    Character,
    Marker,
    classify_character,
    classify_ending,
    classify_marker,
    is_italic_font,
    parse_ordinal,
)
from finepdfs_assets.layout.style import DocumentStyle

type Floats = NDArray[np.float32]
type Indices = NDArray[np.intp]

MIN_WORD_CHARACTERS = 2  # a shorter word is usually tied to the next one
UNSPACED_WORD_EMS = 1.5
FORMULA_PLACEHOLDER = FORMULA_START * 4  # about as wide as a short formula
ORDINAL_WINDOW = 4  # the markers on each side among which a numbering continues
MAX_NOTE_SIZE_RATIO = 0.95  # to the body font
# Not an isotope, as in ¹³C.
_match_raised_mark = re.compile(rf"[{SUPERSCRIPTS}]++(?: ?[^\W\d]{{3}}| ?[^\W\dA-Za-z]| [A-Z])").match
_match_plain_mark = re.compile(NOTE_MARK).match


class LineTable:
    """Has a row for each line of `regions`, of which at least one must have lines. Coordinates are in points."""

    def __init__(self, regions: Sequence[FlowRegion], style: DocumentStyle) -> None:
        self.style = style
        self.regions = [region for region in regions if region.lines]
        self.lines = [line for region in self.regions for line in region.lines]
        self.texts = [
            replace_formulas(line.text, FORMULA_PLACEHOLDER) if FORMULA_START in line.text else line.text
            for line in self.lines
        ]
        self._read_regions()
        self._read_typography()
        self._read_texts()

    def __len__(self) -> int:
        return len(self.lines)

    def get_fragment(self, start: int | np.intp, stop: int | np.intp) -> Fragment:
        """Return the lines from `start` to `stop`, which must be in one region, in the coordinates of their page."""
        region_index = self.region_index[start]
        region, offset = self.regions[region_index], self.region_starts[region_index]
        return Fragment(region.geometry.number, region.page_lines[start - offset : stop - offset])

    def average_by_region(self, values: np.ndarray) -> Floats:
        """Return, for each line, the mean of `values` over its region."""
        return np.add.reduceat(values, self.region_starts, dtype=np.float32)[self.region_index] / self.region_length

    def match_texts(self, predicate: Callable[[str], object], is_candidate: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Return for each line whether `is_candidate` holds, and `predicate` is true for its text."""
        is_match = np.zeros(len(self), bool)
        is_match[[index for index in is_candidate.nonzero()[0].tolist() if predicate(self.texts[index])]] = True
        return is_match

    def _read_regions(self) -> None:
        lengths = np.array([len(region.lines) for region in self.regions])
        self.region_index = np.arange(len(lengths)).repeat(lengths)
        self.region_starts = lengths.cumsum() - lengths
        self.region_length = lengths[self.region_index].astype(np.float32)
        indices = np.arange(len(self))
        self.position = indices - self.region_starts[self.region_index]  # within its region
        self.previous = indices - (self.position > 0)  # the line itself at the edge of a region
        self.next = indices + (self.position < self.region_length - 1)
        records = [
            (r.page_index, r.geometry.width, r.geometry.height, r.left, r.right, r.column_left, r.column_right)
            for r in self.regions
        ]
        columns = build_matrix(records).T.repeat(lengths, axis=1)
        self.page_index, self.page_width, self.page_height = columns[:3]
        self.left, self.right, self.column_left, self.column_right = columns[3:]

    def _read_typography(self) -> None:
        font_ids: dict[str, int] = {self.style.font: 0}
        records = [
            (
                x.x0,
                x.x1,
                x.y0,
                x.y1,
                x.size,
                x.bold,
                x.mono,
                x.is_display,
                x.index,
                font_ids.setdefault(x.font, len(font_ids)),
            )
            for x in self.lines
        ]
        self.x0, self.x1, self.y0, self.y1, self.size, self.bold, mono, display, self.drawing_index, font = (
            _build_columns(records)
        )
        self.font = font.astype(np.intp)  # 0 is the body font
        self.italic = np.array([is_italic_font(name) for name in font_ids], np.float32)[self.font]
        self.is_display = display > 0
        self.is_code = self.match_texts(_can_be_code, (mono > 0) & (not self.style.typewritten))
        self.pitch = (self.y1 - self.y1[self.previous]) / self.size  # 0 for the first line of a region
        sizes = np.array(sorted(set(self.size.tolist())), np.float32)
        pitches = np.array([*map(self.style.get_pitch_ems, sizes.tolist())], np.float32)
        self.usual_pitch = pitches[sizes.searchsorted(self.size)]

    def _read_texts(self) -> None:
        records = [
            (
                len(text),
                text.count(" ") + 1,
                text.find(" ", MIN_WORD_CHARACTERS),
                len(text) - text.rfind(" ") - 1,
                classify_character(text[0]),
                classify_ending(text),
                classify_marker(text),
                text.isupper(),
                text.count("."),
            )
            for text in self.texts
        ]
        (
            self.length,
            self.word_count,
            word_length,
            self.last_word_length,
            self.opening,
            self.ending,
            self.marker,
            self.capitals,
            dot_count,
        ) = _build_columns(records)
        self.width = (self.x1 - self.x0) / self.size
        self.first_word_width = np.where(
            self.opening == Character.UNSPACED,
            UNSPACED_WORD_EMS,
            self.width * np.where(word_length < 0, 1, (word_length + 1) / self.length),
        )
        self.is_contents_entry = self.match_texts(is_contents_entry, (self.ending <= Character.DIGIT) & (dot_count > 2))
        self.is_caption = self.match_texts(is_caption, self.opening > Character.LOWERCASE)
        self.is_contact = np.zeros(len(self), bool)
        self.is_contact[find_contact_lines(self.lines)] = True
        self.is_note = self._find_notes()
        self.in_sequence = self._find_numbering()

    def _find_notes(self) -> NDArray[np.bool_]:
        """Find the lines that start with a note mark. Plain digits count only in small type or after a sentence."""
        is_enumerated = self.marker == Marker.ENUMERATOR
        is_small = self.size < MAX_NOTE_SIZE_RATIO * self.style.size
        can_be_plain = is_enumerated & (is_small | (self.ending[self.previous] == Character.TERMINATOR))
        return self.match_texts(_match_raised_mark, is_enumerated) | self.match_texts(_match_plain_mark, can_be_plain)

    def _find_numbering(self) -> Floats:
        """Return for each line how many of the preceding and the following ordinal start a nearby line: 0 to 2."""
        indices = np.flatnonzero((self.marker == Marker.NUMBER) | (self.marker == Marker.ENUMERATOR))
        ordinals = [parse_ordinal(self.texts[index]) for index in indices.tolist()]
        counts = np.zeros(len(self), np.float32)
        counts[indices] = [
            (ordinal - 1 in ordinals[max(0, rank - ORDINAL_WINDOW) : rank])
            + (ordinal + 1 in ordinals[rank + 1 : rank + 1 + ORDINAL_WINDOW])
            for rank, ordinal in enumerate(ordinals)
        ]
        return counts


def _can_be_code(text: str) -> bool:
    return not (text[0] == "•" or FORMULA_START in text or starts_in_unspaced_script(text[-1]))


def _build_columns(records: Sequence[Sequence[float]]) -> Floats:
    return np.ascontiguousarray(build_matrix(records).T)
