"""Selects the documents of a language's Edu subset."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Cutoff:
    score: float
    tie_count: int  # the number of documents with exactly this score that are selected


def compute_cutoff(counts_by_score: Mapping[float, int], fraction: float) -> Cutoff | None:
    """Return the cutoff that selects `fraction` of the documents (rounded, at least one), or None if there are none."""
    remaining_count = max(1, int(fraction * sum(counts_by_score.values()) + 0.5))
    for score in sorted(counts_by_score, reverse=True):
        if remaining_count <= counts_by_score[score]:
            return Cutoff(score, remaining_count)
        remaining_count -= counts_by_score[score]
    return None


def raise_cutoff(cutoff: Cutoff, counts_by_score: Mapping[float, int], min_score: float) -> Cutoff | None:
    """Return the cutoff that selects the documents of `cutoff` that reach `min_score`, or None if there are none."""
    if cutoff.score >= min_score:
        return cutoff
    lowest_score = min((score for score in counts_by_score if score >= min_score), default=None)
    return None if lowest_score is None else Cutoff(lowest_score, counts_by_score[lowest_score])


def is_natural_language(label: str) -> bool:
    """Return False for the labels of unreadable text, which has no educational value and so no Edu subset."""
    return label != "unknown" and not label.startswith("zxx_")
