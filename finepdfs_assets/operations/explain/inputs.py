"""Finds inputs by id, URL, path or file name."""

import os
import re
import unicodedata
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc

from finepdfs_assets.corpus.schema import IDENTITY, PROVENANCE
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.stages.ingest.file_types import remove_compression_suffix
from finepdfs_assets.stages.ingest.files import to_display_path
from finepdfs_assets.stages.release.privacy.redact import PLACEHOLDERS, redact_url, to_public_id
from finepdfs_assets.steps.ingest import RAW_PDFS
from finepdfs_assets.steps.takedown.entries import compute_entry_keys, iter_document_keys

COLUMNS = {
    **dict.fromkeys(("found", "refetched", "truncated")),
    "texts": [name for name, _ in (*IDENTITY, *PROVENANCE)],
    "ledger": ["uid", "id", "url"],
}
"""The tables of `raw_pdfs` that list inputs. Unreadable inputs and withheld text are only in the ledger."""
_UNSTORED_PARTS = re.compile(
    "|".join([r"^\w+://(www\.)?|urn:uuid|#.*", *(re.escape(s) for v in PLACEHOLDERS.values() for s in v)])
)


@dataclass(frozen=True)
class Input:
    source: str
    row: dict[str, Any]


def find_inputs(corpus: Corpus, query: str) -> list[Input]:
    """Return the inputs with this id, URL or path, or else with this file name, ignoring case and `.pdf`."""
    raw_query, query = query, to_display_path(query).strip()
    paths = {query, to_display_path(raw_query)}
    resolved = _resolve_path(raw_query)
    for source in corpus.get_sources().values():
        if resolved.startswith(prefix := f"{source.location}/"):
            paths.add(to_display_path(resolved.removeprefix(prefix)))
    names = {name for path in paths for name in compute_entry_keys(path)}
    name = _normalize_file_name(query)
    # The longest run of plain characters in the last part selects the candidates without a Python loop over the corpus.
    keyword = max(re.findall("[a-z0-9]+", _UNSTORED_PARTS.sub(" ", name)), key=len, default="")

    def match_keyword(table: pa.Table) -> pa.ChunkedArray:
        matches = (pc.match_substring(table[column], keyword, ignore_case=True) for column in ("id", "url"))
        return pc.or_kleene(pc.or_kleene(*matches), pc.equal(table["id"], to_public_id(query)))

    exact_matches, name_matches = [], []
    for match in iter_inputs(corpus, match_keyword):
        urls = {match.row["url"], redact_url(match.row["url"])}
        if any(names.intersection(iter_document_keys(match.row["id"], url)) for url in urls):
            exact_matches.append(match)
        elif any(url and _normalize_file_name(url) == name for url in urls):
            name_matches.append(match)
    return sorted(
        exact_matches or name_matches, key=lambda match: (match.row["url"] or "", match.row["id"], match.source)
    )


def find_inputs_by_uid(corpus: Corpus, uids: Collection[str]) -> dict[str, Input]:
    uid_array, inputs = pa.array(list(uids), pa.string()), {}
    for match in iter_inputs(corpus, lambda table: pc.is_in(table["uid"], uid_array)) if uids else ():
        inputs[match.row["uid"]] = match
        if len(inputs) == len(set(uids)):
            break
    return inputs


def iter_inputs(corpus: Corpus, select_rows: Callable[[pa.Table], pa.ChunkedArray]) -> Iterator[Input]:
    seen_uids = set()
    for source in corpus.get_sources():
        manifest = corpus.get_manifest(RAW_PDFS, source)
        for table, columns in COLUMNS.items():
            for file in manifest.get_files(table) if manifest else ():
                rows = corpus.read_table(file, columns)
                for row in rows.filter(select_rows(rows)).to_pylist():
                    if row["uid"] not in seen_uids:
                        seen_uids.add(row["uid"])
                        yield Input(source, row)


def _resolve_path(path: str) -> str:
    return path if "://" in path else os.path.realpath(os.path.expanduser(path))


def _normalize_file_name(url: str) -> str:
    path = re.split("[?#]", url)[0] if "://" in url else url
    name = unicodedata.normalize("NFC", unquote(re.split(r"[/\\]", path)[-1]))
    return remove_compression_suffix(name).casefold().removesuffix(".pdf")
