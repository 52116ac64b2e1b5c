"""Reads the text that `training.ocr_character_model` counts.

Needs Tesseract's `combine_tessdata` and `dawg2wordlist`.
"""

import gettext
import random
import subprocess
import tempfile
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path

import regex

PLACEHOLDER = regex.compile(r"%[\d$.#*-]*l*[a-zA-Z]+\d?%?|%\d|\$\(?\w+\)?\$?|\{\w*\}|</?\w+>|\(?[_~&][A-Z]\)|[_~]")
INVISIBLE_CHARACTER = regex.compile(r"(?!\u200c)\p{Cf}|\p{Cc}")
NAME_LISTS = ("iso_639-3", "iso_3166-2", "xkeyboard")  # catalogs that have no sentences


def read_messages(directories: list[Path], locale: str) -> Iterator[str]:
    """Yield the translations in the gettext catalogs of `locale`, without placeholders."""
    for path in sorted(path for directory in directories for path in directory.glob(f"{locale}/LC_MESSAGES/*.mo")):
        if not path.name.startswith(NAME_LISTS):
            try:
                with path.open("rb") as stream:
                    catalog = gettext.GNUTranslations(stream)._catalog
            except IndexError, ValueError:  # a malformed header
                continue
            yield from (PLACEHOLDER.sub("", text) for key, text in catalog.items() if key and key != text)


def read_word_list(path: Path) -> list[str]:
    """Return the dictionary in a traineddata file. The words of a right-to-left language are reversed."""
    with tempfile.TemporaryDirectory() as directory:
        characters, graph, words = (f"{directory}/x.{name}" for name in ("lstm-unicharset", "lstm-word-dawg", "txt"))
        subprocess.run(["combine_tessdata", "-e", path, characters, graph], check=True, capture_output=True)
        subprocess.run(["dawg2wordlist", characters, graph, words], check=True, capture_output=True)
        return Path(words).read_text("utf-8").split()


def sample_texts(texts: Iterable[str], character_count: float) -> list[str]:
    """Return a random sample of the distinct `texts`, of about `character_count` characters in all."""
    pending, sample = sorted(set(texts)), []
    random.Random(0).shuffle(pending)
    while pending and character_count > 0:
        sample.append(unicodedata.normalize("NFC", INVISIBLE_CHARACTER.sub("", " ".join(pending.pop().split()))))
        character_count -= len(sample[-1])
    return sample
