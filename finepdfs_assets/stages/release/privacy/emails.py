"""Finds e-mail addresses, in the forms that they take in PDFs. Every match is bounded in length, so time is linear."""

import re
from collections.abc import Iterator

from finepdfs_assets.formats.latex import FORMULA, reduce_formulas
from finepdfs_assets.stages.release.privacy.domains import (
    ALNUM,
    GAP,
    Domain,
    find_contiguous_domain_end,
    find_interrupted_domain_end,
    parse_domain,
)

EMAIL_PLACEHOLDERS = ("email@example.com", "firstname.lastname@example.org")

_MAX_LOCAL_PART_CHARACTERS = 400
_CONTEXT_CHARACTERS = 80

# A placeholder is never matched again, or each redaction pass could extend it over another neighbouring word.
_PLACEHOLDER_SIGN = re.compile(
    "|".join(
        rf"(?<={re.escape(name)})@{re.escape(domain)}(?![{ALNUM}]|[.-][{ALNUM}])"
        for name, domain in (address.split("@") for address in EMAIL_PLACEHOLDERS)
    )
)
# Each sign is searched for on its own, since a pattern that starts with a fixed character is found far faster.
_SIGNS = [re.compile(sign) for sign in ("@", "＠", "%40", r"\[ ?(?i:at|@) ?\]", r"\( ?(?i:at|@) ?\)")]
# These also occur in code and prose, so they need a known top-level domain.
_AMBIGUOUS_SIGNS = [re.compile(sign) for sign in (r"\{ ?(?i:at|@) ?\}", r"< ?(?i:at|@) ?>", "&(?:#64|#x40|commat);")]
_BEFORE_DOMAIN = r"(?=[\w-]{1,63}(?:\.\w|[ \n]?[\[({<_-]? ?(?i:dot)))"
_WORD_SIGNS = [re.compile(sign + _BEFORE_DOMAIN) for sign in (" at[ \n]", " AT[ \n]", "_(?i:at)_", "-(?i:at)-")]

_FORMULA_SIGN = re.compile(r"@(?:(?<=\$@)|(?=\$))")
_TRAILING_FORMULA = re.compile(r"\$[^$\n]++\$\Z")
_FOOTNOTE_MARKS = "∗†‡⁰¹²³⁴-⁹"
# The `_REVERSED_` patterns match the reversed text before the sign.
_REVERSED_GAP = r"(?: {0,8}(?:\n\r? ?){1,2}|>/? ?rb< ?|[ \u00a0])"
_REVERSED_NAME = (
    rf"[{_FOOTNOTE_MARKS}]{{0,3}}[{ALNUM}_+-](?:(?:[{ALNUM}_%+@\u00ad'’-]|\.(?!\.)|(?<=_)\\|(?<=[{ALNUM}]\.){_REVERSED_GAP}(?=[{ALNUM}])"
    rf"|\n(?=[_-][{ALNUM}])| ?[\])}}>](?i:tod)[\[({{<] ?| TOD )*[{ALNUM}_])?"
)
_LISTED_NAME = rf"[{ALNUM}._+'’*{_FOOTNOTE_MARKS}\\-]++(?:(?:(?<=\.)\s|\s(?=[.-]))[{ALNUM}._-]++)*+"
_NAME_LIST = rf"\s?{_LISTED_NAME}(?:\s{{0,2}}[,;|/]\s{{0,2}}{_LISTED_NAME})*+\s?"
_REVERSED_LOCAL_PART = re.compile(
    rf"(?P<gap>{_REVERSED_GAP})?(?:(?:[{ALNUM}]+[._])?"
    rf"(?:\}}[{ALNUM}._+,;|/'’*{_FOOTNOTE_MARKS}\\ \r\n-]+\{{\\?"
    rf"|(?P<list>\){_NAME_LIST}\(|\]{_NAME_LIST}\[|[>⟩]{_NAME_LIST}[<⟨]))"
    rf"|{_REVERSED_NAME})"
)
_WRAPPED_PREFIX = re.compile(rf"(?<![{ALNUM}@._/-])(?P<name>[{ALNUM}][{ALNUM}._-]*)[._-](?P<gap>{GAP})\Z")
_SPELLED_PREFIX = re.compile(rf"(?<![{ALNUM}])(?:[{ALNUM}]+ dot )+\Z")
_FIELD_START = re.compile(r"(?:\||<t[dh]>)(?:[^|\n]*(?:[,;:\d]|@\S+))? ?\Z|[(<]\Z")
_EMAIL_LABEL = re.compile(r"(?:mail(?:s|to| address(?:es)?)?|contact|courriel|correo) ?:\s?\Z", re.I)
_ABBREVIATIONS = {"dr", "prof", "mr", "mrs", "ms", "no", "tel", "e.g", "i.e", "cf", "etc", "mail", "email", "e-mail"}
_WORDS_BEFORE_WEBSITE = {"us", "me", "online", "now", "here", "more", "available"}
_NON_DOMAIN_LABELS = {"www", "self", "the", "a", "this", "that"}
_MAIL_PROVIDERS = {"gmail", "googlemail", "hotmail", "outlook", "yahoo", "protonmail", "icloud", "gmx"}


def find_emails(text: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each address. Spans are unordered, and may overlap."""
    for pattern in (*_SIGNS, *_AMBIGUOUS_SIGNS, *_WORD_SIGNS):
        for sign in pattern.finditer(text):
            if not _PLACEHOLDER_SIGN.match(text, sign.start()) and (span := _find_address_span(text, sign)):
                yield span
    if "$" in text:
        yield from filter(None, (_find_formula_span(text, sign.start()) for sign in _FORMULA_SIGN.finditer(text)))


def _find_formula_span(text: str, sign_index: int) -> tuple[int, int] | None:
    """Find an address that was typed in math mode, such as `$ann$@$uni.edu$`. The span covers both formulas."""
    window_start, window_end = max(0, sign_index - _MAX_LOCAL_PART_CHARACTERS), sign_index + _MAX_LOCAL_PART_CHARACTERS
    name = _TRAILING_FORMULA.search(text, window_start, sign_index)
    domain = FORMULA.match(text, sign_index + 1, window_end)
    before = "name" if name else text[window_start:sign_index]
    after = reduce_formulas(domain[0]).strip() if domain else text[sign_index + 1 : window_end]
    sign = _SIGNS[0].match(plain_text := f"{before}@{after}", len(before))
    if not (sign and (span := _find_address_span(plain_text, sign))):
        return None
    shift = sign_index - len(before)
    return name.start() if name else span[0] + shift, domain.end() if domain else span[1] + shift


def _find_address_span(text: str, sign: re.Match[str]) -> tuple[int, int] | None:
    preceding = text[max(0, sign.start() - _MAX_LOCAL_PART_CHARACTERS) : sign.start()]
    if not (local_part := _REVERSED_LOCAL_PART.match(preceding[::-1])):
        return None
    start, name = sign.start() - local_part.end(), local_part[0][::-1].strip()
    context = text[max(0, start - _CONTEXT_CHARACTERS) : start]
    line = preceding.rpartition("\n")[2]
    domain = parse_domain(text, sign.end(), is_table_row="| " in line or "<td" in line)
    end = domain.end if domain else None
    if sign.re in _WORD_SIGNS:
        if not domain or not _is_spelled_address(context, name, sign[0], domain):
            return None
    elif local_part["gap"] or local_part["list"] or text[sign.end() : sign.end() + 1].isspace():
        # `ann @ uni.edu` is an address; `5 kg @ 2.50`, `visit us @ shop.com` and `x @ self.bn` are not.
        if name.lower() in _WORDS_BEFORE_WEBSITE or (domain and domain.labels[0] in _NON_DOMAIN_LABELS):
            return None
    elif sign.re in _SIGNS:
        end = max(end or 0, find_contiguous_domain_end(text, sign.end()) or 0)
    if not end and sign[0] == "@" and not local_part["gap"] and len(name) > 2:
        end = find_interrupted_domain_end(text, sign.end())
    return (start - _measure_name_prefix(context, name, domain), end) if end else None


def _is_spelled_address(context: str, name: str, sign: str, domain: Domain) -> bool:
    """Distinguish `ann at cs dot umd dot edu` from `hosted at arxiv.org` and `look at the dot com era`."""
    if name.lower() in _WORDS_BEFORE_WEBSITE or domain.labels[0] in _NON_DOMAIN_LABELS:
        return False
    if _EMAIL_LABEL.search(context) or ("AT" in sign and not name.isupper()) or domain.spelled_dot_count > 1:
        return True
    is_mail_domain = domain.labels[0] in _MAIL_PROVIDERS or not {"edu", "ac"}.isdisjoint(domain.labels[1:])
    has_address_syntax = domain.spelled_dot_count > 0 or not sign[0].isspace() or re.search(r"\w\w[._]\w\w", name)
    return is_mail_domain and bool(has_address_syntax)


def _measure_name_prefix(context: str, name: str, domain: Domain | None) -> int:
    """Return how many characters at the end of `context` belong to the local part, as in `| ann. lee@uni.edu |`.

    A word that ends in a full stop usually ends a sentence, so it counts only where no sentence is expected.
    """
    if domain and domain.spelled_dot_count and (match := _SPELLED_PREFIX.search(context)):
        return len(match[0])
    if not (match := _WRAPPED_PREFIX.search(context)):
        return 0
    prefix, preceding = match["name"], context[: match.start()]
    if prefix.lower() in _ABBREVIATIONS or prefix.isdigit() or (prefix[0].isupper() and not name[0].isupper()):
        return 0
    is_whole_line = match["gap"] != " " and (not preceding or preceding.endswith("\n")) and prefix.islower()
    repeats_name = prefix.islower() and len(prefix) > 2 and f"{prefix.title()} {name.title()}" in preceding
    is_field_start = _FIELD_START.search(preceding) or _EMAIL_LABEL.search(preceding)
    return len(match[0]) if is_whole_line or repeats_name or is_field_start else 0
