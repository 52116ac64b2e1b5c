"""Random words, phrases, paragraphs and code in several scripts."""

import random
import re
import sysconfig
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import polars as pl

_UDHR_LANGUAGES = {"cmn_Hans", "jpn_Jpan", "kor_Hang", "arb_Arab", "heb_Hebr", "tha_Thai", "hin_Deva", "vie_Latn"}
_WEB_SCRIPTS = {"ru": "[а-я]{4}", "el": "[α-ω]{4}", "de": "[a-z]{4}"}  # the keys select hyphenation patterns
_SENTENCE_END = re.compile(r"(?<=[.!?।])\s+|(?<=[。！？])")
_is_prose = re.compile(r'[^\W\d_]\w[^\ufffd]{50,900}[.!?:"”]').fullmatch
_TRAILING_SHORT_WORDS = re.compile(r"(?: (?:[a-zа-я]{1,3}|with|that|from))+$")  # these do not end a phrase
_SECTION_NAMES = "Abstract Introduction Background Methods Results Discussion Conclusions References Summary Notes"


@dataclass(frozen=True, slots=True)
class TextSource:
    language: str
    paragraphs: Sequence[str]
    rng: random.Random

    @property
    def is_right_to_left(self) -> bool:
        return self.language in ("arb", "heb")

    @property
    def is_unspaced(self) -> bool:
        return self.language in ("cmn", "jpn", "tha")

    def sample_paragraph(self) -> str:
        separator = "" if self.is_unspaced else " "
        return separator.join(self.rng.choices(self.paragraphs, k=self.rng.choice([1, 1, 1, 2, 2, 3])))

    def sample_sentence(self) -> str:
        return self.rng.choice([part for part in _SENTENCE_END.split(self.rng.choice(self.paragraphs)) if part])[:300]

    def sample_phrase(self, min_words: int, max_words: int) -> str:
        """Return consecutive words, with an initial capital and without final punctuation."""
        text, count = self.rng.choice(self.paragraphs), self.rng.randint(min_words, max_words)
        words = re.findall(r"\w{1,2}", text) if self.is_unspaced else text.split()
        start = self.rng.randrange(max(1, len(words) - count))
        phrase = ("" if self.is_unspaced else " ").join(words[start : start + count])
        phrase = re.sub(r"[.!?;:\"“”()]", "", phrase).strip(" ,-–—'‘’") or "Item"
        phrase = _TRAILING_SHORT_WORDS.sub("", phrase).rstrip(",")
        return phrase[0].upper() + phrase[1:]

    def sample_heading(self) -> str:
        if self.language == "en" and self.rng.random() < 0.2:
            return self.rng.choice(_SECTION_NAMES.split())
        phrase = self.sample_phrase(1, self.rng.choice([2, 4, 6, 9, 15]))
        return phrase + self.rng.choices(["", "?", ":", "."], [30, 2, 1, 1])[0]

    def sample_identifier(self) -> str:
        words = self.rng.choices(["usr", "share", "config", "index", "data", "build", "report", "main", "v2"], k=9)
        path = "/".join(words[: self.rng.randint(1, 9)])
        return self.rng.choice([f"/{path}", f"https://www.example.org/{path}", "_".join(words[:3]), f"{words[0]}()"])

    def sample_code(self) -> list[str]:
        lines = _load_code(self.rng.choice(_list_code_files()))
        start = self.rng.randrange(len(lines))
        selected = lines[start : start + self.rng.randint(2, 14)]
        indent = min(len(line) - len(line.lstrip()) for line in selected)
        return [line[indent:][:60] for line in selected]


@cache
def _list_code_files() -> list[Path]:
    paths = sysconfig.get_paths()
    python_files, headers = Path(paths["stdlib"]).glob("*.py"), Path(paths["include"]).glob("cpython/*.h")
    return sorted(path for path in [*python_files, *headers] if path.stat().st_size > 5000)


@cache
def _load_code(path: Path) -> list[str]:
    source = re.sub(r'""".*?"""|/\*.*?\*/', "", path.read_text(encoding="utf-8"), flags=re.S).expandtabs(4)
    return [line for line in source.splitlines() if line.isascii() and line.strip()[:1] not in "#/"] or ["pass"]


def load_paragraphs(text_directory: Path) -> dict[str, list[str]]:
    """Return language -> paragraphs, from the yardstick's `text` set."""
    paragraphs = defaultdict(list)
    for name in ("edu_english", "edu_multilingual"):
        for text in pl.read_parquet(text_directory / f"{name}.parquet")["text"]:
            scripts = (language for language, pattern in _WEB_SCRIPTS.items() if re.search(pattern, text))
            language = "en" if name == "edu_english" else next(scripts, "de")
            paragraphs[language] += [line for line in text.split("\n") if _is_prose(line)]
    for identifier, text in pl.read_parquet(text_directory / "udhr.parquet").select("id", "text").rows():
        if identifier in _UDHR_LANGUAGES:
            paragraphs[identifier[:3]] += [line for line in text.split("\n") if len(line) > 30]
    return paragraphs
