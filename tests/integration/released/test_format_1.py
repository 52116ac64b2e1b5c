"""A corpus that the release of format 1 stored opens whole. `make_fixture.py` describes its content."""

import hashlib
import json
import re
import shutil
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import dagster as dg
import pytest

from finepdfs_assets import api
from finepdfs_assets.corpus.schema import PUBLISHED
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.execution.pool import InProcessPool
from finepdfs_assets.orchestration.instance import open_instance
from finepdfs_assets.steps.graph import GRAPH
from tests.operations.review.corpora import read_changes
from tests.support import (
    RecordingProgress,
    generate_prose,
    get_balanced_status,
    make_pdf,
    read_rows,
    run_finepdfs,
    write_jsonl,
)

ARCHIVE = Path(__file__).with_name("format-1.tar.xz")
SOURCE_NAMES = ("papers", "texts", "accepted", "blocked")
PDF_IDENTITY_COLUMNS = ("id", "url", "file_path", "language", "page_numbers", "duplicate_count", "minhash_cluster_size")
MIN_KEPT_WORD_FRACTION = 0.95


def unpack_fixture(directory, has_sources=True):
    """Return the corpus, with its sources in `directory` or out of reach."""
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(directory)
    sources_file = directory / "corpus/sources.json"
    sources_file.write_text(sources_file.read_text().replace('"/data/', f'"{directory}/'))
    if not has_sources:
        for name in SOURCE_NAMES:
            shutil.rmtree(directory / name)
    return directory / "corpus"


def get_blocked_checks(corpus):
    return {partition.rpartition("-")[0]: checks for partition, checks in get_balanced_status(corpus).blocked.items()}


def get_change_reasons(corpus):
    return {document_id: change["reason"] for document_id, change in read_changes(corpus).items()}


def assert_rows_are_kept(corpus, released):
    """Imported rows keep every stored value. A PDF keeps its identity and nearly all words, as extraction improves."""
    for dataset in ("full", "cleaned"):
        rows, stored_rows = ({row["id"]: row for row in read_rows(c, dataset)} for c in (corpus, released))
        assert rows.keys() == stored_rows.keys()
        for document_id, stored in stored_rows.items():
            row = rows[document_id]
            is_imported = stored["extractor"] == "text"
            names = [name for name in stored if name != "fw_edu_scores"] if is_imported else PDF_IDENTITY_COLUMNS
            assert {name: row[name] for name in names} == {name: stored[name] for name in names}
            words, stored_words = (set(re.findall(r"\w+", version["text"])) for version in (row, stored))
            assert len(words & stored_words) >= MIN_KEPT_WORD_FRACTION * len(stored_words)
    assert len(read_rows(corpus, "edu")) == len(read_rows(released, "edu"))


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """Never built, so it stays as the release stored it."""
    return unpack_fixture(tmp_path_factory.mktemp("released"))


@pytest.fixture(scope="module")
def upgrade(tmp_path_factory):
    """The corpus after its first build with this release, and the work of that build."""
    corpus = unpack_fixture(tmp_path_factory.mktemp("upgraded"))
    api.build(corpus=corpus, progress=(work := RecordingProgress()))
    return corpus, work


def test_fixture_opens_without_a_build(released):
    status = get_balanced_status(released)
    assert (status.inputs, status.kept, len(read_rows(released))) == (257, 251, 251)
    assert (status.dropped, status.failed) == ({"taken_down": 2, "exact_duplicate": 1}, {"corrupt": 2})
    assert get_blocked_checks(released) == {"blocked": ["failure_share"]}
    assert run_finepdfs("verify", "--corpus", released).returncode == 0
    explanation = run_finepdfs("explain", "compost-scan.pdf", "--corpus", released)
    assert (explanation.returncode, "rapidocr" in explanation.stdout) == (0, True)


def test_build_keeps_the_rows_the_blocking_check_and_the_acceptance(released, upgrade):
    corpus, _ = upgrade
    assert_rows_are_kept(corpus, released)
    assert get_blocked_checks(corpus) == {"blocked": ["failure_share"]}
    assert {"accepted.pdf", "blocked.pdf"} & {row["url"] for row in read_rows(corpus)} == {"accepted.pdf"}


@pytest.mark.parametrize("dataset", ["full", "edu", "cleaned"])
def test_build_adds_the_new_columns(upgrade, dataset):
    corpus, _ = upgrade
    for row in read_rows(corpus, dataset):
        assert list(row) == PUBLISHED.names
        if row["source"] == "texts":
            assert row["pdf_sha1"] is None
        else:
            assert (
                row["pdf_sha1"] == hashlib.sha1((corpus.parent / row["source"] / row["url"]).read_bytes()).hexdigest()
            )
            assert row["page_count"] >= len(row["page_ends"])


def test_takedown_works_before_the_first_build(released, tmp_path):
    corpus = unpack_fixture(tmp_path, has_sources=False)
    assert run_finepdfs("takedown", "ebook", "--corpus", corpus).returncode == 0
    assert {row["id"] for row in read_rows(corpus)} == {row["id"] for row in read_rows(released)} - {"ebook"}
    assert get_balanced_status(corpus).dropped["taken_down"] == 3


def test_build_keeps_the_review_decisions_and_the_approved_core(released, upgrade):
    reasons = get_change_reasons(upgrade[0])
    assert reasons == get_change_reasons(released)
    assert set(reasons.values()) == {"template", "reviewed_spam", "bucket_core", "document_loop", "reviewed_loop"}
    assert "ebook" not in reasons


def has_new_scorer(corpus, released):
    models, stored_models = (
        Corpus.open(c).get_manifest("quality_scores", "eng_Latn").models for c in (corpus, released)
    )
    return models != stored_models


def test_build_repeats_no_ocr_and_no_model_inference(released, upgrade):
    corpus, work = upgrade
    assert not work.counts["ocr_extractions.worked_pages"]
    pdf_count = sum(row["pdf_sha1"] is not None for row in read_rows(corpus))  # only their text may have changed
    assert work.counts["embeddings.embedded"] <= pdf_count
    assert work.counts["quality_scores.scored"] <= pdf_count or has_new_scorer(corpus, released)


def test_changing_a_check_limit_runs_no_task(build, upgrade, tmp_path):
    corpus = shutil.copytree(upgrade[0], tmp_path / "corpus")
    build(corpus, progress=(work := RecordingProgress()), **{"checks.drift": 0.9})
    assert [step for step, _ in work.steps if step != "small_languages"] == []
    assert list_shard_fingerprints(corpus) == list_shard_fingerprints(upgrade[0])


def list_shard_fingerprints(corpus):
    manifests = (json.loads(path.read_bytes()) for path in corpus.glob("stages/*/*/manifest.json"))
    return sorted((manifest["step"], shard["fingerprint"]) for manifest in manifests for shard in manifest["shards"])


def test_takedown_holds_against_copies_in_a_new_source(build, upgrade, tmp_path):
    corpus = shutil.copytree(upgrade[0], tmp_path / "corpus")
    make_pdf(tmp_path / "new/copy.pdf", generate_prose("removed"), deflate=True)
    near_copy = generate_prose("removed-row") + " This sentence is new."
    write_jsonl(
        tmp_path / "new/rows.jsonl",
        [{"id": "near-copy", "text": near_copy}, {"id": "new", "text": generate_prose("new")}],
    )
    build(corpus, tmp_path / "new")
    assert get_balanced_status(corpus).dropped["taken_down"] == 4
    assert {row["id"] for row in read_rows(corpus)} - {row["id"] for row in read_rows(upgrade[0])} == {"new"}


def test_dagster_history_is_kept(released, upgrade):
    with closing(sqlite3.connect(f"file:{released}/.dagster/runs.db?immutable=1", uri=True)) as connection:
        run_ids = {run_id for (run_id,) in connection.execute("SELECT run_id FROM runs")}
    with open_instance(Corpus.open(upgrade[0])) as instance:
        assert {run.run_id for run in instance.get_runs()} > run_ids
        materializations = instance.fetch_materializations(dg.AssetKey("raw_pdfs"), limit=100).records
        assert len([record for record in materializations if record.run_id in run_ids]) >= len(SOURCE_NAMES)
        assert all(instance.all_logs(run_id) for run_id in run_ids)


def test_text_stays_when_every_version_rises_and_the_sources_are_out_of_reach(build, released, tmp_path, monkeypatch):
    corpus = unpack_fixture(tmp_path, has_sources=False)
    for step in GRAPH.list_steps():
        monkeypatch.setattr(type(step), "version", step.version + 1)
    build(corpus, pool=InProcessPool())
    assert_rows_are_kept(corpus, released)
    assert {(row["title"], row["pdf_created"], row["metadata"]) for row in read_rows(corpus)} == {(None, None, None)}
    assert get_blocked_checks(corpus) == {"blocked": ["failure_share"]}
