"""Recovers the settings that stored rows were built with, which `settings.toml` may no longer hold."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from finepdfs_assets.corpus.manifest import Manifest
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.pipeline.graph import Graph, PartitionScope
from finepdfs_assets.pipeline.model_revisions import resolve_at_stored_revisions
from finepdfs_assets.pipeline.step import Step
from finepdfs_assets.settings import Settings
from finepdfs_assets.steps.clean import CLEANUP_PLAN
from finepdfs_assets.steps.dedup import DEDUPED
from finepdfs_assets.steps.extract import TEXT_EXTRACTIONS
from finepdfs_assets.steps.language import LID_SHARDS
from finepdfs_assets.steps.language.index import get_languages
from finepdfs_assets.steps.ocr import OCR_EXTRACTIONS
from finepdfs_assets.steps.quality import EDU_SUBSET
from finepdfs_assets.steps.release import CORPUS_ROWS, DATASET_CARDS

SECTION_BY_STEP = {
    OCR_EXTRACTIONS: "ocr",
    LID_SHARDS: "language",
    DEDUPED: "dedup",
    CORPUS_ROWS: "output",
    EDU_SUBSET: "quality",
    CLEANUP_PLAN: "clean",
}


def load_current_settings(corpus: Corpus) -> Settings:
    """Return the settings in `settings.toml`, or the defaults if it is missing or invalid."""
    try:
        return corpus.load_settings()
    except FinepdfsError:
        return Settings()


def load_released_settings(corpus: Corpus, graph: Graph[Step]) -> Settings:
    """Return the settings of the last release, updated by what the manifests of the other steps record."""
    partitions = (
        (graph.list_names(PartitionScope.SOURCE), corpus.get_sources()),
        (graph.list_names(PartitionScope.LANGUAGE), get_languages(corpus)),
    )
    manifests = (
        corpus.get_header(step, name)
        for step_names, partition_names in partitions
        for step in step_names
        for name in partition_names
    )
    return _overlay_manifests(next(_list_candidates(corpus)), filter(None, manifests))


def load_step_settings(corpus: Corpus, step: Step, manifest: Manifest) -> Settings:
    """Return the settings that `manifest` was built with.

    It records a model's identity and not its location, so the candidate that resolves to the same models wins. If none
    does, as after an upgrade of a bundled model, the first that has a model for each role is used.
    """
    usable_settings = []
    for candidate in _list_candidates(corpus):
        settings = _overlay_manifests(candidate, [manifest])
        with suppress(FinepdfsError, OSError), resolve_at_stored_revisions(corpus, settings, stores_new=False):
            models = step.resolve_models(settings, manifest.partition)
            if models == manifest.models:
                return settings
            if models.keys() >= manifest.models.keys():
                usable_settings.append(settings)
    if not usable_settings:
        raise FinepdfsError(f"{step.name} needs these unavailable models: {', '.join(manifest.models)}.")
    return usable_settings[0]


def _list_candidates(corpus: Corpus) -> Iterator[Settings]:
    current = load_current_settings(corpus)
    overrides = {"execution": current.execution.model_dump()}
    release = corpus.get_manifest(DATASET_CARDS)
    if release and "settings" in release.summary:
        with suppress(ValueError):  # a later version may no longer accept them
            yield Settings.model_validate(release.summary["settings"] | overrides)
    elif release:  # versions that recorded no settings always clustered transitively
        overrides["duplicates"] = {"transitive": True}
    yield Settings.model_validate(current.model_dump() | overrides)
    for profile in ("local", "finepdfs"):
        yield Settings.model_validate({"profile": profile, "checks": current.checks.model_dump()} | overrides)


def _overlay_manifests(settings: Settings, manifests: Iterable[Manifest]) -> Settings:
    values = settings.model_dump(mode="json")
    for manifest in sorted(manifests, key=lambda manifest: manifest.built_at):
        for section, recorded in _get_recorded_sections(manifest).items():
            values[section] |= {name: value for name, value in recorded.items() if name in values[section]}
    return Settings.model_validate(values)


def _get_recorded_sections(manifest: Manifest) -> dict[str, dict[str, Any]]:
    """Return the settings that `manifest` records, by section."""
    recorded = manifest.settings
    if manifest.step == TEXT_EXTRACTIONS:
        return {section: recorded[section] for section in ("extract", "route")}
    if "min_score" in manifest.summary:
        return {"quality": {"english_min_score": manifest.summary["min_score"]}}
    sections = {SECTION_BY_STEP[manifest.step]: recorded} if manifest.step in SECTION_BY_STEP else {}
    if manifest.step == LID_SHARDS:
        sections["quality"] = recorded
    if manifest.step == CORPUS_ROWS:
        ngram = recorded["decontaminate_ngram"]
        sections["decontaminate"] = {"ngram": ngram} if ngram else {"texts": None}
    return sections
