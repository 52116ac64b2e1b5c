"""Finds public IP addresses, and distinguishes them from section and version numbers by value and context."""

import ipaddress
import re
from collections.abc import Iterator

# Both patterns start at a fixed character inside the address, which is much faster to find than a character class.
_AFTER_FIRST_PART = re.compile(r"\.(?<=[0-9]\.)[0-9]{1,3}\.[0-9]{1,3}\.[0-9]{1,3}(?![0-9]|\.[0-9])")
_FIRST_PART = re.compile(r"(?<![0-9])(?<![0-9]\.)[0-9]{1,3}\Z")
_AFTER_FIRST_GROUP = re.compile(r":(?<=[23][0-9a-f]{3}:)(?<![0-9a-z].{5})[0-9a-f]{0,4}(?::[0-9a-f]{0,4}){1,6}", re.I)

_CONTEXT_CHARACTERS = 48
_VERSION_PREFIX = re.compile(
    r"(?:(?<![^\W\d_])(?:v|ver|vers|versi[oó]ne?s?|versão|versie|wersja|верси[яию]|release|build|rev|revision|firmware"
    r"|oid|ec)|版本号?|バージョン|버전|(?<![\w./])[a-z]+/\Z)[.:：= ]{0,3}\Z",
    re.I,
)
_SECTION_PREFIX = re.compile(
    r"(?:(?<![^\W\d_])(?:(?:sub-?)?(?:section|clause|paragraph)e?s?|sec|para|chapters?|articles?|art|annex|appendix"
    r"|table|figure|fig|item|rule|step|requirement|abschnitt|kapitel|ziffer|nr|chapitre|secci[oó]n|apartado|se[cç]+ão"
    r"|sezione|punto|punkt|раздел[ае]?|пункт[ае]?|п)|§|第)[.: ]{0,3}\Z",
    re.I,
)
_NETWORK_PREFIX = re.compile(
    r"(?:(?<![a-z])(?:ip(?:v4)?s?|dns|(?:name)?servers?|serveur|servidor|сервер|hosts?|gateway|proxy|resolvers?|ping"
    r"|ssh|telnet|traceroute|inet|addr|addresse?s?|adresse|адрес|client|connect(?:ed|ions?|s)?|log(?:in|ged in))"
    r"|地址|服务器|アドレス)(?:[ :：=(\[|\"'是为は-]|\b(?:is|was|are|at|to|from|of)\b){0,8}\Z|://\Z",
    re.I,
)
_PORT_OR_MASK = re.compile(r":[0-9]{2,5}\b|/[0-9]{1,2}\b(?!\.[0-9])")
_CURRENCY = r"(?:[€$£¥₫₺]|\b(?:EUR|USD|Euro|euros?|Rp|VND|TL|kr|đồng)\b)"
_CURRENCY_BEFORE = re.compile(rf"{_CURRENCY}\.? ?\Z")
_CURRENCY_AFTER = re.compile(rf"(?:,[0-9-]{{1,2}})? ?{_CURRENCY}|,[0-9]{{2}}(?![0-9.])")
_LIST_SEPARATOR = re.compile(r"[,;]? ?(?:and |or |to |und |et |[-–/] ?)?")
_PUBLIC_DNS_RESOLVERS = {"8.8.8.8", "8.8.4.4", "9.9.9.9"}
_MAX_AMBIGUOUS_LEADING_PART = 30
_MAX_AMBIGUOUS_LAST_PART = 99


def find_ip_addresses(text: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each public IPv4 or IPv6 address."""
    previous_end, previous_is_address = -_CONTEXT_CHARACTERS, False
    for tail in _AFTER_FIRST_PART.finditer(text):
        first_part = _FIRST_PART.search(text, max(0, tail.start() - 3), tail.start())
        if not first_part or not _is_public(text[first_part.start() : tail.end()]):
            continue
        start, end = first_part.start(), tail.end()
        is_list_item = previous_end >= 0 and _LIST_SEPARATOR.fullmatch(text, previous_end, start)
        previous_is_address = _is_address(
            text, start, end, follows_address=previous_is_address if is_list_item else None
        )
        previous_end = end
        if previous_is_address:
            yield start, end
    for tail in _AFTER_FIRST_GROUP.finditer(text):
        candidate = text[tail.start() - 4 : tail.end()]
        candidate = candidate if candidate.endswith("::") else candidate.removesuffix(":")
        if _is_public(candidate) and not candidate.endswith("::"):
            yield tail.start() - 4, tail.start() - 4 + len(candidate)


def _is_public(candidate: str) -> bool:
    try:
        address = ipaddress.ip_address(candidate)
    except ValueError:
        return False
    return address.is_global and not address.is_multicast


def _is_address(text: str, start: int, end: int, follows_address: bool | None) -> bool:
    """Classify `text[start:end]`. `follows_address` is the result for the previous list item, if there is one."""

    def is_preceded_by(pattern: re.Pattern[str]) -> bool:
        return pattern.search(text, max(0, start - _CONTEXT_CHARACTERS), start) is not None

    candidate = text[start:end]
    parts = [int(part) for part in candidate.split(".")]
    if candidate.endswith(".0.0.0") or (parts[0] < 100 and parts[1] < 100 and is_preceded_by(_SECTION_PREFIX)):
        return False
    if min(parts[1:]) >= 100:  # written like 1.234.123.100 €
        return not (is_preceded_by(_CURRENCY_BEFORE) or _CURRENCY_AFTER.match(text, end))
    if is_preceded_by(_VERSION_PREFIX):
        return False
    if max(parts[:3]) > _MAX_AMBIGUOUS_LEADING_PART or parts[3] > _MAX_AMBIGUOUS_LAST_PART:
        return True
    # Numbers this small are under 0.1% of all addresses, and nearly all section and version numbers.
    if follows_address is not None:
        return follows_address
    is_heading = (start == 0 or text[start - 1] == "\n") and text[end : end + 3].lstrip(". ")[:1].isupper()
    return (
        is_preceded_by(_NETWORK_PREFIX)
        or bool(_PORT_OR_MASK.match(text, end))
        or (candidate in _PUBLIC_DNS_RESOLVERS and not is_heading)
    )
