"""Renders Markdown for the UI. Any string that comes from a file name must go through `render_code_block`."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise

from finepdfs_assets.formats.markdown import format_code_block

BAR_WIDTH_CHARACTERS = 24
PARTIAL_BLOCKS = " ▏▎▍▌▋▊▉"
"""Indexed by eighths of a character."""


def render_code_block(lines: Iterable[str]) -> str:
    """Return a fenced block, in which nothing is parsed as markup or a link."""
    return format_code_block("\n".join(map(_replace_unprintable, lines)))


def render_bar_chart(counts: Mapping[str, float]) -> str:
    """Return a chart with one line for each label."""
    if not counts:
        return "None."
    max_count, label_width = max(counts.values()) or 1, max(map(len, counts))
    count_width = len(f"{max_count:,.0f}")
    return render_code_block(
        f"{label:<{label_width}}  {count:>{count_width},.0f}  {_render_bar(count / max_count)}"
        for label, count in counts.items()
    )


def render_histogram(values: Iterable[float], bin_edges: Sequence[float]) -> str:
    """Return the bins from the lowest that has values to the highest. A value on an edge is in the upper bin."""
    inner_labels = (f"{lower:,} to {upper:,}" for lower, upper in pairwise(bin_edges))
    labels = [f"under {bin_edges[0]:,}", *inner_labels, f"{bin_edges[-1]:,} and up"]
    counts = Counter(bisect_right(bin_edges, value) for value in values)
    bin_indexes = range(min(counts), max(counts) + 1) if counts else ()
    return render_bar_chart({labels[index]: counts[index] for index in bin_indexes})


def _replace_unprintable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def _render_bar(fraction: float) -> str:
    block_count, eighths = divmod(max(round(fraction * BAR_WIDTH_CHARACTERS * 8), fraction > 0), 8)
    return ("█" * block_count + PARTIAL_BLOCKS[eighths]).rstrip()
