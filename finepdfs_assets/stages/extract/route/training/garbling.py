"""Simulates the text faults of fonts and OCR engines. Each function takes a page's lines and returns new ones."""

import string
from collections import Counter
from collections.abc import Callable, Sequence
from random import Random

TextFault = Callable[[Sequence[str], Random], list[str]]
LOOKALIKES = {"e": "coa", "l": "1I|!", "i": "1l;j", "o": "0ce", "m": ["rn", "in", "ni"], "n": ["u", "ri", "ii"]}
LOOKALIKES |= {"h": ["b", "li"], "t": "f(l", "s": "58$", "a": "»&s", "r": "t'x", "d": ["cl", "<l"], "u": ["n", "ii"]}
NOISE_CHARACTERS = ".,:;'`~^*-_|\\/<>\"!■•«»"
TO_CYRILLIC = str.maketrans(string.ascii_lowercase, "абцдефгхижклмнопярстувшчыз")
LEGACY_CODE_PAGES = ("cp1251", "koi8_r", "cp1253", "cp1255", "cp1256", "tis_620", "gbk", "shift_jis", "euc_kr")


def _translate_lines(lines: Sequence[str], table: dict[str, str]) -> list[str]:
    mapping = str.maketrans(table)
    return [line.translate(mapping) for line in lines]


def _count_characters(lines: Sequence[str]) -> Counter[str]:
    return Counter("".join(lines).replace(" ", ""))


def shift_codes(lines: Sequence[str], rng: Random) -> list[str]:
    """Simulate glyph ids that are read as character codes."""
    shift = rng.choice([-29, -29, -31, -28, -1, 1, 2, 3, 29, rng.randint(4, 60)])
    alphabet = [*_count_characters(lines), *" " * rng.randint(0, 1)]
    if len(letters := [c for c in alphabet if c.isalpha()]) > 10 and rng.random() < 0.4:
        alphabet = letters
    return _translate_lines(lines, {c: chr(min(max(ord(c) + shift, 1), 0xD7FF)) for c in alphabet})


def renumber_glyphs(lines: Sequence[str], rng: Random) -> list[str]:
    """Simulate a subset font, which numbers its glyphs in order of first use."""
    start = rng.choice([1, 1, 32, 33, 33, 0x100, 0xE000, 0xF020])
    return _translate_lines(lines, {c: chr(start + index) for index, c in enumerate(_count_characters(lines))})


def unmap_font(lines: Sequence[str], rng: Random) -> list[str]:
    """Simulate a font with no ToUnicode map, or with one for ASCII only."""
    alphabet = _count_characters(lines)
    non_ascii = [c for c in alphabet if not c.isascii()]
    is_mostly_non_ascii = sum(alphabet[c] for c in non_ascii) > 0.4 * alphabet.total()
    return _translate_lines(lines, dict.fromkeys(non_ascii if is_mostly_non_ascii else alphabet, "\ufffd"))


def permute_letters(lines: Sequence[str], rng: Random) -> list[str]:
    """Simulate a wrong ToUnicode map by permuting some or all letters of the page's own script."""
    letters = _sample_letters(lines, rng.choice([1, rng.uniform(0.3, 0.7)]), rng)
    return _translate_lines(lines, dict(zip(letters, letters[1:] + letters[:1], strict=True)))


def unmap_letters(lines: Sequence[str], rng: Random, fraction: float = 0.0) -> list[str]:
    """Simulate unmapped ligatures and conjuncts in `fraction` of the letters, or in a random fraction if it is 0."""
    letters = _sample_letters(lines, fraction or rng.uniform(0.08, 0.3), rng)
    return _translate_lines(lines, dict.fromkeys(letters, "\ufffd"))


def substitute_script(lines: Sequence[str], rng: Random) -> list[str]:
    """Simulate a legacy font that draws its script at Latin codes, or a ToUnicode map of another font."""
    blocks = [range(0xA1, 0x100), range(0x100, 0x250), range(0x370, 0x700), range(0x900, 0x1100), range(0x3400, 0xA000)]
    latin = string.ascii_letters.encode()
    pool: Sequence[int] = rng.choice([latin + b";[]'", latin, *blocks, range(0xAC00, 0xD7A4)])
    return _translate_lines(
        lines, {c: chr(rng.choice(pool)) for c in _count_characters(lines) if c.isalpha() or not c.isascii()}
    )


def decode_with_wrong_code_page(lines: Sequence[str], rng: Random) -> list[str]:
    """Simulate a national code page that is decoded as a Western one."""
    text = "\n".join(lines)
    for codec in rng.sample(LEGACY_CODE_PAGES, len(LEGACY_CODE_PAGES)):
        data = text.encode(codec, "ignore")
        if sum(byte > 127 for byte in data) > 0.3 * len(text):
            break
    else:  # transliterate Latin text into Cyrillic
        data = text.translate(TO_CYRILLIC).encode("cp1251", "replace")
    return data.decode(rng.choice(["cp1252", "cp1252", "mac_roman"]), "replace").split("\n")


ENCODING_FAULTS: tuple[TextFault, ...] = (
    shift_codes,
    shift_codes,
    renumber_glyphs,
    unmap_font,
    permute_letters,
    permute_letters,
    unmap_letters,
    substitute_script,
    decode_with_wrong_code_page,
)


def add_ocr_errors(lines: Sequence[str], rng: Random, error_rate: float) -> list[str]:
    """Simulate OCR of a poor image: confusable characters, noise, and split or merged words."""
    alphabet = list(_count_characters(lines)) or ["."]
    weights = [rng.uniform(1, 6), *(rng.random() ** 2 for _ in range(4))]  # each engine has its own error distribution

    def corrupt_character(character: str) -> str:
        if character == " ":
            return rng.choices(
                [" ", "", "", f" {rng.choice(NOISE_CHARACTERS)} ", rng.choice(NOISE_CHARACTERS)], weights
            )[0]
        lookalike = rng.choice(LOOKALIKES.get(character, alphabet))
        return rng.choices([lookalike, character.upper(), rng.choice(NOISE_CHARACTERS), f"{character} ", ""], weights)[
            0
        ]

    return ["".join(corrupt_character(c) if rng.random() < error_rate else c for c in line) for line in lines]


def _sample_letters(lines: Sequence[str], fraction: float, rng: Random) -> list[str]:
    """Return letters in random order whose occurrences add up to at most `fraction` of the text."""
    counts = [(c, count) for c, count in _count_characters(lines).items() if c.isalpha() or not c.isascii()]
    remaining_count, letters = fraction * sum(count for _, count in counts), []
    for character, count in rng.sample(counts, len(counts)):
        if count <= remaining_count:
            remaining_count -= count
            letters.append(character)
    return letters
