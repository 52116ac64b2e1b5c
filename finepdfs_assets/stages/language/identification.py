"""Computes a document's language columns from a model's scores for each page."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from finepdfs_assets.settings.language import LanguageSettings
from finepdfs_assets.stages.language.models import Scores, load_language_model
from finepdfs_assets.stages.language.prose import extract_prose, has_enough_letters
from finepdfs_assets.stages.language.thresholds import read_thresholds

UNKNOWN = "unknown"
MAX_FULL_DOC_CHARACTERS = 40_000


@dataclass(frozen=True, slots=True)
class DocumentLanguages:
    language: str
    per_page_languages: list[str]
    page_average_lid: str
    page_average_lid_score: float
    full_doc_lid: str
    full_doc_lid_score: float
    drop_reason: str | None = None


@dataclass(frozen=True, slots=True)
class DocumentScores:
    pages: list[Scores | None]  # None for a page with too few letters
    average: Scores
    full_doc: Scores


def identify_languages(pages: Sequence[str], settings: LanguageSettings) -> DocumentLanguages:
    """Return the language columns of the document whose page texts are `pages`."""
    scores = score_document(pages, settings)
    thresholds = read_thresholds(settings.thresholds_file)
    language = _select_label(scores.average, thresholds, settings.min_score)
    page_labels = [_select_label(page or {}, thresholds, settings.min_score) for page in scores.pages]
    text_page_labels = [label for label, page in zip(page_labels, scores.pages, strict=True) if page is not None]
    is_code_switching = bool(text_page_labels) and 2 * text_page_labels.count(language) <= len(text_page_labels)
    drop_reason = "code_switching" if settings.drop_code_switching and is_code_switching else None
    return DocumentLanguages(
        language, page_labels, *get_best_label(scores.average), *get_best_label(scores.full_doc), drop_reason
    )


def score_document(pages: Sequence[str], settings: LanguageSettings) -> DocumentScores:
    """Return the model's scores, before thresholds. Pages without text are excluded from the average."""
    prose = [extract_prose(page) for page in pages]
    prefix = " ".join(filter(None, prose))[:MAX_FULL_DOC_CHARACTERS]
    scorable_texts = [text for text in dict.fromkeys([*prose, prefix]) if has_enough_letters(text)]
    scores_by_text = dict(zip(scorable_texts, load_language_model(settings.model).predict(scorable_texts), strict=True))
    page_scores = [scores_by_text.get(text) for text in prose]
    full_doc = scores_by_text.get(prefix, {})
    text_page_scores = [page for page in page_scores if page is not None]
    return DocumentScores(page_scores, _average_scores(text_page_scores) if text_page_scores else full_doc, full_doc)


def get_best_label(scores: Scores) -> tuple[str, float]:
    return max(scores.items(), key=lambda item: item[1], default=(UNKNOWN, 0.0))


def _average_scores(pages: Sequence[Scores]) -> Scores:
    total: Counter[str] = Counter()
    for page in pages:
        total.update(page)
    return {label: score / len(pages) for label, score in total.items()}


def _select_label(scores: Scores, thresholds: Mapping[str, float], min_score: float) -> str:
    """Return the best label above its threshold. A top-scoring noise label (`zxx_*`) is returned unconditionally."""
    if (top_label := get_best_label(scores)[0]).startswith("zxx_"):
        return top_label
    return get_best_label(
        {label: score for label, score in scores.items() if score > thresholds.get(label, min_score)}
    )[0]
