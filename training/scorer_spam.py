"""Generates training examples for the bundled scorer's spam weights from `scorer_data/`."""

import random
import tomllib
from pathlib import Path

DATA_DIRECTORY = Path(__file__).with_name("scorer_data")
SPAM = tomllib.loads((DATA_DIRECTORY / "spam.toml").read_text("utf-8"))
USEFUL = tomllib.loads((DATA_DIRECTORY / "useful.toml").read_text("utf-8"))
WEB_LABELS = tomllib.loads((DATA_DIRECTORY / "web_labels.toml").read_text("utf-8"))


def sample_excerpt(text: str, rng: random.Random, sizes: tuple[int, ...] = (100, 200, 400, 800, 2000)) -> str:
    size = rng.choice(sizes)
    start = rng.randrange(max(1, len(text) - size))
    return text[start : start + size]


def generate_doorway_page(filler: list[str], rng: random.Random) -> str:
    """Generate a page that promises a book, often padded with scraped text."""
    title = rng.choice(SPAM["titles"]) if rng.random() < 0.3 else " ".join(rng.choice(filler).split()[:5])
    sentences = rng.sample(SPAM["doorway"], rng.randint(4, 20)) * rng.choice([1, 1, 2, 5])
    text = " ".join(sentence.format(t=title, u=rng.choice(SPAM["titles"])) for sentence in sentences)
    return " ".join([text, *(sample_excerpt(rng.choice(filler), rng) for _ in range(rng.choice([0, 0, 1, 3, 6])))])


def generate_keyword_page(filler: list[str], rng: random.Random) -> str:
    """Generate keywords and calls to action, optionally interleaved with fragments of other text."""
    topics = rng.sample(list(SPAM["keywords"].values()), rng.choice([1, 1, 1, 2, 4]))
    keywords = [keyword for topic in topics for keyword in topic]
    phrases = rng.sample(keywords, rng.randint(6, min(len(keywords), 20))) + rng.sample(
        SPAM["calls"], rng.randint(1, 8)
    )
    fragment_length, separator = rng.choice([0, 0, 0, 15, 40]), rng.choice([" ", " ", ", ", ". ", "! ", " - ", " | "])
    pieces = (
        f"{phrase} {sample_excerpt(rng.choice(filler), rng, (fragment_length,))}"
        for phrase in rng.choices(phrases, k=400)
    )
    return separator.join(next(pieces).strip() for _ in range(rng.choice([15, 30, 60, 150, 400])))


def generate_sales_pitch(filler: list[str], rng: random.Random) -> str:
    keywords = rng.choice(list(SPAM["keywords"].values()))
    sentences = rng.sample(SPAM["pitches"], rng.randint(5, 14)) + rng.sample(SPAM["calls"], rng.randint(0, 4))
    text = " ".join(sentence.format(k=rng.choice(keywords)) for sentence in sentences)
    return f"{sample_excerpt(rng.choice(filler), rng, (0, 80, 200))} " + f"{text} " * rng.choice([1, 1, 3, 10])


def generate_advertisement(filler: list[str], rng: random.Random) -> str:
    words = [word for word in rng.choice(SPAM["adverts"]).split() if rng.random() < 0.9]
    text = " ".join([*words, sample_excerpt(rng.choice(filler), rng, (0, 0, 40, 80))])
    return f"{text} " * rng.choice([1, 1, 2, 5, 20])


def generate_teaser(filler: list[str], rng: random.Random) -> str:
    keywords = rng.choice(list(SPAM["keywords"].values()))
    sentences = rng.sample(SPAM["teasers"], rng.randint(3, 8)) + rng.sample(SPAM["calls"], rng.randint(0, 2))
    text = " ".join(sentence.format(k=rng.choice(keywords), j=rng.choice(keywords)) for sentence in sentences)
    return f"{text} {sample_excerpt(rng.choice(filler), rng, (0, 40, 80))} " * rng.choice([1, 1, 3, 10])


def generate_search_spam(filler: list[str], rng: random.Random) -> str:
    trade = f"{rng.choice(SPAM['trades'])} {sample_excerpt(rng.choice(filler), rng, (0, 12))}"
    modifiers = rng.sample(SPAM["modifiers"], rng.randint(5, 12))
    return " ".join(f"{rng.choice(modifiers)} {trade} {rng.choice(modifiers)}" for _ in range(rng.randint(15, 100)))


def generate_useful_form(rng: random.Random) -> str:
    fields = rng.sample(USEFUL["fields"], rng.choice([0, 5, 10, 20]))
    lines = [rng.choice(USEFUL["headings"]), *(field + rng.choice(["", ":", ".", ": ____", " |"]) for field in fields)]
    return "\n".join(lines + rng.sample(USEFUL["notices"], rng.randint(2, 6)))


def append_loop(text: str, rng: random.Random) -> str:
    """Add an extraction loop, which the cleaned dataset repairs and which must not indicate spam."""
    return text[:1500] + f" {sample_excerpt(text, rng, (60, 200, 600))}" * rng.randint(3, 40)


SPAM_GENERATORS = (
    generate_advertisement,
    generate_advertisement,
    generate_doorway_page,
    generate_doorway_page,
    generate_keyword_page,
    generate_keyword_page,
    generate_teaser,
    generate_teaser,
    generate_teaser,
    generate_sales_pitch,
    generate_search_spam,
)
