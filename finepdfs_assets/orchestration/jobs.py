"""The jobs that provide the commands in the UI."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import dagster as dg
from pydantic import Field
from pydantic_core import to_json

from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.operations import intake
from finepdfs_assets.operations.accept import accept_failed_check
from finepdfs_assets.operations.build import build_corpus
from finepdfs_assets.operations.status import get_corpus_status
from finepdfs_assets.operations.takedown import editing
from finepdfs_assets.operations.takedown.applying import apply_takedowns, open_takedown_context
from finepdfs_assets.orchestration.corpus_checks import check_pending_work
from finepdfs_assets.orchestration.events import iter_partition_events
from finepdfs_assets.orchestration.launcher import DagsterLauncher
from finepdfs_assets.orchestration.migration import migrate_instance
from finepdfs_assets.orchestration.partitions import sync_partitions
from finepdfs_assets.orchestration.resources import RunBuilder
from finepdfs_assets.orchestration.tags import LAUNCHED_BY_TAG, QUEUE_TAG
from finepdfs_assets.pipeline.context import BuildContext
from finepdfs_assets.settings.loading import FIELDS, RESET, flatten_settings, merge_overrides
from finepdfs_assets.steps.takedown.entries import parse_entry

CORPUS_QUEUE = {QUEUE_TAG: "corpus"}
CONTAINER_TAG_PREFIX = "ecs/"
"""Run monitoring finds a run's container by these tags, so nested runs in the same container need them too."""

Builder = dg.ResourceParam[RunBuilder]


# Every field has a default, so that the launchpad opens with all of them filled in.
class AddSourcesConfig(dg.Config):
    locations: list[str] = Field(
        [], description="Directories, files, s3:// prefixes or crawl ids such as CC-MAIN-2024-10."
    )
    build: bool = Field(True, description="If false, only their partitions are created, for a backfill.")


class RemoveSourcesConfig(dg.Config):
    names: list[str] = Field([], description="The sources' partition names.")


class BuildConfig(dg.Config):
    drop_missing: list[str] = Field([], description="Sources whose missing files were removed on purpose.")


class AcceptanceConfig(dg.Config):
    partition: str = Field("", description="The source or the language.")
    check: str = Field("", description="The check's name, such as failure_share.")
    reason: str = Field("", description="Why the failure is acceptable. It is stored with the corpus.")
    reviewer: str = Field("", description="Your name. By default, the account that runs Dagster.")


class TakedownConfig(dg.Config):
    entries: list[str] = Field([], description="Ids, URLs or domains.")
    reason: str = Field("", description="Stored with the entries.")


@contextmanager
def _convert_errors() -> Iterator[None]:
    """Raise a `Failure`, whose message the UI shows first. It shows other errors below two stack traces."""
    try:
        yield
    except FinepdfsError as error:
        raise dg.Failure(str(error), allow_retries=False) from None


@dg.op(name="add")
@_convert_errors()
def register_sources(context: dg.OpExecutionContext, config: AddSourcesConfig, builder: Builder) -> None:
    if not config.locations:
        raise FinepdfsError("Name at least one directory, file, s3:// prefix or crawl id under `locations`.")
    with builder.open_context(can_share=True) as build_context:
        corpus = build_context.corpus
        intake.check_sources(config.locations, corpus.storage.uri)
        names = [source.name for source in intake.add_sources(corpus, config.locations, build_context.progress)]
        sync_partitions(context.instance, corpus)
        context.log.info(f"Partitions: {', '.join(names)}")
        if config.build:
            _run_build(context, build_context, names)


@dg.op(name="forget")
@_convert_errors()
def unregister_sources(context: dg.OpExecutionContext, config: RemoveSourcesConfig, builder: Builder) -> None:
    if not config.names:
        raise FinepdfsError("Name at least one source under `names`, as its partition is named.")
    with builder.open_context() as build_context:
        intake.remove_sources(build_context.corpus, [name.strip() for name in config.names])
        sync_partitions(context.instance, build_context.corpus)
        _run_build(context, build_context, sources=())


@dg.op(name="update")
@_convert_errors()
def update_languages(context: dg.OpExecutionContext, builder: Builder) -> None:
    with builder.open_context() as build_context:
        _run_build(context, build_context, sources=())


@dg.op(name="build")
@_convert_errors()
def build_stale_partitions(context: dg.OpExecutionContext, config: BuildConfig, builder: Builder) -> None:
    with builder.open_context(can_share=not config.drop_missing) as build_context:
        intake.drop_missing_inputs(build_context.corpus, config.drop_missing)
        _run_build(context, build_context, sources=None)


@dg.op(name="remove")
@_convert_errors()
def remove_documents(context: dg.OpExecutionContext, config: TakedownConfig, builder: Builder) -> None:
    if not config.entries:
        raise FinepdfsError("Name at least one id, URL or domain under `entries`.")
    entries = [parse_entry(entry) for entry in config.entries]
    with builder.lock_for_takedown() as corpus:
        migrate_instance(corpus)  # this run's instance need not be the corpus's own
        with (
            open_takedown_context(corpus, builder.progress) as build_context,
            create_launcher(context, corpus) as launcher,
        ):
            matches = editing.take_down(build_context, entries, config.reason)
            launcher.record_takedown(build_context, apply_takedowns(build_context))
        withheld_counts = editing.count_withheld_inputs(corpus)
    context.log.info(
        f"Documents removed, duplicates included: {len(matches):,}. The entries apply to later sources too."
    )
    if unmatched_entries := [entry for entry in entries if not withheld_counts[entry]]:
        context.log.warning(f"These entries match nothing so far: {', '.join(unmatched_entries)}")


@dg.op(name="accept")
@_convert_errors()
def accept_failure(context: dg.OpExecutionContext, config: AcceptanceConfig, builder: Builder) -> None:
    with builder.lock_corpus() as corpus:
        manifest, _ = accept_failed_check(corpus, config.partition, config.check, config.reason, config.reviewer)
        for event in iter_partition_events(
            context.instance, corpus, builder.graph.apply_settings(corpus.load_settings()), [manifest]
        ):
            context.log_event(event)  # type: ignore[arg-type]  # a check evaluation is missing from the annotation


def _build_settings_schema() -> dict[str, Any]:
    """Return every setting with its description, for the launchpad. The settings model validates the values."""
    schema: dict[str, Any] = {}
    for key, field in FIELDS.items():
        *sections, name = key.split(".")
        table = schema
        for section in sections:
            table = table.setdefault(section, {})
        description = f"{field.description} Default: {to_json(field.default).decode()}."
        table[name] = dg.Field(Any, is_required=False, description=description)
    return schema


@dg.op(name="settings", config_schema=_build_settings_schema())
@_convert_errors()
def store_settings(context: dg.OpExecutionContext, builder: Builder) -> None:
    with builder.lock_corpus() as corpus:
        intake.store_settings(corpus, merge_overrides(corpus.load_overrides(), None, context.op_config))
    overrides = [f"{key} = {to_json(value).decode()}" for key, value in flatten_settings(corpus.load_overrides())]
    context.log.info("\n".join(["The corpus differs from the defaults in:", *(overrides or ["nothing"])]))
    if not (result := check_pending_work(corpus, builder.graph)).passed:
        context.log.warning(result.description)


def build_remaining_languages(context: dg.AssetExecutionContext, build_context: BuildContext) -> None:
    """Build the stale languages. A backfill of the whole graph includes only those that existed at its start."""
    _run_build(context, build_context, sources=())


def create_launcher(context: dg.OpExecutionContext | dg.AssetExecutionContext, corpus: Corpus) -> DagsterLauncher:
    tags = {name: value for name, value in context.run.tags.items() if name.startswith(CONTAINER_TAG_PREFIX)}
    return DagsterLauncher(corpus, context.instance, tags | {LAUNCHED_BY_TAG: context.run.run_id})


def _run_build(
    context: dg.OpExecutionContext | dg.AssetExecutionContext,
    build_context: BuildContext,
    sources: Collection[str] | None,
) -> None:
    """Start a run for each stale partition in this process, whose workers have already loaded their models."""
    with create_launcher(context, build_context.corpus) as launcher:
        run_count = build_corpus(build_context, launcher, sources)
    status = get_corpus_status(build_context.corpus)
    context.log.info(f"{run_count} runs were needed. {status.kept:,} of {status.inputs:,} inputs are in `full`.")
    for partition, checks in status.blocked.items():
        context.log.warning(f"{partition} is kept out of the datasets by: {', '.join(checks)}.")


@dg.job(description="Adds sources to the corpus, builds them, and updates the datasets.", tags=CORPUS_QUEUE)
def add_sources() -> None:
    register_sources()


@dg.job(
    description="Indexes the sources as they were last built, rebuilds the languages that changed, and releases.",
    tags=CORPUS_QUEUE,
)
def update_datasets() -> None:
    update_languages()


@dg.job(description="Removes sources and their documents. Their files stay where they are.", tags=CORPUS_QUEUE)
def remove_sources() -> None:
    unregister_sources()


@dg.job(description="Builds all that is out of date, sources included, as `finepdfs build` does.", tags=CORPUS_QUEUE)
def build_everything() -> None:
    build_stale_partitions()


@dg.job(description="Accepts a failed check of one partition, and records the reason.", tags=CORPUS_QUEUE)
def accept_check() -> None:
    accept_failure()


@dg.job(
    description=f"Stores settings with the corpus. Omitted ones are unchanged; the value `{RESET}` resets one.",
    config={"ops": {"settings": {"config": {"ocr": {}}}}},  # shows in the launchpad where settings go
    tags=CORPUS_QUEUE,
)
def change_settings() -> None:
    store_settings()


@dg.job(
    description="Removes documents and their duplicates everywhere, and keeps them out, as `finepdfs takedown` does.",
    tags={QUEUE_TAG: "takedown"},
)
def take_down() -> None:
    remove_documents()


JOBS = [add_sources, remove_sources, update_datasets, build_everything, accept_check, change_settings, take_down]


def create_add_request(locations: list[str]) -> dg.RunRequest:
    config = AddSourcesConfig(locations=locations, build=True)
    return dg.RunRequest(run_config=dg.RunConfig(ops={register_sources.name: config}))
