"""Finds the nearest line on each side of each line."""

import numpy as np
from numpy.lib.stride_tricks import as_strided

from finepdfs_assets.layout.tables.line_arrays import LineArrays
from finepdfs_assets.layout.tables.models import Floats, Indices

LEFT, RIGHT, UP, DOWN = range(4)
DIRECTION_NAMES = ("left", "right", "up", "down")
SEARCH_LINE_COUNT = 80  # before and after a line, in vertical order; it keeps the work linear
MIN_ROW_OVERLAP_EMS = 0.15
VERTICAL_OFFSET_WEIGHT = 3  # a neighbour on the same baseline is preferred
HORIZONTAL_OFFSET_WEIGHT = 0.005  # it breaks ties between the lines of one row
NO_NEIGHBOUR_COST = np.float32(1e6)


def find_neighbours(lines: LineArrays) -> Indices:
    """Return directions × `lines`, which must be in vertical order. A line without a neighbour has its own index."""
    count, reach = len(lines), min(SEARCH_LINE_COUNT, int(lines.groups.sizes.max()))
    indices = np.arange(count)
    neighbours = indices[None].repeat(4, axis=0)
    padded = np.full((4, count + reach), -1, np.float32)
    padded[:3, :count], padded[3, :count] = lines.box[:3], lines.groups.owners
    # Element [distance, index] of these matrices is about the line `distance + 1` after line `index`.
    x0, y0, x1, pages = as_strided(padded[:, 1:], (4, reach, count), (*padded.strides, padded.itemsize))
    gaps, is_on_page = y0 - lines.y1, pages == padded[3, :count]
    is_level = gaps < -MIN_ROW_OVERLAP_EMS * lines.size
    distances, first = np.divmod((is_level & is_on_page).ravel().nonzero()[0], count)
    _set_row_neighbours(neighbours, lines, first, first + distances + 1)
    is_on_page &= x0 < lines.x1
    is_on_page &= x1 > lines.x0
    offsets = x0 - lines.x0
    np.abs(offsets, out=offsets)
    offsets *= HORIZONTAL_OFFSET_WEIGHT
    gaps += offsets
    costs = np.full((reach, reach + count), NO_NEIGHBOUR_COST)
    np.copyto(costs[:, reach:], gaps, where=is_on_page > is_level)
    # Here, element [distance, index] is about the line `reach - distance` before line `index`.
    upward_costs = as_strided(costs[-1], (reach, count), (costs.itemsize - costs.strides[0], costs.itemsize))
    for direction, stacked_costs, origin in ((UP, upward_costs, -reach), (DOWN, costs[:, reach:], 1)):
        nearest = stacked_costs.argmin(axis=0)
        neighbours[direction] += (nearest + origin) * (stacked_costs[nearest, indices] < NO_NEIGHBOUR_COST)
    return neighbours


def _set_row_neighbours(neighbours: Indices, lines: LineArrays, first: Indices, second: Indices) -> None:
    """Set the left and right `neighbours`, given the pairs of lines `first` and `second` that are level."""
    is_swapped = lines.x[second] < lines.x[first]
    left, right = np.where(is_swapped, second, first), np.where(is_swapped, first, second)
    costs: Floats = lines.x0[right] - lines.x1[left] + VERTICAL_OFFSET_WEIGHT * abs(lines.y[right] - lines.y[left])
    for direction, own, other in ((LEFT, right, left), (RIGHT, left, right)):
        min_costs = np.full(len(lines), NO_NEIGHBOUR_COST)
        np.minimum.at(min_costs, own, costs)
        is_nearest = costs == min_costs[own]
        neighbours[direction][own[is_nearest]] = other[is_nearest]
