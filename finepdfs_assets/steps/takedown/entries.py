"""Parses and normalizes takedown entries: an id, a URL, a path in a source, or a domain.

An entry is not classified. It gets a match key for each possible type, so `report.pdf` is not ambiguous.
"""

import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.formats.text import read_text
from finepdfs_assets.stages.ingest.file_types import has_archive_name
from finepdfs_assets.stages.release.privacy.redact import to_public_id

MAX_ENTRY_CHARACTERS = 8192
MAX_LIST_MB = 64

_URL = re.compile(r"[a-z][a-z0-9+.-]*://(?:[^/?#]*@)?(\[[^/?#]*\]|[^/?#:]*)(?::([0-9]*))?([^#]*)", re.I)
_UUID = re.compile(r"<?(?:urn:uuid:)?([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})>?", re.I)
_DOMAIN = re.compile(r"(?:\*?\.)?([^\s/.:@*]+(?:\.[^\s/.:@*]+)+)\.?/?")
_MULTIPLE_ENTRIES = re.compile(r"\t|[,;\s]\s*https?://|://.*[,;] |^[^/,;]+\.[a-z]{2,}[,;] ?[^/,;]+\.[a-z]{2,}$", re.I)
_QUOTED = re.compile(r'"((?:[^"]|"")*)"|\'([^\']*)\'|“([^“”]*)”|`([^`]*)`')
_LINK = re.compile(r"<(\w+://[^<>]*)>|\[[^\]]*\]\(<?(\w+://[^<>\s]*)>?\)")
_BULLET = re.compile(r"^[-*•] +")
_PDF_SUFFIX = re.compile(r"\.pdf\b", re.I)
_HEADING = r'"?(?:ids?|urls?|domains?|entry|entries)"?'
_IGNORED_LINE = re.compile(rf'[",;\s]*|#.*|```\w*|sep=|{_HEADING}', re.I)


def compute_entry_keys(entry: str) -> set[str]:
    """Return the match keys of `entry`."""
    keys = {_normalize_id(entry), _normalize_id(to_public_id(entry)), _normalize_url(entry)}
    if entry.startswith("<") and entry.endswith(">"):
        keys |= compute_entry_keys(entry.strip("<>"))
    elif "://" not in entry:
        keys.add(_normalize_url(f"https://{entry}"))
        if domain := _DOMAIN.fullmatch(entry):
            host = _normalize_host(domain[1])
            keys |= {f"domain {host}", f"host {host.removeprefix('www.')}"}
    return keys


def iter_document_keys(document_id: str, url: str | None) -> Iterator[str]:
    """Yield the match keys of a document. An entry covers the document if they have a key in common."""
    yield _normalize_id(document_id)
    if url:
        yield _normalize_url(url)
        if parts := _URL.match(url):
            labels = _normalize_host(parts[1]).split(".")
            yield f"host {'.'.join(labels)}"
            yield from (f"domain {'.'.join(labels[start:])}" for start in range(len(labels) - 1))
        elif "/" in url:  # the path of an archive covers its members
            prefixes = (url[: separator.start()] for separator in re.finditer("/", url[:MAX_ENTRY_CHARACTERS]))
            yield from map(_normalize_url, filter(has_archive_name, prefixes))


def parse_entry(text: str) -> str:
    """Return the entry without surrounding spaces, quotes or link syntax, or raise with what to write instead."""
    entry = text.strip().strip("\u200b\ufeff")
    for wrapper in (_QUOTED, _LINK):
        if wrapped := wrapper.fullmatch(entry):
            entry = wrapped[wrapped.lastindex or 0].replace('""', '"').strip()
    excerpt = repr(entry[:80])
    if not entry or len(entry) > MAX_ENTRY_CHARACTERS:
        raise FinepdfsError(f"An entry has 1 to {MAX_ENTRY_CHARACTERS:,} characters, and {excerpt} has {len(entry):,}.")
    if _MULTIPLE_ENTRIES.search(entry):
        raise FinepdfsError(
            f"{excerpt} looks like several entries or columns. Write one id, URL or domain on each line."
        )
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in entry):
        raise FinepdfsError(f"{excerpt} holds a control character. Write plain UTF-8 text.")
    if (parts := _URL.match(entry)) and parts[3] in ("", "/", "/*"):
        raise FinepdfsError(f"{excerpt} names no document. To take down the whole site, write its domain: {parts[1]}")
    return entry


def read_entry_list(path: Path) -> list[str]:
    """Read one entry from each line. Skip empty lines, `#` comments, a header row and empty spreadsheet cells."""
    if path.stat().st_size > MAX_LIST_MB * 2**20:
        raise FinepdfsError(f"{path} is larger than {MAX_LIST_MB} MB. Split it.")
    entries: list[str] = []
    for line_number, line in enumerate(read_text(path).split("\n"), 1):
        cell = _BULLET.sub("", f" {line}".partition(" # ")[0].strip().strip(",;\t "))
        if _IGNORED_LINE.fullmatch(cell):
            continue
        try:
            if "://" not in cell and any(re.fullmatch(_HEADING, name, re.I) for name in re.split(r"[,;] ?", cell)):
                raise FinepdfsError("The list has several columns. Keep only the one with ids, URLs or domains.")
            entry = parse_entry(cell)
            if not _QUOTED.fullmatch(cell) and _may_have_several_fields(entry):
                raise FinepdfsError(
                    f"{cell[:80]!r} looks like several columns or a sentence. Keep only the id, URL or domain, and "
                    'start a remark with " # ". If all of it is one name, put it in double quotes.'
                )
            entries.append(entry)
        except FinepdfsError as error:
            raise FinepdfsError(f"{path}, line {line_number}: {error}") from None
    return list(dict.fromkeys(entries))


def _may_have_several_fields(entry: str) -> bool:
    """Return whether a separator or a space in `entry` may divide a name from other text.

    Both occur inside names too. They count as part of the name where the rest of `entry` shows that it continues.
    """
    _, *other_fields = re.split(r"[,;|]", entry)
    suffix = _PDF_SUFFIX.search(entry)
    remainder = entry[suffix.end() :] if suffix else ""
    ends_as_pdf = suffix is not None and not re.search(r"[\s,;|]", remainder)
    is_url = _URL.match(entry) is not None
    if re.search(r"\s", entry) and (not ends_as_pdf or re.match(r"\d+[.)] ", entry) or ("://" in entry and not is_url)):
        return True
    return bool(other_fields) and not (is_url and (ends_as_pdf or all("=" in field for field in other_fields)))


def _normalize_id(document_id: str) -> str:
    uuid = _UUID.fullmatch(document_id)
    return f"id {uuid[1].lower() if uuid else document_id}"


def _normalize_url(url: str) -> str:
    """Return a key without the scheme, `www.`, the host's case, escapes and the fragment."""
    if parts := _URL.match(url):
        port = "" if parts[2] in (None, "", "80", "443") else f":{parts[2]}"
        key = f"url {_normalize_host(parts[1]).removeprefix('www.')}{port}{unquote(parts[3])}"
    else:
        key = "path " + url.replace("\\", "/").removeprefix("./")
    return unicodedata.normalize("NFC", key)


def _normalize_host(host: str) -> str:
    host = host.lower().rstrip(".")
    try:
        return host if host.isascii() else host.encode("idna").decode()
    except UnicodeError:
        return host
