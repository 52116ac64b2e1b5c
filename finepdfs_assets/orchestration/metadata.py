"""The metadata of a materialized partition. It contains no document text, since a takedown can't delete events."""

from collections import Counter
from typing import Any

import dagster as dg

from finepdfs_assets.corpus.manifest import Manifest
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.corpus.writer import OUTCOMES
from finepdfs_assets.operations.status import get_corpus_status
from finepdfs_assets.orchestration.columns import build_column_lineage
from finepdfs_assets.orchestration.markdown import render_bar_chart, render_code_block, render_histogram
from finepdfs_assets.orchestration.migration import SAMPLES_NOTICE
from finepdfs_assets.pipeline.assets import Asset, BarChart, Histogram, Metadata, TextBlock, plot_largest_counts
from finepdfs_assets.pipeline.checks.acceptance import find_acceptance
from finepdfs_assets.pipeline.graph import Graph, PartitionScope
from finepdfs_assets.pipeline.step import Step
from finepdfs_assets.steps.language import LANGUAGE_INDEX
from finepdfs_assets.steps.language.index import get_languages
from finepdfs_assets.steps.release import CORPUS_ROWS, DATASET_CARDS


def build_metadata(corpus: Corpus, graph: Graph[Step], asset: Asset, manifest: Manifest) -> dict[str, Any]:
    step = graph.get_step(manifest.step)
    values: Metadata = {"funnel": _plot_funnel(corpus, graph, manifest)} if step.shows_funnel else {}
    values |= step.describe_asset(corpus, asset.name, manifest)
    if step.scope == PartitionScope.LANGUAGE:
        source_counts = _count_documents_by_source(corpus, manifest.partition)
        values["sources"] = BarChart(source_counts) if step.shows_funnel else plot_largest_counts(source_counts)
    elif step.scope == PartitionScope.SOURCE and "languages" in manifest.summary:
        values["languages"] = BarChart(manifest.summary["languages"])
    if asset.name == DATASET_CARDS:
        values |= _describe_release(corpus)
    if asset.name == manifest.step:
        values = _describe_failed_checks(corpus, manifest) | _describe_documents(manifest) | values
        values |= _describe_costs(manifest)
    metadata = {name: _render_value(value) for name, value in values.items()}
    if asset.name == CORPUS_ROWS:
        metadata["samples"] = dg.MetadataValue.md(SAMPLES_NOTICE)
    if asset.schema is not None:
        metadata["dagster/column_lineage"] = build_column_lineage(graph, asset)
    return metadata


def _render_value(value: object) -> Any:
    match value:
        case BarChart(values):
            return dg.MetadataValue.md(render_bar_chart(values))
        case Histogram(values, bin_edges):
            return dg.MetadataValue.md(render_histogram(values, bin_edges))
        case TextBlock(lines):
            return dg.MetadataValue.md(render_code_block(lines))
    return value


def _plot_funnel(corpus: Corpus, graph: Graph[Step], last_manifest: Manifest) -> BarChart:
    exclusions: Counter[str] = Counter()
    for step_name in graph.list_chain(last_manifest.step):
        if manifest := corpus.get_manifest(step_name, last_manifest.partition):
            exclusions.update(_count_exclusions(manifest))
    kept_count = last_manifest.document_count
    return BarChart({"came in": kept_count + exclusions.total(), **exclusions, "went on": kept_count})


def _count_documents_by_source(corpus: Corpus, language: str) -> dict[str, int]:
    """Return how many documents each source gives to `language`, before deduplication, largest first."""
    index, entry = corpus.get_manifest(LANGUAGE_INDEX), get_languages(corpus).get(language)
    if index is None or entry is None:
        return {}
    if (key := ("sources", index.version, language)) not in corpus.cache:
        slices = corpus.read_table(index.get_files("slices")[0], ["source", "documents"], entry["row_group"])
        counts: Counter[str] = Counter()
        for source, document_count in zip(*slices.to_pydict().values(), strict=True):
            counts[source] += document_count
        corpus.cache[key] = dict(counts.most_common())
    return corpus.cache[key]


def _describe_failed_checks(corpus: Corpus, manifest: Manifest) -> Metadata:
    """List the failures, because the UI shows a materialized partition in green even if a check blocks it."""
    lines = [
        f"{result.check}: {'kept out of the datasets' if result.blocking else 'a warning'}"
        for result in manifest.check_results
        if not result.passed and not find_acceptance(corpus, manifest, result)
    ]
    return {"failed checks": TextBlock(lines)} if lines else {}


def _describe_documents(manifest: Manifest) -> Metadata:
    if manifest.excluded_count:
        return {"documents": manifest.document_count, "left here": BarChart(_count_exclusions(manifest))}
    has_documents = any("documents" in shard.counts for shard in manifest.shards)
    return {"documents": manifest.document_count} if has_documents else {}


def _describe_costs(manifest: Manifest) -> Metadata:
    """Return times, size and models. Worker time includes the shards that earlier runs built."""
    worker_seconds, page_count = sum(shard.seconds for shard in manifest.shards), manifest.sum_counts("worked_pages")
    values: Metadata = {"seconds": round(float(manifest.seconds), 2), "worker seconds": round(float(worker_seconds), 2)}
    if page_count and worker_seconds:
        values["pages per worker second"] = round(page_count / worker_seconds, 1)
        values["worker hours per million pages"] = round(worker_seconds / page_count * 1e6 / 3600, 1)
    if byte_count := sum(file.size for file in manifest.get_files()):
        values["stored MB"] = round(byte_count / 1e6, 3)
    if manifest.models:
        values["models"] = TextBlock([f"{role}: {name}" for role, name in manifest.models.items()])
    return values


def _count_exclusions(manifest: Manifest) -> dict[str, int]:
    return _label_counts({outcome: manifest.count_reasons(outcome) for outcome in OUTCOMES})


def _label_counts(counts_by_outcome: dict[str, Counter[str]]) -> dict[str, int]:
    return {
        f"{outcome}: {reason}": count
        for outcome, counts in counts_by_outcome.items()
        for reason, count in counts.most_common()
    }


def _describe_release(corpus: Corpus) -> Metadata:
    status = get_corpus_status(corpus)
    exclusions = _label_counts({outcome: getattr(status, outcome) for outcome in OUTCOMES})
    values: Metadata = {f"documents in {name}": dataset["documents"] for name, dataset in status.datasets.items()}
    values["funnel"] = BarChart({"inputs": status.inputs, **exclusions, "kept": status.kept})
    values["languages"] = plot_largest_counts(status.languages)
    if status.blocked:
        values["kept out"] = TextBlock([f"{name}: {', '.join(checks)}" for name, checks in status.blocked.items()])
    return values
