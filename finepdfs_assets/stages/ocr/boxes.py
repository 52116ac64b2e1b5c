"""Operations on arrays of boxes, whose rows are left, top, right and bottom, in pixels."""

import cv2
import numpy as np

GROWTH = np.array([-1, -1, 1, 1])
REGION_CELL_PIXELS = 8


def measure_overlaps(boxes: np.ndarray, others: np.ndarray, axis: int) -> np.ndarray:
    """Return the overlap of each pair along `axis`. A gap is negative."""
    return np.minimum(boxes[:, None, axis + 2], others[:, axis + 2]) - np.maximum(boxes[:, None, axis], others[:, axis])


def measure_intersections(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Return the area that each pair has in common."""
    return measure_overlaps(boxes, others, 0).clip(0) * measure_overlaps(boxes, others, 1).clip(0)


def measure_areas(boxes: np.ndarray) -> np.ndarray:
    return np.prod(boxes[:, 2:] - boxes[:, :2], axis=1)


def merge_boxes(boxes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return the union of the `boxes` of each label."""
    order = np.argsort(labels, kind="stable")
    starts = np.flatnonzero(np.diff(labels[order], prepend=-1))
    return np.hstack([np.minimum.reduceat(boxes[order, :2], starts), np.maximum.reduceat(boxes[order, 2:], starts)])


def merge_touching(boxes: np.ndarray, extents: np.ndarray, cell_pixels: int) -> np.ndarray:
    """Return the union of each group of `boxes` whose `extents` touch, on a grid of `cell_pixels`."""
    if not len(boxes):
        return boxes
    cells = (extents // cell_pixels).clip(0).astype(int)
    canvas = np.zeros((cells[:, 3].max() + 1, cells[:, 2].max() + 1), np.uint8)
    for left, top, right, bottom in cells.tolist():
        canvas[top : bottom + 1, left : right + 1] = 1
    return merge_boxes(boxes, cv2.connectedComponents(canvas, connectivity=4)[1][cells[:, 1], cells[:, 0]])


def merge_regions(regions: np.ndarray, margin: float) -> np.ndarray:
    """Merge `regions` until no two touch when each is enlarged by `margin`."""
    while len(merged := merge_touching(regions, regions + GROWTH * margin, REGION_CELL_PIXELS)) < len(regions):
        regions = merged
    return regions
