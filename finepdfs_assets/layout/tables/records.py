"""Decides which text rows start a table row, which is called a record here."""

import numpy as np

from finepdfs_assets.layout.tables.column_spans import SegmentGrid
from finepdfs_assets.layout.tables.line_arrays import UNKNOWN_ORDER
from finepdfs_assets.layout.tables.models import Floats, Indices, Predictor, Proposals, Signals, build_proposals
from finepdfs_assets.layout.tables.row_signals import ROW_SIGNALS, TABLE_SIGNALS, RowMeasurements
from finepdfs_assets.layout.tables.text_rows import TextRows
from finepdfs_assets.layout.tables.wraps import MISSING_PITCH_EMS, Wraps

MAX_SEPARATE_CELL_PROBABILITY = 0.05  # of a wrap; two segments with less need a row boundary between them


def find_records(grid: SegmentGrid, measurements: RowMeasurements, wraps: Wraps, predict: Predictor) -> Indices:
    """Return the table row of each text row. The indices run across all tables."""
    rows = grid.text.rows
    probabilities = np.ones(len(rows))  # that a text row starts a table row
    probabilities[measurements.upper_rows + 1] = predict(_propose_boundaries(grid, measurements, wraps))
    is_start = probabilities > 0.5
    records, upper_rows, lower_rows = is_start.cumsum(), rows.owners[wraps.upper], rows.owners[wraps.lower]
    is_conflict = (wraps.probabilities < MAX_SEPARATE_CELL_PROBABILITY) & (records[upper_rows] == records[lower_rows])
    for upper, lower in zip(upper_rows[is_conflict].tolist(), lower_rows[is_conflict].tolist(), strict=True):
        if not is_start[upper + 1 : lower + 1].any():
            is_start[upper + 1 + probabilities[upper + 1 : lower + 1].argmax()] = True
    return is_start.cumsum() - 1


def _propose_boundaries(grid: SegmentGrid, measurements: RowMeasurements, wraps: Wraps) -> Proposals:
    """Propose that each boundary between two text rows separates table rows."""
    text, boundaries, pitches = grid.text, measurements.boundaries, measurements.pitches
    upper, lower, count = measurements.upper_rows, measurements.upper_rows + 1, len(text.rows)
    upper_rows, lower_rows = text.rows.owners[wraps.upper], text.rows.owners[wraps.lower]
    is_adjacent, probabilities = lower_rows - upper_rows == 1, wraps.probabilities

    def sum_adjacent(values: Floats) -> Floats:
        return np.bincount(upper_rows, values * is_adjacent, count)[upper]

    continuing, continued = (np.bincount(rows, probabilities, count) for rows in (upper_rows, lower_rows))
    label_probabilities = probabilities * (grid.columns.tables.ranks[grid.first_columns[wraps.lower]] == 0)
    label_changes = np.bincount(upper_rows, label_probabilities, count)
    label_changes -= np.bincount(lower_rows, label_probabilities, count)
    fractions = np.array([continued, continuing]) / text.rows.sizes
    joined, adjacent_count = sum_adjacent(probabilities), sum_adjacent(is_adjacent)
    fills = measurements.signals[0]
    # Each is (pitch, rule fraction, fill of the farther row) × boundaries.
    previous, following = np.array([[[MISSING_PITCH_EMS], [1], [0]]] * 2).repeat(len(upper), axis=2)
    first, second = boundaries.pair_starts, boundaries.pair_starts + 1
    previous[:, second] = pitches[first], measurements.rule_fractions[first], fills[upper[first]]
    following[:, first] = pitches[second], measurements.rule_fractions[second], fills[lower[second]]
    order_gaps = _measure_order_gaps(text, upper)
    signals: Signals = {
        f"upper:{ROW_SIGNALS}": measurements.signals.take(upper, axis=1),
        f"lower:{ROW_SIGNALS}": measurements.signals.take(lower, axis=1),
        TABLE_SIGNALS: boundaries.broadcast(measurements.table_signals),
        "joined": joined,
        "separated": adjacent_count - joined,
        "joined_fraction": np.where(adjacent_count, joined / np.maximum(adjacent_count, 1), -1),
        "crossing_joined": (continuing - continued).cumsum()[upper],
        "label_joined": label_changes.cumsum()[upper],
        "upper_continued upper_continuing": fractions.take(upper, axis=1),
        "lower_continued lower_continuing": fractions.take(lower, axis=1),
        "pitch": pitches,
        "relative_pitch": pitches / boundaries.broadcast(measurements.typical_pitches),
        "pitch_over_min": pitches - boundaries.broadcast(measurements.min_pitches),
        "pitch_over_previous": pitches - previous[0],
        "pitch_over_next": pitches - following[0],
        "previous_pitch previous_rule_fraction previous_fill": previous,
        "next_pitch next_rule_fraction next_fill": following,
        "rule_fraction": measurements.rule_fractions,
        "edge_fraction": measurements.edge_fractions,
        "band band_size band_full_count": measurements.band_signals.take(upper, axis=1),
        "order_gap": order_gaps,
        "ordered_fraction": boundaries.broadcast(boundaries.compute_means(order_gaps > 0)),
        "row": boundaries.ranks,
        "rows_below": boundaries.broadcast(boundaries.sizes - 1) - boundaries.ranks,
        "numbers_above": measurements.numbers_above[lower],
    }
    return build_proposals("rows", signals, text)


def _measure_order_gaps(text: TextRows, upper: Indices) -> Floats:
    """Return the distance in drawing order from all of a table down to each text row in `upper` to the rest of it."""
    segments = text.lines
    keys = segments.order + segments.groups.key_offsets
    latest = np.maximum.accumulate(text.rows.compute_maxima(keys))
    earliest = np.minimum.accumulate(text.rows.compute_minima(keys)[::-1])[::-1]
    is_known = segments.groups.compute_minima(segments.order)[text.tables.owners[upper]]
    return np.where(is_known, earliest[upper + 1] - latest[upper], UNKNOWN_ORDER)
