"""Replaces e-mail and public IP addresses with the values on the FinePDFs card."""

import re
import uuid
import zlib
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from urllib.parse import unquote

from finepdfs_assets.stages.release.privacy.emails import EMAIL_PLACEHOLDERS, find_emails
from finepdfs_assets.stages.release.privacy.ip_addresses import find_ip_addresses
from finepdfs_assets.stages.release.privacy.paths import remove_embedded_directories, remove_leading_directories

PLACEHOLDERS = {
    "email": EMAIL_PLACEHOLDERS,
    "ip": ("22.214.171.124", "126.96.36.199", "188.8.131.52", "184.108.40.206", "220.127.116.11", "18.104.22.168"),
}
_MAX_PASSES = 8  # a placeholder can form a new address with adjacent text
_CREDENTIALS = re.compile(r"(\A\s*//|(?<=[a-z0-9])://)[^/?#\s]*@", re.I)
_ENCODED_CHARACTER = re.compile(r"%(?:25)*[0-7][0-9a-f]|%[c-f][0-9a-f](?:%[89ab][0-9a-f]){1,3}|.", re.I | re.S)
_UUID = re.compile(r"<urn:uuid:[0-9a-f-]{36}>")


@dataclass(frozen=True, slots=True, order=True)
class PiiSpan:
    start: int
    end: int
    kind: str  # a key of `PLACEHOLDERS`


def find_pii(text: str) -> list[PiiSpan]:
    """Return the spans to redact, sorted and merged. Placeholders are not personal data, and are excluded."""
    spans = [PiiSpan(*span, "email") for span in find_emails(text)]
    spans += [PiiSpan(*span, "ip") for span in find_ip_addresses(text)]
    merged: list[PiiSpan] = []
    for span in sorted(spans):
        if merged and span.start < merged[-1].end:
            previous = merged.pop()
            kind = "email" if "email" in (previous.kind, span.kind) else "ip"
            span = PiiSpan(previous.start, max(previous.end, span.end), kind)
        merged.append(span)
    return [span for span in merged if text[span.start : span.end] not in PLACEHOLDERS[span.kind]]


def redact_pages(text: str, page_ends: Sequence[int]) -> tuple[str, list[int]]:
    """Return the redacted `text` and its `page_ends`. An address that spans two pages is assigned to the first."""
    ends = list(page_ends)
    for _ in range(_MAX_PASSES):
        if not (spans := find_pii(text)):
            break
        text, ends = _replace_spans(text, ends, spans)
    return text, ends


def _replace_spans(text: str, page_ends: list[int], spans: list[PiiSpan]) -> tuple[str, list[int]]:
    pieces, copied_end = [], 0
    for span in spans:
        placeholders = PLACEHOLDERS[span.kind]
        original = text[span.start : span.end].lower().encode()
        pieces += [text[copied_end : span.start], placeholders[zlib.crc32(original) % len(placeholders)]]
        copied_end = span.end
    new_ends = list(accumulate(map(len, pieces)))[1::2]
    starts = [span.start for span in spans]

    def shift_offset(offset: int) -> int:
        span_index = bisect_left(starts, offset) - 1
        return offset if span_index < 0 else new_ends[span_index] + max(0, offset - spans[span_index].end)

    return "".join([*pieces, text[copied_end:]]), [shift_offset(end) for end in page_ends]


def redact_text(text: str) -> str:
    """Return `text` without personal data. Equal addresses always get the same placeholder."""
    return redact_pages(text, ())[0]


def redact_excerpt(text: str, start: int, end: int) -> str:
    """Return `text[start:end]` on one line, redacted. An address that it cuts is replaced as a whole."""
    redacted, (start, end) = redact_pages(text, (start, end))
    return " ".join(redacted[start:end].split())


def redact_url(url: str | None) -> str | None:
    """Redact a URL, a path or any other metadata value. A value that is a local path keeps only its file name."""
    return url and redact_note(remove_leading_directories(url))


def redact_note(note: str) -> str:
    """Replace addresses, plain or percent-encoded, and remove `user:password@` and the directories of local paths."""
    return redact_text(_redact_percent_encoded(remove_embedded_directories(_CREDENTIALS.sub(r"\1", note))))


def _redact_percent_encoded(value: str) -> str:
    """Replace the addresses that appear when `value` is percent-decoded. All other characters keep their encoding."""
    if "%" not in value:
        return value
    tokens = _ENCODED_CHARACTER.findall(value)
    decoded = "".join(unquote(re.sub("^%(?:25)+(?=..)", "%", token))[0] if token[1:] else token for token in tokens)
    offsets = [0, *accumulate(map(len, tokens))]
    spans = [PiiSpan(offsets[span.start], offsets[span.end], span.kind) for span in find_pii(decoded)]
    return _replace_spans(value, [], spans)[0]


def to_public_id(document_id: str) -> str:
    """Return `document_id`, or a UUID derived from it if it needs redaction, since placeholders are not unique."""
    if _UUID.fullmatch(document_id) or redact_url(document_id) == document_id:
        return document_id
    return f"<{uuid.uuid5(uuid.NAMESPACE_URL, document_id).urn}>"
