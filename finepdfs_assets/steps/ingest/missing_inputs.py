"""Finds the inputs of the previous build whose files are no longer in the source."""

from dataclasses import replace

from finepdfs_assets.corpus.fingerprint import compute_fingerprint
from finepdfs_assets.corpus.manifest import Shard
from finepdfs_assets.corpus.source import Source
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.pipeline.partition_build import PartitionBuild
from finepdfs_assets.settings import Settings
from finepdfs_assets.stages.ingest.files import decode_location
from finepdfs_assets.stages.ingest.sources import SourceMissingError, SourcePart, list_parts
from finepdfs_assets.steps.ingest.scan_tables import (
    PDF_TABLES,
    SCAN_PREFIX,
    is_retained,
    list_input_files,
    read_rows,
)


def list_reachable_parts(source: Source, settings: Settings) -> list[SourcePart] | None:
    """Return None if `source` doesn't exist or holds no files."""
    try:
        return list_parts(source, settings)
    except SourceMissingError:
        return None


def find_missing_inputs(
    build: PartitionBuild, previous_scans: list[Shard], scans: list[Shard], is_confirmed: bool
) -> list[tuple[Shard, list[str]]]:
    """Return each of `previous_scans` that has missing inputs, with their uids.

    An input is missing unless its content is still in the source, its file was changed, or its file now belongs to a
    nested source.
    """
    current_files = {shard.fingerprint: shard.files for shard in scans}
    changed_shards = [shard for shard in previous_scans if current_files.get(shard.fingerprint) != shard.files]
    if not changed_shards:
        return []
    intact_fingerprints = {shard.fingerprint for shard in build.corpus.list_shards(build.step_name, build.partition)}
    if not is_confirmed and any(
        is_retained(shard) and shard.fingerprint not in intact_fingerprints for shard in changed_shards
    ):
        raise FinepdfsError(
            f"raw_pdfs of {build.partition} is damaged, and files of the source are missing. Restore them and run: "
            f"finepdfs build --drop-missing {build.partition}"
        )
    present_files = _PresentFiles(build, scans)
    candidates = [
        (shard, present_files.select_absent_rows(shard))
        for shard in changed_shards
        if shard.fingerprint in intact_fingerprints
    ]
    # An anti-join that reads one file at a time, so that memory grows with the candidates and not with the source.
    keys = {row[column] for _, rows in candidates for row in rows for column in ("uid", "digest")}
    for row in read_rows(build.corpus, list_input_files(scans) if keys else (), ["uid", "digest"]):
        keys.difference_update(row.values())
    missing = [(shard, [row["uid"] for row in rows if keys.issuperset(row.values())]) for shard, rows in candidates]
    return [(shard, uids) for shard, uids in missing if uids]


class _PresentFiles:
    """The files that still provide inputs to this source or a nested one, or that exceed `limits.file_mb`."""

    def __init__(self, build: PartitionBuild, scans: list[Shard]) -> None:
        self.corpus = build.corpus
        source = build.corpus.get_sources()[build.partition]
        rows = read_rows(build.corpus, list_input_files(scans, PDF_TABLES), ["location", "size"])
        self.locations = {row["location"] for row in rows if row["size"]}
        oversized_shards = [shard for shard in scans if "too_large" in shard.ledger.get("failed", {})]
        rows = read_rows(build.corpus, list_input_files(oversized_shards, ["ledger"]), ["url", "reason"])
        self.oversized_urls = {row["url"] for row in rows if row["reason"] == "too_large"}
        self.nested_files = {path for path in source.nested_paths if not path.endswith("/")}
        self.nested_directories = tuple(path for path in source.nested_paths if path.endswith("/"))
        # Text rows store no location. A file is identified by its own shard's name, or else by `file_path`.
        paths = {
            f"{SCAN_PREFIX}{part.name}": part.entries[0].path
            for part in list_reachable_parts(replace(source, nested_paths=()), build.settings) or ()
            if part.name.endswith(compute_fingerprint(part.entries[0].path))
        }
        self.nested_shard_names = {name for name, path in paths.items() if self._is_nested(path)}
        self.shard_names = {shard.name for shard in scans if shard.get_files("texts")} | {
            shard.name for shard in oversized_shards
        }
        self.shard_names &= paths.keys()
        grouped_files = list_input_files((shard for shard in scans if shard.name not in paths), ["texts"])
        self.text_paths = {row["file_path"] for row in read_rows(build.corpus, grouped_files, ["file_path"])}

    def select_absent_rows(self, shard: Shard) -> list[dict[str, str]]:
        """Return `uid` and `digest` of the inputs of `shard` whose files are absent.

        A new file that takes the path of a retained one is another file, so it doesn't replace the retained input.
        """
        if shard.name in self.nested_shard_names:
            return []
        is_replaceable = not is_retained(shard)
        text_files = [] if is_replaceable and shard.name in self.shard_names else shard.get_files("texts")
        absent_rows = [
            {"uid": row["uid"], "digest": row["digest"]}
            for row in read_rows(self.corpus, text_files, ["uid", "digest", "file_path"])
            if not (is_replaceable and row["file_path"] in self.text_paths) and not self._is_nested(row["file_path"])
        ]
        for row in read_rows(self.corpus, list_input_files([shard], PDF_TABLES), ["uid", "digest", "url", "location"]):
            is_replaced = is_replaceable and (row["location"] in self.locations or row["url"] in self.oversized_urls)
            if not is_replaced and not self._is_nested(decode_location(row["location"])):
                absent_rows.append({"uid": row["uid"], "digest": row["digest"]})
        return absent_rows

    def _is_nested(self, path: str) -> bool:
        return path in self.nested_files or path.startswith(self.nested_directories)
