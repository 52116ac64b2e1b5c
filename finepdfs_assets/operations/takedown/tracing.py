"""Hashes the text of withheld PDFs, so that copies in other bytes are recognised.

A PDF that was listed before it had text, or before the extraction engine changed, has no hash of the text that a copy
gets now. It is extracted in a worker's memory, and only the hashes are stored.
"""

from functools import partial
from itertools import batched

import pyarrow as pa
import pyarrow.compute as pc

from finepdfs_assets.corpus.document import InputRecord, join_pages
from finepdfs_assets.corpus.fingerprint import compute_fingerprint
from finepdfs_assets.corpus.schema import STRING
from finepdfs_assets.corpus.source import Source
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.errors import DocumentError, FinepdfsError
from finepdfs_assets.execution.isolation import get_worker_sandbox
from finepdfs_assets.pipeline.context import BuildContext
from finepdfs_assets.settings import Settings
from finepdfs_assets.stages.extract.postprocess import finish_pages
from finepdfs_assets.stages.ingest.sources import read_records
from finepdfs_assets.stages.ocr.outcome import assemble_document
from finepdfs_assets.steps.extract import TEXT_EXTRACTIONS
from finepdfs_assets.steps.extract.reading import read_pdf
from finepdfs_assets.steps.ingest import RAW_PDFS
from finepdfs_assets.steps.ingest.raw_pdfs import parse_record
from finepdfs_assets.steps.ocr import OCR_EXTRACTIONS, recognition
from finepdfs_assets.steps.takedown.matcher import hash_text
from finepdfs_assets.steps.takedown.search import get_reader_fingerprint
from finepdfs_assets.steps.takedown.takedown_list import IMPORTED, REASON, Trace, add_traces, load_takedowns

PDFS_PER_CALL = 16


def trace_withheld_pdfs(context: BuildContext, source: str) -> None:
    """Add a trace for each withheld PDF of `source` that has none from the source's current reader."""
    corpus = context.corpus
    raw_manifest = corpus.get_manifest(RAW_PDFS, source)
    if (
        raw_manifest is None
        or REASON not in raw_manifest.count_reasons("dropped")
        or not (reader := get_reader_fingerprint(context, source))
    ):
        return
    takedowns = load_takedowns(corpus)
    failed_reader = compute_fingerprint(reader, context.graph.get_step(TEXT_EXTRACTIONS).get_state(context, source))
    traces = takedowns.traces
    traced_digests = traces["digest"].filter(pc.is_in(traces["reader"], pa.array([reader, failed_reader, IMPORTED])))
    untraced_digests = pa.array(set(traces["digest"].to_pylist()) - set(traced_digests.to_pylist()), STRING)
    records: dict[str, InputRecord] = {}
    for file in raw_manifest.get_files("found") + raw_manifest.get_files("truncated") if len(untraced_digests) else ():
        if pc.any(is_untraced := pc.is_in(corpus.read_table(file, ["digest"])["digest"], untraced_digests)).as_py():
            records |= {
                row["digest"]: parse_record(row) for row in corpus.read_table(file).filter(is_untraced).to_pylist()
            }
    trace_batch = partial(_trace_pdfs, corpus, context.settings, corpus.get_sources()[source], reader, failed_reader)
    calls = [partial(trace_batch, batch) for batch in batched(records.values(), PDFS_PER_CALL, strict=False)]
    new_traces: list[Trace] = []
    try:
        for _, batch_traces in context.pool.run_calls(
            calls, context.graph.get_step(OCR_EXTRACTIONS).needs_gpu(context.settings)
        ):
            new_traces += [trace | {"entry": takedowns.entries_by_hash[trace["digest"]]} for trace in batch_traces]
    except FinepdfsError as error:
        context.progress.report_warning(f"Taken-down PDFs of {source} were not hashed, so copies may remain: {error}")
    add_traces(corpus, sorted(new_traces, key=lambda trace: trace["digest"]))


def _trace_pdfs(
    corpus: Corpus,
    settings: Settings,
    source: Source,
    reader: str,
    failed_reader: str,
    records: tuple[InputRecord, ...],
) -> list[Trace]:
    """Return a trace for each of `records`, except after a transient fault, which the next build retries."""
    traces = []
    for record, data in read_records(source, records, settings, corpus.storage):
        if isinstance(data, DocumentError):
            continue
        trace: Trace = {"digest": record.digest, "reader": failed_reader}
        try:
            extraction = get_worker_sandbox(settings.limits).call_function(read_pdf, data, settings)
        except DocumentError:
            traces.append(trace)
            continue
        outcomes = []
        if any(route.needs_ocr for route in extraction.routes):
            with recognition.start_engine_server(settings, keep_alive=True) as served_settings:
                outcomes = recognition.recognize_pdf(data, extraction, served_settings)
        if any(outcome.transient for outcome in outcomes):
            continue
        assembly = assemble_document(extraction, outcomes)
        if assembly.outcome == "kept" and (pages := finish_pages(assembly.pages)):
            trace |= hash_text(join_pages(pages)[0], settings.dedup) | {"reader": reader}
        traces.append(trace)
    return traces
