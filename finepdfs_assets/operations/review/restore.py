"""Undoes changes with `keep` decisions, so that they stay undone in every later build."""

from collections.abc import Collection
from typing import Any

from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.stages.clean.decisions import RESTORE_NOTE, Decision, DecisionType
from finepdfs_assets.steps.clean import CLEANED, CLEANUP_PLAN
from finepdfs_assets.steps.clean.reviews import record_decisions
from finepdfs_assets.steps.language.index import get_languages

CHANGE_COLUMNS = ["id", "url", "action", "reason", "text_sha256_before"]


def record_restores(corpus: Corpus, names: Collection[str] = (), reasons: Collection[str] = ()) -> list[dict[str, Any]]:
    """Record a `keep` decision for each matching change, and return those changes.

    `names` are ids, URLs or file names. If both `names` and `reasons` are empty, every change matches.
    """
    manifests = filter(None, (corpus.get_manifest(CLEANED, language) for language in get_languages(corpus)))
    files = [file for manifest in manifests for file in manifest.get_files("changes")]
    changes = [change for file in files for change in corpus.read_table(file, CHANGE_COLUMNS).to_pylist()]
    requested_names = set(names)
    if unknown_names := sorted(requested_names.difference(*map(_get_identifiers, changes))):
        raise FinepdfsError(
            f"The cleaned copy has no change to {unknown_names[0]}, so nothing was restored. "
            "datasets/cleaned/cleanup-plan.jsonl lists the changes."
        )
    selected_changes = [
        change
        for change in changes
        if not (requested_names or reasons) or requested_names & _get_identifiers(change) or change["reason"] in reasons
    ]
    if selected_changes:
        record_decisions(corpus, list(map(_create_keep_decision, selected_changes)), "restore")
    return selected_changes


def count_core_removals(corpus: Corpus) -> int:
    plans = filter(None, (corpus.get_manifest(CLEANUP_PLAN, language) for language in get_languages(corpus)))
    return int(sum(plan.sum_counts("bucket_core") for plan in plans))


def _get_identifiers(change: dict[str, Any]) -> set[str]:
    url = change["url"] or change["id"]
    return {change["id"], url, url.rpartition("/")[2]}


def _create_keep_decision(change: dict[str, Any]) -> Decision:
    note = f"{RESTORE_NOTE} was {change['reason']}"
    return Decision(DecisionType.KEEP, change["id"], change["url"] or "", change["text_sha256_before"], note=note)
