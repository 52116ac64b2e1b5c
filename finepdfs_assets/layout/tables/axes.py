"""Recognises the labels of a chart's vertical axis, which line up like a column of a table beside the chart."""

import math
import re

import numpy as np

from finepdfs_assets.layout.tables.models import Flags
from finepdfs_assets.layout.tables.neighbours import DOWN, UP
from finepdfs_assets.layout.tables.page_graph import PageGraph

MAX_BASELINE_OFFSET_EMS = 0.1  # between the cells of a table row
_match_tick = re.compile(r"-?[0-9]{1,9}(?:\.[0-9]+)?(?=%?$)").match


def find_axis_labels(graph: PageGraph) -> Flags:
    """Return whether each fragment is one of the numbers near a curve that fall in equal steps and are in no row."""
    lines, up, down = graph.lines, graph.neighbours[UP], graph.neighbours[DOWN]
    is_label = np.zeros(len(lines), bool)
    if not graph.curve_counts.any():
        return is_label
    is_level = abs(lines.y1[graph.neighbours[:UP]] - lines.y1) < MAX_BASELINE_OFFSET_EMS * lines.size
    is_in_row = (is_level & graph.has_neighbour[:UP]).any(axis=0)
    candidates = (~is_in_row & (graph.curve_counts > 0) & (lines.digits > 0)).nonzero()[0].tolist()
    indices = [
        index
        for index in candidates
        if _is_falling([lines.lines[step].text for step in (up[index], index, down[index])])
    ]
    is_label[[*indices, *up[indices], *down[indices]]] = True
    return is_label


def _is_falling(texts: list[str]) -> bool:
    """Return whether the three `texts` are numbers that fall in equal steps."""
    first, second, third = (float(match[0]) if (match := _match_tick(text)) else math.nan for text in texts)
    return first > second and math.isclose(first - second, second - third, rel_tol=1e-5)
