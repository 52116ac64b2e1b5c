"""Selects the documents with the lowest `extraction_quality`."""

import heapq
from collections.abc import Iterator

from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.operations.explain.inputs import find_inputs_by_uid
from finepdfs_assets.operations.explain.records import InputRecords
from finepdfs_assets.operations.report.samples import Sample, build_sample
from finepdfs_assets.pipeline.lineage import matches_upstream_versions
from finepdfs_assets.steps.language import LID_SHARDS
from finepdfs_assets.steps.takedown.takedown_list import REASON as TAKEN_DOWN

COLUMN = "extraction_quality"
DOCUMENTS_PER_SAMPLE = 4  # the list is this many times as long as a group of samples


def select_worst(corpus: Corpus, sample_count: int) -> list[Sample]:
    """Return the worst documents first, each with its worst page. Those dropped as `garbled` are in the ledger."""
    count = DOCUMENTS_PER_SAMPLE * sample_count
    uids = [uid for _, uid in heapq.nsmallest(count, _iterate_scores(corpus, count))]
    inputs, settings = find_inputs_by_uid(corpus, uids), corpus.load_settings()
    samples = [build_sample(InputRecords(corpus, inputs[uid]), settings, True) for uid in uids if uid in inputs]
    return [sample for sample in samples if sample.trace.reason != TAKEN_DOWN]


def _iterate_scores(corpus: Corpus, count: int) -> Iterator[tuple[float, str]]:
    """Yield the score and the `uid` of the `count` worst documents of each shard. Older shards have no scores."""
    for source in corpus.get_sources():
        manifest = corpus.get_manifest(LID_SHARDS, source)
        if manifest and matches_upstream_versions(corpus, LID_SHARDS, source):
            for file in manifest.get_files("documents"):
                if COLUMN in (table := corpus.read_table(file, ["uid", COLUMN])).column_names:
                    rows = table.drop_null().sort_by([(COLUMN, "ascending"), ("uid", "ascending")])[:count]
                    yield from zip(rows[COLUMN].to_pylist(), rows["uid"].to_pylist(), strict=True)
