"""Estimates the cost of a build by extracting a sample and running OCR on a few of its pages."""

import os
import random
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from finepdfs_assets.corpus.document import InputRecord
from finepdfs_assets.corpus.locations import open_storage
from finepdfs_assets.corpus.source import Source
from finepdfs_assets.errors import DocumentError, FinepdfsError
from finepdfs_assets.execution.isolation import get_worker_sandbox
from finepdfs_assets.operations.estimate.sampling import sample_source
from finepdfs_assets.pipeline.progress import Progress
from finepdfs_assets.settings import Settings
from finepdfs_assets.settings.ocr import OcrSettings
from finepdfs_assets.stages.ingest.sources import parse_sources, read_records
from finepdfs_assets.stages.ocr.engines import create_engine
from finepdfs_assets.steps.extract.reading import read_pdf, resolve_extraction_models
from finepdfs_assets.steps.ocr.recognition import RoutedPdf, check_engine, recognize_pdfs

TIMED_PAGE_COUNT = 5
Z_SCORE_95 = 1.96


@dataclass(frozen=True)
class Estimate:
    """Totals for all sources. Identical PDFs count each time, although a build reads them once.

    The field names are the keys of `estimate --json`.
    """

    sampled_pdfs: int
    pdfs: int
    unreadable_pdfs: int
    pages: int
    pages_margin: int  # at 95% confidence; 0 if every PDF was read
    ocr_pages: int
    ocr_share: float
    extraction_cpu_hours: float
    cpu_engine: str
    ocr_cpu_hours: float
    gpu_pages_per_second: float
    ocr_gpu_hours: float


@dataclass(frozen=True)
class PdfMeasurement:
    source: Source
    record: InputRecord | None  # None if it can't be read
    weight: float
    page_count: int = 0
    ocr_page_numbers: tuple[int, ...] = ()
    cpu_seconds: float = 0


def estimate_costs(
    arguments: Iterable[str], settings: Settings, sample_size: int, gpu_rate: float, progress: Progress
) -> Estimate:
    engine = (settings.ocr if create_engine(settings).is_cpu_bound else OcrSettings()).engine
    settings = settings.model_copy(update={"ocr": settings.ocr.model_copy(update={"engine": engine})})
    resolve_extraction_models(settings)
    check_engine(settings)
    sample = [
        pdf
        for source in parse_sources(arguments, {})
        for pdf in _measure_source(source, settings, sample_size, progress)
    ]
    if not sample:
        raise FinepdfsError("The sample holds no PDF. Name a directory of PDFs or WARCs, an s3:// prefix or a crawl.")
    pages = sum(pdf.weight * pdf.page_count for pdf in sample)
    ocr_pages = sum(pdf.weight * len(pdf.ocr_page_numbers) for pdf in sample)
    variance = statistics.pvariance([pdf.page_count for pdf in sample])
    return Estimate(
        sampled_pdfs=len(sample),
        pdfs=round(sum(pdf.weight for pdf in sample)),
        unreadable_pdfs=round(sum(pdf.weight for pdf in sample if pdf.record is None)),
        pages=round(pages),
        pages_margin=round(Z_SCORE_95 * (variance * sum(pdf.weight * max(0, pdf.weight - 1) for pdf in sample)) ** 0.5),
        ocr_pages=round(ocr_pages),
        ocr_share=ocr_pages / pages if pages else 0,
        extraction_cpu_hours=sum(pdf.weight * pdf.cpu_seconds for pdf in sample) / 3600,
        cpu_engine=engine,
        ocr_cpu_hours=ocr_pages * _measure_ocr_page_seconds(sample, settings) / 3600 if ocr_pages else 0,
        gpu_pages_per_second=gpu_rate,
        ocr_gpu_hours=ocr_pages / gpu_rate / 3600,
    )


def _measure_source(
    source: Source, settings: Settings, sample_size: int, progress: Progress
) -> Iterator[PdfMeasurement]:
    weights: defaultdict[InputRecord, list[float]] = defaultdict(list)
    for item, weight in sample_source(source, settings, sample_size):
        if isinstance(item, InputRecord):
            weights[item].append(weight)
        else:
            yield PdfMeasurement(source, None, weight)
    sandbox = get_worker_sandbox(settings.limits)
    progress.start_step("Sampling", source.name, len(weights))
    for index, (record, data) in enumerate(_read_pdf_bytes(source, weights, settings)):
        try:
            if isinstance(data, DocumentError):
                raise data
            for _ in range(1 if index else 2):  # the first call also includes loading the parser
                measurements = sandbox.call_function(_measure_extraction, data, settings)
            yield from (PdfMeasurement(source, record, weight, *measurements) for weight in weights[record])
        except DocumentError:
            yield from (PdfMeasurement(source, None, weight) for weight in weights[record])
        progress.advance_step(1, {})
    progress.finish_step()


def _measure_extraction(data: bytes, settings: Settings) -> tuple[int, tuple[int, ...], float]:
    start_time = time.process_time()
    routes = read_pdf(data, settings).routes
    return len(routes), tuple(route.number for route in routes if route.needs_ocr), time.process_time() - start_time


def _measure_ocr_page_seconds(sample: list[PdfMeasurement], settings: Settings) -> float:
    """Return the mean CPU time per page. Each is recognized twice, to exclude loading the models that it needs."""
    pages = [(pdf, number) for pdf in sample for number in pdf.ocr_page_numbers]
    timed_pages = random.Random(0).sample(pages, min(TIMED_PAGE_COUNT, len(pages)))
    durations = []
    for pdf, number in timed_pages:
        for _, data in _read_pdf_bytes(pdf.source, filter(None, [pdf.record]), settings):
            if isinstance(data, bytes):
                for _ in range(2):
                    start_time = sum(os.times()[:4])
                    list(recognize_pdfs([RoutedPdf("", data, [number])], settings))
                durations.append(sum(os.times()[:4]) - start_time)
    return statistics.fmean(durations or [0])


def _read_pdf_bytes(
    source: Source, records: Iterable[InputRecord], settings: Settings
) -> Iterator[tuple[InputRecord, bytes | DocumentError]]:
    with tempfile.TemporaryDirectory() as empty_corpus_directory:
        yield from read_records(source, records, settings, open_storage(empty_corpus_directory))
