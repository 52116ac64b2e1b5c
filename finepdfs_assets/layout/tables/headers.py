"""Decides how many of the first rows of each table are its header."""

import numpy as np

from finepdfs_assets.layout.tables.groups import Groups
from finepdfs_assets.layout.tables.line_arrays import LineArrays
from finepdfs_assets.layout.tables.models import Indices, Predictor, Signals, build_proposals

MAX_HEADER_ROW_COUNT = 5
COMPARED_ROW_COUNT = 12
MIN_FIRST_ROW_PROBABILITY = 0.3  # a header that is written as data is the more visible error
MIN_ROW_PROBABILITY = 0.5

_PROPERTIES = "number digits capitals length words first_class last_class bold mono size year shaded rule_below"


def count_header_rows(
    segments: LineArrays, rows: Indices, columns: Indices, row_counts: Indices, predict: Predictor
) -> list[int]:
    """Count the header rows of each table, given the row and the column of each of `segments` in its table."""
    em, groups, indices = segments.em, segments.groups, (rows < COMPARED_ROW_COUNT).nonzero()[0]
    tracks = Groups(groups.compute_maxima(columns) + 1)
    is_year = (segments.length == 4) & (segments.digits == 1)
    properties = np.array(
        [
            *(segments.is_number, segments.digits, segments.capitals, np.log(segments.length), segments.word_count),
            *(segments.first_class, segments.last_class, segments.bold, segments.mono, segments.size / em, is_year),
            segments.edge_below[0] - segments.edge_above[0] < 6 * em,
            segments.rule_below[0] - segments.y1 < em,
        ],
        np.float32,
    )
    # The last property tells whether a cell is filled.
    values = np.zeros((len(properties) + 1, COMPARED_ROW_COUNT, len(tracks.owners)), np.float32)
    slots = rows[indices], (columns + groups.broadcast(tracks.starts))[indices]
    values[:-1, *slots], values[-1][slots] = properties.take(indices, axis=1), 1
    count = MAX_HEADER_ROW_COUNT
    sums = tracks.compute_sums(values[:, : count + 1])
    divisors = np.maximum(sums[-1], 1)
    # The mean of each column over the rows below each row.
    lower_sums = values[:, :0:-1].cumsum(axis=1)[:, : -count - 1 : -1]
    differences = values[:-1, :count] - lower_sums[:-1] / np.maximum(lower_sums[-1], 1)
    differences *= values[-1, :count]
    differences /= tracks.broadcast(divisors[:count])
    candidates = Groups(np.minimum(row_counts - 1, count))
    own, tables = candidates.ranks, candidates.owners
    means, fills, has_label = sums[:-1] / divisors, sums[-1] / tracks.sizes, values[-1].take(tracks.starts, axis=1)
    signals: Signals = {
        f"own:{_PROPERTIES}": means[:, own, tables],
        f"next:{_PROPERTIES}": means[:, own + 1, tables],
        f"above:{_PROPERTIES}": means[:, np.maximum(own - 1, 0), tables],
        f"difference:{_PROPERTIES}": tracks.compute_sums(differences)[:, own, tables],
        f"distance:{_PROPERTIES}": tracks.compute_sums(abs(differences))[:, own, tables],
        "fill:above": fills[own - 1, tables] * (own > 0),
        "fill:own next": fills[[own, own + 1], tables],
        "has_label next_has_label": has_label[[own, own + 1], tables],
        "row": own,
        "row_count": row_counts[tables],
        "column_count": tracks.sizes[tables],
    }
    probabilities = predict(build_proposals("headers", signals, segments, rows, candidates))
    is_data = probabilities <= np.where(own, MIN_ROW_PROBABILITY, MIN_FIRST_ROW_PROBABILITY)
    header_counts = candidates.sizes.copy()
    np.minimum.at(header_counts, tables[is_data], own[is_data])
    return header_counts.tolist()
