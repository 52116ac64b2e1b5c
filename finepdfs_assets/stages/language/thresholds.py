"""Reads per-language thresholds, and fits them to labelled samples."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from itertools import groupby

from pydantic import TypeAdapter, ValidationError

from finepdfs_assets.environment import expand_home
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.formats.text import read_text
from finepdfs_assets.settings.language import Threshold

MIN_THRESHOLD = 0.05
BETA = 0.1
MIN_PRECISION = 0.9
MIN_RECALL = 0.1
MIN_SAMPLE_COUNT = 10
UNREACHABLE_THRESHOLD = 1.0001  # above any score


@dataclass(frozen=True, slots=True)
class Prediction:
    true_label: str
    label: str
    score: float


@dataclass(frozen=True, slots=True)
class ThresholdFit:
    sample_count: int
    threshold: float
    precision: float = 0.0
    recall: float = 0.0

    @property
    def f_beta(self) -> float:
        return (1 + BETA**2) * self.precision * self.recall / (BETA**2 * self.precision + self.recall)


def read_thresholds(path: str) -> dict[str, float]:
    if not path:
        return {}
    try:
        return _parse_thresholds(path, expand_home(path).stat().st_mtime_ns)
    except ValidationError as error:
        first_error = error.errors()[0]
        cause = ": ".join([*map(str, first_error["loc"]), first_error["msg"]])
    except OSError as error:
        cause = str(error)
    raise FinepdfsError(
        f"Can't read the thresholds in {path} ({cause}). "
        'Set language.thresholds_file to a UTF-8 JSON file such as {"eng_Latn": 0.4}.'
    )


@cache
def _parse_thresholds(path: str, _mtime_ns: int) -> dict[str, float]:
    values = TypeAdapter(dict[str, Threshold]).validate_json(read_text(expand_home(path)))
    return {normalize_label(label): max(value, MIN_THRESHOLD) for label, value in values.items()}


def normalize_label(label: object) -> str:
    """Return `label` in the form `eng_Latn`, whatever its case, separator and fastText prefix."""
    language, _, script = str(label).strip().removeprefix("__label__").replace("-", "_").partition("_")
    return f"{language.lower()}_{script.title()}" if script else language.lower()


def fit_thresholds(predictions: Iterable[Prediction]) -> dict[str, ThresholdFit]:
    """Return, for each label with enough samples, the threshold with the best F-beta.

    Only thresholds that reach `MIN_PRECISION` and `MIN_RECALL` are considered.
    """
    predictions_by_label: dict[str, list[Prediction]] = defaultdict(list)
    sample_counts: Counter[str] = Counter()
    for prediction in predictions:
        predictions_by_label[prediction.label].append(prediction)
        sample_counts[prediction.true_label] += 1
    return {
        label: _fit_threshold(predictions_by_label[label], sample_count)
        for label, sample_count in sorted(sample_counts.items())
        if sample_count >= MIN_SAMPLE_COUNT
    }


def _fit_threshold(predictions: list[Prediction], sample_count: int) -> ThresholdFit:
    ranked = sorted(
        (prediction for prediction in predictions if prediction.score > MIN_THRESHOLD),
        key=lambda prediction: -prediction.score,
    )
    tie_groups = [list(group) for _, group in groupby(ranked, key=lambda prediction: prediction.score)]
    fits, accepted_count, correct_count = [], 0, 0
    for group, next_score in zip(
        tie_groups, [*(group[0].score for group in tie_groups[1:]), MIN_THRESHOLD], strict=False
    ):
        accepted_count += len(group)
        correct_count += sum(prediction.true_label == prediction.label for prediction in group)
        if correct_count / accepted_count >= MIN_PRECISION and correct_count / sample_count >= MIN_RECALL:
            fits.append(
                ThresholdFit(
                    sample_count,
                    (group[0].score + next_score) / 2,
                    correct_count / accepted_count,
                    correct_count / sample_count,
                )
            )
    return max(fits, key=lambda fit: fit.f_beta, default=ThresholdFit(sample_count, UNREACHABLE_THRESHOLD))
