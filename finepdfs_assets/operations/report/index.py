"""The list of all inputs that the report's search box reads."""

import base64
import gzip
import json
from collections.abc import Mapping

import pyarrow.compute as pc

from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.operations.current_manifests import iter_current_frames
from finepdfs_assets.operations.explain.inputs import iter_inputs
from finepdfs_assets.operations.status import BLOCKED, NOT_BUILT, Status
from finepdfs_assets.stages.release.privacy.redact import redact_url, to_public_id
from finepdfs_assets.steps.language import LID_SHARDS
from finepdfs_assets.steps.takedown.takedown_list import REASON as TAKEN_DOWN

MAX_INDEXED_INPUTS = 250_000  # about 10 MB of the page; a larger corpus is searched with --find


def build_search_index(corpus: Corpus, status: Status, changes: Mapping[str, str]) -> str | None:
    """Return base64 of gzipped JSON: [url, id, language, outcome] of each input. Return None above the limit.

    `changes` maps an id to its change in the cleaned dataset. Inputs that were taken down are omitted.
    """
    if status.inputs > MAX_INDEXED_INPUTS:
        return None
    exclusions: dict[str, str] = {}
    for frame in iter_current_frames(corpus, "ledger", ["uid", "outcome", "reason"]):
        exclusions |= {uid: f"{outcome}: {reason}" for uid, outcome, reason in frame.iter_rows()}
    languages: dict[str, str] = {}
    for frame in iter_current_frames(corpus, "documents", ["uid", "language"], LID_SHARDS):
        languages |= frame.iter_rows()
    rows = []
    for match in iter_inputs(corpus, lambda table: pc.is_valid(table["uid"])):
        uid, public_id = match.row["uid"], to_public_id(match.row["id"])
        language = languages.get(uid, "")
        if uid in exclusions:
            outcome = exclusions[uid]
        elif status.blocked.keys() & {match.source, language}:
            outcome = f"waiting: {BLOCKED}"
        elif language not in status.languages:
            outcome = f"waiting: {NOT_BUILT}"
        else:
            outcome = f"kept; {changes[public_id]}" if public_id in changes else "kept"
        if outcome != f"dropped: {TAKEN_DOWN}":
            rows.append((redact_url(match.row["url"]) or "", public_id, language, outcome))
    return base64.b64encode(gzip.compress(json.dumps(sorted(rows)).encode(), 6, mtime=0)).decode()
