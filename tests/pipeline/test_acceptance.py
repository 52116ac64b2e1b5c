from dataclasses import replace

import pytest
from click.testing import CliRunner

from finepdfs_assets.cli import main
from finepdfs_assets.corpus.manifest import CheckResult
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.operations.accept import accept_failed_check
from finepdfs_assets.pipeline.checks.acceptance import load_acceptances
from finepdfs_assets.pipeline.checks.results import list_blocking_checks
from finepdfs_assets.pipeline.graph import PartitionScope
from finepdfs_assets.steps.graph import GRAPH
from tests.orchestration.inputs import write_damaged, write_texts
from tests.support import get_balanced_status

SETTINGS = {"ocr.engine": "none", "checks.min_documents": 4}


def test_a_failure_blocks_every_later_build_until_it_is_accepted_or_fixed(build, tmp_path):
    location, bad = tmp_path / "corpus", write_texts(write_damaged(tmp_path / "bad"), "fra_Latn")
    [name] = build(location, bad, **SETTINGS).corpus.get_sources()
    build(location, write_texts(tmp_path / "good", "deu_Latn"))
    assert list(get_balanced_status(location).languages) == ["deu_Latn"]

    def run_command(*arguments):
        return CliRunner().invoke(main, ["accept", *arguments, "--corpus", str(location)])

    assert f"{name} failure_share: 80.0%, limit 40.0% (kept out of the datasets)" in run_command().output
    assert run_command(name, "failure_share").exit_code == 2
    assert "Give a reason" in run_command(name, "failure_share", "--reason", " ").output
    assert f"Failed checks: {name} failure_share" in run_command(name, "drift", "--reason", "Why not").output
    assert run_command(name.upper(), "failure_share", "--reason", "Placeholders").exit_code == 0
    assert "fra_Latn" in get_balanced_status(location).languages
    assert "No check fails" in run_command().output

    write_texts(bad, "fra_Latn", seed=5)
    corpus = build(location).corpus
    assert get_balanced_status(location).languages["fra_Latn"] == 2
    assert [entry.reason for entry in load_acceptances(corpus)] == ["Placeholders"]

    write_damaged(bad, 9)
    build(location)
    assert get_balanced_status(location).blocked == {name: ["failure_share"]}

    for pdf in bad.glob("*.pdf"):
        pdf.unlink()
    build(location)
    assert get_balanced_status(location).languages["fra_Latn"] == 2


def test_a_counted_fault_is_accepted_only_in_the_rows_that_were_reviewed(build, tmp_path):
    location = tmp_path / "corpus"
    corpus = build(location, write_texts(tmp_path / "texts", "deu_Latn", "fra_Latn"), **SETTINGS).corpus
    faulty = replace(
        corpus.get_manifest("corpus", "deu_Latn"), check_results=(CheckResult("pii_left", False, True, 1, 0),)
    )
    corpus.commit_manifest(faulty)
    build(location)
    assert not (location / "datasets/full/data/deu_Latn").exists()
    accept_failed_check(corpus, "deu_Latn", "pii_left", "The address of an office")
    build(location)
    assert (location / "datasets/full/data/deu_Latn").exists()
    corpus.commit_manifest(replace(faulty, version="other rows"))
    assert list_blocking_checks(corpus, GRAPH, PartitionScope.LANGUAGE, "deu_Latn") == ["pii_left"]

    (location / "accepted.json").write_text('[{"check": 1}]')
    with pytest.raises(FinepdfsError, match=r"accepted\.json is damaged"):
        get_balanced_status(location)
