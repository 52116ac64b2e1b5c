"""The Python interface. Its functions mirror the `finepdfs` commands."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from finepdfs_assets.environment import disable_telemetry, expand_home
from finepdfs_assets.errors import DocumentError as DocumentError
from finepdfs_assets.errors import FinepdfsError as FinepdfsError
from finepdfs_assets.pipeline.progress import Progress, WarningLogger
from finepdfs_assets.settings import Settings
from finepdfs_assets.settings.loading import merge_overrides, validate_settings

if TYPE_CHECKING:
    from finepdfs_assets.corpus.store import Corpus
    from finepdfs_assets.operations.diff.comparison import CorpusDiff
    from finepdfs_assets.operations.export.export import ExportResult
    from finepdfs_assets.operations.extract import ExtractionResult
    from finepdfs_assets.operations.extract_document import ExtractedDocument
    from finepdfs_assets.operations.status import Status
    from finepdfs_assets.pipeline.context import BuildContext

PathLike = str | os.PathLike[str]
Paths = PathLike | Iterable[PathLike]
Assignments = Mapping[str, Any] | Iterable[str]
"""`{"ocr.engine": "none"}`, the same nested, or `["ocr.engine=none"]`."""


@disable_telemetry()
def build(
    sources: Paths = (),
    corpus: PathLike = "corpus",
    *,
    settings: Assignments = (),
    config: PathLike | None = None,
    workers: int | None = None,
    retry_failed: bool = False,
    drop_missing: Paths = (),
    progress: Progress | None = None,
) -> Status:
    """Add `sources` to the corpus, store the settings with it, and bring its datasets up to date.

    `drop_missing` names the sources, by name or location, whose documents are removed if their files are missing.
    Without `progress`, warnings go to the `logging` module.
    """
    from finepdfs_assets.corpus.store import Corpus
    from finepdfs_assets.operations import intake
    from finepdfs_assets.operations.status import get_corpus_status

    locations = _list_paths(sources)
    assignments = settings if isinstance(settings, Mapping) else list(settings)
    merge_overrides({}, config, assignments)  # validate first, so that a typo creates no empty corpus
    intake.check_sources(locations, os.fspath(corpus))
    store = Corpus.open(corpus, create=True)
    with store.acquire_lock("finepdfs build", can_share=True):
        progress = progress or WarningLogger()
        overrides = merge_overrides(store.load_overrides(), config, assignments)
        if overrides != store.load_overrides() or drop_missing or retry_failed:
            store.unshare_lock(wait=False)  # these changes would reach the running sources halfway
        resolved_settings = intake.store_settings(store, overrides)
        intake.add_sources(store, locations, progress)
        intake.drop_missing_inputs(store, _list_paths(drop_missing))
        if retry_failed:
            intake.retry_failed(store)
        with _open_context(store, _override_worker_count(resolved_settings, workers), progress) as context:
            rebuild_corpus(context)
        return get_corpus_status(store)


@disable_telemetry()
def extract(
    pdfs: Paths,
    out: PathLike,
    *,
    settings: Assignments = (),
    config: PathLike | None = None,
    workers: int | None = None,
    progress: Progress | None = None,
) -> list[ExtractionResult]:
    """Write `out/<stem>.txt` for each PDF: the text that `build` would store, before PII replacement."""
    from finepdfs_assets.operations.extract import extract_files

    output_directory = _get_output_directory(out)
    resolved_settings = _override_worker_count(validate_settings(merge_overrides({}, config, settings)), workers)
    return extract_files(_list_paths(pdfs), output_directory, resolved_settings, progress or Progress())


def extract_pdf(
    pdf: PathLike | bytes | bytearray | memoryview, *, settings: Assignments = (), config: PathLike | None = None
) -> ExtractedDocument:
    """Return the pages and labelled blocks of one PDF, given as a local path or as bytes. No file is written.

    The text is that of `extract`. A PDF that gives no text raises `DocumentError`, whose `reason` is the ledger's.
    The parser runs in a child process, which later calls reuse. Threads may call this concurrently.
    """
    from finepdfs_assets.operations.extract_document import extract_document

    source = expand_home(pdf) if isinstance(pdf, str | os.PathLike) else bytes(memoryview(pdf))
    return extract_document(source, validate_settings(merge_overrides({}, config, settings)))


def export(
    out: PathLike,
    corpus: PathLike = "corpus",
    *,
    dataset: str = "full",
    format: str = "jsonl",
    where: str | None = None,
    sample: float = 1.0,
    tokenizer: str | None = None,
    eos_token: str | None = None,
    seed: int = 0,
    workers: int | None = None,
    progress: Progress | None = None,
) -> ExportResult:
    """Write `dataset` to `out/train` and `out/test` as `jsonl`, `parquet` or `tokens`."""
    from finepdfs_assets.operations.export.export import ExportOptions, export_dataset

    options = ExportOptions(dataset, format, where, sample, tokenizer, eos_token, seed)
    output_directory = _get_output_directory(out)
    with open_build_context(corpus, "finepdfs export", progress) as context:
        worker_count = _override_worker_count(context.settings, workers).execution.workers
        return export_dataset(context, output_directory, options, worker_count)


def diff(corpus_a: PathLike, corpus_b: PathLike, *, dataset: str = "full") -> CorpusDiff:
    """Return what was added, dropped and changed in `dataset` from `corpus_a` to `corpus_b`."""
    from finepdfs_assets.corpus.store import Corpus
    from finepdfs_assets.operations.diff.comparison import compare_corpora

    return compare_corpora(Corpus.open(corpus_a), Corpus.open(corpus_b), dataset)


def status(corpus: PathLike = "corpus") -> Status:
    """Return the number of inputs with each outcome. It may be called during a build."""
    from finepdfs_assets.corpus.store import Corpus
    from finepdfs_assets.operations.status import get_corpus_status

    return get_corpus_status(Corpus.open(corpus))


@contextmanager
def open_build_context(corpus: PathLike, purpose: str, progress: Progress | None = None) -> Iterator[BuildContext]:
    """Lock an existing corpus and start its workers, so that the caller can modify and rebuild it."""
    from finepdfs_assets.corpus.store import Corpus

    store = Corpus.open(corpus)
    with (
        disable_telemetry(),
        store.acquire_lock(purpose),
        _open_context(store, store.load_settings(), progress or Progress()) as context,
    ):
        yield context


def rebuild_corpus(context: BuildContext) -> None:
    """Build the stale partitions as runs on the corpus's Dagster instance. Dagster is imported only for a run."""
    from finepdfs_assets.operations.build import build_corpus
    from finepdfs_assets.orchestration.launcher import DagsterLauncher
    from finepdfs_assets.orchestration.migration import migrate_instance

    migrate_instance(context.corpus)
    with DagsterLauncher(context.corpus) as launcher:
        build_corpus(context, launcher)


@contextmanager
def _open_context(store: Corpus, settings: Settings, progress: Progress) -> Iterator[BuildContext]:
    from finepdfs_assets.execution.pool_factory import open_pool
    from finepdfs_assets.pipeline.context import BuildContext
    from finepdfs_assets.steps.graph import GRAPH

    with open_pool(settings.execution) as pool:
        yield BuildContext(store, settings, GRAPH, pool, progress)


def _override_worker_count(settings: Settings, workers: int | None) -> Settings:
    if workers is None:
        return settings
    if workers < 1:
        raise FinepdfsError(f"`workers` must be at least 1, got {workers}.")
    return settings.model_copy(update={"execution": settings.execution.model_copy(update={"workers": workers})})


def _get_output_directory(out: PathLike) -> Path:
    if "://" in os.fspath(out):
        raise FinepdfsError(
            f"`out` must be a local directory, got {os.fspath(out)!r}. Copy the files there afterwards."
        )
    return expand_home(out)


def _list_paths(paths: Paths) -> list[str]:
    return [os.fspath(paths)] if isinstance(paths, str | os.PathLike) else [os.fspath(path) for path in paths]
