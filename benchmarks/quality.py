"""The bundled scorer's method on data that it was not trained on.

`python -m benchmarks.quality --yardstick DIR --labelled-pdfs labelled.jsonl` (see `training/scorer.md`). The bundled
file is trained on all labels, so each measurement refits it without the evaluated ones. The baseline is the linear
model of `finepdfs train-scorer` on the web texts alone, and the peer is ridge regression on their word TF-IDF.
"""

import argparse
import time
from collections.abc import Sequence
from itertools import compress
from pathlib import Path

import numpy as np
import polars as pl
from scipy.stats import spearmanr
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

from finepdfs_assets.settings.language import LanguageSettings
from finepdfs_assets.settings.quality import QualitySettings
from finepdfs_assets.stages.language import identify_languages
from finepdfs_assets.stages.quality.chunks import split_chunks
from finepdfs_assets.stages.quality.features import count_features
from finepdfs_assets.stages.quality.fitting import fit_quality_weights, stack_features
from finepdfs_assets.stages.quality.linear import LinearScorer
from finepdfs_assets.stages.quality.models import BUNDLED_FILE, EDU_COLUMN, ENGLISH, resolve_scorers, score_texts
from training.scorer import load_labelled_texts
from training.scorer_fitting import Example, LabelledPdf, build_web_examples, fit_scorer, load_labelled_pdfs
from training.scorer_spam import WEB_LABELS

SETTINGS = QualitySettings()


def predict_scores(texts: list[str], language: str) -> np.ndarray:
    return np.array([*map(max, score_texts(resolve_scorers(SETTINGS, language)[EDU_COLUMN], texts, language))])


def is_english(pdf: LabelledPdf) -> bool:
    return identify_languages([pdf.text], LanguageSettings()).language == ENGLISH


def fit_baseline(examples: Sequence[Example], spam: np.ndarray | None) -> LinearScorer:
    features = stack_features([example.features.linear for example in examples], count_features())
    return LinearScorer(fit_quality_weights(features, np.array([example.grade for example in examples])), spam)


def print_agreement(name: str, grades: Sequence[float], *predictions: Sequence[float]) -> None:
    print(f"{name:28}{len(grades):6}" + "".join(f"{spearmanr(row, grades).statistic:10.3f}" for row in predictions))


def benchmark_pdfs(texts: pl.DataFrame, examples: list[Example], pdfs: list[LabelledPdf]) -> None:
    """Score the held-out publishers as a build does: by the best chunk, with the spam weights."""
    spam = LinearScorer.load(BUNDLED_FILE).spam
    scorers = fit_scorer(examples, [pdf for pdf in pdfs if not pdf.held_out], spam), fit_baseline(examples, spam)
    peer = make_pipeline(TfidfVectorizer(sublinear_tf=True, min_df=2), Ridge()).fit(texts["text"], texts["score"])
    held_out = [(pdf, is_english(pdf)) for pdf in pdfs if pdf.held_out]
    print_agreement(
        "PDF documents",
        [pdf.grade for pdf, _ in held_out],
        *([max(scorer.score(split_chunks(pdf.text), english)) for pdf, english in held_out] for scorer in scorers),
        [max(peer.predict([chunk.text for chunk in split_chunks(pdf.text)])) for pdf, _ in held_out],
    )
    passages = [(passage, english) for pdf, english in held_out for passage in pdf.passages]
    print_agreement(
        "PDF passages",
        [passage.grade for passage, _ in passages],
        *([scorer.score_features(passage.features, english) for passage, english in passages] for scorer in scorers),
    )


def benchmark_web_texts(texts: pl.DataFrame, examples: list[Example], pdfs: list[LabelledPdf]) -> None:
    """Cross-validate without the spam weights. German is in no training fold, as a language without labels."""
    folds, languages, grades = (texts[column].to_numpy() for column in ("fold", "language", "score"))
    is_german, scores = languages == "deu_Latn", np.zeros((2, len(texts)))
    for fold in range(5):
        training = list(compress(examples, (folds != fold) & ~is_german))
        scores[:, folds == fold] = [
            [scorer.predict_grade(example.features) for example in compress(examples, folds == fold)]
            for scorer in (fit_scorer(training, pdfs, None), fit_baseline(training, None))
        ]
    for name, mask in (
        ("Web, English, 5-fold", languages == ENGLISH),
        ("Web, English, fold 0", (languages == ENGLISH) & (folds == 0)),  # not used to choose hyperparameters
        ("Web, German", is_german),
        ("Web, other languages, 5-fold", (languages != ENGLISH) & ~is_german),
    ):
        print_agreement(name, grades[mask], *scores[:, mask])


def benchmark_speed(name: str, texts: list[str]) -> None:
    predict_scores(["Loading is not timed."], ENGLISH)
    started = time.process_time()
    predict_scores(texts, ENGLISH)
    print(f"{len(texts) / (time.process_time() - started):,.0f} {name} per CPU second")


def benchmark_english_filter(texts: pl.DataFrame, pdfs: list[LabelledPdf]) -> None:
    web_texts = texts.filter("held_out", language=ENGLISH)
    for name, subset in (
        ("web spam", web_texts.filter(pl.col("id").is_in(WEB_LABELS["spam"]))["text"]),
        ("other web texts", web_texts.filter(~pl.col("id").is_in(WEB_LABELS["spam"] + WEB_LABELS["doubtful"]))["text"]),
        ("PDFs", [pdf.text for pdf in pdfs if is_english(pdf)]),
    ):
        dropped_count = np.sum(predict_scores(list(subset), ENGLISH) < SETTINGS.english_min_score)
        print(f"The English filter drops {dropped_count} of {len(subset)} {name}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for option in ("--yardstick", "--labelled-pdfs"):
        parser.add_argument(option, type=Path, required=True)
    arguments = parser.parse_args()
    texts, pdfs = load_labelled_texts(arguments.yardstick), load_labelled_pdfs(arguments.labelled_pdfs)
    benchmark_speed("web texts", texts.filter(language=ENGLISH)["text"].to_list())
    benchmark_english_filter(texts, pdfs)
    examples = build_web_examples(texts)
    print(f"{'Spearman':28}{'count':>6}{'ours':>10}{'baseline':>10}{'TF-IDF':>10}")
    benchmark_pdfs(texts, examples, pdfs)
    benchmark_web_texts(texts, examples, pdfs)


if __name__ == "__main__":
    main()
