"""Decides in which column or row a cell starts, if it crosses several or has empty ones before it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from finepdfs_assets.layout.tables.groups import KEY_STRIDE, Groups, expand_ranges
from finepdfs_assets.layout.tables.models import Floats, Indices, Predictor, Signals, build_proposals

MAX_EXTENSION_COUNT = 12  # tracks on each side of a cell
MAX_OFFSET_EMS = 30
OWN_TRACK_BONUS = 0.3  # added to a probability: in doubt, a cell starts where its text does


@dataclass(frozen=True, slots=True)
class Tracks:
    """The columns or the rows of all tables, along their axis."""

    tables: Groups
    boundaries: Floats  # between adjacent tracks of a table
    starts: Floats  # of their text
    ends: Floats
    ems: Floats  # of each table


@dataclass(frozen=True, slots=True)
class Placements:
    """Cells along the axis of `Tracks`."""

    starts: Floats  # of their text
    ends: Floats
    first: Indices  # the tracks that their text covers
    last: Indices
    first_free: Indices  # the range of tracks that no other cell takes
    last_free: Indices
    extents: dict[str, tuple[Floats, Floats]]  # the ranges that rules and shading suggest for each cell


def choose_start_tracks(
    model: str,
    tracks: Tracks,
    cells: Placements,
    measure_cells: Callable[[Indices], Signals],
    predict: Predictor,
    subjects: Sequence[Any],
) -> tuple[Indices, Indices]:
    """Return the first and the last track of each of `cells`. `measure_cells` returns the signals of some of them."""
    lowest = np.maximum(np.minimum(cells.first_free, cells.last), cells.first - MAX_EXTENSION_COUNT)
    first, last = np.maximum(cells.first, lowest), cells.last.copy()
    if not len(undecided := (lowest < last).nonzero()[0]):
        return first, last
    candidates, starts = expand_ranges(lowest[undecided], last[undecided] + 1)
    owners = candidates.broadcast(undecided)
    ends, signals = _measure_candidates(tracks, cells, owners, starts)
    offsets = signals["centre_offset"]
    signals |= measure_cells(owners)
    signals["excess_centre_offset"] = offsets - candidates.broadcast(candidates.compute_minima(offsets))
    probabilities = predict(build_proposals(model, signals, subjects, owners, starts))
    scores = probabilities + OWN_TRACK_BONUS * (signals["extension"] == 0)
    best = np.lexsort((-scores, owners))[candidates.starts]
    first[undecided], last[undecided] = starts[best], ends[best]
    return first, last


def _measure_candidates(tracks: Tracks, cells: Placements, owners: Indices, starts: Indices) -> tuple[Indices, Signals]:
    """Return, for each start track, the end track that best centres the cell, and the signals of that span."""
    groups, tables = tracks.tables, tracks.tables.owners[starts]
    low, high, first, last = cells.starts[owners], cells.ends[owners], cells.first[owners], cells.last[owners]
    first_free, last_free = cells.first_free[owners], cells.last_free[owners]
    min_ends, doubled_centres, span_start = np.maximum(starts, first), low + high, tracks.starts[starts]
    options = np.minimum(min_ends[:, None] + np.arange(MAX_EXTENSION_COUNT), np.maximum(last_free, min_ends)[:, None])
    ends = min_ends + abs((span_start - doubled_centres)[:, None] + tracks.ends[options]).argmin(axis=1)
    lower_bounds, upper_bounds = tracks.starts.copy(), tracks.ends.copy()
    lower_bounds[groups.pair_starts + 1] = upper_bounds[groups.pair_starts] = tracks.boundaries
    span_end, own_start, own_end, em = tracks.ends[ends], tracks.starts[last], tracks.ends[last], tracks.ems[tables]
    doubled_span_centres = [span_start + span_end, lower_bounds[starts] + upper_bounds[ends], own_start + own_end]
    centre_offsets = abs(np.array(doubled_span_centres) - doubled_centres) / (2 * em)
    distances = [low - span_start, span_end - high, tracks.ends[starts] - low, high - low]
    signals: Signals = {
        "extension": first - starts,
        "end_extension": ends - last,
        "covered_count": last - first + 1,
        "span_count": ends - starts + 1,
        "start": groups.ranks[starts],
        "track_count": groups.sizes[tables],
        "free_before": starts - first_free,
        "free_after": last_free - ends,
        "tracks_after": groups.stops[tables] - 1 - ends,
        "centre_offset": centre_offsets[0],
        "boundary_centre_offset": centre_offsets[1],
        "start_offset end_offset start_overlap extent": np.array(distances) / em,
        "fill": distances[3] / np.maximum(span_end - span_start, 1),
        "own:start_offset end_offset": abs(np.array([own_start - low, own_end - high])) / em,
        "own:centre_offset": centre_offsets[2],
    }
    extents = np.array(list(cells.extents.values())).take(owners, axis=2).swapaxes(0, 1)
    centre_keys = (tracks.starts + tracks.ends) / 2 + groups.key_offsets
    extent_first, extent_stop = centre_keys.searchsorted(extents + tables * KEY_STRIDE)
    offsets = np.minimum(abs(extents[0] + extents[1] - doubled_centres) / (2 * em), MAX_OFFSET_EMS)
    is_free = (extent_first >= first_free) & (extent_stop <= last_free + 1)
    values = np.array([starts - extent_first, extent_stop - 1 - ends, extent_stop - extent_first, offsets, is_free])
    for index, name in enumerate(cells.extents):
        signals[f"{name}:start end count centre_offset is_free"] = values[:, index]
    return ends, signals
