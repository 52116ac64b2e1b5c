"""Recognises a document that was taken down, or a copy of it, once its text is known."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow.compute as pc

from finepdfs_assets.corpus.fingerprint import compute_text_hash
from finepdfs_assets.settings.dedup import DedupSettings
from finepdfs_assets.stages.dedup.minhash import MinHasher
from finepdfs_assets.stages.dedup.words import Hashes
from finepdfs_assets.steps.takedown.takedown_list import TakedownList, Trace


def hash_text(text: str, settings: DedupSettings) -> Trace:
    """Return the fields of a trace that describe `text`."""
    buckets = _compute_buckets(MinHasher(settings), text).tolist()
    return {"text_hash": compute_text_hash(text), "dedup": settings.model_dump_json(), "buckets": buckets}


def _compute_buckets(hasher: MinHasher, text: str) -> Hashes:
    signature = hasher.compute_signature(text)
    return hasher.compute_buckets(np.array([] if signature is None else [signature], np.uint32)).ravel()


class TakedownMatcher:
    """Matches documents against a takedown list. It is created in the driver and sent to the workers."""

    def __init__(self, takedowns: TakedownList, settings: DedupSettings) -> None:
        self.takedowns = takedowns
        self._settings_json = settings.model_dump_json()
        self._hashers = {self._settings_json: MinHasher(settings)}
        self._bucket_index: dict[str, tuple[Hashes, np.ndarray]] = {}
        traces = takedowns.traces
        # Each trace is compared under the settings that made it, so a change of settings admits no copy.
        for settings_json in traces["dedup"].drop_null().unique().to_pylist():
            self._hashers[settings_json] = MinHasher(DedupSettings.model_validate_json(settings_json))
            rows = np.flatnonzero(pc.equal(traces["dedup"], settings_json).fill_null(False))
            bucket_lists = traces["buckets"].take(rows).combine_chunks()
            buckets = bucket_lists.flatten().to_numpy()
            order = np.argsort(buckets)
            self._bucket_index[settings_json] = (
                buckets[order],
                rows[pc.list_parent_indices(bucket_lists).to_numpy()[order]],
            )

    def match_document(self, document: Mapping[str, Any], stored_buckets: Hashes | None = None) -> Trace | None:
        """Return the trace of `document` if it must be removed. `stored_buckets` are those of the current settings."""
        buckets_by_settings = {} if stored_buckets is None else {self._settings_json: stored_buckets}

        def get_buckets(settings_json: str) -> Hashes:
            if settings_json not in buckets_by_settings:
                buckets_by_settings[settings_json] = _compute_buckets(self._hashers[settings_json], document["text"])
            return buckets_by_settings[settings_json]

        entry = self.takedowns.find_entry(document["id"], document["url"], document["digest"])
        entry = entry or self.takedowns.entries_by_hash.get(document["text_hash"])
        entry = entry or next(
            filter(None, (self._find_entry_by_bucket(key, get_buckets(key)) for key in self._bucket_index)), None
        )
        if entry is None:
            return None
        hashes = {"digest": document["digest"], "text_hash": document["text_hash"]}
        return hashes | {
            "entry": entry,
            "dedup": self._settings_json,
            "buckets": get_buckets(self._settings_json).tolist(),
        }

    def _find_entry_by_bucket(self, settings_json: str, buckets: Hashes) -> str | None:
        traced_buckets, rows = self._bucket_index[settings_json]
        starts = np.searchsorted(traced_buckets, buckets)
        match_indices = starts[starts < np.searchsorted(traced_buckets, buckets, "right")]
        return self.takedowns.traces["entry"][int(rows[match_indices[0]])].as_py() if len(match_indices) else None
