"""The removals and repairs of the cleaned dataset, as the report lists them."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.operations.current_manifests import iter_current_frames
from finepdfs_assets.steps.clean import CLEANED


@dataclass(frozen=True)
class Change:
    id: str
    url: str | None
    language: str
    action: str
    reason: str
    reviewer: str
    note: str

    @property
    def summary(self) -> str:
        return f"{'removed from' if self.action == 'remove' else 'repaired in'} cleaned: {self.reason}"


def iter_changes(corpus: Corpus) -> Iterator[Change]:
    columns = ["id", "url", "language", "action", "reason", "evidence_json"]
    for frame in iter_current_frames(corpus, "changes", columns, CLEANED):
        for id, url, language, action, reason, evidence_json in frame.iter_rows():
            evidence = json.loads(evidence_json)
            decisions = list(evidence.get("reviewed", {}).values()) if action == "repair" else [evidence]
            decision = decisions[0] if decisions else {}
            yield Change(id, url, language, action, reason, decision.get("reviewer") or "", decision.get("note") or "")
