"""Measures `extraction_quality` on languages and kinds of damage that it was not fitted to, and on real documents."""

import argparse
import random
import re
import time
import unicodedata
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from finepdfs_assets.inference.text_quality import score_texts
from finepdfs_assets.settings import Settings
from training.text_quality.damage import WORD_KINDS
from training.text_quality.texts import read_yardstick_texts

MIN_RATE, MAX_RATE = 0.1, 0.5  # of the words that are damaged
MIN_CHARACTERS, MAX_CHARACTERS, PAGE_CHARACTERS = 1000, 12_000, 2500
MAX_TEXTS = 150  # of each set
_ACCENTED = str.maketrans("aeinos", "âëíñøš")

type Damage = Callable[[str, random.Random], str]


def swap_letters(word: str, rng: random.Random) -> str:
    index = rng.randrange(len(word) - 1)
    return word[:index] + word[index + 1] + word[index] + word[index + 2 :]


def shift_letter(word: str, rng: random.Random) -> str:
    index = rng.randrange(len(word))
    return word[:index] + chr(ord(word[index]) + 1) + word[index + 1 :]


UNSEEN_KINDS: dict[str, Damage] = {
    "swapped letters": swap_letters,
    "shuffled letters": lambda word, rng: "".join(rng.sample(word, len(word))),
    "neighbouring code": shift_letter,
    "cut ends": lambda word, rng: word[: len(word) // 2],
    "repeated halves": lambda word, rng: word[: len(word) // 2] + word,
    "lost vowels": lambda word, rng: re.sub("[aeiouаеиоуαεηιο]", "", word),
    "stray accents": lambda word, rng: word.translate(_ACCENTED),
    "hyphenated syllables": lambda word, rng: "-".join(word[index : index + 3] for index in range(0, len(word), 3)),
}


def damage_words(text: str, damage: Damage, rng: random.Random) -> str | None:
    """Return None if `damage` changes too few words, as it does in a script without case or spaces."""
    rate, changes = rng.uniform(MIN_RATE, MAX_RATE), []

    def replace_word(match: re.Match[str]) -> str:
        is_selected = len(match[0]) > 1 and unicodedata.category(match[0][0])[0] == "L" and rng.random() < rate
        word = damage(match[0], rng) if is_selected else match[0]
        changes.append(word != match[0] and (word[-1:] != "\b" or text[match.end() : match.end() + 1] == " "))
        return word

    damaged = re.sub(r"[\u3040-\u9fff]{1,2}|\S{1,12}", replace_word, text).replace("\b ", "").replace("\b", "")
    return damaged if np.mean(changes) >= MIN_RATE else None


def compute_auc(sound: Sequence[float], damaged: Sequence[float]) -> float:
    return float(np.mean(np.sign(np.subtract.outer(sound, damaged)) / 2 + 0.5))


def report_scores(title: str, scores: Sequence[float]) -> None:
    settings = Settings().quality
    print(
        f"{title}: {len(scores)} texts, median {np.median(scores):.2f}, "
        f"{np.mean(np.less(scores, settings.min_extraction_quality)):.1%} dropped, "
        f"{np.mean(np.less(scores, settings.edu_min_extraction_quality)):.1%} kept from Edu"
    )


def report_synthetic_damage(title: str, texts: Sequence[str]) -> None:
    rng, sound = random.Random(0), score_texts(texts)
    report_scores(f"{title}, sound", sound)
    for group, kinds in (("new kinds", UNSEEN_KINDS), ("trained kinds", WORD_KINDS)):
        scores = {}
        for kind in kinds:
            damaged = []
            for text in rng.sample(texts, len(texts) // 2):
                fitted = kind in WORD_KINDS and WORD_KINDS[kind](rng, [*filter(str.isalpha, text)])
                damaged.append(damage_words(text, UNSEEN_KINDS.get(kind) or (lambda word, _, f=fitted: f(word)), rng))
            scores[kind] = score_texts([*filter(None, damaged)])
        details = ", ".join(f"{kind} {compute_auc(sound, values):.3f}" for kind, values in scores.items() if values)
        print(f"  AUC on {group}: {compute_auc(sound, np.concatenate([*scores.values()])):.3f} ({details})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--yardstick", type=Path, required=True)
    parser.add_argument("extracted", type=Path, nargs="*", help="output directories of `finepdfs extract`")
    arguments = parser.parse_args()
    for name in ("udhr", "edu_multilingual", "edu_english"):
        texts = read_yardstick_texts(arguments.yardstick, name, held_out=True).values()
        report_synthetic_damage(
            name, [text[:MAX_CHARACTERS] for text in texts if len(text) >= MIN_CHARACTERS][:MAX_TEXTS]
        )
    for directory in arguments.extracted:
        documents = {path.stem: path.read_text("utf-8") for path in sorted(directory.rglob("*.txt"))}
        started = time.process_time()
        scores = [score_texts([text])[0] for text in documents.values()]
        milliseconds = 1000 * (time.process_time() - started) * PAGE_CHARACTERS / sum(map(len, documents.values()))
        report_scores(f"{directory} ({milliseconds:.2f} ms for {PAGE_CHARACTERS} characters)", scores)
        print(
            "  worst:",
            ", ".join(f"{name} {score:.2f}" for score, name in sorted(zip(scores, documents, strict=True))[:15]),
        )


if __name__ == "__main__":
    main()
