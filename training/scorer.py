"""Trains the bundled scorer: `python -m training.scorer --yardstick DIR --labelled-pdfs labelled.jsonl`.

With `--pdf-text pdfs.jsonl` it also retrains the spam weights, which are otherwise kept. See `scorer.md`.
"""

import argparse
import random
import zlib
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.linear_model import LogisticRegression

from finepdfs_assets.settings.language import LanguageSettings
from finepdfs_assets.stages.language import identify_languages
from finepdfs_assets.stages.quality.fitting import build_feature_matrix
from finepdfs_assets.stages.quality.linear import LinearScorer
from finepdfs_assets.stages.quality.models import BUNDLED_FILE, ENGLISH
from training.pdf_text import read_pdf_text
from training.scorer_fitting import build_web_examples, fit_scorer, load_labelled_pdfs
from training.scorer_spam import SPAM_GENERATORS, USEFUL, WEB_LABELS, append_loop, generate_useful_form, sample_excerpt

SPAM_MARGIN_LOG_ODDS = 1.0  # losing a useful document costs more than keeping spam


def load_labelled_texts(yardstick: Path) -> pl.DataFrame:
    """Hold out all German texts, which represent a language without labels, and a fifth of the others."""
    texts = pl.concat(pl.read_parquet(yardstick / f"sets/text/edu_{n}.parquet") for n in ("english", "multilingual"))
    settings = LanguageSettings()
    return texts.with_columns(
        language=pl.Series([identify_languages([text], settings).language for text in texts["text"]]),
        fold=pl.Series([zlib.crc32(name.encode()) % 5 for name in texts["id"]]),
    ).with_columns(held_out=(pl.col("fold") == 0) | (pl.col("language") == "deu_Latn"))


def fit_spam_weights(web_texts: pl.DataFrame, pdfs: list[str]) -> np.ndarray:
    rng = random.Random(0)
    web_spam = web_texts.filter(pl.col("id").is_in(WEB_LABELS["spam"]))["text"].to_list()
    web_useful = web_texts.filter(~pl.col("id").is_in(WEB_LABELS["spam"] + WEB_LABELS["doubtful"]))["text"].to_list()
    lookalikes = web_texts.filter(pl.col("id").is_in(WEB_LABELS["useful"]))["text"].to_list() + USEFUL["texts"]
    spam = web_spam * 3 + [generate(web_useful, rng) for generate in SPAM_GENERATORS for _ in range(300)]
    useful = web_useful + pdfs + lookalikes * 8 + [generate_useful_form(rng) for _ in range(600)]
    useful += [sample_excerpt(text, rng) for text in web_useful + pdfs * 4 + lookalikes * 4]
    useful += [append_loop(text, rng) for text in rng.sample(web_useful + pdfs, 600) + lookalikes * 2]
    model = LogisticRegression(C=20, solver="liblinear", fit_intercept=False, random_state=0)
    weights = model.fit(build_feature_matrix(spam + useful), [True] * len(spam) + [False] * len(useful)).coef_[0]
    weights[-1] -= SPAM_MARGIN_LOG_ODDS / build_feature_matrix([""])[0, -1]
    return weights


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for option in ("--yardstick", "--labelled-pdfs"):
        parser.add_argument(option, type=Path, required=True)
    parser.add_argument("--pdf-text", type=Path)
    arguments = parser.parse_args()
    texts = load_labelled_texts(arguments.yardstick)
    spam: np.ndarray | None
    if arguments.pdf_text:
        documents = read_pdf_text(arguments.pdf_text)
        english = [pages for pages in documents if identify_languages(pages, LanguageSettings()).language == ENGLISH]
        spam = fit_spam_weights(texts.filter(~pl.col("held_out"), language=ENGLISH), list(map("\n\n".join, english)))
    else:
        spam = LinearScorer.load(BUNDLED_FILE).spam
    scorer = fit_scorer(build_web_examples(texts), load_labelled_pdfs(arguments.labelled_pdfs), spam)
    with BUNDLED_FILE.open("wb") as stream:
        scorer.save(stream)


if __name__ == "__main__":
    main()
