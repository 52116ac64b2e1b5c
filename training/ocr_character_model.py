"""Counts the character n-grams that settle uncertain letters in OCR.

    python -m training.ocr_character_model --catalogs DIR... --tessdata DIR --english FILE.parquet

`finepdfs_assets/stages/ocr/recognizers/README.md` lists the data.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from finepdfs_assets.stages.ocr import character_model as model
from training.ocr_texts import read_messages, read_word_list, sample_texts

# The thousands of n-grams to keep for each group of languages. A language is a gettext locale and Tesseract's name.
NGRAM_COUNTS = {
    "en:eng de:deu fr:fra es:spa it:ita pt:por pl:pol cs:ces ro:ron hu:hun tr:tur nl:nld sv:swe fi:fin da:dan hr:hrv "
    "lt:lit lv:lav sk:slk is:isl et:est az:aze": 600,
    "vi:vie": 50,
    "ru:rus uk:ukr bg:bul sr:srp kk:kaz be:bel mk:mkd": 190,
    "el:ell": 80,
    "ar:ara fa:fas ur:urd": 130,
    "he:heb": 80,
    "hi:hin mr:mar ne:nep": 100,
    "bn:ben": 80,
    "ta:tam": 50,
    "th:tha": 80,
    "ko:kor": 130,
}
RIGHT_TO_LEFT_LOCALES = ("ar", "fa", "ur", "he")
MAIN_CHARACTER_COUNT, OTHER_CHARACTER_COUNT = 1_200_000, 130_000  # of a group's first language, and of each other
ENGLISH_FACTOR = 3  # by which its sentences exceed `MAIN_CHARACTER_COUNT`
DISCOUNT = 0.7  # subtracted from each count


def load_text(languages: str, args: argparse.Namespace) -> str:
    """Return sentences and dictionary words of `languages`, normalized and from left to right."""
    parts = []
    for index, language in enumerate(languages.split()):
        locale, tesseract_name = language.split(":")
        character_count = OTHER_CHARACTER_COUNT if index else MAIN_CHARACTER_COUNT
        if locale == "en":
            lines = [line for text in pq.read_table(args.english)["text"].to_pylist() for line in text.split("\n")]
            sentences = " ".join(sample_texts(lines, ENGLISH_FACTOR * character_count))
        else:
            sentences = " ".join(sample_texts(read_messages(args.catalogs, locale), character_count))
        parts.append(sentences[::-1] if locale in RIGHT_TO_LEFT_LOCALES else sentences)
        parts += sample_texts(read_word_list(args.tessdata / f"{tesseract_name}.traineddata"), 0.7 * character_count)
    return model.normalize_characters(" ".join(parts))


def count_ngrams(text: str) -> Iterator[np.ndarray]:
    """Yield for each order the rows of hash, quantized cost and usefulness of its n-grams."""
    codes = np.frombuffer(text.encode("utf-32-le"), np.uint32).astype(np.uint64)
    keys, context_counts = np.zeros_like(codes), np.full(len(codes), len(codes))
    lower_costs = np.full(len(codes), model.MAX_COST_NATS)
    for order in range(model.ORDER):
        keys = (keys + np.roll(codes, order)) * np.uint64(model.HASH_FACTOR)
        unique_keys, firsts, inverse, counts = np.unique(keys, True, True, True)
        costs = np.log(np.roll(context_counts, 1)[firsts] / (counts - DISCOUNT))
        usefulness = (counts - 1) * abs(lower_costs[firsts] + model.BACKOFF_NATS - costs)
        short_keys = unique_keys >> np.uint64(model.HASH_BITS - model.INDEX_BITS - model.CHECK_BITS)
        yield np.column_stack([short_keys, (costs * model.COST_STEPS_PER_NAT).round().clip(1, 255), usefulness])
        context_counts, lower_costs = counts[inverse], costs[inverse]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--catalogs", type=Path, nargs="+", required=True, help="with LOCALE/LC_MESSAGES/*.mo")
    parser.add_argument("--tessdata", type=Path, required=True)
    parser.add_argument("--english", type=Path, required=True, help="with the column `text`")
    args, selections = parser.parse_args(), []
    for languages, ngram_count in NGRAM_COUNTS.items():
        rows = np.vstack(list(count_ngrams(load_text(languages, args))))
        selections.append(rows[np.argsort(-rows[:, 2])[: 1000 * ngram_count]])
    rows = np.vstack(selections)
    keys, steps = rows[np.argsort(rows[:, 2]), :2].astype(int).T  # of two that collide, the more useful is written last
    table = np.zeros(2**model.INDEX_BITS, np.uint16)
    table[keys >> model.CHECK_BITS] = keys % 2**model.CHECK_BITS * 256 + steps
    np.save(model.MODEL_PATH, table)


if __name__ == "__main__":
    main()
