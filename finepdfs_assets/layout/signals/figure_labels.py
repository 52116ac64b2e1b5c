"""Describes the short lines in and around a cluster of shapes."""

from collections.abc import Iterator, Sequence

from finepdfs_assets.layout.geometry import compute_area, expand_box
from finepdfs_assets.layout.page import Line, PageGeometry, select_lines_in_box
from finepdfs_assets.layout.scripts import is_caption
from finepdfs_assets.layout.shapes import MAX_SHAPE_GAP_POINTS, ShapeCluster
from finepdfs_assets.layout.signals.text import classify_character, classify_ending, classify_marker
from finepdfs_assets.layout.style import DocumentStyle

MIN_PROSE_WIDTH_EMS = 16
MAX_TICK_LETTER_FRACTION = 0.25
MAX_CAPTION_DISTANCE_POINTS = 70
MAX_COMPARED_LINES = 80  # bounds the work on a map
MAX_NEIGHBOUR_DISTANCE_EMS = 2


def iter_label_signals(
    candidates: Sequence[Line],
    cluster: ShapeCluster,
    lines: Sequence[Line],
    geometry: PageGeometry,
    style: DocumentStyle,
) -> Iterator[dict[str, float]]:
    """Describe the `candidates` near `cluster`, which are among the `lines` of the page `geometry`."""
    left, top, right, bottom = cluster.box
    letter_counts = [sum(map(str.isalpha, line.text)) for line in candidates]
    ticks = [
        line
        for line, count in zip(candidates, letter_counts, strict=True)
        if count < MAX_TICK_LETTER_FRACTION * len(line.text)
    ]
    nearby = select_lines_in_box(lines, expand_box(cluster.box, MAX_SHAPE_GAP_POINTS))
    prose = [line for line in lines if line.x1 - line.x0 > MIN_PROSE_WIDTH_EMS * line.size][:MAX_COMPARED_LINES]
    candidate_set, by_index = set(candidates), {line.index: line for line in lines if line.index}
    shared = {
        **dict(zip(("plot_count", "image_count", "curve_count", "bar_count"), cluster.counts, strict=True)),
        "area_fraction": compute_area(cluster.box) / (geometry.width * geometry.height),
        "height_points": bottom - top,
        "candidate_count": len(candidates),
        "candidate_fraction": len(candidates) / max(len(nearby), 1),
        "page_candidate_fraction": len(candidates) / len(lines),
        "tick_count": sum(line.text.count(" ") + 1 for line in ticks),
        "tick_fraction": len(ticks) / len(candidates),
        "mean_length": sum(len(line.text) for line in candidates) / len(candidates),
        "enclosed_prose_count": len(select_lines_in_box(prose, cluster.box)),
        "has_caption": any(
            top - MAX_CAPTION_DISTANCE_POINTS < line.y0 < bottom + MAX_CAPTION_DISTANCE_POINTS and is_caption(line.text)
            for line in lines
        ),
        "is_landscape": geometry.width > geometry.height,
        "has_fonts": bool(style.font),
    }
    compared = candidates[:MAX_COMPARED_LINES]
    for line, letter_count in zip(candidates, letter_counts, strict=True):
        size, reach = line.size, MAX_NEIGHBOUR_DISTANCE_EMS * line.size
        neighbours = [other for other in prose if -reach < other.y1 - line.y1 < reach and other.size == size]
        drawn = [by_index.get(line.index + step) for step in (-1, 1)]
        yield {
            **shared,
            "distance_above": top - line.y1,
            "distance_below": line.y0 - bottom,
            "distance_left": left - line.x1,
            "distance_right": line.x0 - right,
            "size_ratio": size / style.size,
            "size_points": size,
            "is_body_font": line.font == style.font,
            "bold": line.bold,
            "is_rotated": line.turns > 0,
            "length": len(line.text),
            "word_count": line.text.count(" ") + 1,
            "letter_fraction": letter_count / len(line.text),
            "opening": classify_character(line.text[0]),
            "ending": classify_ending(line.text),
            "marker": classify_marker(line.text),
            "prose_neighbour_count": sum(
                [other.x0 < line.x1 + reach and line.x0 - reach < other.x1 for other in neighbours]
            ),
            "stacked_count": sum(
                [-reach < other.y1 - line.y1 < reach and -1 < other.x0 - line.x0 < 1 for other in compared]
            ),
            "same_size_fraction": sum([other.size == size for other in compared]) / len(compared),
            "drawn_between_candidates": sum([other in candidate_set for other in drawn]) if line.index else -1,
        }
