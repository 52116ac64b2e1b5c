"""Matches review decisions to documents, and tests the purity of the cores of approved buckets."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from finepdfs_assets.corpus.schema import INT, STRING
from finepdfs_assets.corpus.writer import ShardWriter
from finepdfs_assets.pipeline.task import define_task
from finepdfs_assets.stages.clean.actions import get_label_decision
from finepdfs_assets.stages.clean.cores import measure_purity
from finepdfs_assets.stages.clean.decisions import Decision
from finepdfs_assets.stages.release.privacy.redact import redact_note, redact_url, to_public_id
from finepdfs_assets.steps.clean.reviews import Reviews
from finepdfs_assets.steps.clean.tables import MATCHED_DECISIONS, ShardInputs

CORE_MEMBERS = pa.schema([("source_file", STRING), ("source_row", INT), ("bucket", STRING)])


@define_task("write_rulings")
def write_matched_decisions(
    writer: ShardWriter, all_inputs: Sequence[ShardInputs], version: str, reviews: Reviews
) -> dict[str, Any]:
    """Return each approved core's purity, by bucket. `version` represents `reviews` in the task's fingerprint."""
    index = reviews.index
    cores = [core for core in reviews.cores if core.language == writer.partition and index.is_approved(core.bucket)]
    bucket_by_hash = {member: core.bucket for core in cores for member in core.members}
    ids, hashes = pa.array(list(index.by_id), STRING), pa.array([*index.by_text, *bucket_by_hash], STRING)
    matched_decisions, members = [], []
    # A sampled document's label counts even after the document was removed from the corpus.
    labels = {
        text_hash: label for text_hash, decisions in index.by_text.items() if (label := get_label_decision(decisions))
    }
    for inputs in all_inputs if reviews.decisions else ():
        identifiers = writer.corpus.read_table(inputs.scans, ["id", "url", "text_sha256"])
        row_indices = np.flatnonzero(
            pc.or_(pc.is_in(identifiers["id"], ids), pc.is_in(identifiers["text_sha256"], hashes)).to_numpy()
        )
        for row_index, document in zip(row_indices.tolist(), identifiers.take(row_indices).to_pylist(), strict=True):
            location, text_hash = {"source_file": inputs.name, "source_row": row_index}, document["text_sha256"]
            decisions = index.get_document_decisions(**document)
            matched_decisions += [location | asdict(redact_decision(decision)) for decision in decisions]
            if label := get_label_decision(decisions):
                labels[text_hash] = label
            if text_hash in bucket_by_hash:
                members.append(location | {"bucket": bucket_by_hash[text_hash]})
    writer.write_table(
        "rulings",
        pa.Table.from_pylist(matched_decisions, MATCHED_DECISIONS),
        publish_directory=f"cleaned/audit/decisions/{writer.partition}",
    )
    if members:
        writer.write_table("members", pa.Table.from_pylist(members, CORE_MEMBERS))
    min_purity = writer.settings.clean.core_min_purity
    return {
        core.bucket: {"members": len(core.members), "min_score": core.min_score, "min_purity": min_purity}
        | asdict(measure_purity(core, labels, min_purity))
        for core in cores
    }


def redact_decision(decision: Decision) -> Decision:
    """Redact `decision`: its note may quote the document or its path, and its reviewer may be an e-mail address."""
    url = redact_url(decision.url) or ""
    redacted_fields: dict[str, Any] = {
        name: redact_note(getattr(decision, name)) for name in ("loop", "reviewer", "note")
    }
    return replace(decision, id=to_public_id(decision.id), url=url, **redacted_fields)
