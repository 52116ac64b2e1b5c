"""The right answer to each proposal of table detection on one labelled page or table: 1, 0 or `UNKNOWN`."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from finepdfs_assets.layout.geometry import Box
from finepdfs_assets.layout.page import Line
from finepdfs_assets.layout.tables.groups import Groups
from finepdfs_assets.layout.tables.line_arrays import LineArrays
from finepdfs_assets.layout.tables.text_rows import TextRows
from finepdfs_assets.layout.tables.words import Words
from training.layout.tables.pages import UNKNOWN, CellText

Integers = NDArray[np.intp]


def _select_known(values: NDArray, is_known: NDArray) -> Integers:
    return np.where(is_known, values, UNKNOWN)


class ExtentTargets:
    def __init__(self, table_boxes: Sequence[Box]) -> None:
        self.table_boxes = table_boxes

    def find_tables(self, lines: Sequence[Line]) -> Integers:
        """Return the index of the table that contains the centre of each of `lines`, or -1."""
        x, y = np.array([(line.x0 + line.x1, line.y0 + line.y1) for line in lines]).T / 2
        indices = np.full(len(lines), -1)
        for index, (x0, y0, x1, y1) in enumerate(self.table_boxes):
            indices[(x0 <= x) & (x <= x1) & (y0 <= y) & (y <= y1)] = index
        return indices

    def label_members(self, lines: LineArrays) -> Integers:
        return (self.find_tables(lines.lines) >= 0).astype(np.intp)

    def label_links(self, lines: LineArrays, first: Integers, second: Integers) -> Integers:
        tables = self.find_tables(lines.lines)
        return ((tables[first] >= 0) & (tables[first] == tables[second])).astype(np.intp)

    def label_edges(self, lines: LineArrays, cores: Integers, candidates: Integers, is_above: NDArray) -> Integers:
        """Label the rows on each side of the core, up to the first that is outside its table."""
        tables = self.find_tables(lines.lines)
        sides = np.split(tables[candidates] == tables[cores], [is_above.sum()])
        return np.concatenate([_select_known(side, (~side).cumsum() - ~side == 0) for side in sides])


class StructureTargets:
    def __init__(self, runs: Sequence[CellText], has_column_indices: bool) -> None:
        self.boxes = np.array([run.box for run in runs], np.float32).T
        self.values = np.array([run[2:] for run in runs], np.intp).T
        self.has_column_indices = has_column_indices
        self._cells: dict[LineArrays, Integers] = {}

    def _match_boxes(self, x0: NDArray, x1: NDArray, y: NDArray) -> Integers:
        """Return the row, the column and the header flag of the run that overlaps each text most."""
        left, top, right, bottom = self.boxes
        overlaps = np.minimum(x1[:, None], right) - np.maximum(x0[:, None], left)
        offsets = abs(2 * y[:, None] - top - bottom) / (bottom - top + 0.1)
        scores = np.maximum(overlaps, 0) * np.maximum(0.8 - offsets, 0)
        return _select_known(self.values[:, scores.argmax(axis=1)], scores.max(axis=1) > 0)

    def _match_segments(self, segments: LineArrays) -> Integers:
        if segments not in self._cells:
            self._cells[segments] = self._match_boxes(segments.x0, segments.x1, segments.y)
        return self._cells[segments]

    def label_gaps(self, lines: LineArrays, words: Words, left: Integers) -> Integers:
        rows, columns, _ = self._match_boxes(words.x0, words.x1, lines.y[words.groups.owners])
        differs = (rows[left] != rows[left + 1]) | (columns[left] != columns[left + 1])
        return _select_known(differs, (rows[left] >= 0) & (rows[left + 1] >= 0))

    def label_columns(self, segments: LineArrays, proposed: NDArray) -> Integers:
        """Accept a boundary if the text between it and its neighbours is in different cells of the same rows."""
        rows, columns, _ = self._match_segments(segments)
        inset, labels = np.minimum(0.3 * segments.em, segments.width / 2), []
        for previous, x, following in proposed.T:
            left, right = (
                (rows >= 0) & (segments.x0 + inset >= start) & (segments.x1 - inset <= end)
                for start, end in ((previous, x), (x, following))
            )
            left_cells, right_cells = (dict(zip(rows[side], columns[side], strict=True)) for side in (left, right))
            votes = [left_cells[row] != right_cells[row] for row in left_cells.keys() & right_cells.keys()]
            if votes or not left_cells or not right_cells:
                labels.append(2 * sum(votes) > len(votes))
            else:
                differs = _find_mode(columns[left]) != _find_mode(columns[right])
                labels.append(differs if self.has_column_indices else UNKNOWN)
        return np.array(labels, np.intp)

    def label_column_spans(self, subjects: tuple, owners: Integers, starts: Integers) -> Integers:
        segments, middles, is_inside = subjects
        _, columns, _ = self._match_segments(segments)
        if not self.has_column_indices:
            return np.full(len(owners), UNKNOWN)
        is_used = is_inside & (columns >= 0)
        tracks = np.array([_find_mode(columns[is_used & (middles == index)]) for index in range(starts.max() + 1)])
        return _select_unique(tracks[starts] == columns[owners], owners, columns[owners] >= 0)

    def label_wraps(self, segments: LineArrays, upper: Integers, lower: Integers) -> Integers:
        rows, columns, _ = self._match_segments(segments)
        is_same = (rows[upper] == rows[lower]) & (columns[upper] == columns[lower])
        return _select_known(is_same, (rows[upper] >= 0) & (rows[lower] >= 0))

    def _vote_rows(self, segments: LineArrays, groups: Integers) -> list[int]:
        """Return the table row of each group of segments. Each cell has one vote, and the lower row wins a tie."""
        rows, columns, _ = self._match_segments(segments).tolist()
        sizes = Counter(zip(rows, columns, strict=True))
        votes: defaultdict[int, Counter[int]] = defaultdict(Counter)
        for group, row, column in zip(groups.tolist(), rows, columns, strict=True):
            votes[group][row] += (1 / sizes[row, column] + row * 1e-5) * (row >= 0)
        return [votes[group].most_common(1)[0][0] for group in range(len(votes))]

    def label_rows(self, text: TextRows) -> Integers:
        voted = self._vote_rows(text.lines, text.rows.owners)
        for index in range(len(voted) - 2):
            if 0 <= voted[index + 1] < voted[index] in voted[index + 2 :] and not index:
                voted[index] = voted[index + 1]  # the top of a stacked heading, above the level of a spanning one
        rows = np.array(voted)
        return _select_known(np.diff(np.maximum.accumulate(rows)) > 0, (rows[:-1] >= 0) & (rows[1:] >= 0))

    def label_row_spans(self, subjects: tuple, owners: Integers, starts: Integers) -> Integers:
        segments, records, heads = subjects
        rows = self._match_segments(segments)[0, heads[owners]]
        return _select_unique(np.array(self._vote_rows(segments, records))[starts] == rows, owners, rows >= 0)

    def label_headers(self, segments: LineArrays, rows: Integers, candidates: Groups) -> Integers:
        flags = self._match_segments(segments)[2]
        return np.array([_find_mode(flags[rows == row]) for row in candidates.ranks])


def _find_mode(values: Integers) -> int:
    return Counter(values.tolist()).most_common(1)[0][0] if len(values) else UNKNOWN


def _select_unique(is_right: NDArray, owners: Integers, is_known: NDArray) -> Integers:
    """Keep the labels of the cells for which exactly one candidate is right."""
    return _select_known(is_right, is_known & (np.bincount(owners, is_right)[owners] == 1))
