"""The deduplication steps and the published rows, in real builds."""

from itertools import pairwise

import pyarrow.parquet as pq
import pytest

from finepdfs_assets.corpus.fingerprint import compute_text_hash
from finepdfs_assets.corpus.schema import LEDGER
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.inference.tokens import load_token_counter
from finepdfs_assets.pipeline import language_shards
from finepdfs_assets.stages.dedup.split import assign_split
from finepdfs_assets.stages.release.privacy.redact import redact_text
from finepdfs_assets.steps.dedup import rounds
from tests.support import RecordingProgress, generate_prose, get_balanced_status, read_rows, run_finepdfs, write_jsonl

SETTINGS = {"ocr.engine": "none", "quality.english_min_score": 0}


def read_ledger(context, step):
    files = context.corpus.get_manifest(step, "eng_Latn").get_files("ledger")
    return {row["id"]: row for row in context.corpus.read_tables(files, LEDGER).to_pylist()}


def generate_text(seed):
    return generate_prose(seed, 40)


def test_best_ranked_copy_is_kept_and_named_in_ledger(tmp_path, build):
    records = [
        {"id": "alone", "text": generate_text(0)},
        {"id": "whole", "text": generate_text(1)},
        {"id": "cut", "text": generate_text(1) + " And one more sentence.", "is_truncated": True},
        {"id": "shorter", "text": generate_text(1)[:-150]},
        {"id": "layer", "text": generate_text(2), "extractor": "docling"},
        {"id": "scan", "text": generate_text(2) + " A speck.", "extractor": "rolmOCR"},
        {"id": "original", "text": generate_text(3), "url": "report.pdf"},
        {"id": "copy", "text": generate_text(3), "url": "report (copy).pdf"},
        {"id": "rewrapped", "text": generate_text(3).replace(". ", ".\n\n"), "url": "old/report.pdf"},
    ]
    first, second = (write_jsonl(tmp_path / f"s{index}" / "texts.jsonl", records[index::2]) for index in (0, 1))
    context = build(tmp_path / "corpus", first, second, **SETTINGS)
    counts = {
        row["id"]: (row["duplicate_count"], row["minhash_cluster_size"]) for row in read_rows(tmp_path / "corpus")
    }
    assert counts == {"alone": (0, 1), "whole": (0, 3), "layer": (0, 2), "original": (2, 1)}
    kept = {
        name: row["kept_id"]
        for name, row in (read_ledger(context, "exact_deduped") | read_ledger(context, "deduped")).items()
    }
    assert kept == {"cut": "whole", "shorter": "whole", "scan": "layer", "copy": "original", "rewrapped": "original"}
    assert get_balanced_status(tmp_path / "corpus").dropped == {"exact_duplicate": 2, "near_duplicate": 3}


def test_rows_are_independent_of_source_order_and_task_size(tmp_path, build, monkeypatch):
    records = [
        {"id": f"d{index}", "text": generate_text(index % 20) + f" Copy {'abc'[index // 20 % 3]}."}
        for index in range(80)
    ]
    sources = [tmp_path / "first", tmp_path / "second"]
    for index in range(16):
        write_jsonl(sources[index % 2] / f"{index}.jsonl", records[index::16])
    build(tmp_path / "expected", *sources, **SETTINGS)

    monkeypatch.setattr(language_shards, "MAX_SHARD_DOCUMENT_COUNT", 10)
    monkeypatch.setattr(rounds, "MAX_BUCKETS_PER_TASK", 30)
    monkeypatch.setattr(rounds, "MAX_MEMBERS_PER_TASK", 7)
    build(tmp_path / "actual", sources[1], **SETTINGS)
    context = build(tmp_path / "actual", sources[0])
    for step in ("exact_deduped", "deduped"):
        names = {shard.name for shard in context.corpus.get_manifest(step, "eng_Latn").shards}
        assert {"join-1", "elect-1"} <= names
    assert read_rows(tmp_path / "actual") == read_rows(tmp_path / "expected")
    assert [row["minhash_cluster_size"] for row in read_rows(tmp_path / "actual")] == [3] * 20


def test_new_source_reuses_stored_signatures(tmp_path, build):
    old = write_jsonl(
        tmp_path / "old" / "a.jsonl", [{"id": f"old{index}", "text": generate_text(index)} for index in range(6)]
    )
    new = write_jsonl(tmp_path / "new" / "a.jsonl", [{"id": "new", "text": generate_text(0) + " A postscript."}])
    build(tmp_path / "corpus", old, **SETTINGS)
    build(tmp_path / "corpus", new, progress=(progress := RecordingProgress()))
    assert (progress.counts["deduped.signed"], progress.counts["deduped.reused"]) == (1, 6)
    assert {row["id"] for row in read_rows(tmp_path / "corpus")} == {"new", *(f"old{index}" for index in range(1, 6))}


def test_offsets_and_token_counts_describe_redacted_text(tmp_path, build):
    pages = [f"{generate_text(0)} Ask a@b.org.", "\n\nSection 4.2.1.3 names 93.184.216.34.", f"\n\n{generate_text(1)}"]
    ends = [len("".join(pages[: index + 1])) for index in range(3)]
    record = {"text": "".join(pages), "page_ends": ends, "url": "https://ann:secret@b.org/get?to=ann%40b.org"}
    context = build(tmp_path / "corpus", write_jsonl(tmp_path / "in" / "ann@b.org.jsonl", [record]), **SETTINGS)
    [row] = read_rows(tmp_path / "corpus")
    assert [row["text"][start:end] for start, end in pairwise([0, *row["page_ends"]])] == [
        redact_text(page) for page in pages
    ]
    assert row["token_count"] == load_token_counter(context.settings.output.tokenizer)(row["text"])
    assert "4.2.1.3" in row["text"]
    assert not [secret for secret in ("a@b.org", "93.184", "secret", "ann@", "ann%40") if secret in str(row)]


def test_split_is_stable_when_sources_are_added(tmp_path, build):
    def read_split_ids(name):
        return set(pq.read_table(tmp_path / "corpus/datasets/full/data/eng_Latn" / name)["id"].to_pylist())

    first, second = (
        write_jsonl(
            tmp_path / f"s{start}" / "a.jsonl",
            [{"id": f"d{index}", "text": generate_text(index)} for index in range(start, start + 20)],
        )
        for start in (0, 20)
    )
    build(tmp_path / "corpus", first, **SETTINGS, **{"output.test_share": 0.3})
    train, test = read_split_ids("train"), read_split_ids("test")
    build(tmp_path / "corpus", second)
    assert train < read_split_ids("train")
    assert test < read_split_ids("test")
    assert len(read_split_ids("train")) + len(read_split_ids("test")) == 40


def test_split_matches_configured_fraction():
    assert 70 <= sum(assign_split(compute_text_hash(str(index)), 0.001) == "test" for index in range(100_000)) <= 130


def test_contaminated_document_is_dropped_with_ledger_row(tmp_path, build):
    question = "A baker sells 48 rolls on Monday and half as many on Tuesday. How many rolls does she sell in all?"
    records = [{"id": "clean", "text": generate_text(0)}, {"id": "quoting", "text": f"{generate_text(1)} {question}"}]
    source = write_jsonl(tmp_path / "in" / "a.jsonl", records)
    evaluation = write_jsonl(tmp_path / "sums.jsonl", [{"question": "None"}, {"question": question}])
    with pytest.raises(FinepdfsError, match=r"decontaminate\.texts"):
        build(tmp_path / "corpus", source, **SETTINGS, **{"decontaminate.texts": str(tmp_path / "missing.jsonl")})
    context = build(tmp_path / "corpus", source, **SETTINGS, **{"decontaminate.texts": str(evaluation)})
    assert [row["id"] for row in read_rows(tmp_path / "corpus")] == ["clean"]
    expected = f'quotes sums.jsonl row 2: "{" ".join(question.split()[:13])}"'
    assert read_ledger(context, "corpus")["quoting"]["detail"] == expected
    assert expected in run_finepdfs("explain", "quoting", "--corpus", tmp_path / "corpus").stdout
    assert get_balanced_status(tmp_path / "corpus").dropped == {"contaminated": 1}

    write_jsonl(evaluation, [{"question": generate_text(0)[:200]}])
    build(tmp_path / "corpus")
    assert "clean" not in [row["id"] for row in read_rows(tmp_path / "corpus")]


def test_short_texts_are_kept_and_language_may_become_empty(tmp_path, build):
    records = [{"id": "a", "text": "12 34"}, {"id": "b", "text": "56 78"}, {"id": "c", "text": generate_text(0)}]
    build(
        tmp_path / "corpus", write_jsonl(tmp_path / "a.jsonl", records), **SETTINGS | {"quality.english_min_score": 5}
    )
    assert sorted(row["id"] for row in read_rows(tmp_path / "corpus")) == ["a", "b"]
    assert get_balanced_status(tmp_path / "corpus").dropped == {"low_quality": 1}
