"""Classifies the characters of many texts at once."""

import re
import unicodedata
from collections.abc import Sequence
from enum import IntEnum
from functools import cache

import numpy as np
from numpy.typing import NDArray

from finepdfs_assets.layout.math.markup import FORMULA_END, FORMULA_START
from finepdfs_assets.layout.tables.models import Floats

# Similar classes are adjacent, because trees split on ranges.
CharacterClass = IntEnum(
    "CharacterClass",
    "LOWER CASELESS UPPER BULLET CODE OPERATOR OPENING CURRENCY DIGIT PERCENT CLOSING MARK DASH COMMA COLON STOP SPACE",
    start=0,
)
_CLASS_BY_CATEGORY = {"Ll": "LOWER", "Lu": "UPPER", "Nd": "DIGIT", "Sc": "CURRENCY", "Sm": "OPERATOR", "So": "BULLET"}
_CLASS_BY_CATEGORY |= {"Ps": "OPENING", "Pe": "CLOSING", "Pd": "DASH", "Zs": "SPACE", "No": "MARK", "Po": "MARK"}
_CLASS_MEMBERS = {
    "BULLET": "•·∙‣⁃" + "".join(map(chr, range(0xF020, 0xF100))),
    "CODE": "{}_\\#@|^`",
    "OPERATOR": FORMULA_START + FORMULA_END + "".join(map(chr, range(0x1D400, 0x1D7CE))),
    "PERCENT": "%‰％",
    "DASH": "−",
    "COMMA": ",;/&，、；",
    "COLON": ":：",
    "STOP": ".!?。",
    "OPENING": "（",
    "CLOSING": "）",
    "SPACE": "\t\n",
}
_CATEGORISED_CODE_POINT_COUNT = 0x3040  # the rest are mostly letters without case
_CODE_POINT_COUNT = 0x1D800
_LATEX_COMMAND = re.compile(r"\\(?:math|text|operatorname|left|right)[a-z]*|[{}^_\ufdd1-\ufdd3]|\ufdd0|(\\[A-Za-z]+)")

TEXT_SIGNALS = "length words digits letters capitals operators code first_class last_class"


@cache
def _build_class_table() -> NDArray[np.int8]:
    table = np.full(_CODE_POINT_COUNT, CharacterClass.CASELESS, np.int8)
    values = {category: CharacterClass[name].value for category, name in _CLASS_BY_CATEGORY.items()}
    categories = map(unicodedata.category, map(chr, range(_CATEGORISED_CODE_POINT_COUNT)))
    table[:_CATEGORISED_CODE_POINT_COUNT] = [values.get(name, CharacterClass.CASELESS.value) for name in categories]
    for name, members in _CLASS_MEMBERS.items():
        table[list(map(ord, members))] = CharacterClass[name]
    return table


def classify_characters(text: str) -> NDArray[np.int8]:
    code_points = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
    return _build_class_table().take(code_points, mode="clip")


def simplify_formulas(text: str) -> str:
    """Reduce the LaTeX in `text` to about one character for each glyph."""
    if FORMULA_START not in text:
        return text
    return _LATEX_COMMAND.sub(lambda match: "±" if match[1] else "", text) or "±"


def measure_texts(texts: Sequence[str]) -> Floats:
    """Return `TEXT_SIGNALS` × `texts`. No text may be empty."""
    joined = "".join(texts)
    if FORMULA_START in joined:
        texts = list(map(simplify_formulas, texts))
        joined = "".join(texts)
    classes, class_count = classify_characters(joined), len(CharacterClass)
    lengths = np.array(list(map(len, texts)))
    ends = lengths.cumsum()
    slots = np.arange(0, len(texts) * class_count, class_count).repeat(lengths) + classes
    counts = np.bincount(slots, minlength=len(texts) * class_count).reshape(-1, class_count).T
    fractions = counts / lengths
    return np.array(
        [
            lengths,
            counts[CharacterClass.SPACE] + 1,
            fractions[CharacterClass.DIGIT],
            fractions[: CharacterClass.UPPER + 1].sum(axis=0),
            fractions[CharacterClass.UPPER],
            fractions[CharacterClass.OPERATOR],
            fractions[CharacterClass.CODE],
            classes[ends - lengths],
            classes[ends - 1],
        ],
        np.float32,
    )
