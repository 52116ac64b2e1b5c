"""Finds the stored documents that a list covers, their duplicates, and the duplicates of those."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from finepdfs_assets.corpus.document import join_pages
from finepdfs_assets.corpus.file_index import FileIndex
from finepdfs_assets.corpus.fingerprint import compute_fingerprint, compute_text_hash
from finepdfs_assets.corpus.manifest import ShardFile
from finepdfs_assets.corpus.schema import DOCUMENTS, RECORDS, parse_extraction
from finepdfs_assets.corpus.store import Corpus, DamagedFileError
from finepdfs_assets.pipeline.context import BuildContext
from finepdfs_assets.pipeline.lineage import matches_upstream_versions
from finepdfs_assets.stages.extract.postprocess import finish_pages
from finepdfs_assets.stages.ocr.outcome import assemble_document
from finepdfs_assets.steps.dedup import DEDUPED
from finepdfs_assets.steps.extract import TEXT_EXTRACTIONS
from finepdfs_assets.steps.ingest import RAW_PDFS
from finepdfs_assets.steps.language import LID_SHARDS
from finepdfs_assets.steps.language.index import get_languages
from finepdfs_assets.steps.ocr import OCR_EXTRACTIONS
from finepdfs_assets.steps.ocr.outcomes import read_outcomes
from finepdfs_assets.steps.takedown.matcher import TakedownMatcher
from finepdfs_assets.steps.takedown.takedown_list import IMPORTED, TakedownList, Trace

COLUMNS = ["uid", "id", "url", "digest", "text_hash"]


@dataclass(frozen=True, slots=True)
class TakedownMatch:
    uid: str
    id: str
    url: str | None
    trace: Trace


FileSearch = Callable[[TakedownMatcher], list[TakedownMatch]]


def search_corpus(context: BuildContext, takedowns: TakedownList) -> list[TakedownMatch]:
    """Search all stored documents, whether or not they reached a dataset, until a pass finds no new match."""
    searches = list(_plan_searches(context))
    matches_by_key: dict[tuple[str, str | None], TakedownMatch] = {}
    while True:
        matcher = TakedownMatcher(
            takedowns.merge_traces(match.trace for match in matches_by_key.values()), context.settings.dedup
        )
        match_count = len(matches_by_key)
        calls = [partial(_run_search, file_search, matcher) for file_search, _ in searches]
        for index, matches in sorted(context.pool.run_calls(calls), key=lambda result: result[0]):
            for match in matches:
                trace = match.trace | {"reader": searches[index][1] if match.trace.get("text_hash") else None}
                matches_by_key.setdefault((match.uid, trace.get("text_hash")), replace(match, trace=trace))
        if len(matches_by_key) == match_count:
            uids_with_text = {uid for uid, text_hash in matches_by_key if text_hash}
            matches = [
                match for (uid, text_hash), match in matches_by_key.items() if text_hash or uid not in uids_with_text
            ]
            return sorted(matches, key=lambda match: (match.trace["entry"], match.url or "", match.id))


def get_reader_fingerprint(context: BuildContext, source: str) -> str | None:
    """Return a fingerprint of the steps that turn a PDF of `source` into text, or None if one is out of date."""
    corpus, config_fingerprints = context.corpus, []
    for name in (TEXT_EXTRACTIONS, OCR_EXTRACTIONS, LID_SHARDS):
        if not ((manifest := corpus.get_manifest(name, source)) and matches_upstream_versions(corpus, name, source)):
            return None
        config_fingerprints.append(
            compute_fingerprint(name, context.graph.get_step(name).version, manifest.settings, manifest.models)
        )
        if manifest.shards and all(shard.config_fingerprint != config_fingerprints[-1] for shard in manifest.shards):
            return None
    return compute_fingerprint(config_fingerprints)


def _plan_searches(context: BuildContext) -> Iterator[tuple[FileSearch, str | None]]:
    """Yield a search for each stored file of documents, with the fingerprint of the reader that gave its text."""
    corpus = context.corpus
    candidate_files = {
        language: FileIndex(manifest.get_files("candidates"))
        for language in get_languages(corpus)
        if (manifest := corpus.get_manifest(DEDUPED, language))
        and manifest.settings == context.settings.dedup.model_dump()
        and context.graph.get_step(DEDUPED).is_complete(corpus, manifest)
    }
    for source in corpus.get_sources():
        raw_files, extraction_files, ocr_files, lid_files = (
            [file for shard in corpus.list_shards(step, source) for file in shard.files]
            for step in (RAW_PDFS, TEXT_EXTRACTIONS, OCR_EXTRACTIONS, LID_SHARDS)
        )
        reader = get_reader_fingerprint(context, source)
        if any(shard.result for shard in corpus.list_shards(TEXT_EXTRACTIONS, source)):
            reader = None  # the shard had missing PDFs, so it may hold text of an earlier version
        document_files = [file for file in lid_files if file.table == "documents"]
        for file in document_files:
            bucket_files = {
                language: candidate_files[language][file.key_range]
                for language in file.meta
                if language in candidate_files
            }
            yield partial(_search_documents, corpus, file, bucket_files), reader
        documents = FileIndex(document_files)
        records = FileIndex(file for file in raw_files if file.table == "records")
        outcomes = FileIndex(file for file in ocr_files if file.table == "outcomes")
        for file in (*raw_files, *extraction_files):
            if file.table == "records":
                yield partial(_search_records, corpus, file), None
            elif file.table == "texts":
                yield partial(_search_texts, corpus, file, documents[file.key_range]), IMPORTED
            elif file.table == "extractions":
                related_files = records[file.key_range], outcomes[file.key_range], documents[file.key_range]
                yield partial(_search_extractions, corpus, file, *related_files), reader


def _run_search(file_search: FileSearch, matcher: TakedownMatcher) -> list[TakedownMatch]:
    try:
        return file_search(matcher)
    except DamagedFileError:  # the file has been deleted, and the build that restores it filters its rows
        return []


def _search_records(corpus: Corpus, file: ShardFile, matcher: TakedownMatcher) -> list[TakedownMatch]:
    """Match PDFs by name and digest, which also finds those that have no text."""
    return [
        TakedownMatch(row["uid"], row["id"], row["url"], {"entry": entry, "digest": row["digest"]})
        for row in corpus.read_table(file, COLUMNS[:-1]).to_pylist()
        if (entry := matcher.takedowns.find_entry(row["id"], row["url"], row["digest"]))
    ]


def _read_unlabelled(corpus: Corpus, file: ShardFile, documents: tuple[ShardFile, ...]) -> pa.Table | None:
    """Return the rows of `file` whose digest is in none of `documents`, or None if there are no such rows."""
    labelled_digests = corpus.read_tables(documents, DOCUMENTS, ["digest"])["digest"]
    is_unlabelled = pc.invert(pc.is_in(corpus.read_table(file, ["digest"])["digest"], labelled_digests))
    return corpus.read_table(file).filter(is_unlabelled) if pc.any(is_unlabelled).as_py() else None


def _search_texts(
    corpus: Corpus, file: ShardFile, documents: tuple[ShardFile, ...], matcher: TakedownMatcher
) -> list[TakedownMatch]:
    """Match imported text that `lid_shards` dropped or has not reached."""
    table = _read_unlabelled(corpus, file, documents)
    return [match for row in (table.to_pylist() if table else ()) for match in _match_text(matcher, row, row["text"])]


def _search_extractions(
    corpus: Corpus,
    file: ShardFile,
    records: tuple[ShardFile, ...],
    outcomes: tuple[ShardFile, ...],
    documents: tuple[ShardFile, ...],
    matcher: TakedownMatcher,
) -> list[TakedownMatch]:
    """Match extracted text that `lid_shards` dropped or has not reached."""
    if not (table := _read_unlabelled(corpus, file, documents)):
        return []
    records_by_digest = {row["digest"]: row for row in corpus.read_tables(records, RECORDS, COLUMNS[:-1]).to_pylist()}
    outcomes_by_digest = read_outcomes(corpus, outcomes)
    matches = []
    for row in table.filter(pc.is_null(table["error"])).to_pylist():
        digest = row["digest"]
        assembly = assemble_document(parse_extraction(row), outcomes_by_digest.get(digest, []))
        if assembly.outcome == "kept" and (pages := finish_pages(assembly.pages)):
            record = records_by_digest.get(digest, {"uid": digest, "id": digest, "url": None, "digest": digest})
            matches += _match_text(matcher, record, join_pages(pages)[0])
    return matches


def _match_text(matcher: TakedownMatcher, record: dict[str, str | None], text: str) -> list[TakedownMatch]:
    trace = matcher.match_document(record | {"text": text, "text_hash": compute_text_hash(text)})
    return [TakedownMatch(str(record["uid"]), str(record["id"]), record["url"], trace)] if trace else []


def _search_documents(
    corpus: Corpus, file: ShardFile, bucket_files: Mapping[str, tuple[ShardFile, ...]], matcher: TakedownMatcher
) -> list[TakedownMatch]:
    """Match a file of `lid_shards`. Text is read only if a document has no stored buckets."""
    matches = []
    for language, description in file.meta.items():
        buckets: dict[str, pa.ListScalar] = {}
        for table in (
            corpus.read_table(bucket_file, ["text_hash", "buckets"]) for bucket_file in bucket_files.get(language, ())
        ):
            buckets.update(zip(table["text_hash"].to_pylist(), table["buckets"], strict=True))
        rows = corpus.read_table(file, COLUMNS, description["row_group"]).to_pylist()
        if any(row["text_hash"] not in buckets for row in rows):
            rows = corpus.read_table(file, [*COLUMNS, "text"], description["row_group"]).to_pylist()
        for row in rows:
            stored_buckets = buckets.get(row["text_hash"])
            if trace := matcher.match_document(
                row, None if stored_buckets is None else stored_buckets.values.to_numpy()
            ):
                matches.append(TakedownMatch(row["uid"], row["id"], row["url"], trace))
    return matches
