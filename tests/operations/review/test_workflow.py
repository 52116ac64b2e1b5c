"""From build to report, decisions, rebuild, verify and restore, on a real corpus."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

from finepdfs_assets import api
from finepdfs_assets.cli import main
from finepdfs_assets.corpus.fingerprint import compute_checksum
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.operations.build import build_corpus
from finepdfs_assets.pipeline import small_languages
from finepdfs_assets.steps.clean.tables import compute_sha256
from tests.operations.review.corpora import (
    AD_COUNT,
    CAPTION,
    LOOP_PAGES,
    SETTINGS,
    read_changes,
    read_published_files,
    submit_decisions,
)
from tests.support import RecordingProgress, generate_prose, read_rows, write_jsonl

AUTOMATIC_REASONS = {"ebook": "template", "report": "template", "loop": "document_loop"}


@pytest.fixture
def run_command(corpus, monkeypatch):
    """Provide a function that invokes the real CLI, which rebuilds without Dagster."""
    monkeypatch.setattr(api, "rebuild_corpus", build_corpus)

    def invoke_cli(*arguments, expect_failure=False):
        result = CliRunner().invoke(main, [*map(str, arguments), "--corpus", str(corpus)], catch_exceptions=False)
        assert bool(result.exit_code) == expect_failure, result.output
        return result.output

    return invoke_cli


def get_reasons(corpus):
    return {id: change["reason"] for id, change in read_changes(corpus).items()}


def test_without_review_only_templates_remove_and_other_rows_keep_every_field(base_corpus):
    assert get_reasons(base_corpus) == AUTOMATIC_REASONS
    assert [row for row in read_rows(base_corpus, "cleaned") if row["id"] != "loop"] == [
        row for row in read_rows(base_corpus) if row["id"] not in AUTOMATIC_REASONS
    ]


def test_change_manifest_describes_a_repair_exactly(base_corpus):
    change = read_changes(base_corpus)["loop"]
    before = pq.read_table(base_corpus / "datasets" / change["source_file"]).to_pylist()[change["source_row"]]
    [after] = [row for row in read_rows(base_corpus, "cleaned") if row["id"] == "loop"]
    size = len(LOOP_PAGES[0])
    assert after == before | {"text": LOOP_PAGES[0], "page_ends": [size] * 4, "token_count": None}
    assert change["spans"] == [
        {"start": size, "end": len(before["text"]), "witness_start": 0, "witness_end": size, "copies": 4}
    ]
    assert (change["text_sha256_before"], change["text_sha256_after"]) == (
        compute_sha256(before["text"]),
        compute_sha256(after["text"]),
    )
    assert json.loads(change["original_metadata_json"]) | {"text": before["text"]} == before
    assert change["original_content_tokens"] == before["token_count"]
    assert change["cleaned_content_tokens"] == pytest.approx(before["token_count"] / 4, abs=3)
    assert change["needs_reembedding"] and not read_changes(base_corpus)["ebook"]["needs_reembedding"]
    plan = [json.loads(line) for line in (base_corpus / "datasets/cleaned/cleanup-plan.jsonl").read_text().splitlines()]
    assert {line["id"]: line["spans"] for line in plan} == {
        id: change["spans"] for id, change in read_changes(base_corpus).items()
    }


def test_decide_rebuild_verify_restore(corpus, run_command, tmp_path, build):
    assert "2 removed, 1 repaired" in run_command("review")
    file = tmp_path / "mine.csv"
    file.write_text("decision,id,reviewer\nspam,ad-1,Ada\nuseful,report\nrepair,captions\nspam,typo\n")
    assert "match no document of the corpus: 1, such as 'typo'" in run_command("review", file)
    expected_reasons = {
        "ebook": "template",
        "loop": "document_loop",
        "ad-1": "reviewed_spam",
        "captions": "reviewed_loop",
    }
    assert get_reasons(corpus) == expected_reasons
    assert json.loads(read_changes(corpus)["ad-1"]["evidence_json"]) == {
        "reviewer": "Ada",
        "model_labelled": False,
        "note": "",
    }
    assert [row["text"].count(CAPTION) for row in read_rows(corpus, "cleaned") if row["id"] == "captions"] == [1]
    assert "2 removed, 2 repaired" in run_command("verify")

    build(
        corpus,
        write_jsonl(tmp_path / "more.jsonl", [{"id": "new", "text": generate_prose("new")}]),
        progress=(progress := RecordingProgress()),
    )
    assert get_reasons(corpus) == expected_reasons
    assert progress.counts["embeddings.embedded"] == 1

    assert "no change to nobody" in run_command("restore", "loop", "nobody", expect_failure=True)
    assert "1 removed and 1 repaired" in run_command("restore", "loop", "ad-1")
    assert get_reasons(corpus).keys() == {"ebook", "captions"}
    run_command("restore", "--reason", "template")
    assert get_reasons(corpus).keys() == {"captions"}
    run_command("restore", "--all")
    build(corpus)
    assert read_rows(corpus, "cleaned") == read_rows(corpus)
    assert "0 removed, 0 repaired" in run_command("verify")


def test_new_decision_rebuilds_only_the_affected_file(corpus, build, run_command, monkeypatch):
    monkeypatch.setattr(small_languages, "_is_small", lambda *_: False)  # so that every step reports progress
    (corpus / "review").mkdir()
    (corpus / "review/decisions.csv").write_text("decision,id\nspam,german\n")
    build(corpus, progress=(progress := RecordingProgress()))
    assert get_reasons(corpus) == AUTOMATIC_REASONS | {"german": "reviewed_spam"}
    assert [step for step in progress.steps if step[0] != "cleanup_plan"] == [("cleaned", "deu_Latn")]
    assert progress.counts["cleanup_plan.characters"] == 0  # no text was scanned again
    assert "3 removed" in run_command("verify")


def test_hand_edited_decisions_file_is_backed_up_before_a_rewrite(corpus, run_command):
    (corpus / "review").mkdir()
    (corpus / "review/decisions.csv").write_text(edited_csv := "id;decision;ask\nad-1;spam\nad-2;;Ada\n")
    run_command("restore", "ebook")
    assert get_reasons(corpus).keys() == {"report", "loop", "ad-1"}
    assert [path.read_text() for path in (corpus / "review").glob("decisions-*")] == [edited_csv]


def test_decision_on_an_ambiguous_id_requires_the_hash(corpus, build, tmp_path):
    build(corpus, write_jsonl(tmp_path / "more.jsonl", [{"id": "german", "text": generate_prose("twin")}]))
    with pytest.raises(FinepdfsError, match="several documents have the id 'german'"):
        submit_decisions(corpus, "decision,id\nspam,german")
    submit_decisions(corpus, f"decision,id,text_sha256\nspam,german,{compute_sha256(generate_prose('twin'))}")
    assert [row["language"] for row in read_rows(corpus, "cleaned") if row["id"] == "german"] == ["deu_Latn"]


def test_id_made_ambiguous_by_a_new_source_blocks_the_release(corpus, build, tmp_path):
    submit_decisions(corpus, "decision,id\nspam,german")
    before = read_published_files(corpus)
    with pytest.raises(FinepdfsError, match="several documents have the id 'german'"):
        build(corpus, write_jsonl(tmp_path / "more.jsonl", [{"id": "german", "text": generate_prose("twin")}]))
    assert read_published_files(corpus) == before


def approve_ad_bucket(corpus):
    """Approve the bucket of the advertisements. Return its name and the ids in its sample."""
    selection = submit_decisions(corpus, "decision,id\n" + "".join(f"spam,ad-{n}\n" for n in range(20))).selection
    bucket = selection.buckets[0]
    assert bucket["core"] > 0.8 * (AD_COUNT - 20)
    selection = submit_decisions(corpus, f"decision,id\napprove,{bucket['bucket']}").selection
    sample = [card.id for card in selection.samples[bucket["bucket"]]]
    assert len(sample) == SETTINGS["clean.core_sample"]
    assert not set(sample) & {f"ad-{n}" for n in range(20)}
    return bucket["bucket"], sample


def get_core_removals(corpus):
    return {id for id, reason in get_reasons(corpus).items() if reason == "bucket_core"}


def test_core_is_removed_only_after_its_whole_sample_passes(corpus, build, tmp_path):
    bucket, sample = approve_ad_bucket(corpus)
    submit_decisions(corpus, "decision,id\n" + "".join(f"spam,{id}\n" for id in sample[1:]))
    assert not get_core_removals(corpus)
    result = submit_decisions(corpus, f"decision,id\nspam,{sample[0]}")
    removed_ids = get_core_removals(corpus)
    assert len(removed_ids) > 10 and all(id.startswith("ad-") for id in removed_ids)
    assert "40 of 40 (95% interval 91.2% to 100.0%, threshold 90%). Removed." in result.notes[0]

    build(
        corpus,
        write_jsonl(tmp_path / "more.jsonl", [{"id": f"new-{n}", "text": generate_prose(-n - 500)} for n in range(5)]),
    )
    useful_id = min(removed_ids)
    submit_decisions(corpus, f"decision,id\nuseful,{useful_id}")
    assert get_core_removals(corpus) == removed_ids - {useful_id}

    assert "Not removed" in submit_decisions(corpus, f"decision,id\nuseful,{sample[0]}").notes[0]
    assert not get_core_removals(corpus)
    submit_decisions(corpus, f"decision,id\nspam,{sample[0]}\nreject,{bucket}")
    assert not get_core_removals(corpus)


def test_approval_of_an_unknown_bucket_removes_nothing(corpus):
    assert "is not a bucket now" in submit_decisions(corpus, "decision,id\napprove,eng_Latn-0-abcdef").notes[0]
    assert get_reasons(corpus) == AUTOMATIC_REASONS


def find_english_file(corpus, directory):
    return max((corpus / "datasets" / directory).rglob("*.parquet"), key=lambda path: path.stat().st_size)


def corrupt_table(corpus, file, edit):
    """Edit a published table and its recorded checksum, so that only replaying the changes detects it."""
    table, old_checksum = pq.ParquetFile(file).read(), compute_checksum(file.read_bytes())
    pq.write_table(pa.Table.from_pylist(edit(table.to_pylist()), table.schema), file)
    checkpoint = corpus / "datasets/cleaned/_checkpoints/cleanup.json"
    checkpoint.write_text(checkpoint.read_text().replace(old_checksum, compute_checksum(file.read_bytes())))


def make_row_corruption(directory, id, **fields):
    return lambda corpus: corrupt_table(
        corpus,
        find_english_file(corpus, directory),
        lambda rows: [row | fields if row["id"] == id else row for row in rows],
    )


SPAN = {"start": 5, "end": 900, "witness_start": 0, "witness_end": 5, "copies": 2}
CORRUPTIONS = {
    "is missing": lambda corpus: find_english_file(corpus, "cleaned/data").unlink(),
    "was altered": lambda corpus: find_english_file(corpus, "full/data").write_bytes(b"PAR1"),
    "plan.jsonl was altered": lambda corpus: (corpus / "datasets/cleaned/cleanup-plan.jsonl").write_text(""),
    "not part of the release": lambda corpus: shutil.copy(
        find_english_file(corpus, "full/data"), corpus / "datasets/cleaned/data/x.parquet"
    ),
    "no finished cleaned copy": lambda corpus: (corpus / "datasets/cleaned/_checkpoints/cleanup.json").unlink(),
    "is damaged": lambda corpus: (corpus / "datasets/cleaned/_checkpoints/cleanup.json").write_text("[]"),
    "should have": lambda corpus: corrupt_table(
        corpus, find_english_file(corpus, "cleaned/data"), lambda rows: rows[1:]
    ),
    "text-3: its url differs": make_row_corruption("cleaned/data", "text-3", url="elsewhere"),
    "loop: the repaired row is not": make_row_corruption("cleaned/data", "loop", token_count=7),
    "not a copy of its witness": make_row_corruption("cleaned/changes", "loop", spans=[SPAN]),
    "ebook: the source is not": make_row_corruption("cleaned/changes", "ebook", text_sha256_before="0"),
    "list different changes": make_row_corruption("cleaned/changes", "ebook", reason="reviewed_spam"),
}


@pytest.mark.parametrize("message", CORRUPTIONS)
def test_verify_reports_each_corruption(corpus, run_command, message):
    CORRUPTIONS[message](corpus)
    assert message in run_command("verify", expect_failure=True)


KILLED_BUILD_SCRIPT = """
import os, sys
from finepdfs_assets import api
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.pipeline import small_languages
from finepdfs_assets.operations.build import build_corpus

small_languages._is_small = lambda *_: False
commit_shard = Corpus.commit_shard
def commit_and_kill(self, step, partition, shard):
    commit_shard(self, step, partition, shard)
    if (step, partition) == (sys.argv[2], "eng_Latn"):
        os.kill(os.getpid(), 9)
Corpus.commit_shard = commit_and_kill
with api.open_build_context(sys.argv[1], "a test") as context:
    build_corpus(context)
"""


def test_killed_build_keeps_the_old_release_and_resumes_to_the_same_result(corpus, base_corpus, build, tmp_path):
    reference_corpus = Path(shutil.copytree(corpus, tmp_path / "reference"))
    for directory in (corpus, reference_corpus):
        (directory / "review").mkdir()
        (directory / "review/decisions.csv").write_text("decision,id\nspam,ad-1\nspam,german\nrepair,captions\n")
    for step in ("cleanup_plan", "cleaned"):
        killed = subprocess.run([sys.executable, "-c", KILLED_BUILD_SCRIPT, corpus, step], env=os.environ, timeout=300)
        assert killed.returncode == -signal.SIGKILL
        assert read_published_files(corpus) == read_published_files(base_corpus)
    build(corpus)
    build(reference_corpus)
    assert read_published_files(corpus) == read_published_files(reference_corpus) != read_published_files(base_corpus)
