"""Filters in real builds."""

import random

import pytest

from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.execution.pool import InProcessPool
from finepdfs_assets.pipeline import language_shards
from finepdfs_assets.settings.loading import merge_overrides, validate_settings
from finepdfs_assets.steps.dedup import rounds
from finepdfs_assets.steps.ingest import inputs
from tests.support import RecordingProgress, generate_prose, get_balanced_status, read_rows, run_finepdfs, write_jsonl

SETTINGS = {"ocr.engine": "none", "quality.english_min_score": -10}
CLOSED = "metadata->>'licence' = 'closed' AND array_upper(fw_edu_scores) > -10"


def generate_rows(seed):
    """Exact and near copies of a few texts, each with a random licence."""
    rng = random.Random(seed)
    return [
        {
            "id": f"d{index:02}",
            "text": generate_prose(rng.randrange(12), 40) + rng.choice(["", "", " One more sentence."]),
            "licence": rng.choice(["open", "closed"]),
        }
        for index in range(50)
    ]


def describe_rows(corpus):
    columns = ("id", "text", "token_count", "fw_edu_scores", "duplicate_count", "minhash_cluster_size")
    return sorted([row[name] for name in columns] for row in read_rows(corpus))


@pytest.mark.parametrize("is_sharded", [False, True])
def test_filter_gives_the_rows_of_a_corpus_without_its_matches(build, tmp_path, monkeypatch, is_sharded):
    if is_sharded:
        monkeypatch.setattr(inputs, "MAX_CHUNK_ROWS", 4)
        monkeypatch.setattr(language_shards, "MAX_SHARD_DOCUMENT_COUNT", 10)
        monkeypatch.setattr(rounds, "MAX_BUCKETS_PER_TASK", 20)
    rows, corpus, pool = generate_rows(is_sharded), tmp_path / "corpus", InProcessPool()
    open_rows = [row for row in rows if row["licence"] == "open"]
    build(tmp_path / "expected", write_jsonl(tmp_path / "open/a.jsonl", open_rows), pool=pool, **SETTINGS)
    build(corpus, write_jsonl(tmp_path / "all/a.jsonl", rows), pool=pool, **SETTINGS)
    unfiltered = read_rows(corpus), get_balanced_status(corpus)

    work = RecordingProgress()
    build(corpus, pool=pool, progress=work, **{"filters.closed": "true"})
    assert get_balanced_status(corpus).dropped == {"filter:closed": len(rows)}
    build(corpus, pool=pool, progress=work, **{"filters.closed": CLOSED})
    assert describe_rows(corpus) == describe_rows(tmp_path / "expected")
    expected_reasons = get_balanced_status(tmp_path / "expected").dropped
    assert get_balanced_status(corpus).dropped == expected_reasons | {"filter:closed": len(rows) - len(open_rows)}
    build(corpus, pool=pool, progress=work, **{"filters.closed": "default"})
    assert (read_rows(corpus), get_balanced_status(corpus)) == unfiltered
    assert not {"raw_pdfs", "text_extractions", "lid_shards", "quality_scores"} & {step for step, _ in work.steps}


def test_copies_of_a_low_quality_document_keep_their_ledger_rows(build, tmp_path):
    source = write_jsonl(tmp_path / "a.jsonl", [{"id": name, "text": generate_prose(0)} for name in "abc"])
    build(tmp_path / "corpus", source, **SETTINGS | {"quality.english_min_score": 99, "filters.none": "false"})
    assert get_balanced_status(tmp_path / "corpus").dropped == {"low_quality": 1, "exact_duplicate": 2}


def test_filter_shows_in_status_explain_report_and_card(build, tmp_path):
    texts = {"short": generate_prose(1, 2), "kept": generate_prose(2), "a": generate_prose(3), "b": generate_prose(3)}
    source = write_jsonl(tmp_path / "a.jsonl", [{"id": name, "text": text} for name, text in texts.items()])
    filters = {"short": "token_count < 50 OR url LIKE 'https://%'", "repeated": "duplicate_count > 0"}
    build(corpus := tmp_path / "corpus", source, **SETTINGS, filters=filters)
    (corpus / "settings.toml").write_text("")  # the stored rows decide, not settings that were never built
    assert get_balanced_status(corpus).dropped == {"filter:short": 1, "filter:repeated": 1, "exact_duplicate": 1}
    assert (
        "dropped: filter:short (at filtered; token_count < 50"
        in run_finepdfs("explain", "short", "--corpus", corpus).stdout
    )
    assert run_finepdfs("report", "--corpus", corpus).returncode == 0
    assert "token_count &lt; 50" in (corpus / "report.html").read_text()
    assert "<td>4</td><td>1</td><td>2</td><td>1</td>" in (corpus / "report.html").read_text()  # the language's row
    assert f"| `filter:short` | `{filters['short']}` | 1 |" in (corpus / "datasets/full/README.md").read_text()


@pytest.mark.parametrize("condition", ["tokens < 50", "token_count <", "token_count", "title > 3", ""])
def test_invalid_filter_is_refused_before_it_is_stored(build, tmp_path, condition):
    with pytest.raises(FinepdfsError, match=r"filters\.short: "):
        build(tmp_path, **SETTINGS, **{"filters.short": condition})
    assert not (tmp_path / "settings.toml").exists()


def test_entries_are_set_and_removed_one_by_one():
    stored = {"filters": {"a": "true", "b": "true"}}
    assignments = ["filters.a=default", "Filters.Not-Open = source = 'x'", "filters.c=false", 'filters={d="true"}']
    expected = {"b": "true", "c": "false", "d": "true", "not_open": "source = 'x'"}
    assert validate_settings(merge_overrides(stored, None, assignments)).filters == expected
    with pytest.raises(FinepdfsError, match=r"filters\.NAME"):
        merge_overrides(stored, None, ["filters=token_count < 50"])
