"""Chains of near-duplicates, in which neighbours match and the ends share no text."""

import random
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from finepdfs_assets.corpus.schema import LEDGER
from finepdfs_assets.execution.pool import Pool
from finepdfs_assets.pipeline import language_shards
from finepdfs_assets.settings import Settings
from finepdfs_assets.stages.dedup.clusters import assign_representatives
from finepdfs_assets.stages.dedup.minhash import MinHasher
from finepdfs_assets.steps.dedup import rounds
from tests.support import RecordingProgress, generate_prose, get_balanced_status, read_rows, write_jsonl

SETTINGS = {"ocr.engine": "none", "quality.english_min_score": -10}
WORDS = random.Random(0).choices(generate_prose(0, 60).split(), k=900)
TEXTS = {f"d{index}": " ".join(WORDS[30 * index : 30 * index + 400]) for index in range(16)}
RECORDS = [{"id": name, "text": text} for name, text in TEXTS.items()]


def get_kept_ids(context):
    files = context.corpus.get_manifest("deduped", "eng_Latn").get_files("ledger")
    return {row["id"]: row["kept_id"] for row in context.corpus.read_tables(files, LEDGER).to_pylist()}


def get_cluster_sizes(corpus):
    return {row["id"]: row["minhash_cluster_size"] for row in read_rows(corpus)}


def test_dropped_document_matches_its_representative_unless_transitive(tmp_path, build):
    corpus = tmp_path / "corpus"
    context = build(corpus, write_jsonl(tmp_path / "texts.jsonl", RECORDS), **SETTINGS)
    hasher = MinHasher(context.settings.dedup)
    buckets = {
        name: set(hasher.compute_buckets(np.array([hasher.compute_signature(text)]))[0]) for name, text in TEXTS.items()
    }
    kept_ids, sizes = get_kept_ids(context), get_cluster_sizes(corpus)
    assert 3 <= len(sizes) <= 8
    assert all(buckets[dropped] & buckets[kept] for dropped, kept in kept_ids.items())
    assert not any(buckets[left] & buckets[right] for left in sizes for right in sizes if left != right)
    assert sizes == Counter(kept_ids.get(name, name) for name in TEXTS)
    assert get_balanced_status(corpus).dropped == {"near_duplicate": 16 - len(sizes)}

    context = build(corpus, progress=(progress := RecordingProgress()), **{"duplicates.transitive": True})
    assert list(get_cluster_sizes(corpus).values()) == [16]
    assert progress.counts["deduped.signed"] == 0
    assert context.corpus.get_manifest("deduped", "eng_Latn").settings == context.settings.dedup.model_dump()


def test_only_finepdfs_profile_is_transitive():
    assert not Settings().duplicates.transitive
    assert Settings.model_validate({"profile": "finepdfs"}).duplicates.transitive


def test_result_is_independent_of_order_shard_layout_and_worker_count(tmp_path, build, monkeypatch):
    sources = [tmp_path / "first", tmp_path / "second"]
    for index in range(8):
        write_jsonl(sources[index % 2] / f"{index}.jsonl", RECORDS[index::8])
    expected = get_kept_ids(build(tmp_path / "expected", *sources, **SETTINGS))

    monkeypatch.setattr(language_shards, "MAX_SHARD_DOCUMENT_COUNT", 4)
    monkeypatch.setattr(rounds, "MAX_BUCKETS_PER_TASK", 100)
    monkeypatch.setattr(rounds, "MAX_MEMBERS_PER_TASK", 5)
    with Pool(1) as pool:
        build(tmp_path / "actual", sources[1], pool=pool, **SETTINGS)
        context = build(tmp_path / "actual", sources[0], pool=pool)
    assert {"join-1", "elect-1"} <= {shard.name for shard in context.corpus.get_manifest("deduped", "eng_Latn").shards}
    assert get_kept_ids(context) == expected
    assert read_rows(tmp_path / "actual") == read_rows(tmp_path / "expected")


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.tuples(*[st.integers(0, 7)] * 3), max_size=20))
def test_each_row_is_assigned_to_first_kept_row_that_shares_a_band(bucket_rows):
    buckets = np.array(bucket_rows, np.uint64).reshape(-1, 3)
    expected = []
    for row in range(len(buckets)):
        expected.append(next((kept for kept in sorted(set(expected)) if any(buckets[kept] == buckets[row])), row))
    assert assign_representatives(buckets).tolist() == expected


@pytest.mark.parametrize("is_chain", [False, True])
def test_huge_component_needs_no_pairwise_comparison(is_chain):
    indices = np.arange(100_000)
    buckets = np.stack([indices // 2, (indices + 1) // 2], axis=1) * is_chain
    assert np.array_equal(assign_representatives(buckets.astype(np.uint64)), indices // 2 * 2 * is_chain)
