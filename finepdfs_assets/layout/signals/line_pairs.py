"""Describes pairs of lines: is the break between them a wrap, or the end of a paragraph?

The `shortfall` of a line is its distance from a right margin. Its `slack` is the shortfall that would remain if it had
taken the first word of the next line, so a negative slack means that it was full.
"""

from itertools import chain

import numpy as np
from numpy.typing import NDArray

from finepdfs_assets.layout.classifier import Signals
from finepdfs_assets.layout.signals.line_table import Indices, LineTable
from finepdfs_assets.layout.signals.text import Character

FLUSH_TOLERANCE_EMS = 0.1
MIN_INDENT_EMS = 0.6
MIN_GAP_EMS = 0.2  # in addition to the usual pitch
MIN_LAST_LINE_SHORTFALL_EMS = 8
MIN_PROSE_WIDTH_EMS = 12
MISSING = -99  # the value of a signal that refers to a line outside the region
_TABLE_COLUMNS = (
    *("width", "word_count", "opening", "ending", "marker", "in_sequence"),
    *("bold", "italic", "capitals", "is_code", "is_caption"),
)
_PAIR_NAMES = [
    f"{line}_{name}" for name in ("inset", "column_inset", "shortfall", *_TABLE_COLUMNS) for line in ("upper", "lower")
]


class LinePairs:
    def __init__(self, table: LineTable) -> None:
        self._table = t = table
        ends = np.minimum(t.x1, t.right)
        near_ends = np.maximum(ends, np.maximum(ends[t.previous], ends[t.next]))
        self.shortfall = (t.right - ends) / t.size
        self.near_shortfall = (near_ends - ends) / t.size
        self._local_shortfall = (np.maximum(near_ends[t.previous], near_ends[t.next]) - ends) / t.size
        self._column_shortfall = (t.column_right - ends) / t.size
        self.has_gap_above = t.pitch > t.usual_pitch + MIN_GAP_EMS
        self._indent = (t.x0 - t.x0[t.previous]) / t.size
        is_flush = (np.abs(ends - ends[t.previous]) < FLUSH_TOLERANCE_EMS * t.size) & (t.position > 0)
        self._flush_fraction = t.average_by_region(is_flush)
        self._uppercase_fraction = t.average_by_region(t.opening == Character.UPPERCASE)
        self._lowercase_fraction = t.average_by_region(t.opening == Character.LOWERCASE)
        self._sentence_fraction = t.average_by_region(t.ending == Character.TERMINATOR)
        pitches = np.where(t.position > 0, t.pitch, -MISSING)
        self.min_pitch = np.minimum.reduceat(pitches, t.region_starts)[t.region_index]  # of its region
        self._last_marked = np.maximum.accumulate(
            np.where((t.in_sequence > 0) | (t.marker > 2) | (t.position == 0), np.arange(len(t)), 0)
        )
        insets = (t.x0 - t.left) / t.size, (t.x0 - t.column_left) / t.size
        self._line_columns = np.array([*insets, self.shortfall, *[getattr(t, name) for name in _TABLE_COLUMNS]])
        self._conventions = self._measure_conventions(is_flush)
        self.spaced_fraction = self._conventions["document_spaced_fraction"]

    def _measure_conventions(self, is_flush: NDArray[np.bool_]) -> dict[str, float]:
        """Return how the document sets its obvious paragraph starts, and whether it is justified."""
        t = self._table
        is_prose = (t.width > MIN_PROSE_WIDTH_EMS) & (t.marker == 0) & ~t.is_code
        is_last_line = (t.ending == Character.TERMINATOR) & (self.shortfall > MIN_LAST_LINE_SHORTFALL_EMS)
        starts = (
            np.flatnonzero(is_last_line[:-1] & is_prose[1:] & (self.shortfall[1:] < MIN_LAST_LINE_SHORTFALL_EMS)) + 1
        )
        is_indented = self._indent[t.next[starts]] < -MIN_INDENT_EMS
        is_spaced = self.has_gap_above[starts] | (t.position[starts] == 0)
        return {
            "document_indented_fraction": (np.count_nonzero(is_indented) + 0.5) / (len(starts) + 1),
            "document_spaced_fraction": (np.count_nonzero(is_spaced) + 0.5) / (len(starts) + 1),
            "document_unmarked_fraction": (np.count_nonzero(~(is_indented | is_spaced)) + 0.25) / (len(starts) + 1),
            "document_flush_fraction": np.count_nonzero(is_flush & is_prose) / (np.count_nonzero(is_prose) + 1),
            "has_fonts": bool(t.style.font),
        }

    def compute_signals(self, upper: Indices, lower: Indices) -> Signals:
        """Describe each line of `upper` and the line of `lower` that may continue it."""
        t, size = self._table, self._table.size[lower]
        before, after, marked = t.previous[upper], t.next[lower], self._last_marked[upper]
        has_before, has_after = before != upper, after != lower
        pitch, word_width = (t.y1[lower] - t.y1[upper]) / size, t.first_word_width[lower]
        near_slack = self.near_shortfall[upper] - word_width
        signals = {
            "pitch": pitch,
            "extra_pitch": pitch - t.usual_pitch[lower],
            "extra_region_pitch": pitch - self.min_pitch[upper],
            "extra_pitch_before": np.where(has_before, pitch - t.pitch[upper], MISSING),
            "extra_pitch_after": np.where(has_after, pitch - t.pitch[after], MISSING),
            "indent": (t.x0[lower] - t.x0[upper]) / size,
            "indent_before": np.where(has_before, self._indent[upper], MISSING),
            "indent_after": np.where(has_after, self._indent[after], MISSING),
            "indent_from_marker": (t.x0[lower] - t.x0[marked]) / size,
            "centre_offset": np.abs(t.x0[lower] + t.x1[lower] - t.x0[upper] - t.x1[upper]) / size,
            "end_offset": np.abs(t.x1[lower] - t.x1[upper]) / size,
            "end_offset_before": np.where(has_before, np.abs(t.x1[upper] - t.x1[before]) / size, -MISSING),
            "first_word_width": word_width,
            "last_word_length": np.where(t.ending[upper] == Character.LOWERCASE, t.last_word_length[upper], -MISSING),
            "slack": self.shortfall[upper] - word_width,
            "near_slack": near_slack,
            "uppercase_slack": np.where(t.opening[lower] == Character.UPPERCASE, near_slack, 0),
            "sentence_slack": np.where(t.ending[upper] >= Character.COLON, near_slack, MISSING),
            "local_slack": self._local_shortfall[upper] - word_width,
            "column_slack": self._column_shortfall[upper] - word_width,
            "page_slack": (t.page_width[upper] - t.column_left[upper] - t.x1[upper]) / size - word_width,
            "relative_slack": (self.shortfall[upper] - word_width) / (t.width[upper] + self.shortfall[upper] + 1),
            "size_ratio": size / t.size[upper],
            "body_size_ratio": t.size[upper] / t.style.size,
            "same_font": t.font[upper] == t.font[lower],
            "same_font_before": t.font[upper] == t.font[before],
            "same_font_after": t.font[lower] == t.font[after],
            "ending_before": np.where(has_before, t.ending[before], MISSING),
            "shortfall_before": np.where(has_before, self.shortfall[before], MISSING),
            "opening_after": np.where(has_after, t.opening[after], MISSING),
            "marker_after": t.marker[after] * has_after,
            "last_marker": t.marker[marked],
            "region_length": t.region_length[upper],
            "region_width": (t.right[upper] - t.left[upper]) / size,
            "region_flush_fraction": self._flush_fraction[upper],
            "region_uppercase_fraction": self._uppercase_fraction[upper],
            "region_lowercase_fraction": self._lowercase_fraction[upper],
            "region_sentence_fraction": self._sentence_fraction[upper],
            "drawn_next": np.minimum(np.abs(t.drawing_index[lower] - t.drawing_index[upper]), 9),
        }
        upper_columns, lower_columns = self._line_columns.take(upper, axis=1), self._line_columns.take(lower, axis=1)
        signals.update(
            zip(_PAIR_NAMES, chain.from_iterable(zip(upper_columns, lower_columns, strict=True)), strict=True)
        )
        return {**signals, **self._conventions}
