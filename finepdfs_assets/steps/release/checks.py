"""Checks on the rows that a language would publish."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np

from finepdfs_assets.corpus.document import are_offsets_valid
from finepdfs_assets.corpus.schema import PUBLISHED
from finepdfs_assets.pipeline.checks.check import (
    INTERNAL_FAULT_REMEDIATION,
    BlockingPolicy,
    Check,
    CheckContext,
    Measurement,
    compute_fraction,
)
from finepdfs_assets.pipeline.checks.ledger import create_ledger_check, measure_ledger_balance
from finepdfs_assets.pipeline.checks.sample import select_sample_files
from finepdfs_assets.stages.dedup.shingles import iter_shingle_hashes
from finepdfs_assets.stages.release.privacy.redact import find_pii
from finepdfs_assets.steps.annotate.annotator import list_annotation_fields
from finepdfs_assets.steps.language.index import get_languages
from finepdfs_assets.steps.language.slices import list_language_shards

REQUIRED_COLUMNS = ("id", "text", "language", "token_count", "page_ends")
PER_PAGE_COLUMNS = ("page_numbers", "per_page_extractors", "per_page_languages")
ID_SAMPLE_BYTES = 512 * 2**20  # of whole files; only their ids are read
MAX_COMPARED_CHARACTERS = 4_000_000
MAX_COMPARED_DOCUMENTS = 1000
MIN_DUPLICATE_JACCARD = 0.9
INDEX_KEY_COUNT = 4  # at that similarity, two texts share one of their 4 smallest hashes with probability 0.9999


def measure_schema(context: CheckContext) -> Measurement:
    problems: dict[str, None] = {}
    annotation_names = [field.name for _, field in list_annotation_fields(context.graph, context.list_chain())]
    for table in context.sample:
        table = table.drop_columns([name for name in annotation_names if name in table.column_names])
        if not table.schema.equals(PUBLISHED):
            unexpected_fields = [field for field in table.schema if field not in PUBLISHED]
            problems |= dict.fromkeys(f"unexpected column {field.name}: {field.type}" for field in unexpected_fields)
            problems |= dict.fromkeys(f"no column {name}" for name in PUBLISHED.names if name not in table.column_names)
            problems = problems or {"the columns are in another order": None}
            continue
        for name in REQUIRED_COLUMNS:
            ids = table["id"].filter(table[name].is_null()).to_pylist()
            problems |= dict.fromkeys(f"{document_id} has no {name}" for document_id in ids)
    return Measurement(len(problems), f"{len(problems):,} faults in {len(context.sample):,} sampled files.", problems)


def measure_offsets(context: CheckContext) -> Measurement:
    rows = context.iter_sampled_rows("id", "text", "page_ends", *PER_PAGE_COLUMNS)
    results = [
        (document_id, _has_valid_page_columns(text or "", ends or [], per_page_values))
        for document_id, text, ends, *per_page_values in rows
    ]
    invalid_ids = [document_id for document_id, is_valid in results if not is_valid]
    return Measurement(
        len(invalid_ids), f"{len(invalid_ids):,} of {len(results):,} sampled rows have wrong page offsets.", invalid_ids
    )


def _has_valid_page_columns(text: str, ends: list[int], per_page: list[list]) -> bool:
    return are_offsets_valid(text, ends) and all(values is not None and len(values) == len(ends) for values in per_page)


def measure_unique_ids(context: CheckContext) -> Measurement:
    files = select_sample_files(context.manifest.get_files("rows"), ID_SAMPLE_BYTES)
    id_counts = Counter(
        document_id for file in files for document_id in context.corpus.read_table(file, ["id"])["id"].to_pylist()
    )
    repeated_ids = [f"{document_id} ({count} rows)" for document_id, count in id_counts.items() if count > 1]
    return Measurement(
        len(repeated_ids),
        f"{len(repeated_ids):,} ids occur more than once in {id_counts.total():,} sampled rows.",
        repeated_ids,
    )


def measure_duplicates_left(context: CheckContext) -> Measurement:
    """Measure remaining duplicates by exact Jaccard similarity, which is independent of MinHash's errors."""
    dedup = context.settings.dedup
    documents_by_key: defaultdict[int, list[tuple[str, np.ndarray]]] = defaultdict(list)
    duplicates, document_count, character_count = [], 0, 0
    for document_id, text in context.iter_sampled_rows("id", "text"):
        if character_count > MAX_COMPARED_CHARACTERS or document_count == MAX_COMPARED_DOCUMENTS:
            break
        text = (text or "")[:MAX_COMPARED_CHARACTERS]
        document_count, character_count = document_count + 1, character_count + len(text)
        hashes = np.unique(
            np.concatenate([np.empty(0, np.uint64), *iter_shingle_hashes(text, dedup.ngram, dedup.compare_figures)])
        )
        keys = hashes[:INDEX_KEY_COUNT].tolist()
        similar_ids = (
            other_id
            for key in keys
            for other_id, other_hashes in documents_by_key[key][-INDEX_KEY_COUNT:]
            if _compute_jaccard(hashes, other_hashes) >= MIN_DUPLICATE_JACCARD
        )
        if original_id := next(similar_ids, None):
            duplicates.append(f"{document_id} (a copy of {original_id})")
        for key in keys:
            documents_by_key[key].append((document_id, hashes))
    summary = (
        f"{len(duplicates):,} of {document_count:,} sampled documents "
        f"are at least {MIN_DUPLICATE_JACCARD:.0%} like another of them."
    )
    return Measurement(compute_fraction(len(duplicates), document_count), summary, duplicates)


def _compute_jaccard(first: np.ndarray, second: np.ndarray) -> float:
    common_count = len(np.intersect1d(first, second, assume_unique=True))
    return common_count / (len(first) + len(second) - common_count)


def measure_pii_left(context: CheckContext) -> Measurement:
    results = [
        (document_id, {span.kind for span in find_pii(text or "")})
        for document_id, text in context.iter_sampled_rows("id", "text")
    ]
    unredacted = [f"{document_id} ({', '.join(sorted(kinds))})" for document_id, kinds in results if kinds]
    summary = f"{len(unredacted):,} of {len(results):,} sampled documents hold an e-mail or public IP address."
    return Measurement(len(unredacted), summary, unredacted)


def measure_language_ledger(context: CheckContext) -> Measurement:
    corpus, language, chain = context.corpus, context.manifest.partition, context.list_chain()

    def iter_input_ids() -> Iterator[str]:
        for shard in list_language_shards(corpus, language)[:8]:
            yield from shard.read_table(corpus, ["id"])["id"].to_pylist()

    return measure_ledger_balance(
        corpus, chain, get_languages(corpus)[language]["documents"], chain[-1].get_files("rows"), iter_input_ids()
    )


CHECKS = (
    create_ledger_check(measure_language_ledger),
    Check(
        name="schema",
        measure=measure_schema,
        blocks=BlockingPolicy.ALWAYS,
        description="Sampled files have the published columns and types, with no required value missing.",
        remediation=INTERNAL_FAULT_REMEDIATION,
    ),
    Check(
        name="offsets",
        measure=measure_offsets,
        blocks=BlockingPolicy.ALWAYS,
        description="In sampled rows, `page_ends` slices `text` into as many pages as the per-page columns have.",
        remediation=INTERNAL_FAULT_REMEDIATION,
    ),
    Check(
        name="unique_ids",
        measure=measure_unique_ids,
        blocks=BlockingPolicy.NEVER,
        description="No two sampled rows have the same `id`.",
        remediation=(
            "Imported text keeps its ids, and two files use the same ones. No row is lost. "
            "To make the ids unique, change them in the files or leave them out."
        ),
    ),
    Check(
        name="duplicates_left",
        measure=measure_duplicates_left,
        blocks=BlockingPolicy.NEVER,
        description=(
            "The share of a sample that is nearly the same as another of its documents, by exact Jaccard similarity."
        ),
        remediation=(
            "`finepdfs explain ID` shows both. More `dedup.bands` or a smaller `dedup.band_size` find more copies."
        ),
        setting="duplicate_share",
    ),
    Check(
        name="pii_left",
        measure=measure_pii_left,
        blocks=BlockingPolicy.ALWAYS,
        description="No sampled document holds an e-mail address or a public IP address.",
        remediation=(
            "Replacement missed them. Remove these documents with `finepdfs takedown ID`, and report the kind of "
            "address."
        ),
    ),
)
