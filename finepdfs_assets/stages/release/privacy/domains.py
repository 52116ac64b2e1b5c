"""Parses the domain of an e-mail address, including one that is wrapped over lines or has spelled-out dots."""

import re
from dataclasses import dataclass

# Letters of scripts that put spaces between words. Chinese or Thai text may touch an address without being part of it.
LETTER = (
    "A-Za-z\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u024f\u0300-\u036f\u0386-\u052f\u1e00-\u1eff\uff21-\uff3a\uff41-\uff5a"
)
ALNUM = f"{LETTER}0-9\uff10-\uff19"
GAP = r"(?:(?: ?\r?\n){1,2} {0,8}| ?<br ?/?>|[ \u00a0])"
"""What a line break becomes in extracted text. In a Markdown table cell it is a space."""
SPELLED_DOT = r"(?: ?[\[({<] ?(?i:dot|\.) ?[\])}>] ?|[ \n](?:dot|DOT)[ \n]|_(?i:dot)_|-(?i:dot)-)"

_GENERIC_TLDS = {"com", "org", "net", "edu", "gov", "mil", "int", "info", "biz"}
_COUNTRY_TLDS = set(
    re.findall(
        "[a-z]{2}",
        "ac ad ae af ag ai al am ao aq ar as at au aw ax az ba bb bd be bf bg bh bi bj bm bn bo br bs bt bw by bz ca "
        "cc cd cf cg ch ci ck cl cm cn co cr cu cv cw cx cy cz de dj dk dm do dz ec ee eg er es et eu fi fj fk fm fo "
        "fr ga gd ge gf gg gh gi gl gm gn gp gq gr gs gt gu gw gy hk hm hn hr ht hu id ie il im in io iq ir is it je "
        "jm jo jp ke kg kh ki km kn kp kr kw ky kz la lb lc li lk lr ls lt lu lv ly ma mc md me mg mh mk ml mm mn mo "
        "mp mq mr ms mt mu mv mw mx my mz na nc ne nf ng ni nl no np nr nu nz om pa pe pf pg ph pk pl pm pn pr ps pt "
        "pw py qa re ro rs ru rw sa sb sc sd se sg sh si sk sl sm sn so sr ss st su sv sx sy sz tc td tf tg th tj tk "
        "tl tm tn to tr tt tv tw tz ua ug uk us uy uz va vc ve vg vi vn vu wf ws ye yt za zm zw",
    )
)
_KNOWN_TLDS = _GENERIC_TLDS | _COUNTRY_TLDS | {"рф"}
_SECOND_LEVEL_LABELS = {"ac", "co"}
_WORD_TLDS = {"am", "as", "at", "be", "by", "do", "id", "in", "int", "is", "it", "me", "my", "no", "so", "to", "us"}
_FILE_TYPES = {"png", "jpg", "jpeg", "gif", "svg", "webp", "pdf", "txt", "html", "service"}
_MAX_LABELS = 10

_LABEL = rf"[{ALNUM}](?:(?!{SPELLED_DOT})[{ALNUM}_\u00ad-]|(?<=[\u00ad-]){GAP}(?=[a-z0-9])){{0,62}}+"
_CONTIGUOUS_DOMAIN = re.compile(
    rf"(?:[{ALNUM}](?:[{ALNUM}_\u00ad-]|(?<=-)\n){{0,62}}+(?:[.．]| ?[\[(](?i:dot)[\])] ?)){{1,8}}"
    rf"(?P<tld>xn--[a-z0-9-]{{2,59}}|[{LETTER}]{{2,24}})"
    r"|\[?[0-9]{1,3}(?:\.[0-9]{1,3}){3}\]?"
)
_FIRST_LABEL = re.compile(rf"{GAP}?(?P<label>{_LABEL})")
_NEXT_LABEL = re.compile(
    rf"(?:(?P<spelled>{SPELLED_DOT})|(?P<gap_before>{GAP})?(?:(?P<dot>[.．])(?P<gap_after>{GAP})?)?)(?P<label>{_LABEL})"
)
_CELL_END = re.compile(r"[,;.]? ?(?:\||</t[dh]>)")
_PHRASE_END = re.compile(r" ?(?:[|,;)\]>\r\n]|<[/b]|\.(?!\w)|\Z)")
_CODE_OR_URL_SUFFIX = re.compile(r"[@=]|[(\[/]\w|\(\)")
_DISPLACED_SUFFIX = re.compile(
    r"(?<=\s)(?!www\.)(?P<dot>\.)?(?P<labels>(?:[a-z0-9-]{1,63}\.){0,4})(?P<tld>[a-z]{2,4})(?=(?P<line_end>\r?\n|\Z)|\s)"
)
_DOMAIN_PREFIX = re.compile(r"(?:[a-z][a-z0-9.-]{0,62}+)?(?=\s)")
_PROSE = re.compile(r"\s[a-z]+ [a-z]+\s")
_MAX_ROW_CHARACTERS = 120


@dataclass(frozen=True, slots=True)
class Domain:
    end: int
    labels: tuple[str, ...]  # in lower case
    spelled_dot_count: int


def find_contiguous_domain_end(text: str, start: int) -> int | None:
    """Return the end of the unwrapped domain or IPv4 literal at `start`, whatever its top-level domain (TLD)."""
    match = _CONTIGUOUS_DOMAIN.match(text, start)
    if match and (match["tld"] or "").lower() in _FILE_TYPES:  # `icon@2x.png`, but also `ann@uni.edu.pdf`
        match = _CONTIGUOUS_DOMAIN.match(text, start, match.start("tld"))
    return match.end() if match else None


def parse_domain(text: str, start: int, is_table_row: bool) -> Domain | None:
    """Return the longest domain at `start` that ends in a known TLD. It may contain gaps and spelled-out dots."""
    if not (match := _FIRST_LABEL.match(text, start)):
        return None
    labels, spelled_dot_count = [match["label"].lower()], 0
    domain: Domain | None = None
    required_suffix: re.Pattern[str] | None = None
    for _ in range(_MAX_LABELS):
        if not (match := _NEXT_LABEL.match(text, match.end())):
            break
        label = match["label"].lower()
        is_complete = len(labels) > 1 and labels[-1] in _KNOWN_TLDS and labels[-1] not in _SECOND_LEVEL_LABELS
        if (match["gap_before"] or match["gap_after"]) and (label == "www" or match["label"].istitle()):
            break  # the next sentence or item
        if match["dot"] or match["spelled"]:
            if match["gap_after"] and is_complete:
                if labels[-1] in _GENERIC_TLDS and label not in _COUNTRY_TLDS:
                    break
                required_suffix = required_suffix or _PHRASE_END
            labels.append(label)
            spelled_dot_count += bool(match["spelled"])
        elif is_table_row and (not is_complete or labels[-1] + label in _GENERIC_TLDS):  # wrapped inside a label
            labels[-1] += label
            required_suffix = _CELL_END
        else:
            break
        suffix = required_suffix or (_PHRASE_END if match["gap_after"] and label in _WORD_TLDS else None)
        is_terminated = suffix.match(text, match.end()) if suffix else not _CODE_OR_URL_SUFFIX.match(text, match.end())
        if len(labels) > 1 and labels[-1] in _KNOWN_TLDS and is_terminated:
            domain = Domain(match.end(), tuple(labels), spelled_dot_count)
    return domain


def find_interrupted_domain_end(text: str, start: int) -> int | None:
    """Return the end of a domain's first line, if its second line follows the other cells of an undetected table."""
    if not (prefix := _DOMAIN_PREFIX.match(text, start)):
        return None
    expects_label = not prefix[0] or prefix[0].endswith((".", "-"))
    limit = prefix.end() + _MAX_ROW_CHARACTERS
    for suffix in _DISPLACED_SUFFIX.finditer(text, prefix.end(), limit):
        if suffix.end() == limit or _PROSE.search(text, prefix.end(), suffix.start()):
            break
        if suffix["tld"] not in _KNOWN_TLDS or expects_label == bool(suffix["dot"]):
            continue
        if suffix["labels"] or (prefix[0] and suffix["line_end"] is not None and suffix["tld"] not in _WORD_TLDS):
            return prefix.end()
    return None
