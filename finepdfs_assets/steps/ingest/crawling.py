"""Scans a crawl. Each scan is a stored shard, so no request to Common Crawl is repeated."""

import math
from collections.abc import Iterator

import pyarrow as pa

from finepdfs_assets.corpus.document import InputRecord, RejectedInput
from finepdfs_assets.corpus.fingerprint import compute_fingerprint
from finepdfs_assets.corpus.manifest import Shard, ShardFile
from finepdfs_assets.corpus.writer import ShardWriter
from finepdfs_assets.pipeline.partition_build import PartitionBuild
from finepdfs_assets.pipeline.task import Task, define_task
from finepdfs_assets.stages.ingest import index
from finepdfs_assets.stages.ingest.crawl import PUBLISHED_BASE_URI, has_usable_index, is_in_sample, select_crawl_files
from finepdfs_assets.stages.ingest.crawl_client import CommonCrawlClient
from finepdfs_assets.stages.ingest.files import create_document_id
from finepdfs_assets.stages.ingest.warc import WarcScanner
from finepdfs_assets.steps.ingest.inputs import store_inputs
from finepdfs_assets.steps.takedown.hooks import withhold_inputs

MAX_RECORD_MB = 64  # far above any crawl's truncation limit, so that changing `limits.file_mb` repeats no scan
CANDIDATES_PER_TASK = 2000
UNGROUPED_WARC_COUNT = 256  # these get one task each, so that a small sample uses all cores
WARCS_PER_TASK = 16
WARNING_FILE_COUNT = 250


def scan_crawl(build: PartitionBuild, crawl: str) -> list[Shard]:
    [listing] = build.run_tasks([Task("paths", list_files, crawl)], in_process=True)
    paths = build.corpus.read_bytes(listing.files[0]).decode().split()
    sampled_files = select_crawl_files(crawl, paths, build.settings.crawl.sample)
    if len(sampled_files) > WARNING_FILE_COUNT and build.settings.execution.executor == "local":
        build.context.progress.report_warning(
            f"{crawl} contains millions of PDFs. To try a few first: --set crawl.sample=0.0001"
        )
    limit_mb = min(MAX_RECORD_MB, build.settings.limits.file_mb)
    if not has_usable_index(crawl):
        groups = [[file] for file in sampled_files[:UNGROUPED_WARC_COUNT]]
        groups += [
            sampled_files[number : number + WARCS_PER_TASK]
            for number in range(UNGROUPED_WARC_COUNT, len(sampled_files), WARCS_PER_TASK)
        ]
        return build.run_tasks(
            [
                Task(f"scan-{number}", scan_warcs, crawl, group, limit_mb).set_weight(len(group))
                for number, group in enumerate(groups)
            ]
        )
    search_shards = build.run_tasks(
        [Task(f"index-{number}", search_index, *file) for number, file in enumerate(sampled_files)]
    )
    return build.run_tasks(
        [
            Task(f"scan-{file.checksum}-{group}", locate_records, crawl, file, group, limit_mb)
            for shard in search_shards
            for file in shard.get_files("candidates")
            for group in range(math.ceil(file.row_count / CANDIDATES_PER_TASK))
        ]
    )


@define_task("list_files")
def list_files(writer: ShardWriter, crawl: str) -> None:
    writer.write_bytes("paths", "\n".join(CommonCrawlClient(writer.settings).list_crawl_files(crawl)).encode(), ".txt")


@define_task("search_index")
def search_index(writer: ShardWriter, path: str, fraction: float) -> None:
    rows = pa.concat_tables(
        [
            index.CANDIDATES_SCHEMA.empty_table(),
            *index.iter_pdf_candidates(CommonCrawlClient(writer.settings), path, fraction),
        ]
    )
    if rows:
        writer.write_table(
            "candidates",
            [rows.slice(offset, CANDIDATES_PER_TASK) for offset in range(0, len(rows), CANDIDATES_PER_TASK)],
        )


@define_task("locate_records")
def locate_records(writer: ShardWriter, crawl: str, file: ShardFile, group: int, limit_mb: int) -> None:
    rows_by_id = {
        index.create_fallback_id(row): row for row in writer.corpus.read_table(file, row_group=group).to_pylist()
    }
    identities = [
        {
            "uid": compute_fingerprint(writer.partition, record_id),
            "id": record_id,
            "url": row["url"],
            "digest": index.parse_digest(row) or record_id,
        }
        for record_id, row in rows_by_id.items()
    ]
    allowed_ids = withhold_inputs(writer, pa.Table.from_pylist(identities))["id"].to_pylist()
    writer.add_counts(inputs=len(rows_by_id) - len(allowed_ids))
    client = CommonCrawlClient(writer.settings)
    store_inputs(
        writer,
        crawl,
        (index.locate_record(client, crawl, rows_by_id[record_id], limit_mb) for record_id in allowed_ids),
    )


@define_task("scan_warcs")
def scan_warcs(writer: ShardWriter, crawl: str, warcs: list[tuple[str, float]], limit_mb: int) -> None:
    client = CommonCrawlClient(writer.settings)

    def iter_inputs() -> Iterator[InputRecord | RejectedInput]:
        for path, fraction in warcs:
            uri = PUBLISHED_BASE_URI + path
            try:
                with client.open_file(path) as stream:
                    items = WarcScanner(uri, path, limit_mb, crawl).scan_stream(stream)
                    yield from (item for item in items if is_in_sample(item.url, fraction))
            except FileNotFoundError:
                yield RejectedInput(
                    create_document_id(uri), uri, "unreadable", "the WARC doesn't exist", transient=True
                )

    store_inputs(writer, crawl, iter_inputs())
