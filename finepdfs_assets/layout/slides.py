"""Finds the steps of a slide build-up: pages whose whole text the next page shows again."""

from collections.abc import Sequence

from finepdfs_assets.layout.page import PageGeometry
from finepdfs_assets.layout.rows import Row

MAX_SLIDE_ROWS = 40


def find_repeated_slides(geometries: Sequence[PageGeometry], pages: Sequence[Sequence[Row]]) -> set[int]:
    """Return the indices of the landscape `pages` whose every line is on the next page, under the same first row."""
    indices = set()
    for index, (geometry, rows, next_rows) in enumerate(zip(geometries, pages, pages[1:], strict=False)):
        is_slide = geometry.width > geometry.height and 0 < len(rows) <= len(next_rows) <= MAX_SLIDE_ROWS
        if is_slide and rows[0][0].text == next_rows[0][0].text and _is_contained(rows, next_rows):
            indices.add(index)
    return indices


def _is_contained(rows: Sequence[Row], other_rows: Sequence[Row]) -> bool:
    """Return whether each line of `rows` starts a line of `other_rows`, in the same order."""
    remaining = (line.text + " " for row in other_rows for line in row)
    return all(any(other.startswith(line.text + " ") for other in remaining) for row in rows for line in row)
