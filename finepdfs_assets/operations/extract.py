"""Converts PDFs to text files without a corpus, with the same extraction, OCR and post-processing as a build."""

import os
import threading
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath

from finepdfs_assets.corpus.document import Extraction, InputRecord, RejectedInput, join_pages
from finepdfs_assets.corpus.local import LocalStorage
from finepdfs_assets.corpus.locations import open_storage
from finepdfs_assets.corpus.storage import Entry, Storage
from finepdfs_assets.errors import DocumentError, FinepdfsError
from finepdfs_assets.execution.isolation import SandboxProcess, get_worker_sandbox
from finepdfs_assets.execution.pool import Pool, WorkerKind
from finepdfs_assets.operations.extract_document import finish_document
from finepdfs_assets.pipeline.progress import Progress
from finepdfs_assets.settings import Settings
from finepdfs_assets.stages.ingest.archives.cache import release_lease
from finepdfs_assets.stages.ingest.archives.reading import read_members
from finepdfs_assets.stages.ingest.archives.scanning import scan_archive
from finepdfs_assets.stages.ingest.file_types import has_archive_name, remove_compression_suffix
from finepdfs_assets.stages.ingest.files import check_size_limit, is_pdf, to_display_path
from finepdfs_assets.stages.ingest.sources import list_entries, parse_sources
from finepdfs_assets.stages.ocr.engines import create_engine
from finepdfs_assets.stages.ocr.outcome import Outcome
from finepdfs_assets.steps import extract, ocr
from finepdfs_assets.steps.extract import TEXT_EXTRACTIONS
from finepdfs_assets.steps.extract.reading import read_pdf, resolve_extraction_models
from finepdfs_assets.steps.ocr import OCR_EXTRACTIONS
from finepdfs_assets.steps.ocr.recognition import check_engine, recognize_pdf, start_engine_server

MAX_STEM_BYTES = 240  # a number and `.txt` must still fit in a file name
NEEDS_OCR = "needs_ocr_first"
PROGRESS_LABELS = {TEXT_EXTRACTIONS: extract.PROGRESS_LABEL, OCR_EXTRACTIONS: ocr.PROGRESS_LABEL}


@dataclass(frozen=True)
class ExtractionResult:
    """The result for one PDF."""

    pdf: str
    text_file: Path | None = None
    pages: int = 0
    reason: str = ""
    """Why there is no text file."""
    detail: str = ""
    missing_pages: int = 0


@dataclass(frozen=True)
class PdfInput:
    storage: Storage
    entry: Entry
    output_path: Path = Path()
    member: InputRecord | RejectedInput | None = None
    """Set if `entry` is an archive."""

    @property
    def name(self) -> str:
        return to_display_path(f"{self.storage.uri}/{self.member.url if self.member else self.entry.path}")

    @property
    def size(self) -> int:
        return self.member.size if isinstance(self.member, InputRecord) else self.entry.size


def extract_files(
    arguments: Iterable[str], output_directory: Path, settings: Settings, progress: Progress
) -> list[ExtractionResult]:
    resolve_extraction_models(settings)
    check_engine(settings)
    try:
        return _convert_inputs(
            _list_inputs(arguments, output_directory, settings.limits.file_mb), output_directory, settings, progress
        )
    finally:
        release_lease()


def _convert_inputs(
    pdf_inputs: list[PdfInput], output_directory: Path, settings: Settings, progress: Progress
) -> list[ExtractionResult]:
    output_directory.mkdir(parents=True, exist_ok=True)
    with SandboxThreads(settings) as threads:
        calls = [partial(threads.convert_input, pdf_input) for pdf_input in pdf_inputs]
        results = dict(_run_calls(TEXT_EXTRACTIONS, threads, calls, pdf_inputs, progress))
    if scan_indices := [index for index, result in results.items() if result.reason == NEEDS_OCR]:
        with start_engine_server(settings) as server_settings, Pool(settings.execution.workers) as pool:
            calls = [partial(_convert_with_ocr, pdf_inputs[index], server_settings) for index in scan_indices]
            for position, result in _run_calls(
                OCR_EXTRACTIONS, pool, calls, [pdf_inputs[index] for index in scan_indices], progress
            ):
                results[scan_indices[position]] = result
    return sorted(results.values(), key=lambda result: result.pdf)


class SandboxThreads(Pool):
    """Each thread drives one sandbox process, which starts faster than a worker with a child of its own."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings.execution.workers)
        self.settings = settings
        self.is_ocr_enabled = create_engine(settings).is_enabled
        self.sandboxes: dict[int, SandboxProcess] = {}

    def create_executor(self, kind: WorkerKind, /) -> Executor:
        return ThreadPoolExecutor(self.workers)

    def convert_input(self, pdf_input: PdfInput) -> ExtractionResult:
        limits = self.settings.limits
        sandbox = self.sandboxes.setdefault(threading.get_ident(), SandboxProcess(limits.seconds, limits.memory_mb))
        try:
            # Decompression is not subject to limits.seconds.
            data = _read_input(pdf_input, self.settings) if pdf_input.member else None
            return sandbox.call_function(_convert_without_ocr, pdf_input, data, self.settings, self.is_ocr_enabled)
        except DocumentError as error:
            return ExtractionResult(pdf_input.name, reason=error.reason, detail=error.detail)

    def stop_executor(self, kind: WorkerKind, /, abort: bool = False) -> None:
        for sandbox in list(self.sandboxes.values()):
            sandbox.abort()
        super().stop_executor(kind, abort)
        for sandbox in self.sandboxes.values():
            sandbox.close()


def _run_calls(
    step: str,
    pool: Pool,
    calls: Sequence[partial[ExtractionResult]],
    pdf_inputs: Sequence[PdfInput],
    progress: Progress,
) -> Iterator[tuple[int, ExtractionResult]]:
    progress.start_step(step, "", sum(pdf_input.size for pdf_input in pdf_inputs), PROGRESS_LABELS[step])
    for index, result in pool.run_calls(calls):
        progress.advance_step(pdf_inputs[index].size, {"worked_pages": result.pages})
        yield index, result
    progress.finish_step()


def _list_inputs(arguments: Iterable[str], output_directory: Path, limit_mb: int) -> list[PdfInput]:
    inputs_by_path: dict[str, list[PdfInput]] = {}
    for source in parse_sources(arguments, {}):
        storage = open_storage(source.location)
        for entry in list_entries(source):
            if not inputs_by_path.get(path := f"{storage.uri}/{entry.path}"):
                inputs_by_path[path] = _list_pdfs(storage, entry, bool(source.files), limit_mb)
    if not (inputs := [pdf_input for path in sorted(inputs_by_path) for pdf_input in inputs_by_path[path]]):
        raise FinepdfsError("Found no PDFs. For WARCs and crawls, use `finepdfs build`.")
    root = os.path.commonpath([pdf_input.storage.uri.removeprefix("s3:") for pdf_input in inputs])
    paths = [_get_naming_path(pdf_input).removeprefix("s3:").replace("//", "/") for pdf_input in inputs]
    names = _generate_output_names([os.path.relpath(path, root) for path in paths])
    pdf_inputs = [
        replace(pdf_input, output_path=output_directory / name) for pdf_input, name in zip(inputs, names, strict=True)
    ]
    if collision := next(
        (pdf_input for pdf_input in pdf_inputs if inputs_by_path.get(os.path.realpath(pdf_input.output_path))), None
    ):
        raise FinepdfsError(f"The text would overwrite the PDF {collision.output_path}. Choose another --out.")
    return sorted(pdf_inputs, key=lambda pdf_input: -pdf_input.size)


def _list_pdfs(storage: Storage, entry: Entry, is_explicit: bool, limit_mb: int) -> list[PdfInput]:
    if has_archive_name(entry.path) and not is_pdf(storage, entry):
        members = scan_archive(storage, entry, limit_mb, include_text=False)
        return [
            PdfInput(storage, entry, member=member)
            for member in members
            if isinstance(member, InputRecord | RejectedInput)
        ]
    return [PdfInput(storage, entry)] if is_explicit or is_pdf(storage, entry) else []


def _get_naming_path(pdf_input: PdfInput) -> str:
    """Return the path that names the text file. It omits a member's directories, which the archive controls."""
    path = f"{pdf_input.storage.uri}/{pdf_input.entry.path}"
    if pdf_input.member and pdf_input.member.url != to_display_path(pdf_input.entry.path):
        return f"{path}/{PurePosixPath(pdf_input.name).name}"
    return remove_compression_suffix(path)


def _generate_output_names(paths: list[str]) -> Iterator[str]:
    """Yield `<stem>.txt`. PDFs with the same stem keep their subdirectories, and are numbered if they still collide."""
    stem_counts = Counter(PurePosixPath(path).stem.casefold() for path in paths)
    used_names: set[str] = set()
    last_numbers: dict[str, int] = {}
    for path in map(PurePosixPath, paths):
        directories = [part for part in path.parent.parts if part not in ("/", "..")]
        stem = os.fsdecode(os.fsencode(path.stem)[:MAX_STEM_BYTES])
        name = base = stem if stem_counts[path.stem.casefold()] == 1 else "/".join([*directories, stem])
        while name.casefold() in used_names or (name != base and name.casefold() in stem_counts):
            number = last_numbers[base.casefold()] = last_numbers.get(base.casefold(), 1) + 1
            name = f"{base}-{number}"
        used_names.add(name.casefold())
        yield f"{name}.txt"


def _read_input(pdf_input: PdfInput, settings: Settings) -> bytes:
    if isinstance(pdf_input.member, RejectedInput):
        raise DocumentError(pdf_input.member.reason, pdf_input.member.detail)
    if pdf_input.member:
        [(_, data)] = read_members(pdf_input.storage, [pdf_input.member], settings.limits.file_mb)
        if isinstance(data, DocumentError):
            raise data
        return data
    check_size_limit(pdf_input.entry.size, settings.limits.file_mb)
    try:
        return pdf_input.storage.read(pdf_input.entry.path)
    except OSError as error:
        raise DocumentError("unreadable", error.strerror or str(error)) from error


def _convert_without_ocr(
    pdf_input: PdfInput, data: bytes | None, settings: Settings, is_ocr_enabled: bool
) -> ExtractionResult:
    extraction = read_pdf(_read_input(pdf_input, settings) if data is None else data, settings)
    if is_ocr_enabled and any(route.needs_ocr for route in extraction.routes):
        return ExtractionResult(pdf_input.name, reason=NEEDS_OCR)
    return _write_text(pdf_input, extraction, [])


def _convert_with_ocr(pdf_input: PdfInput, settings: Settings) -> ExtractionResult:
    """Parse the PDF again, which is cheap compared with OCR, so that the driver need not hold every scan's text."""
    try:
        data = _read_input(pdf_input, settings)
        extraction = get_worker_sandbox(settings.limits).call_function(read_pdf, data, settings)
        return _write_text(pdf_input, extraction, recognize_pdf(data, extraction, settings))
    except DocumentError as error:
        return ExtractionResult(pdf_input.name, reason=error.reason, detail=error.detail)


def _write_text(pdf_input: PdfInput, extraction: Extraction, outcomes: list[Outcome]) -> ExtractionResult:
    assembly, pages = finish_document(extraction, outcomes)
    result = ExtractionResult(pdf_input.name, pages=len(extraction.routes), missing_pages=len(assembly.gaps))
    if assembly.outcome != "kept":
        return replace(result, reason=assembly.reason, detail=assembly.detail)
    if not pages:
        return replace(result, reason="no_text")
    try:
        LocalStorage(str(pdf_input.output_path.parent)).write(
            pdf_input.output_path.name, join_pages(pages)[0].encode(), durable=False
        )
    except OSError as error:  # a disk error must stop the run, not fail one document
        raise FinepdfsError(str(error)) from error
    return replace(result, text_file=pdf_input.output_path, detail=assembly.gaps[0].detail if assembly.gaps else "")
