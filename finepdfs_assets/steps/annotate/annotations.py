"""Reads the columns that annotators have stored."""

import base64
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import pyarrow as pa

from finepdfs_assets.corpus.file_index import FileIndex
from finepdfs_assets.corpus.keys import KeyRange
from finepdfs_assets.corpus.manifest import Manifest, ShardFile
from finepdfs_assets.corpus.schema import STRING
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.stages.release.privacy.columns import redact_metadata
from finepdfs_assets.steps.dedup.lookup import take_rows

KEYS = pa.schema([("uid", STRING), ("input_hash", STRING)])
"""The columns of an `annotations` table that are not published."""


@dataclass(frozen=True)
class ShardAnnotations:
    """One annotator's files for one shard."""

    schema: str
    """The encoded schema of the whole language."""
    files: tuple[ShardFile, ...]


class AnnotationIndex:
    """The annotations of one language. Raises `FinepdfsError` if two annotators return the same column."""

    def __init__(self, manifests: Iterable[Manifest]) -> None:
        self._files: list[tuple[str, FileIndex]] = []
        annotators_by_column: dict[str, str] = {}
        for manifest in manifests:
            self._files.append((manifest.summary["schema"], FileIndex(manifest.get_files("annotations"))))
            for name in decode_schema(manifest.summary["schema"]).names:
                if (other := annotators_by_column.setdefault(name, manifest.step)) != manifest.step:
                    raise FinepdfsError(f"annotators.{other} and annotators.{manifest.step} both return {name}.")

    def __getitem__(self, key_range: KeyRange) -> tuple[ShardAnnotations, ...]:
        return tuple(ShardAnnotations(schema, files[key_range]) for schema, files in self._files)


def append_annotations(
    corpus: Corpus, rows: pa.Table, uids: pa.ChunkedArray, annotations: Sequence[ShardAnnotations]
) -> pa.Table:
    """Return `rows`, which belong to `uids`, with the redacted columns of `annotations`."""
    for annotation in annotations if len(rows) else ():
        schema = decode_schema(annotation.schema)
        table = take_rows(pa.concat_tables(corpus.read_table(file) for file in annotation.files), uids)
        for field, column in zip(schema, redact_metadata(table.select(schema.names).cast(schema)), strict=True):
            rows = rows.append_column(field, column)
    return rows


def encode_schema(schema: pa.Schema) -> str:

    return base64.b64encode(schema.remove_metadata().serialize()).decode()


def decode_schema(encoded: str) -> pa.Schema:
    return pa.ipc.read_schema(pa.py_buffer(base64.b64decode(encoded)))
