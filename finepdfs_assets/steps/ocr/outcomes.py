"""The stored table of OCR outcomes."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import fields

import pyarrow as pa

from finepdfs_assets.corpus.manifest import ShardFile
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.stages.ocr.outcome import Outcome, Status

OUTCOMES = pa.schema(
    [("digest", pa.string()), ("number", pa.int64()), ("characters", pa.int64()), ("transient", pa.bool_())]
    + [(name, pa.string()) for name in ("status", "text", "extractor", "reason", "detail", "reader", "attempt")]
)


def read_outcomes(corpus: Corpus, files: Iterable[ShardFile]) -> dict[str, list[Outcome]]:
    """Return the page outcomes of each PDF, keyed by its digest."""
    outcomes = defaultdict(list)
    for row in corpus.read_tables(files, OUTCOMES).to_pylist():
        row["status"] = Status(row["status"])
        outcomes[row["digest"]].append(Outcome(*(row[field.name] for field in fields(Outcome) if field.compare)))
    return dict(outcomes)
