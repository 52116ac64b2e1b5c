"""Stores the failed checks that a reviewer has accepted."""

import getpass
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated

from pydantic import Field, TypeAdapter

from finepdfs_assets.corpus.control_files import ACCEPTANCES_FILE
from finepdfs_assets.corpus.manifest import CheckResult, Manifest
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.errors import FinepdfsError


@dataclass(frozen=True)
class Acceptance:
    step: str
    partition: str
    check: str
    value: Annotated[float, Field(alias="figure")]
    version: str
    reason: str
    reviewer: str
    date: str

    def matches_result(self, manifest: Manifest, result: CheckResult) -> bool:
        """Accept a fraction while it does not rise, and a count only for the accepted data version."""
        if (self.step, self.partition, self.check) != (manifest.step, manifest.partition, result.check):
            return False
        return result.value <= self.value and (bool(result.limit) or manifest.version == self.version)


def load_acceptances(corpus: Corpus) -> list[Acceptance]:
    """Return every acceptance, oldest first."""
    if ACCEPTANCES_FILE not in corpus.cache:
        corpus.cache[ACCEPTANCES_FILE] = corpus.read_json(ACCEPTANCES_FILE, list[Acceptance]) or []
    return corpus.cache[ACCEPTANCES_FILE]


def find_acceptance(corpus: Corpus, manifest: Manifest, result: CheckResult) -> Acceptance | None:
    return next((entry for entry in reversed(load_acceptances(corpus)) if entry.matches_result(manifest, result)), None)


def record_acceptance(corpus: Corpus, manifest: Manifest, result: CheckResult, reason: str, reviewer: str = "") -> None:
    """Append an acceptance of `result`. The caller holds the corpus's lock."""
    if not reason.strip():
        raise FinepdfsError("Give a reason. It is recorded for whoever uses the datasets after you.")
    entry = Acceptance(
        manifest.step,
        manifest.partition,
        result.check,
        result.value,
        manifest.version,
        reason.strip(),
        reviewer.strip() or getpass.getuser(),
        datetime.now(UTC).isoformat(timespec="seconds"),
    )
    corpus.write_json(
        ACCEPTANCES_FILE, TypeAdapter(list[Acceptance]).dump_python([*load_acceptances(corpus), entry], by_alias=True)
    )
    del corpus.cache[ACCEPTANCES_FILE]
