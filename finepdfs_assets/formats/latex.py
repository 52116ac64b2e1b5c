"""Finds the formulas in a document's text, to take their markup out of measurements or to unify their delimiters."""

import re
import unicodedata

# Pandoc's rule: no space inside the delimiters, and no digit after the closing one. Prices therefore do not match.
FORMULA = re.compile(r"\$(?<![\\$\w]\$)(?:\$((?:[^$\\]|\\.)++)\$\$|(?!\s)((?:[^$\\\n]|\\.)++)(?<!\s)\$(?!\d))", re.S)
_TEXT_ARGUMENT = re.compile(r"\\text(?:it|bf)?\{([^{}]*)\}")


def remove_formulas(text: str) -> str:
    """Return `text` without its formulas, except for the words that they contain."""
    if "$" not in text:
        return text
    return FORMULA.sub(lambda match: " ".join(_TEXT_ARGUMENT.findall(match[0])), text)


_GREEK_NAMES = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi chi psi "
    "omega"
)
_FUNCTION_NAMES = (
    "arccos arcsin arctan cos cosh cot deg det dim exp gcd inf ker lim ln log max min sin sinh sup tan tanh"
)
_PLAIN_TEXT_BY_COMMAND = (
    {
        command: unicodedata.lookup(f"GREEK {case} LETTER {name.upper().replace('LAMBDA', 'LAMDA')}")
        for name in _GREEK_NAMES.split()
        for command, case in [(name, "SMALL"), (f"var{name}", "SMALL"), (name.capitalize(), "CAPITAL")]
    }
    | {name: f" {name} " for name in _FUNCTION_NAMES.split()}
    | dict.fromkeys(["mathrm", "mathbf", "mathit", "mathcal", "mathbb", "mathsf", "mathfrak", "boldsymbol"], "")
)
_MARKUP = re.compile(r"\\(?:begin|end)\{[a-zA-Z*]+\}|\\([a-zA-Z]+) ?|\\.|(\}\{|&)|[{}^_]")


def reduce_formulas(text: str) -> str:
    """Return `text` with each formula reduced to its letters, digits and ASCII signs, as in plain text."""
    if "$" not in text:
        return text
    return FORMULA.sub(lambda match: _MARKUP.sub(_replace_markup, match[1] or match[2]), text)


def _replace_markup(match: re.Match[str]) -> str:
    if match[1]:
        return _PLAIN_TEXT_BY_COMMAND.get(match[1], " ")
    return " " if len(match[0]) > 1 or match[2] else ""


_OTHER_DELIMITERS = re.compile(
    r"(?P<code>^```.*?(?:^```|\Z)|`[^`\n]*`)"
    r"|\\\((?P<inline>(?:[^\\\n]|\\[^()\n])++)\\\)"
    r"|\\\[(?P<bracketed>(?:[^\\]|\\\\\[?|\\[^\[\]])++)\\\]"
    r"|\$\$(?P<display>(?:[^$\\]|\\.)++)\$\$"
    r"|\\begin\{equation\*?\}(?P<equation>(?:[^\\]|\\(?!(?:begin|end)\{equation))++)\\end\{equation\*?\}",
    re.S | re.M,
)
_has_math_syntax = re.compile(r"[\\^_=<>+]").search
_TRAILING_NUMBER = re.compile(r"(?:\\q?quad|\\eqno|&)(?:\s|\\q?quad|&)*+\(\s*([\w.]+)\s*\)$")
_PARAGRAPH_BREAK = "\x00"
_AROUND_PARAGRAPH_BREAK = re.compile(r"(?<!\s)\s*+\x00[\s\x00]*|\x00[\s\x00]*")


def normalize_delimiters(text: str) -> str:
    r"""Write the formulas of a vision model as `$…$`, or as `$$…$$` in a paragraph of their own with `\tag{n}`."""
    if "\\" not in text and "$$" not in text:
        return text
    text = _OTHER_DELIMITERS.sub(_replace_delimiters, text.replace(_PARAGRAPH_BREAK, ""))
    return _AROUND_PARAGRAPH_BREAK.sub("\n\n", text).strip()


def format_display_formula(latex: str) -> str:
    return "$$" + _TRAILING_NUMBER.sub(r" \\tag{\1}", " ".join(latex.split())).replace("  ", " ") + "$$"


def _replace_delimiters(match: re.Match[str]) -> str:
    latex = " ".join(match[match.lastgroup or 0].split())
    if match["code"] or not latex or (match["bracketed"] and not _has_math_syntax(latex)):  # an escaped citation
        return match[0]
    text, start = match.string, match.start()
    line_start = text.rfind("\n", max(0, start - MAX_TABLE_ROW_CHARACTERS), start) + 1
    if match["inline"] or text.startswith("|", line_start):
        return f"${latex}$"
    return _PARAGRAPH_BREAK + format_display_formula(latex) + _PARAGRAPH_BREAK


MAX_TABLE_ROW_CHARACTERS = 5_000
