"""The tables of the cleaning steps. Each file of `corpus` has one file of each, with the same rows in order."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from finepdfs_assets.corpus.manifest import Manifest, ShardFile
from finepdfs_assets.corpus.schema import BOOL, INT, STRING
from finepdfs_assets.stages.clean.decisions import DECISION_COLUMNS, Decision, DecisionType
from finepdfs_assets.stages.clean.loops import Loop

MAX_IN_PROCESS_BYTES = 200_000
"""Cleaning a language with fewer compressed bytes than this takes less time than dispatching it to a worker."""

LOOP = pa.struct([("start", INT), ("kept_end", INT), ("end", INT), ("copies", INT), ("signature", STRING)])
IDENTIFIER_FIELDS = [("id", STRING), ("url", STRING), ("text_sha256", STRING)]
SCANS = pa.schema(
    [
        *IDENTIFIER_FIELDS,
        ("characters", INT),
        ("repeated_characters", INT),
        ("template", STRING),
        ("phrases", pa.list_(STRING)),
        ("loops", pa.list_(LOOP)),
    ]
)
"""The stored table also has the ranker's `words` and `sketch`."""
SCORES = pa.schema(
    [
        ("id", STRING),
        ("ad_score", pa.float32()),
        ("coarse_bucket", pa.int32()),
        ("fine_bucket", pa.int32()),
        ("repeated_share", pa.float32()),
    ]
)

# These tables are sparse: they have rows only for the affected documents.
MATCHED_DECISIONS = pa.schema(
    [("source_file", STRING), ("source_row", INT), *((name, STRING) for name in DECISION_COLUMNS)]
)
SPAN = pa.struct([(name, INT) for name in ("start", "end", "witness_start", "witness_end", "copies")])
ACTIONS = pa.schema(
    [
        ("id", STRING),
        ("action", STRING),
        ("reason", STRING),
        ("source_file", STRING),
        ("source_row", INT),
        ("spans", pa.list_(SPAN)),
        ("text_sha256_before", STRING),
        ("evidence_json", STRING),
    ]
)
CHANGES = pa.schema(
    [
        *ACTIONS,
        ("text_sha256_after", STRING),
        ("url", STRING),
        ("language", STRING),
        ("embedding_index", INT),
        ("original_metadata_json", STRING),
        ("original_content_tokens", INT),
        ("cleaned_content_tokens", INT),
        ("needs_reembedding", BOOL),
    ]
)


@dataclass(frozen=True)
class ShardInputs:
    """One file of `corpus`, and the files derived from it that don't depend on decisions."""

    source: ShardFile
    vectors: ShardFile
    scans: ShardFile

    @property
    def name(self) -> str:
        return self.source.published_name


def compute_sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def get_source_files(manifest: Manifest) -> list[ShardFile]:
    """Return the non-empty files of a language's `corpus` manifest, in key order."""
    return [file for file in manifest.get_files("rows") if file.row_count]


def should_run_in_process(files: Iterable[ShardFile]) -> bool:
    return sum(file.size for file in files) < MAX_IN_PROCESS_BYTES


def to_vector_column(vectors: np.ndarray) -> pa.Array:
    return pa.FixedSizeListArray.from_arrays(pa.array(vectors.ravel()), vectors.shape[1])


def to_matrix(table: pa.Table, name: str = "vector") -> np.ndarray:
    column = table[name].combine_chunks()
    return column.flatten().to_numpy().reshape(len(table), column.type.list_size).astype(np.float32)


def parse_loops(scan: Mapping[str, Any]) -> list[Loop]:
    return [Loop(**loop) for loop in scan["loops"]]


def group_decisions_by_row(matched_decisions: pa.Table) -> dict[str, dict[int, list[Decision]]]:
    """Return source file -> row index -> the decisions on that document."""
    decisions_by_file: dict[str, dict[int, list[Decision]]] = {}
    for row in matched_decisions.to_pylist():
        decision = Decision(DecisionType(row["decision"]), *(row[name] for name in DECISION_COLUMNS[1:]))
        decisions_by_file.setdefault(row["source_file"], {}).setdefault(row["source_row"], []).append(decision)
    return decisions_by_file
