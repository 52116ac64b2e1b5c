"""The sound texts that the quality model is trained on, and those that are held out."""

import random
import re
import sysconfig
import zlib
from pathlib import Path

import pyarrow.parquet as pq

MIN_MESSAGE_CHARACTERS = 3000  # of one language
# The first code point and the number of letters: Nko, Ol Chiki, Tifinagh, Lisu; Yi, Vai.
_ALPHABETS, _SYLLABARIES = [(0x7CA, 33), (0x1C5A, 30), (0x2D30, 55), (0xA4D0, 40)], [(0xA016, 1100), (0xA500, 260)]


def is_held_out(name: str) -> bool:
    """Return whether a language code, a Debian package or a text's id belongs to the held-out third."""
    return zlib.crc32(name.encode()) % 3 == 0


def read_yardstick_texts(yardstick: Path, name: str, held_out: bool = False) -> dict[str, str]:
    rows = pq.read_table(yardstick / "sets" / "text" / f"{name}.parquet").to_pylist()
    rows = [row for row in rows if "\ufffd" not in row["text"]]
    return {row["id"]: row["text"] for row in rows if is_held_out(row["id"].split("_")[0]) == held_out}


def join_messages(messages: list[str], rng: random.Random) -> str:
    """Return `messages` as paragraphs, or an empty string if they are too few."""
    text = "".join(message + rng.choice([" ", " ", " ", "\n\n"]) for message in messages)
    return text if len(text) >= MIN_MESSAGE_CHARACTERS else ""


def read_source_code() -> list[str]:
    """Return the Python and C files of the running interpreter's installation."""
    paths = [*Path(sysconfig.get_path("stdlib")).glob("*.py"), *Path(sysconfig.get_path("include")).glob("*.h")]
    return [path.read_text("utf-8", "replace") for path in sorted(paths)]


def generate_table(text: str, rng: random.Random) -> str:
    """Return a table of numbers, codes and words of `text`, in Markdown or with another separator."""
    words = text.split()
    generators = [
        lambda: " ".join(words[(index := rng.randrange(len(words))) : index + rng.randint(1, 3)]).capitalize(),
        lambda: f"{rng.uniform(-9, 99):.2f}",
        lambda: f"{rng.randrange(10**6):,}",
        lambda: f"{rng.uniform(0, 99):.1f}%",
        lambda: f"${rng.randrange(999)}",
        lambda: f"{rng.uniform(0, 9):.1f} ± {rng.random():.2f}",
        lambda: f"{rng.randint(1990, 2030)}-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}",
        lambda: "".join(rng.choices("ABCDEFGHKLMNPRSTUX", k=rng.randint(1, 3))) + f"-{rng.randrange(999)}",
        lambda: rng.choice(["Yes", "No", "n/a", "–", "✓", "[x]", "[ ]"]),
    ]
    columns = [rng.choice(generators[:3]), *rng.choices(generators, k=rng.randint(1, 8))]
    rows = [[generators[0]() for _ in columns], *([create() for create in columns] for _ in range(rng.randint(3, 60)))]
    separator = rng.choice([" | ", " | ", " ", "\t", ","])
    return "\n".join(f"| {separator.join(row)} |" if "|" in separator else separator.join(row) for row in rows)


def is_east_asian(text: str) -> bool:
    return len(re.findall("[\u3040-\u9fff가-힣]", text)) > len(text) / 5


def has_mojibake(text: str) -> bool:
    """Return whether `text` has Cyrillic or Greek that was read as Latin-1."""
    return len(re.findall("[À-ÿ]{4}", text)) > 5


def mix_languages(texts: list[str], rng: random.Random) -> str:
    """Return passages of each of `texts` in turn, as in a multilingual leaflet."""
    length = rng.choice([150, 400, 1500])
    passages = [text[start : start + length] for start in range(0, 6000, length) for text in texts]
    return "\n\n".join(passage.partition(" ")[2].rpartition(" ")[0] for passage in passages)[:8000]


def transliterate_text(text: str, rng: random.Random) -> str:
    """Return `text` in a script that no other training text has: an alphabet, or a syllabary for ideographs."""
    letters = sorted({letter for letter in text.lower() if letter.isalpha()})
    first, count = rng.choice(_SYLLABARIES if len(letters) > 100 else _ALPHABETS)
    return text.lower().translate({ord(letter): first + index % count for index, letter in enumerate(letters)})
