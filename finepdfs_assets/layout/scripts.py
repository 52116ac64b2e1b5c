"""Character classes and text patterns that several parts of layout analysis share."""

import re

# CJK scripts, and then all scripts that put no spaces between words.
CJK_SCRIPTS = "\u2e80-\u2fdf\u3000-\u30ff\u31f0-\u31ff\u3400-\u9fff\uf900-\ufaff\uff00-\uff9f\U00020000-\U0003134f"
UNSPACED_SCRIPTS = (
    CJK_SCRIPTS + "\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\ua000-\ua4cf"
)  # Thai, Lao, Tibetan, Myanmar, Khmer, Yi
RIGHT_TO_LEFT = "\u0590-\u08ff\ufb1d-\ufdcf\ufdf0-\ufdff\ufe70-\ufefc\U00010800-\U00010fff\U0001e800-\U0001efff"
SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹"
BULLETS = "•◦▪▫■□●○◆◇♦❖‣⁃∙·►▶▸➢➤➔✓✔★\uf000-\uf8ff"
MISMAPPED_BULLETS = frozenset("oˆ\x88\x0f\ufffd")  # characters that some fonts map their bullets to

starts_in_unspaced_script = re.compile(f"[{UNSPACED_SCRIPTS}]").match
has_right_to_left = re.compile(f"[{RIGHT_TO_LEFT}]").search
_find_right_to_left_runs = re.compile(f"[{RIGHT_TO_LEFT}]+").findall
match_bullet = re.compile(rf"[{BULLETS}]\s*|[-–—−*∗]\s+").match
match_check_box = re.compile(r"\[[ x]\] ").match
_ORDINAL = r"(?:\d{1,3}(?:\.\d{1,2})*|[^\W\d_]|[ivx]{2,5}|[IVX]{2,5}|[A-Z]\.?\d{1,2}(?:\.\d{1,2})*)"
_ENUMERATOR = rf"(?:\(?{_ORDINAL}\)|{_ORDINAL}\.|\[\w{{1,8}}\]|\d{{1,2}}(?:\.\d{{1,2}})+)"
_CAPITALS = "".join(filter(str.isupper, map(chr, [*range(0x530), *range(0x1E00, 0x1F00)])))
_CAPITALIZED_WORD = rf"[{_CAPITALS}](?:[^\W\d_{_CAPITALS}]{{2}}|[aeoаео]? (?<![B-HJ-Z] ))|[AI][nfst] "
# Some fonts draw raised digits but map them to plain digits.
NOTE_MARK = rf"[1-9][0-9]{{0,2}}(?={_CAPITALIZED_WORD})|[1-3][⁴-⁹](?=[^\W\d]{{2}}|\w )"
match_enumerator = re.compile(
    rf"{_ENUMERATOR}\s|{NOTE_MARK}|[{SUPERSCRIPTS}①-⑳]|（\w{{1,2}}）|\w{{1,2}}[、．](?<![ぁ-ヿ].)"
).match
is_marker = re.compile(rf"[{BULLETS}\-–—−*∗oˆ\x88\x0f\ufffd§]|{_ENUMERATOR}|\[ \]|[{SUPERSCRIPTS}]+").fullmatch
is_numeric = re.compile(r"[^\w]*\d[\d\W]*[a-z]?").fullmatch
match_caption_label = re.compile(
    r"(?:fig(?:ure|ura|uur|ur)?|tab(?:le|leau|elle|la|ela|ella|el|ell|ulka)?|abb(?:ildung)?|exhibit|chart|graph|cuadro"
    r"|quadro|gr[aá]fico|rys(?:unek)?|hình|bảng|рис(?:унок)?|таблица|図|图|圖|表|그림|표)\.?\s?[A-Z]{0,3}[-.]?\d",
    re.IGNORECASE,
).match

_match_prose = re.compile(r"[\d.-]*(?:[),]| [a-zà-ÿа-я]{2})").match
CLOSING_MARKS = "\"'”’»“)]）」』*" + SUPERSCRIPTS
SENTENCE_TERMINATORS = frozenset(".!?:。！？：؟۔।॥።։…")


def is_caption(text: str) -> bool:
    """Return whether `text` starts with a caption label. `Table 2 shows` and `Figure 3)` are prose."""
    return (label := match_caption_label(text)) is not None and not _match_prose(text, label.end())


def ends_sentence(text: str) -> bool:
    return text.rstrip(CLOSING_MARKS)[-1:] in SENTENCE_TERMINATORS


_ORDINARY_BYTES = b"\n" + bytes(range(0x20, 0x7F))


def select_special_characters(text: str) -> str:
    """Return `text` without printable ASCII and line feeds. That costs a fifth of one search with a pattern."""
    return text.encode(errors="surrogatepass").translate(None, _ORDINARY_BYTES).decode(errors="surrogatepass")


DIRECTION_SAMPLE_CHARACTERS = 400


def is_mostly_right_to_left(text: str) -> bool:
    """Return whether most letters of `text`, or of an even sample of a long one, belong to a right-to-left script."""
    if text.isascii():
        return False
    sample = text[:: len(text) // DIRECTION_SAMPLE_CHARACTERS + 1]
    if not has_right_to_left(select_special_characters(sample)):
        return False
    return 2 * sum(map(len, _find_right_to_left_runs(sample))) > sum(map(str.isalpha, sample))
