"""Trains the model behind `extraction_quality`. README.md in this directory says how to get the data."""

import argparse
import json
import random
import re
import textwrap
from pathlib import Path

import numpy as np

from finepdfs_assets.inference.boosting import train_forest
from finepdfs_assets.inference.forest import Forest
from finepdfs_assets.inference.text_quality import LEXICON_PATH, MODEL_PATH
from finepdfs_assets.inference.text_quality.lexicon import Lexicon
from finepdfs_assets.inference.text_quality.samples import (
    LONG_SAMPLE_CHARACTERS,
    SAMPLE_CHARACTERS,
    SECTION_CHARACTERS,
    select_samples,
)
from finepdfs_assets.inference.text_quality.signals import SIGNALS, measure_sample
from training.language_messages import read_gettext_messages, read_mediawiki_messages
from training.text_quality import texts
from training.text_quality.damage import damage_text
from training.text_quality.lexicon import ThinnedLexicon, count_words, read_word_frequencies, save_lexicon

MIN_LEXICON_CHARACTERS = 150_000  # of messages; languages with less teach the model what an unknown language is like
ALIASES = {"tl": "fil", "hr": "sh", "bs": "sh", "sr-el": "sh", "zh-hans": "zh"}  # MediaWiki's codes to wordfreq's
SOURCE_WEIGHTS = {
    "pdfs": 20,
    "udhr": 30,
    "messages": 18,
    "english": 14,
    "multilingual": 16,
    "east_asian": 13,
    "mixed": 5,
    "rare_scripts": 2.5,
    "code": 4,
    "tables": 4,
}
EAST_ASIAN_CODES = ("ja", "ko", "ko", "ko", "zh-hans", "zh-hant", "th")
EAST_ASIAN_LOCALES = ("ja", "ko", "ko", "ko", "zh_CN", "zh_TW")
SOUND_FRACTION, SOUND_WEIGHT = 0.38, 2  # most real documents are sound
SOUND_EAST_ASIAN_WEIGHT = 14  # much of their damage leaves no trace, which would lower the score of every text
NOISY_PDF_FRACTION = 0.07  # real PDFs have real faults, so this fraction with the lowest scores is left out
PARAMETERS = {"objective": "reg:logistic", "max_depth": 7, "eta": 0.09, "subsample": 0.7, "colsample_bynode": 0.3}
PARAMETERS |= {"min_child_weight": 3, "max_bin": 64}
# More unknown words or misplaced characters never raise the score, which extends it to damage that is not simulated.
RISING_SIGNALS = ("_known", "known_share", "context_gain", "sensible_share")
FALLING_SIGNALS = (
    "inner_",
    "rare_cjk",
    "rare_short",
    "unmapped",
    "unseen",
    "script_switch",
    "reject",
    "joined_",
    "fused_",
    "shortened_",
    "altered_",
    "cut_",
    "reordered_",
    "once_rare",
    "once_pair",
    "once_last",
    "once_first",
)
PARAMETERS["monotone_constraints"] = tuple(
    -1 if any(part in name for part in FALLING_SIGNALS) else int(name.endswith(RISING_SIGNALS) and "second" not in name)
    for name in SIGNALS
)
ROUND_COUNT = 400


def compute_quality(damaged_fraction: float) -> float:
    """Return the probability that three words in a row are intact."""
    return (1 - damaged_fraction) ** 3


def build_lexicon(wordfreq_directory: Path, messages: dict[str, list[str]]) -> set[str]:
    """Save the lexicon, and return the languages of which it has the even `messages`."""
    frequencies, message_languages = read_word_frequencies(wordfreq_directory), set()
    for code, language_messages in sorted(messages.items()):
        language = ALIASES.get(code, code)
        if language in frequencies:
            # wordfreq segments Chinese and Japanese into words, so it lacks the n-grams between them.
            counts = count_words(language_messages[::2]) if language in ("ja", "ko", "zh") else {}
            message_languages |= {code} if counts else set()
            frequencies[language] = {word: 0.03 * value for word, value in counts.items()} | frequencies[language]
        elif sum(map(len, language_messages)) >= MIN_LEXICON_CHARACTERS and code not in ("qqq", "de-formal"):
            frequencies[code] = count_words(language_messages[::2])
            message_languages.add(code)
    save_lexicon(frequencies, LEXICON_PATH)
    return message_languages


def read_sources(arguments: argparse.Namespace, rng: random.Random) -> dict[str, list[str]]:
    messages = read_mediawiki_messages(arguments.mediawiki)
    for code in build_lexicon(arguments.wordfreq, messages):
        messages[code] = messages[code][1::2]  # those that the lexicon lacks
    with arguments.pdfs.open(encoding="utf-8") as lines:
        pdfs = [row for row in map(json.loads, lines) if not texts.is_held_out(Path(row["id"]).parent.name)]
    sources = {
        "pdfs": ["\n\n".join(row["pages"]) for row in pdfs if not texts.has_mojibake("".join(row["pages"]))],
        "messages": [
            texts.join_messages(value, rng) for code, value in messages.items() if not texts.is_held_out(code)
        ],
        "code": texts.read_source_code(),
    }
    for source, name in {"udhr": "udhr", "english": "edu_english", "multilingual": "edu_multilingual"}.items():
        sources[source] = [*texts.read_yardstick_texts(arguments.yardstick, name).values()]
    sources["east_asian"] = [text for text in sources["pdfs"] + sources["udhr"] if texts.is_east_asian(text)]
    sources["east_asian"] += [texts.join_messages(messages[code], rng) for code in EAST_ASIAN_CODES] * 4
    for locale in EAST_ASIAN_LOCALES:
        sources["east_asian"] += [texts.join_messages(read_gettext_messages(arguments.catalogues, locale), rng)] * 6
    prose = sources["udhr"] + sources["multilingual"][:300] + sources["english"][:300] + sources["east_asian"]
    sources["tables"] = [texts.generate_table(rng.choice([*filter(None, prose)]), rng) for _ in range(600)]
    sources["rare_scripts"] = [
        texts.transliterate_text(rng.choice(sources[name])[:SECTION_CHARACTERS], rng)
        for name in ("udhr", "east_asian") * 150
    ]
    sources["mixed"] = [texts.mix_languages(rng.sample(prose, rng.choice([2, 2, 3, 6])), rng) for _ in range(1500)]
    return {name: [text for text in group if len(text) > 300] for name, group in sources.items()}


def generate_example(text: str, rng: random.Random, can_damage: bool, sample_length: int) -> tuple[list[str], float]:
    """Return the samples of a random part of `text`, which may be damaged, and the damaged fraction."""
    length = rng.choice(
        [
            rng.randint(60, 500),
            rng.randint(500, 2000),
            rng.randint(2000, SAMPLE_CHARACTERS),
            rng.randint(SAMPLE_CHARACTERS, SECTION_CHARACTERS),
        ]
    )
    start = rng.randrange(max(len(text) - length, 1))
    part = text[text.rfind("\n", max(start - 200, 0), start) + 1 or start :][:length]
    samples = select_samples(part, sample_length)
    if not samples:
        return [], 0
    text, style = samples[0], rng.random()
    if rng.random() < 0.06:  # forms and statutes repeat themselves
        text = " ".join([text[: rng.randint(200, 800)]] * rng.randint(2, 8))
    if style < 0.08:
        text = "\n".join(textwrap.fill(line, 40 + start % 60) for line in text.split("\n"))
    elif style < 0.5:
        text = re.sub("\n+", "\n\n" if style < 0.35 else " ", text)
    elif style < 0.52:
        text = text.upper()
    if rng.random() < 0.7:  # Korean spacing varies, and a line that breaks inside a word leaves a space
        rate = rng.uniform(0, 0.07)
        text = re.sub("(?<=[가-힣])(?=[가-힣])", lambda _: " " * (rng.random() < rate), text)
    text, fraction = damage_text(text, rng) if can_damage and rng.random() > SOUND_FRACTION else (text, 0)
    return select_samples(text, sample_length)[:1], fraction


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("yardstick", "wordfreq", "mediawiki", "catalogues", "pdfs"):
        parser.add_argument(f"--{name}", type=Path, required=True)
    parser.add_argument("--examples", type=int, default=54_000)
    arguments, rng = parser.parse_args(), random.Random(0)
    sources = read_sources(arguments, rng)
    train_model(*build_examples(sources, arguments.examples, rng)).save(MODEL_PATH, SIGNALS)


def build_examples(sources: dict[str, list[str]], count: int, rng: random.Random) -> list[np.ndarray]:
    """Return the signals and the quality of `count` samples, and whether each is from a real PDF."""
    lexicons, examples = [Lexicon(LEXICON_PATH), *map(ThinnedLexicon, (0.97, 0.93, 0.87))], []
    for source in rng.choices([*SOURCE_WEIGHTS], [*SOURCE_WEIGHTS.values()], k=count):
        is_long = rng.random() < (0.7 if source in ("udhr", "messages", "rare_scripts") else 0.25)
        text, sample_length = rng.choice(sources[source]), LONG_SAMPLE_CHARACTERS if is_long else SAMPLE_CHARACTERS
        samples, fraction = generate_example(text, rng, source not in ("code", "tables"), sample_length)
        lexicon = rng.choice(lexicons) if source == "east_asian" else lexicons[0]
        examples += [
            (measure_sample(sample, lexicon), compute_quality(fraction), source == "pdfs") for sample in samples
        ]
    return [np.array(column, np.float32) for column in zip(*examples, strict=True)]


def train_model(rows: np.ndarray, targets: np.ndarray, is_pdf: np.ndarray) -> Forest:
    is_east_asian = rows[:, SIGNALS.index("cjk_share")] > 0.3
    weights = np.where(targets == 1, np.where(is_east_asian, SOUND_EAST_ASIAN_WEIGHT, SOUND_WEIGHT), 1.0)
    margins = train_forest(rows, targets, weights, PARAMETERS | {"eta": 0.3, "max_depth": 4}, 40).predict_margins(rows)
    is_sound_pdf = (is_pdf == 1) & (targets == 1) & ~is_east_asian
    weights[is_sound_pdf & (margins[:, 0] < np.quantile(margins[is_sound_pdf], NOISY_PDF_FRACTION))] = 0
    return train_forest(rows, targets, weights, PARAMETERS, ROUND_COUNT)


if __name__ == "__main__":
    main()
