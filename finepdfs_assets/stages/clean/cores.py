"""The high-score core of an approved bucket, and the purity test that its sample must pass before it is removed."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from math import sqrt

from finepdfs_assets.stages.clean.decisions import Decision, DecisionType

Z_95 = 1.959964


@dataclass(frozen=True)
class Core:
    """Its members are fixed when the sample is drawn, because the sample does not represent documents added later."""

    bucket: str
    language: str
    min_score: float
    members: tuple[str, ...]  # SHA-256 hashes of the texts
    sample: tuple[str, ...]


@dataclass(frozen=True)
class Purity:
    """The result of the purity test. The field names are keys of the published `audit/cores.json`."""

    sampled: int
    reviewed: int
    spam: int
    model_labelled: int
    low: float  # the Wilson 95% interval for the fraction of spam
    high: float
    passed: bool


def draw_core(bucket: str, language: str, min_score: float, members: Iterable[str], sample_size: int) -> Core:
    """Draw a sample seeded by `bucket`. `members` must be unreviewed, so that the sample is unbiased."""
    shuffled = sorted(members, key=lambda member: hashlib.sha256(f"{bucket} {member}".encode()).digest())
    return Core(bucket, language, min_score, tuple(sorted(shuffled)), tuple(shuffled[:sample_size]))


def measure_purity(core: Core, labels: Mapping[str, Decision], min_purity: float) -> Purity:
    """Test `core`. It can pass only when its whole sample is reviewed, since early stopping would bias the interval."""
    sample_labels = [labels[member] for member in core.sample if member in labels]
    spam_count = sum(label.decision is DecisionType.SPAM for label in sample_labels)
    low, high = compute_wilson_interval(spam_count, len(sample_labels))
    model_label_count = sum(label.model_labelled for label in sample_labels)
    passed = len(sample_labels) == len(core.sample) and low >= min_purity
    return Purity(
        len(core.sample), len(sample_labels), spam_count, model_label_count, round(low, 4), round(high, 4), passed
    )


def compute_wilson_interval(successes: int, trials: int) -> tuple[float, float]:
    if not trials:
        return 0.0, 1.0
    center = successes + Z_95**2 / 2
    margin = Z_95 * sqrt(successes * (trials - successes) / trials + Z_95**2 / 4)
    return max(0.0, (center - margin) / (trials + Z_95**2)), min(1.0, (center + margin) / (trials + Z_95**2))
