"""Accounts for every input, from the manifests alone, at any moment of a build."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from finepdfs_assets.corpus.manifest import Manifest
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.corpus.waiting import merge_details
from finepdfs_assets.corpus.writer import OUTCOMES
from finepdfs_assets.operations.watching import count_unlisted_files
from finepdfs_assets.pipeline.checks.results import list_blocking_checks
from finepdfs_assets.pipeline.graph import Graph, PartitionScope
from finepdfs_assets.pipeline.lineage import matches_upstream_versions
from finepdfs_assets.pipeline.step import Step
from finepdfs_assets.steps.graph import GRAPH
from finepdfs_assets.steps.ingest.inputs import IGNORED_COUNT_PREFIX
from finepdfs_assets.steps.language import LANGUAGE_INDEX, LID_SHARDS
from finepdfs_assets.steps.language.index import get_languages
from finepdfs_assets.steps.release import DATASET_CARDS
from finepdfs_assets.steps.release.chain import list_language_chain

NOT_BUILT = "not_built_yet"
BLOCKED = "blocked_by_check"
JSON_KEYS = {"waiting_details": "advice"}


@dataclass
class Status:
    """Document counts for the dataset `full`: inputs = kept + dropped + failed + waiting."""

    inputs: int = 0
    kept: int = 0
    dropped: Counter[str] = field(default_factory=Counter)
    failed: Counter[str] = field(default_factory=Counter)
    waiting: Counter[str] = field(default_factory=Counter)
    pages: int = 0
    missing_pages: int = 0
    """Pages that are lost or have no OCR text, in documents that were kept without them."""
    sources: dict[str, int] = field(default_factory=dict)
    languages: dict[str, int] = field(default_factory=dict)
    datasets: dict[str, dict[str, Any]] = field(default_factory=dict)
    blocked: dict[str, list[str]] = field(default_factory=dict)
    waiting_details: dict[str, str] = field(default_factory=dict)
    """For each reason to wait, the detail of its ledger rows, with their page counts summed."""
    ignored: Counter[str] = field(default_factory=Counter)
    """Files and archive members that are not inputs, by extension."""

    def to_json(self) -> dict[str, Any]:
        counters = {name: dict((+getattr(self, name)).most_common()) for name in (*OUTCOMES, "ignored")}
        return {JSON_KEYS.get(name, name): value for name, value in (vars(self) | counters).items()}


def get_corpus_status(corpus: Corpus, graph: Graph[Step] = GRAPH) -> Status:
    status = Status()
    unindexed_counts = {}
    for source in corpus.get_sources():
        chain = _list_current_manifests(corpus, graph.list_chain(LID_SHARDS), source)
        status.sources[source] = int(chain[0].sum_counts("inputs")) if chain else 0
        status.inputs += status.sources[source]
        status.ignored.update(_count_ignored_files(chain[0]) if chain else {})
        remaining_count = _add_ledgers(status, chain, status.sources[source])
        if len(chain) < len(graph.list_chain(LID_SHARDS)):
            status.waiting[NOT_BUILT] += remaining_count
        elif failed := list_blocking_checks(corpus, graph, PartitionScope.SOURCE, source):
            status.blocked[source] = failed
            status.waiting[BLOCKED] += remaining_count
        else:
            unindexed_counts[source] = chain[-1].document_count
            status.pages += int(chain[-1].sum_counts("pages"))
            status.missing_pages += int(chain[-1].sum_counts("missing_pages"))
    index = corpus.get_manifest(LANGUAGE_INDEX)
    release = corpus.get_manifest(DATASET_CARDS)
    if release and not all(
        corpus.storage.get_entry(f"datasets/{name}/README.md") for name in release.summary["datasets"]
    ):
        release = None  # the user has deleted a dataset
    status.datasets = release.summary["datasets"] if release else {}
    if (
        index
        and set(index.summary["sources"]) <= unindexed_counts.keys()
        and matches_upstream_versions(corpus, LANGUAGE_INDEX)
    ):
        unindexed_counts = {
            source: count for source, count in unindexed_counts.items() if source not in index.summary["sources"]
        }
        for language, entry in get_languages(corpus).items():
            _add_language(corpus, graph, status, language, entry["documents"], release)
    status.waiting[NOT_BUILT] += sum(unindexed_counts.values())
    for source, file_count in count_unlisted_files(corpus).items():
        status.sources[source] = status.sources.get(source, 0) + file_count
        status.inputs += file_count
        status.waiting[NOT_BUILT] += file_count
    status.waiting = +status.waiting
    status.languages = dict(Counter(status.languages).most_common())
    return status


def _count_ignored_files(manifest: Manifest) -> Counter[str]:
    counts: Counter[str] = Counter()
    for shard in manifest.shards:
        for name, count in shard.counts.items():
            if name.startswith(IGNORED_COUNT_PREFIX):
                counts[name.removeprefix(IGNORED_COUNT_PREFIX)] += int(count)
    return counts


def _add_language(
    corpus: Corpus, graph: Graph[Step], status: Status, language: str, document_count: int, release: Manifest | None
) -> None:
    step_names = list_language_chain(corpus, graph, language)
    chain = _list_current_manifests(corpus, step_names, language)
    remaining_count = _add_ledgers(status, chain, document_count)
    released = release.summary["released"].get(language) if release else None
    if failed := list_blocking_checks(corpus, graph, PartitionScope.LANGUAGE, language):
        status.blocked[language] = failed
        status.waiting[BLOCKED] += remaining_count
    elif len(chain) < len(step_names) or released != chain[-1].version:
        status.waiting[NOT_BUILT] += remaining_count
    elif chain[-1].document_count:
        status.kept += chain[-1].document_count
        status.languages[language] = chain[-1].document_count


def _list_current_manifests(corpus: Corpus, step_names: list[str], partition: str) -> list[Manifest]:
    """Return the manifests of `step_names`, up to the first that is missing or stale."""
    chain = []
    for step in step_names:
        if not (
            (manifest := corpus.get_manifest(step, partition)) and matches_upstream_versions(corpus, step, partition)
        ):
            break
        chain.append(manifest)
    return chain


def _add_ledgers(status: Status, chain: list[Manifest], document_count: int) -> int:
    """Add the ledgers of `chain` to `status`, and return how many of `document_count` documents remain."""
    for manifest in chain:
        for outcome in OUTCOMES:
            getattr(status, outcome).update(manifest.count_reasons(outcome))
        for shard in manifest.shards:
            status.waiting_details = merge_details(status.waiting_details, shard.waiting_details.items())
        document_count -= manifest.excluded_count
    return document_count
