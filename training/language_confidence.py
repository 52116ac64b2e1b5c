"""Trains the confidence estimate of the default language model.

    python -m training.language_confidence --mediawiki DIR --yardstick DIR --pdf-text pdfs.jsonl

py3langid names the nearest of its languages for any text. A logistic regression learns from goodness-of-fit
features whether that language is correct.

Data: MediaWiki's interface messages in some 300 languages (by translatewiki.net's volunteers, GPL-2.0-or-later; unpack
Debian's `mediawiki` package); the yardstick's `edu_*` web texts (FineWeb, ODC-By); and PDFs from Debian's documentation
packages (see `training.pdf_text`). Web texts and PDFs take py3langid's label for the whole document. The
Universal Declaration of Human Rights is the test set, and is not read here.
"""

import argparse
import json
import random
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.linear_model import LogisticRegression

from finepdfs_assets.stages.language.labels import RARE_CLASSES
from finepdfs_assets.stages.language.ngram_model import CONFIDENCE_FILE, MIN_NGRAMS
from finepdfs_assets.stages.language.ngrams import NgramTables
from finepdfs_assets.stages.language.prose import extract_prose, has_enough_letters
from finepdfs_assets.stages.language.sampling import sample_bytes
from training.language_messages import read_mediawiki_messages
from training.pdf_text import read_pdf_text

SAMPLE_BYTE_COUNTS = (80, 150, 300, 600, 1000, 1500, 2500, 4000)
CLASS_BY_CODE = {"nb": "no", "sr-ec": "sr", "sr-el": "sr", "zh-hans": "zh", "zh-hant": "zh", "pt-br": "pt", "gn": "gug"}
CLASS_BY_CODE |= {code: code.partition("-")[0] for code in ("kk-cyrl", "tt-cyrl", "tg-cyrl", "ug-arab", "ku-latn")}
CLASS_BY_CODE |= {code: code.partition("-")[0] for code in ("crh-latn", "gom-deva", "yue-hant", "wuu-hans")}
VARIANTS = {"qqq", "sh", "isv", "mo", "ff", "ki", "aln"}  # ambiguous under a related language's label
RELATED_CLASSES = [
    {"bs", "hr", "sr"},
    {"id", "ms"},
    {"no", "nn"},
    {"zh", "wuu", "yue"},
    {"ar", "ary", "arz"},
    {"en", "pcm"},
]


@dataclass(frozen=True)
class Example:
    kind: str
    text: str
    language: str | None  # py3langid's class; None if it has none for this text
    second_language: str | None = None
    is_held_out: bool = False  # the language is masked in the model, to simulate one that it lacks


def get_related_classes(language: str | None) -> set[str | None]:
    return {language}.union(*(group for group in RELATED_CLASSES if language in group))


def iter_message_examples(directory: Path, classes: list[str], rng: random.Random) -> Iterator[Example]:
    for code, texts in read_mediawiki_messages(directory).items():
        language, base = CLASS_BY_CODE.get(code, code), code.partition("-")[0]
        is_known = language in classes
        if len(texts) >= 60 and (is_known or base not in {*classes, *VARIANTS, "nb"}):
            for _ in range(60 if is_known else 50):
                text = " ".join(rng.sample(texts, 60))
                yield Example("messages" if is_known else "other languages", text, language if is_known else None)


def iter_page_examples(kind: str, documents: list[list[str]], tables: NgramTables) -> Iterator[Example]:
    """Yield the pages that are in their document's language. A page predicted as an unrelated rare class is noise."""
    for pages in documents:
        pages = [text for text in map(extract_prose, pages) if has_enough_letters(text)]
        page_ngrams = tables.count_ngrams([sample_bytes(text, SAMPLE_BYTE_COUNTS[-1]) for text in pages])
        nearest_classes = [tables.classes[tables.compute_probabilities(ngrams).argmax()] for ngrams in page_ngrams]
        for language, votes in Counter(nearest_classes).most_common(1):
            if language not in RARE_CLASSES and language != "zxx" and votes > 0.6 * len(pages):
                for text, nearest_class in zip(pages, nearest_classes, strict=True):
                    if nearest_class == language:
                        yield Example(kind, text, language)
                    elif nearest_class in RARE_CLASSES - get_related_classes(language):
                        yield Example("noise", text, None)


def garble_text(text: str, rng: random.Random) -> str:
    """Simulate a wrong character map, a wrong encoding or visual order."""
    letters = sorted(filter(str.isalpha, set(text)))
    swapped = rng.sample(letters, round(len(letters) * rng.uniform(0.6, 1)))
    cipher = text.translate(str.maketrans(dict(zip(swapped, swapped[1:] + swapped[:1], strict=True))))
    shifted = "".join(chr(ord(letter) + 3) if letter.isalpha() and letter < "\ud7f0" else letter for letter in text)
    variants = [cipher, cipher, shifted, " ".join(word[::-1] for word in text.split())]
    if len(text.encode()) > 1.5 * len(text):
        variants.append(text.encode().decode(rng.choice(["cp1252", "cp1251"]), "ignore"))
    return rng.choice(variants)


def add_ocr_errors(text: str, rng: random.Random) -> str:
    """Simulate poor OCR that leaves the language recognizable."""
    return "".join(rng.choice(text) if rng.random() < 0.04 else letter for letter in text)


def make_bilingual_example(first: Example, second: Example) -> Example:
    size = min(len(first.text), len(second.text))
    return Example("bilingual", f"{first.text[:size]} {second.text[:size]}", first.language, second.language)


def iter_features(
    examples: list[Example], tables: NgramTables, rng: random.Random
) -> Iterator[tuple[str, np.ndarray, bool]]:
    samples = [sample_bytes(example.text, rng.choice(SAMPLE_BYTE_COUNTS)) for example in examples]
    for example, ngrams in zip(examples, tables.count_ngrams(samples), strict=True):
        if len(ngrams.ids) < MIN_NGRAMS:
            continue
        if example.is_held_out:
            is_held_out = np.isin(tables.classes, list(get_related_classes(example.language)))
            ngrams = replace(ngrams, log_odds=np.where(is_held_out, ngrams.log_odds.min(), ngrams.log_odds))
        ranking = np.argsort(-tables.compute_probabilities(ngrams))
        is_correct = tables.classes[ranking[0]] in get_related_classes(example.language) | get_related_classes(
            example.second_language
        )
        yield example.kind, tables.compute_fit_features(ngrams, ranking), is_correct


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for option in ("--mediawiki", "--yardstick", "--pdf-text"):
        parser.add_argument(option, type=Path, required=True)
    arguments, rng, tables = parser.parse_args(), random.Random(0), NgramTables()
    english, others = (
        [[text] for text in pl.read_parquet(arguments.yardstick / f"sets/text/edu_{name}.parquet")["text"]]
        for name in ("english", "multilingual")
    )
    web = [*iter_page_examples("web", english[:1000] + others * 3, tables)]
    pdfs = [*iter_page_examples("PDF pages", read_pdf_text(arguments.pdf_text), tables)]
    messages = [*iter_message_examples(arguments.mediawiki, tables.classes, rng)]
    known = [example for example in web + pdfs + messages if example.language]
    alphabetic = [example for example in known if example.language not in {"zh", "ja", "wuu", "yue"}]
    examples = [*web, *pdfs * 2, *messages]
    examples += [replace(example, kind="hidden language", is_held_out=True) for example in rng.sample(web, 2000)]
    examples += [
        Example("garbled", garble_text(example.text[:5000], rng), None) for example in rng.sample(alphabetic, 4000)
    ]
    examples += [
        replace(example, kind="misread", text=add_ocr_errors(example.text[:5000], rng))
        for example in rng.sample(web + pdfs, 1500)
    ]
    examples += [make_bilingual_example(*rng.sample(web, 2)) for _ in range(1500)]

    kinds, features, is_correct = map(np.array, zip(*iter_features(examples, tables, rng), strict=True))
    scale = np.maximum(features.std(axis=0), 0.1)
    model = LogisticRegression(C=0.1, fit_intercept=False, solver="newton-cholesky").fit(features / scale, is_correct)
    accepted = model.predict(features / scale)
    for kind in np.unique(kinds):
        print(f"{kind:16} {np.sum(kinds == kind):6} examples, {accepted[kinds == kind].mean():6.1%} accepted")
    CONFIDENCE_FILE.write_text(json.dumps((model.coef_[0] / scale).round(4).tolist()) + "\n")


if __name__ == "__main__":
    main()
