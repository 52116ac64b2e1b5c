"""Damages text as PDF extraction and OCR do, and measures the fraction of it that was damaged."""

import random
import re
from collections import Counter
from collections.abc import Callable
from functools import cache

_UNIT = re.compile(r"[\u0e00-\u109f\u1780-\u17ff]{1,5}|[\u3040-\u9fff]{1,2}|\S{1,20}")  # a word, or as much as one
_CONFUSIONS = re.findall(
    r"(\S+)>(\S+)",
    "m>rn rn>m m>in n>u u>n e>c c>e l>1 l>I i>l i>1 o>0 O>0 h>b h>li d>cl t>f f>t s>5 a>o a>s g>q w>vv y>v r>t "
    "S>8 e>o n>ii t>l I>| i>; i>! v>u b>6 e>€ и>н н>и п>л ш>щ о>0 е>с ы>ьi т>г д>л з>3 б>6 ν>υ α>ο",
)
_NOISE_CHARACTERS = "~^`'\".,;:_-|/\\!*•■°«»<>()[]{}=+#%&@1lIijrtf"

type Damage = Callable[[str], str]


def _create_split(rng: random.Random, letters: list[str]) -> Damage:
    separator = rng.choice([" ", " ", " ", " ", "- ", "\n", "\n\n", None])

    def split_word(word: str) -> str:
        if separator is None:
            return " ".join(word)
        for _ in range(1 + (len(word) > 6 and rng.random() < 0.3)):
            index = rng.randrange(1, max(len(word), 2))
            word = word[:index] + separator + word[index:] if index < len(word) else word
        return word

    return split_word


def _create_edit(rng: random.Random, replace: Callable[[str], str]) -> Damage:
    def edit_word(word: str) -> str:
        for _ in range(1 + (len(word) > 4 and rng.random() < 0.3)):
            index = rng.randrange(len(word))
            word = word[:index] + replace(word[index]) + word[index + 1 :]
        return word

    return edit_word


def _create_ocr_errors(rng: random.Random, letters: list[str]) -> Damage:
    substitute = _create_edit(rng, lambda _: rng.choice(letters if rng.random() < 0.8 else _NOISE_CHARACTERS))

    def misread_word(word: str) -> str:
        pairs = [pair for pair in _CONFUSIONS if pair[0] in word]
        return word.replace(*rng.choice(pairs), 1) if pairs and rng.random() < 0.8 else substitute(word)

    return misread_word


def _create_noise(rng: random.Random, letters: list[str]) -> Damage:
    alphabet = rng.choice(
        [
            _NOISE_CHARACTERS,
            _NOISE_CHARACTERS[:-8],
            "~~~~-._^",
            [*_NOISE_CHARACTERS, *letters[:40]],
            [*map(chr, range(0xA1, 0x17F))],
        ]
    )
    separator = rng.choice([" ", " ", " ", "", "\n\n"])
    return lambda word: word + separator + "".join(rng.choices(alphabet, k=rng.randint(1, 6)))


def _create_wrong_map(rng: random.Random, letters: list[str]) -> Damage:
    alphabet = sorted(set(letters))
    first = rng.choice([0x21, 0x21, 0x41, 0xC0, 0x100, 0x391, 0x410, 0x2200, 0x4E00, 0xE000])
    shift = rng.choice([-29, -3, -1, 1, 3, 13, 29])
    targets = rng.choice(
        [
            rng.sample(alphabet, len(alphabet)),
            rng.sample(alphabet, len(alphabet)),
            [chr(ord(letter) + shift) for letter in alphabet],
            [chr(first + rng.randrange(20_000 if first == 0x4E00 else 94)) for _ in alphabet],
        ]
    )
    table = dict(zip(map(ord, alphabet), targets, strict=True))
    return lambda word: word.translate(table)


def _create_mojibake(rng: random.Random, letters: list[str]) -> Damage:
    source = rng.choice(["utf-8", "utf-8", "cp1251", "gbk", "cp1253", "cp1256"])
    target = rng.choice(["latin-1", "cp1252", "mac_roman", "koi8-r"])
    return lambda word: word.encode(source, "replace").decode(target, "replace")


def _create_letter_fault(rng: random.Random, letters: list[str]) -> Damage:
    """Return a fault of a few glyphs, which recurs wherever they are used."""
    common = [letter for letter, _ in Counter(letters).most_common(30)]
    lost = rng.choice([rng.sample(common, min(len(common), rng.randint(1, 4))), ["fi", "fl", "ff", "ti", "ft"]])
    lost = [letter for letter in set(letters) if not letter.isascii()] if rng.random() < 0.15 else lost
    replacement = rng.choice(["", "", " ", "\ufffd", "?", "!", None, None])
    replacements = {
        text: rng.choice([*letters[:50], *"#$%˚ˇÞ0123"]) if replacement is None else replacement
        for text in sorted(lost)
    }
    pattern = re.compile("|".join(map(re.escape, replacements)) or "$^")
    return lambda word: pattern.sub(lambda match: replacements.get(match[0], ""), word)


def _create_foreign_letters(rng: random.Random, letters: list[str]) -> Damage:
    """Return a fault that writes some letters as those of another script, as glyph names, or as a reject mark."""
    first, pattern = (
        rng.choice([0x61, 0x3B1, 0x430]),
        rng.choice(["(cid:{})", "/G{}", "/c{}", "~", "~", None, None, None]),
    )
    return _create_edit(
        rng, lambda letter: pattern.format(ord(letter) % 200) if pattern else chr(first + ord(letter) % 24)
    )


def _remove_run(word: str, rng: random.Random) -> str:
    """Imitate the loss of a ligature or a conjunct."""
    start = rng.randrange(len(word))
    return word[:start] + word[start + rng.randint(2, 3) :] or word


def _swap_some_case(word: str) -> str:
    """Imitate small capitals, of which a font maps only some to lower case."""
    return "".join([letter.upper() if ord(letter) % 5 < 2 else letter for letter in word])


WORD_KINDS: dict[str, Callable[[random.Random, list[str]], Damage]] = {
    "split": _create_split,
    "fused": lambda rng, letters: lambda word: word + "\b",
    "lost letters": lambda rng, letters: _create_edit(rng, lambda _: ""),
    "ocr": _create_ocr_errors,
    "debris": _create_noise,
    "wrong map": _create_wrong_map,
    "mojibake": _create_mojibake,
    "letter fault": _create_letter_fault,
    "foreign letters": _create_foreign_letters,
    "wrong case": lambda rng, letters: _create_edit(rng, str.swapcase) if rng.random() < 0.6 else _swap_some_case,
    "extra letters": lambda rng, letters: _create_edit(
        rng, lambda letter: letter + rng.choice([letter, *letters[:3], rng.choice(letters)])
    ),
    "doubled": lambda rng, letters: lambda word: "".join([letter * 2 for letter in word]),
    "reversed": lambda rng, letters: lambda word: word[::-1],
    "lost runs": lambda rng, letters: lambda word: _remove_run(word, rng),
}
KIND_WEIGHTS = [5, 4, 4, 5, 3, 3.5, 1, 3, 2, 1.2, 2, 0.5, 1.2, 2]
SHREDDED_FRACTION = 0.3  # of the texts with split words get a line for each fragment, which ruins the others too
_FONT_KINDS = ("wrong map", "mojibake", "letter fault", "reversed")  # which usually affect a whole passage


def damage_text(text: str, rng: random.Random) -> tuple[str, float]:
    """Apply one or two kinds of damage. Return the result, and the damaged fraction of the words with letters."""
    letters = [character for character in text if character.isalpha()]
    if not letters:
        return text, 0
    rng.shuffle(letters)
    kinds = rng.choices([*WORD_KINDS], KIND_WEIGHTS, k=rng.choice([1, 1, 1, 2]))
    damages = [WORD_KINDS[kind](rng, letters) for kind in kinds]
    if rng.random() < 0.25:  # the same word is often damaged in the same way
        damages = [cache(damage) for damage in damages]
    rate, start, end = rng.uniform(0.15, 1) ** 2, 0.0, float(len(text))
    if kinds[0] in _FONT_KINDS and rng.random() < 0.7:
        rate = 1
    if rng.random() < 0.2:
        start, end = sorted(rng.uniform(0, len(text)) for _ in range(2))
    word_count = damaged_count = 0

    def damage_word(match: re.Match[str]) -> str:
        nonlocal word_count, damaged_count
        word = match[0]
        if not any(map(str.isalpha, word)):
            return word
        word_count += 1
        if not start <= match.start() <= end or rng.random() > rate:
            return word
        damaged = rng.choice(damages)(word)
        is_fused = damaged.endswith("\b")
        damaged_count += text[match.end() : match.end() + 1] == " " if is_fused else damaged != word
        return damaged

    damaged_text = _UNIT.sub(damage_word, text).replace("\b ", "").replace("\b", "")
    if "split" in kinds and rng.random() < SHREDDED_FRACTION:
        damaged_text = re.sub(r"\s+", rng.choice(["\n", "\n\n", "\n\n"]), damaged_text)
        damaged_count = (damaged_count + word_count) // 2 if rate > 0.1 else damaged_count
    return damaged_text, damaged_count / max(word_count, 1)
