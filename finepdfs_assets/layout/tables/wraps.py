"""Decides which segments continue the cell above them."""

from dataclasses import dataclass

import numpy as np

from finepdfs_assets.layout.tables.characters import TEXT_SIGNALS, CharacterClass
from finepdfs_assets.layout.tables.column_spans import SegmentGrid
from finepdfs_assets.layout.tables.groups import average_by_label, compute_median_by_label, expand_ranges
from finepdfs_assets.layout.tables.models import Flags, Floats, Indices, Predictor, Signals, build_proposals
from finepdfs_assets.layout.tables.row_signals import ROW_SIGNALS, TABLE_SIGNALS, RowMeasurements

MISSING_PITCH_EMS = 9.0


@dataclass(frozen=True, slots=True)
class Wraps:
    """Pairs of segments that are one above the other, and the probability that they are one cell."""

    upper: Indices
    lower: Indices
    probabilities: Floats


def predict_wraps(grid: SegmentGrid, measurements: RowMeasurements, predict: Predictor) -> Wraps:
    text, segments, tracks = grid.text, grid.text.lines, grid.columns
    columns = np.minimum(np.maximum(grid.middle_columns, grid.first_columns), grid.last_columns)
    upper, lower = _pair_stacked_segments(grid, columns)
    column, tables, table_count = columns[lower], segments.groups.owners[lower], len(segments.groups)
    upper_rows, lower_rows, em = text.rows.owners[upper], text.rows.owners[lower], segments.em[lower]
    above, below = segments.select(upper), segments.select(lower)
    pitches, order = (below.y - above.y) / em, segments.measure_order_distance(upper, lower)
    column_widths = np.maximum(tracks.ends - tracks.starts, 1)[column]
    pitch_above, pitch_below = np.full((2, len(segments)), MISSING_PITCH_EMS)
    pitch_above[lower], pitch_below[upper] = pitches, pitches
    min_pitches = np.full(table_count, np.inf, np.float32)
    np.minimum.at(min_pitches, tables, pitches)
    first_word_widths, spans = below.width / below.word_count, grid.last_columns - grid.first_columns
    column_sizes, is_lowercase = np.bincount(columns)[column], segments.first_class == CharacterClass.LOWER
    signals: Signals = {
        f"upper:{TEXT_SIGNALS}": above.text,
        f"lower:{TEXT_SIGNALS}": below.text,
        f"upper_row:{ROW_SIGNALS}": measurements.signals.take(upper_rows, axis=1),
        f"lower_row:{ROW_SIGNALS}": measurements.signals.take(lower_rows, axis=1),
        TABLE_SIGNALS: measurements.table_signals.take(tables, axis=1),
        "pitch": pitches,
        "relative_pitch": pitches / measurements.typical_pitches[tables],
        "pitch_over_min": pitches - min_pitches[tables],
        "pitch_over_median": pitches - compute_median_by_label(tables, pitches, table_count)[tables],
        "pitch_over_above": pitches - pitch_above[upper],
        "pitch_over_below": pitches - pitch_below[lower],
        "row_distance": lower_rows - upper_rows,
        "row": text.row_ranks[upper],
        "rows_below": text.tables.stops[tables] - 1 - lower_rows,
        "column": tracks.tables.ranks[column],
        "order": order,
        "sequential_fraction": average_by_label(tables, order == 1, table_count)[tables],
        "order_to_next": segments.measure_order_distance(lower, upper + 1),
        "is_ruled": above.rule_below[0] < below.y,
        "is_edged": above.edge_below[0] < below.y,
        "row_rule_fraction": measurements.rule_fractions[lower_rows - 1 - tables],
        "band band_size band_full_count": measurements.band_signals.take(upper_rows, axis=1),
        "first_column_change": grid.first_columns[lower] - grid.first_columns[upper],
        "upper_span": spans[upper],
        "lower_span": spans[lower],
        "indent": (below.x0 - above.x0) / em,
        "right_offset": abs(below.x1 - above.x1) / em,
        "centre_offset": abs(below.x - above.x) / em,
        "upper_fill": above.width / column_widths,
        "lower_fill": below.width / column_widths,
        "room_for_word": (column_widths - above.width - first_word_widths) / em,
        "room_to_rule": np.minimum(above.rule_right[0] - above.x1 - first_word_widths, 999) / em,
        "column_width": column_widths / em,
        "column_digits": np.bincount(columns, segments.is_number)[column] / column_sizes,
        "column_lowercase": np.bincount(columns, is_lowercase)[column] / column_sizes,
        "column_fill": column_sizes / text.tables.sizes[tables],
        "bold_change": below.bold - above.bold,
        "same_font": below.font == above.font,
        "turns": above.turns + below.turns,
        "numbers_above": measurements.numbers_above[upper_rows],
    }
    probabilities = predict(build_proposals("wraps", signals, segments, upper, lower))
    return Wraps(upper, lower, probabilities * ~_find_numeric_records(grid, upper, lower)[lower_rows])


def _find_numeric_records(grid: SegmentGrid, upper: Indices, lower: Indices) -> Flags:
    """Return whether each text row has a label and only whole numbers that stand below whole numbers.

    Some authors type such rows into one row of cells, so the labels that the model learns from disagree.
    """
    segments, rows = grid.text.lines, grid.text.rows
    is_whole = (segments.letters == 0) & (segments.first_class == CharacterClass.DIGIT)
    is_whole &= (segments.last_class == CharacterClass.DIGIT) | (segments.last_class == CharacterClass.PERCENT)
    counts = np.bincount(rows.owners[lower], is_whole[upper] & is_whole[lower], len(rows))
    has_label = rows.compute_maxima(segments.first_class == CharacterClass.UPPER)
    return has_label & (counts > 1) & (counts == rows.sizes - 1)


def _pair_stacked_segments(grid: SegmentGrid, columns: Indices) -> tuple[Indices, Indices]:
    """Return each segment that has another above it in its column, and that other one first."""
    rows, groups, ranks = grid.text.rows.owners, grid.text.lines.groups, grid.columns.tables.ranks
    spans, covered = expand_ranges(grid.first_columns, grid.last_columns + 1)
    slots = np.full((rows[-1] + 2, ranks.max() + 1), -1)
    slots[spans.broadcast(rows + 1), ranks[covered]] = spans.owners
    slots[rows + 1, ranks[columns]] = np.arange(len(rows))
    upper = np.maximum.accumulate(slots)[rows, ranks[columns]]
    lower = (upper >= groups.broadcast(groups.starts)).nonzero()[0]
    return upper[lower], lower
