"""How a formula is held in the text of a line, and how it is finally written between dollar signs.

Until rendering, a formula is one word without whitespace, delimited by Unicode noncharacters. Layout analysis therefore
cannot split or hyphenate it, and cannot confuse its delimiters with the dollar signs of the page.
"""

import re

FORMULA_START, FORMULA_END = "\ufdd0", "\ufdd1"
_FORMULA_SPACE = "\ufdd2"
_CONTINUATION = "\ufdd3"  # ends a formula that continues on the next line
_MARKERS = FORMULA_START + FORMULA_END + _FORMULA_SPACE + _CONTINUATION
_FORMULA = re.compile(f"{FORMULA_START}([^{FORMULA_START}{FORMULA_END}]+){FORMULA_END}")
_FORMULA_BREAK = re.compile(f"{_CONTINUATION}{FORMULA_END} ?{FORMULA_START}|{FORMULA_END}{FORMULA_START}")
_WITHOUT_MARKERS = str.maketrans(dict.fromkeys(_MARKERS, "") | {_FORMULA_SPACE: " "})
_TAG = re.compile(r" ?\\tag\{([^{}]*)\}")


def wrap_formula(latex: str, continues: bool = False) -> str:
    """Return `latex` as one word of a line. If `continues`, it is joined to a formula that directly follows it."""
    return FORMULA_START + latex.replace(" ", _FORMULA_SPACE) + _CONTINUATION * continues + FORMULA_END


def replace_formulas(text: str, replacement: str = "x") -> str:
    """Return `text` with `replacement` for each formula, for measurements that LaTeX would distort."""
    return _FORMULA.sub(replacement, text) if FORMULA_START in text else text


_READABLE_WORDS = "the value of a formula is given here "
LATEX_CHARACTERS_PER_GLYPH = 2


def remove_formula_markup(text: str) -> str:
    """Return `text` for judging whether it is readable. A formula counts as prose, except for its unmapped glyphs."""
    return _FORMULA.sub(_replace_with_words, text) if FORMULA_START in text else text


def _replace_with_words(match: re.Match[str]) -> str:
    length = len(match[1]) // LATEX_CHARACTERS_PER_GLYPH
    words = (_READABLE_WORDS * (length // len(_READABLE_WORDS) + 1))[:length].rpartition(" ")[0]
    return words + "\ufffd" * match[1].count("\ufffd")


def render_display_formula(text: str) -> str:
    """Return the `text` of a display line between double dollar signs."""
    return f"$${text.translate(_WITHOUT_MARKERS)}$$"


def render_inline_formulas(text: str, escape: bool = True, in_table: bool = False) -> str:
    """Write each formula in the paragraph or table cell `text` between dollar signs.

    With `escape`, other dollar signs get a backslash if they could be read as delimiters. With `in_table`, formulas
    contain no `|`.
    """
    if FORMULA_START not in text:
        return _escape_dollar_signs(text) if escape and "$" in text else text
    parts = _FORMULA.split(_FORMULA_BREAK.sub(_FORMULA_SPACE, text))
    for index in range(0, len(parts), 2):
        prose = parts[index].replace("$", "\\$") if escape else parts[index]
        if index and prose[:1].isdecimal():
            prose = " " + prose
        if index + 1 < len(parts) and (prose[-1:].isalnum() or prose[-1:] in ("_", "\\", "$")):
            prose += " "
        parts[index] = prose
    for index in range(1, len(parts), 2):
        latex = _TAG.sub(r"\\quad(\1)", parts[index].translate(_WITHOUT_MARKERS))
        if in_table:
            latex = latex.replace("\\|", "\\Vert ").replace("|", "\\vert ")
        parts[index] = f"${latex.strip()}$"
    return "".join(parts).translate(_WITHOUT_MARKERS)


_OPENING_DOLLAR = re.compile(r"\$\S")
_CLOSING_DOLLAR = re.compile(r"\$(?<=\S\$)(?!\d)")
_UNESCAPED_DOLLAR = re.compile(r"\$(?<!\\\$)")


def _escape_dollar_signs(text: str) -> str:
    """Escape all dollar signs if two could enclose a formula by Pandoc's rule, which prices such as `$5` do not."""
    opening = _OPENING_DOLLAR.search(text)
    if opening and _CLOSING_DOLLAR.search(text, opening.start() + 1):
        return _UNESCAPED_DOLLAR.sub(r"\\$", text)
    return text
