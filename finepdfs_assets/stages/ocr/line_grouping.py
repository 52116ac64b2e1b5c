"""Groups the boxes of words and marks into lines. Boxes are rows of left, top, right and bottom, in pixels."""

import numpy as np

from finepdfs_assets.stages.ocr.boxes import measure_overlaps, merge_boxes

MIN_OVERLAP_FRACTION = 0.55  # of the lower box's height, for two boxes on one line
MAX_WORD_GAP, MAX_WIDE_GAP = 1.0, 2.4  # in line heights; justified text has wide gaps
MIN_GUTTER_GAP = 0.55  # in line heights
MIN_GUTTER_LINE_COUNTS = (6, 3)  # aligned lines beside a gap, which make it a gutter: a word gap and a wide gap
MAX_MARK_DISTANCE = 0.42  # above or below a line, in its heights


def group_fragments(fragments: np.ndarray, vertical_rules: np.ndarray, x_height: float) -> np.ndarray:
    """Return the lines that `fragments` form. No line crosses a gutter or one of `vertical_rules`."""
    lines = _split_bridges(fragments, x_height)
    for max_gap in (MIN_GUTTER_GAP, MAX_WORD_GAP, MAX_WORD_GAP, MAX_WIDE_GAP):
        lines = _absorb_accents(_join_neighbors(lines, vertical_rules, x_height, max_gap), x_height)
    return lines


def _split_bridges(fragments: np.ndarray, x_height: float) -> np.ndarray:
    """Replace each fragment in which letters of two lines touch by a part for each line."""
    heights = fragments[:, 3] - fragments[:, 1]
    is_kept, parts = np.ones(len(fragments), bool), []
    for index in np.flatnonzero((heights > 2.5 * x_height) & (heights < 7 * x_height)):
        box = fragments[index : index + 1]
        is_beside = (measure_overlaps(box, fragments, 0)[0] > -2 * x_height) & (heights < 0.65 * heights[index])
        is_beside &= (measure_overlaps(box, fragments, 1)[0] > 0.5 * heights) & (heights > 0.8 * x_height)
        neighbors = fragments[is_beside & (fragments[:, 2] - fragments[:, 0] > 2 * x_height)]
        if len(neighbors) and neighbors[:, 1].max() > neighbors[:, 3].min() - 0.3 * x_height:
            is_kept[index] = False
            parts += [(box[0, 0], top, box[0, 2], bottom) for _, top, _, bottom in neighbors]
    return np.vstack([fragments[is_kept], np.array(parts, int).reshape(-1, 4)])


def _join_neighbors(boxes: np.ndarray, vertical_rules: np.ndarray, x_height: float, max_gap: float) -> np.ndarray:
    boxes = boxes[np.argsort(boxes[:, 1], kind="stable")]
    heights, labels = boxes[:, 3] - boxes[:, 1], list(range(len(boxes)))
    # The pairs that overlap vertically: each box with those that start before it ends.
    counts = np.searchsorted(boxes[:, 1], boxes[:, 3]) - np.arange(len(boxes)) - 1
    first = np.repeat(np.arange(len(boxes)), counts)
    second = first + 1 + np.arange(len(first)) - np.repeat(counts.cumsum() - counts, counts)
    overlaps = np.minimum(boxes[first, 2:], boxes[second, 2:]) - np.maximum(boxes[first, :2], boxes[second, :2])
    lower, higher = np.minimum(heights[first], heights[second]), np.maximum(heights[first], heights[second])
    gaps = -overlaps[:, 0] / np.maximum(np.minimum(higher, 1.5 * lower), 1.8 * x_height)
    is_linked = (overlaps[:, 1] >= MIN_OVERLAP_FRACTION * lower) & (gaps <= max_gap) & (higher < 2.6 * lower)

    def find_root(index: int) -> int:
        while labels[index] != index:
            labels[index] = labels[labels[index]]
            index = labels[index]
        return index

    for a, b, gap in zip(first[is_linked].tolist(), second[is_linked].tolist(), gaps[is_linked].tolist(), strict=True):
        left, right = (boxes[a], boxes[b]) if boxes[a, 0] < boxes[b, 0] else (boxes[b], boxes[a])
        if gap > 0 and len(vertical_rules) and _has_rule_between(left, right, vertical_rules):
            continue
        if gap <= MIN_GUTTER_GAP or not _is_gutter(
            left, right, boxes, x_height, MIN_GUTTER_LINE_COUNTS[gap > MAX_WORD_GAP]
        ):
            labels[find_root(a)] = find_root(b)
    return merge_boxes(boxes, np.array([find_root(index) for index in range(len(boxes))]))


def _has_rule_between(left: np.ndarray, right: np.ndarray, rules: np.ndarray) -> bool:
    y = (left[1] + left[3]) / 2
    return bool(((rules[:, 2] > left[2]) & (rules[:, 0] < right[0]) & (rules[:, 1] < y) & (rules[:, 3] > y)).any())


def _is_gutter(left: np.ndarray, right: np.ndarray, boxes: np.ndarray, x_height: float, min_line_count: int) -> bool:
    """Return whether the gap continues up or down, along `min_line_count` boxes that are aligned with one side."""
    offsets = boxes[:, 1] + boxes[:, 3] - (left[1] + left[3])
    for edge, column, side in ((right[0], 0, -1), (left[2], 2, 1)):
        x = edge + side * np.clip((right[0] - left[2]) / 2, 0.7 * x_height, 1.6 * x_height)
        crossings = offsets[(boxes[:, 0] < x + 0.3 * x_height) & (boxes[:, 2] > x - 0.3 * x_height)]
        top, bottom = (
            crossings[crossings < 0].max(initial=-60 * x_height),
            crossings[crossings > 0].min(initial=60 * x_height),
        )
        distances = abs(boxes[(offsets > top) & (offsets < bottom), column] - edge) / x_height
        # A hyphen or a comma puts a line's edge off that of its column.
        if (distances < 0.4).sum() >= min_line_count or (distances < 1.3).sum() >= 2 * min_line_count:
            return True
    return False


def _find_hosts(
    marks: np.ndarray, lines: np.ndarray, max_gaps: np.ndarray, is_allowed: np.ndarray | bool
) -> np.ndarray:
    """Return for each mark the index of the nearest line within `max_gaps` to the side, or -1."""
    gaps, distances = -measure_overlaps(marks, lines, 0), -measure_overlaps(marks, lines, 1)
    heights, mark_heights = lines[:, 3] - lines[:, 1], marks[:, 3:] - marks[:, 1:2]
    is_near = np.where(
        distances < 0,
        gaps <= max_gaps,
        (gaps < heights / 8) & (distances + mark_heights / 2 <= MAX_MARK_DISTANCE * heights),
    )
    costs = np.where(is_near & is_allowed, distances + gaps.clip(0) / 4, np.inf)
    return np.where(np.isfinite(costs.min(axis=1)), costs.argmin(axis=1), -1)


def _absorb_accents(boxes: np.ndarray, x_height: float) -> np.ndarray:
    """Merge into each line the low boxes that touch it: large accents, vowel signs and punctuation."""
    widths, heights = (boxes[:, 2:] - boxes[:, :2]).T
    labels = np.arange(len(boxes))
    for batch in np.array_split(labels.copy(), len(boxes) // 256 + 1):
        batch = batch[(widths[batch] < 4 * heights[batch] + x_height) & (heights[batch] < 0.55 * heights.max())]
        is_smaller = (heights[batch, None] < 0.55 * heights) & (widths[batch, None] < 1.2 * widths)
        is_smaller &= (heights < 3.5 * x_height) | (widths > 3 * heights)
        hosts = _find_hosts(boxes[batch], boxes, 0.3 * heights, is_smaller)
        labels[batch[hosts >= 0]] = hosts[hosts >= 0]
    return merge_boxes(boxes, labels[labels])


def attach_marks(lines: np.ndarray, marks: np.ndarray, x_height: float) -> np.ndarray:
    """Return `lines` extended by the dots, accents, dashes and bullets in `marks` that are near them."""
    batches = np.array_split(marks, len(marks) // 256 + 1)
    # A speck must nearly touch a line, while a bullet or a dash may be a word gap away.
    max_gaps = [np.where(batch[:, 2:3] - batch[:, :1] > 0.35 * x_height, 3, 0.9) * x_height for batch in batches]
    hosts = np.concatenate(
        [_find_hosts(batch, lines, gaps, True) for batch, gaps in zip(batches, max_gaps, strict=True)]
    )
    return merge_boxes(np.vstack([lines, marks[hosts >= 0]]), np.r_[np.arange(len(lines)), hosts[hosts >= 0]])
