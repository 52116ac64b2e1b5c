"""Deduplication against `dedup.reference`, in real builds."""

import gzip
import json
import shutil

import pyarrow.parquet as pq
import pytest

from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.execution.pool import InProcessPool
from finepdfs_assets.pipeline import language_shards
from finepdfs_assets.steps.dedup import reference_signatures, rounds
from finepdfs_assets.steps.ingest import inputs
from tests.steps.dedup.test_steps import SETTINGS, generate_text, read_ledger
from tests.steps.takedowns import remove_documents
from tests.support import RecordingProgress, get_balanced_status, read_rows, run_finepdfs, write_jsonl


@pytest.mark.parametrize("is_sharded", [False, True])
def test_copies_are_dropped_and_name_their_match(build, tmp_path, monkeypatch, is_sharded):
    if is_sharded:
        monkeypatch.setattr(inputs, "MAX_CHUNK_ROWS", 3)
        monkeypatch.setattr(language_shards, "MAX_SHARD_DOCUMENT_COUNT", 4)
        monkeypatch.setattr(rounds, "MAX_BUCKETS_PER_TASK", 150)
        monkeypatch.setattr(reference_signatures, "DOCUMENTS_PER_FILE", 4)
        monkeypatch.setattr(reference_signatures, "BUCKETS_PER_ROW_GROUP", 16)
    reference = [{"id": f"r{index}", "text": f"{generate_text(index)} Unpublished."} for index in range(20)]
    write_jsonl(tmp_path / "old/a.jsonl", [*reference[:15], {"text": None}, {"Text": "Too short"}])
    (tmp_path / "old/b.jsonl.gz").write_bytes(gzip.compress("\n".join(map(json.dumps, reference[15:])).encode()))
    (tmp_path / "old/dataset_info.json").write_text('{\n"name": "old"}')
    rows = [{"id": f"d{index}", "text": generate_text(index)} for index in range(10, 30)]
    rows += [{"id": "exact", "text": f"{generate_text(0)}\n\nUnpublished."}, {"id": "short", "text": "Too  short"}]
    corpus, source = tmp_path / "corpus", write_jsonl(tmp_path / "in/a.jsonl", rows)
    context = build(corpus, source, pool=InProcessPool(), **SETTINGS, **{"dedup.reference": [str(tmp_path / "old")]})

    assert {row["id"] for row in read_rows(corpus)} == {f"d{index}" for index in range(20, 30)}
    assert get_balanced_status(corpus).dropped == {"in_reference": 12}
    assert {name: row["detail"] for name, row in read_ledger(context, "deduped").items()} == {
        "exact": "an exact copy of r0 in a.jsonl",
        **{f"d{i}": f"a near copy of r{i} in {'a.jsonl' if i < 15 else 'b.jsonl.gz'}" for i in range(10, 20)},
    }
    stored_rows = [pq.read_table(file).to_pylist() for file in corpus.glob("stages/reference_signatures/*/*.parquet")]
    assert "r3" in str(stored_rows)
    assert "Unpublished" not in str(stored_rows)


def test_signatures_are_computed_once(build, tmp_path):
    corpus, old = tmp_path / "corpus", write_jsonl(tmp_path / "old/a.jsonl", [{"text": generate_text(0)}]).parent
    source = write_jsonl(tmp_path / "in/a.jsonl", [{"id": f"d{i}", "text": generate_text(i)} for i in range(4)])

    def count_signed(**settings):
        build(corpus, source, progress=(work := RecordingProgress()), **settings)
        return work.counts["reference_signatures.signed"], work.counts["deduped.signed"]

    assert count_signed(**SETTINGS) == (0, 4)
    assert count_signed(**{"dedup.reference": str(old)}) == (1, 0)
    write_jsonl(old / "b.jsonl", [{"text": generate_text(1)}])
    assert count_signed() == (1, 0)
    moved = shutil.copytree(old, tmp_path / "moved")
    assert count_signed(**{"dedup.reference": moved}) == (0, 0)
    shutil.rmtree(moved)
    assert count_signed() == (0, 0)
    remove_documents(Corpus.open(corpus), "d2")
    assert get_balanced_status(corpus).dropped == {"in_reference": 2, "taken_down": 1}
    assert "an exact copy of row 1 in b.jsonl" in run_finepdfs("explain", "d1", "--corpus", corpus).stdout
    build(corpus, **{"dedup.reference": "default"})
    assert get_balanced_status(corpus).kept == 3
    assert not list(corpus.glob("stages/reference_signatures/*/*"))


def test_document_matches_its_published_form(build, tmp_path):
    text = " ".join(f"Write to person{index}@site{index}.edu today." for index in range(50))
    source = write_jsonl(tmp_path / "a.jsonl", [{"text": text}])
    build(tmp_path / "old", source, **SETTINGS)
    build(tmp_path / "new", source, **SETTINGS, **{"dedup.reference": [tmp_path / "old"]})
    assert get_balanced_status(tmp_path / "new").dropped == {"in_reference": 1}
    with pytest.raises(FinepdfsError, match="would match itself"):
        build(tmp_path / "old", **{"dedup.reference": [tmp_path / "old/datasets/full"]})


@pytest.mark.parametrize(
    ("content", "message"),
    [(None, "doesn't exist"), ('{"body": "a"}', "no row in"), ('{"text": "a"}\n{"text', "row 2 of old.jsonl")],
)
def test_unusable_reference_stops_the_build(build, tmp_path, content, message):
    if content:
        (tmp_path / "old.jsonl").write_text(content)
    source = write_jsonl(tmp_path / "in/a.jsonl", [{"text": generate_text(0)}])
    with pytest.raises(FinepdfsError, match=rf"dedup\.reference: .*{message}"):
        build(tmp_path / "corpus", source, **SETTINGS, **{"dedup.reference": [tmp_path / "old.jsonl"]})
    assert read_rows(tmp_path / "corpus") == []
