"""Divides the text of a span into tokens: a glyph that may be mathematics, a word, or a stretch of prose."""

import re
from functools import cache

from finepdfs_assets.layout.math.alphabets import (
    ASCENT_EMS,
    BOLD_ALPHABETS,
    ITALIC,
    UPRIGHT,
    CharacterInfo,
    FontStyle,
    describe_character,
)
from finepdfs_assets.layout.math.atoms import Kind
from finepdfs_assets.layout.math.symbols import ACCENTED_LETTERS, COMMON_WORDS, FUNCTIONS, GREEK

# Its text, its start and end in the text of the span, `Atom.is_variable`, and its properties.
Token = tuple[str, int, int, bool, CharacterInfo]

_LETTER = r"[^\W\d_ˆˇˉ\u0370-\u03ff\u2100-\u214f\U0001d400-\U0001d7ffµ]"
_WORD = rf"(?:{_LETTER}++[\u0300-\u036f]*+)++|[\u0370-\u03ff\u1f00-\u1fff]{{3,}}"
_TOKEN = re.compile(
    # Prose between two words. Its first and last words are tokens of their own, as they may belong to a formula.
    rf"((?<=[a-z]{{2}} )[a-z]{{2}}[ -'\-.,0-;?A-Za-z’]*[a-z]{{2}}[,.]?(?= [A-Za-z]{{2}}))|({_WORD})|\S"
)
_ITALIC_TOKEN = re.compile(rf"(?<=[a-z]{{2}} )([a-z]{{2,}}(?: [a-z]{{2,}})*)(?= [a-z]{{2}})|({_WORD})|\S")
_WORD_TOKEN = re.compile(rf"(?!)()|({_WORD})|\S")
_UPRIGHT_MATH_TOKEN = re.compile(r"(?!)()|([A-Za-z]+)|\S")
_has_only_short_runs = re.compile(r" ?[A-Za-z]{1,3}(?: [A-Za-z]{1,3})* ?").fullmatch
_has_operation = re.compile(r"\w[=+−×÷<>≤≥≠]\w").search
WORD_DESCENT_EMS = 0.1
MAX_VARIABLE_RUN_LETTERS = 3  # a longer run of italic or bold letters of a text font is a word


def split_tokens(text: str, style: FontStyle, text_italic_is_math: bool, groups_prose: bool) -> list[Token]:
    """Return the tokens of a span's `text`. With `groups_prose`, a token may have several words."""
    if style.is_math and (style.alphabet != UPRIGHT or len(text.strip()) == 1):
        return split_characters(text, 0, style)
    may_be_variables = not style.is_math and (
        text_italic_is_math
        if style.alphabet == ITALIC
        else style.alphabet in BOLD_ALPHABETS and bool(_has_only_short_runs(text))
    )
    pattern = (_ITALIC_TOKEN if may_be_variables else _TOKEN) if groups_prose else _WORD_TOKEN
    tokens: list[Token] = []
    for match in (_UPRIGHT_MATH_TOKEN if style.is_math else pattern).finditer(text):
        token, (start, end) = match[0], match.span()
        if not match.lastindex:
            tokens.append((token, start, end, token in GREEK, describe_character(token, style)))
        elif not (may_be_variables and match.lastindex == 2 and _may_be_product(token, style)):
            tokens.append((token, start, end, False, _describe_word(style, token in FUNCTIONS)))
        elif len(token) > 1:
            tokens += split_characters(token, start, style)
        else:
            tokens.append((token, start, end, _stands_alone(text, start), describe_character(token, style)))
    return tokens


def split_characters(text: str, start: int, style: FontStyle) -> list[Token]:
    """Return a token for each glyph of `text`, which is at the offset `start` of its span."""
    return [
        (char, offset, offset + 1, False, describe_character(char, style))
        for offset, char in enumerate(text, start)
        if not char.isspace()
    ]


def create_line_token(text: str, style: FontStyle) -> Token:
    """Return one token for a line of prose, which starts with a letter."""
    text = text.rstrip()
    return text, 0, len(text), False, _describe_word(style, False)


@cache
def _describe_word(style: FontStyle, is_function_name: bool) -> CharacterInfo:
    """Describe a word. Its LaTeX is only the name of its alphabet, as its command depends on its neighbours."""
    kind = Kind.FUNCTION if is_function_name and style.alphabet == UPRIGHT else Kind.WORD
    return style.alphabet, kind, style.is_math, ASCENT_EMS, WORD_DESCENT_EMS, False


def _may_be_product(word: str, style: FontStyle) -> bool:
    if len(word) > 1 and style.alphabet != ITALIC and word.istitle():
        return False
    return (
        len(word) <= MAX_VARIABLE_RUN_LETTERS
        and (word.isascii() or word in ACCENTED_LETTERS)
        and word[0].lower() + word[1:] not in COMMON_WORDS
    )


def _stands_alone(text: str, offset: int) -> bool:
    """Return False if the letter at `offset` of the span `text` is an initial, an article or part of a contraction."""
    if len(text.strip()) == 1 or _has_operation(text, max(0, offset - 2), offset + 3):
        return True
    before, after = text[offset - 1 : offset], text[offset + 1 : offset + 2]
    return text[offset] not in "aAI" and before in ("", " ") and after in ("", " ", ",", "-")
