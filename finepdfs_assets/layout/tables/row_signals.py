"""The signals of the text rows of tables, which the decisions about wraps and table rows share."""

import numpy as np

from finepdfs_assets.layout.tables.characters import CharacterClass
from finepdfs_assets.layout.tables.column_spans import SegmentGrid
from finepdfs_assets.layout.tables.groups import Groups

ROW_SIGNALS = "fill first_column last_column digits lowercase bold size left width last_class first_class words"
TABLE_SIGNALS = (
    "row_count column_count band_count ruled_fraction edged_fraction typical_pitch pitch_range table_fill "
    "table_digits has_vertical_rules"
)
MIN_TYPICAL_PITCH_EMS = 0.1


class RowMeasurements:
    """Every table of `grid` must have two text rows. A boundary lies between two adjacent text rows of a table."""

    def __init__(self, grid: SegmentGrid) -> None:
        segments, rows, tables, columns = grid.text.lines, grid.text.rows, grid.text.tables, grid.columns.tables
        self.boundaries = boundaries = Groups(tables.sizes - 1)
        self.upper_rows = upper = tables.pair_starts  # of each boundary
        first, lower, ems, sizes = rows.starts, upper + 1, tables.broadcast(segments.group_ems), rows.sizes
        ys = np.add.reduceat(segments.y, first, dtype=np.float64) / sizes
        self.pitches = (ys[lower] - ys[upper]) / ems[upper]
        self.typical_pitches = np.maximum(boundaries.compute_medians(self.pitches), MIN_TYPICAL_PITCH_EMS)
        self.min_pitches = boundaries.compute_minima(self.pitches)
        averaged = [segments.is_number, segments.first_class == CharacterClass.LOWER, segments.bold]
        signals = [
            sizes / tables.broadcast(columns.sizes),
            columns.ranks[grid.first_columns[first]],
            tables.broadcast(columns.stops) - grid.last_columns[rows.stops - 1],
            rows.compute_means(np.array([*averaged, segments.size / segments.em], np.float64)),
            (segments.x0[first] - tables.broadcast(segments.group_boxes[0])) / ems,
            segments.width[first] / ems,
            *(segments.last_class[first], segments.first_class[first], segments.word_count[first]),
        ]
        self.signals = np.concatenate(signals, axis=None, dtype=np.float32).reshape(-1, len(rows))
        self.numbers_above = tables.sum_preceding(self.signals[3])
        # The fraction of the segments on both sides of each boundary that have a border there.
        (previous_ys, next_ys), (above, below) = rows.broadcast(ys[tables.adjacent]), segments.borders[0, :, ::2]
        counts = rows.compute_sums(below < next_ys).take(upper, axis=1)
        counts += rows.compute_sums(above > previous_ys).take(lower, axis=1)
        self.rule_fractions, self.edge_fractions = fractions = counts / (sizes[upper] + sizes[lower])
        starts_band = np.ones(len(rows), bool)
        starts_band[lower] = np.maximum(self.rule_fractions, self.edge_fractions) > 0.5
        bands, max_sizes = starts_band.cumsum() - 1, tables.compute_maxima(sizes)
        full_counts = np.bincount(bands, sizes >= tables.broadcast(max_sizes - (max_sizes > 3)))
        band_ranks = bands - tables.broadcast(bands[tables.starts])
        self.band_signals = np.array([band_ranks, np.bincount(bands)[bands], full_counts[bands]])
        self.table_signals = np.array(
            [
                *(tables.sizes, columns.sizes, band_ranks[tables.stops - 1] + 1, *boundaries.compute_means(fractions)),
                *(self.typical_pitches, boundaries.compute_maxima(self.pitches) - self.min_pitches),
                segments.groups.sizes / tables.sizes / columns.sizes,
                *(segments.groups.compute_means(segments.is_number), grid.vertical_rule_fractions),
            ],
            np.float32,
        )
