"""The files that make `datasets/cleaned` verifiable: its plan, contract, checkpoint and audit summary."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from finepdfs_assets.corpus.fingerprint import compute_checksum
from finepdfs_assets.corpus.manifest import ShardFile
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.stages.release.privacy.columns import map_strings
from finepdfs_assets.stages.release.privacy.redact import redact_url
from finepdfs_assets.steps.clean import CLEANED, CLEANUP_PLAN, EMBEDDINGS
from finepdfs_assets.steps.clean.tables import ACTIONS, get_source_files
from finepdfs_assets.steps.language.index import get_languages
from finepdfs_assets.steps.release import CORPUS_ROWS

PLAN_PATH = "cleanup-plan.jsonl"
CONTRACT_PATH = "cleanup-contract.json"
CHECKPOINT_PATH = "_checkpoints/cleanup.json"
CONTRACT_FORMAT_VERSION = 1
PLAN_COLUMNS = [*ACTIONS.names, "text_sha256_after"]
REPETITION_COUNT_NAMES = (
    "documents",
    "characters",
    "repeated_characters",
    "documents_with_loops",
    "mostly_repeated_documents",
)
TOTAL_COUNT_NAMES = ("documents", "removed", "removed_tokens", "repaired", "cut_tokens")
RULES = {
    "removal": "A template matched, a reviewer marked the document as spam, or it lies in an approved core whose "
    "random sample passed. Documents marked useful are never removed.",
    "repair": "Each span holds exact copies of the witness that stands before it. Every distinct whitespace-normalised "
    "paragraph, which is a line that isn't blank, survives.",
    "spans": "Code-point offsets into the source's text, the end exclusive.",
    "repaired_rows": "text is edited, page_ends remapped and token_count null. Other fields describe the original.",
    "unchanged_rows": "Every field is the source's, and the rows keep their order.",
    "checksums": "XXH3-128 of a file's bytes. Paths are relative to the folder that holds full/ and cleaned/.",
}


def build_audit_files(corpus: Corpus, languages: Sequence[str]) -> dict[str, bytes]:
    """Return path under `datasets/cleaned` -> content, for a release of `languages`."""
    plan_lines, batches, sources = [], [], []
    config: dict[str, Any] = {}
    totals = Counter(dict.fromkeys(TOTAL_COUNT_NAMES, 0))
    cores: dict[str, Any] = {}
    repetition = {}
    for language in languages:
        source, embeddings, plan, cleaned = (
            corpus.get_manifest(step, language) for step in (CORPUS_ROWS, EMBEDDINGS, CLEANUP_PLAN, CLEANED)
        )
        assert source and embeddings and plan and cleaned
        config = {"models": embeddings.models | cleaned.models, "settings": plan.settings | cleaned.settings}
        totals.update({name: int(cleaned.sum_counts(name)) for name in TOTAL_COUNT_NAMES})
        repetition[language] = {name: int(plan.sum_counts(name)) for name in REPETITION_COUNT_NAMES}
        cores |= plan.summary["cores"]
        for file, shard in zip(get_source_files(source), cleaned.shards, strict=True):
            sources.append(_describe_file(file))
            batches.append(
                {"source": file.published_name} | {f.table: _describe_file(f) for f in shard.files if f.row_count}
            )
            for changes in shard.get_files("changes"):
                plan_lines += [
                    format_plan_line(change) for change in corpus.read_table(changes, PLAN_COLUMNS).to_pylist()
                ]
    files = {
        PLAN_PATH: "".join(plan_lines).encode(),
        "audit/repetition.json": _encode_json(repetition),
        "audit/cores.json": _encode_json(cores),
    }
    files[CONTRACT_PATH] = _encode_json(
        {"format": CONTRACT_FORMAT_VERSION, "rules": RULES, **map_strings(redact_url, config), "totals": totals}
        | {"plan_checksum": compute_checksum(files[PLAN_PATH]), "source": sources}
    )
    withheld_languages = sorted(get_languages(corpus).keys() - set(languages))
    files[CHECKPOINT_PATH] = _encode_json(
        {"status": "incomplete" if withheld_languages else "complete", "withheld_languages": withheld_languages}
        | {"contract_checksum": compute_checksum(files[CONTRACT_PATH]), "batches": batches}
    )
    return files


def format_plan_line(change: Mapping[str, Any]) -> str:
    record = {name: change[name] for name in PLAN_COLUMNS}
    record["evidence"] = json.loads(record.pop("evidence_json"))
    return json.dumps(record) + "\n"


def _describe_file(file: ShardFile) -> dict[str, Any]:
    return {"file": file.published_name, "checksum": file.checksum, "rows": file.row_count}


def _encode_json(value: Any) -> bytes:
    return json.dumps(value, indent=1).encode() + b"\n"
