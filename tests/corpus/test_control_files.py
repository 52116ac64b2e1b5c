"""A lost control file stops the build; an empty one resets the decisions that it held."""

import json
import shutil

import pytest

from finepdfs_assets.corpus.source import MARKER_FILE
from finepdfs_assets.errors import FinepdfsError
from tests.support import generate_prose, read_all_rows, read_rows, run_finepdfs, write_jsonl

QUESTION = "Which of the following four planets has the longest day when it is measured from one sunrise to the next?"


@pytest.fixture(scope="module")
def reviewed_corpus(build, tmp_path_factory):
    """doc-0 is taken down, doc-1 is spam and doc-2 is contaminated."""
    directory = tmp_path_factory.mktemp("reviewed")
    records = [{"id": f"doc-{n}", "text": generate_prose(n) + f" {QUESTION}" * (n == 2)} for n in range(6)]
    source = write_jsonl(directory / "texts.jsonl", records)
    evaluation_file = write_jsonl(directory / "evaluation.jsonl", [{"text": QUESTION}])
    corpus = directory / "corpus"
    build(corpus, source, **{"decontaminate.texts": str(evaluation_file), "ocr.engine": "none"})
    (corpus / "review").mkdir()
    (corpus / "review/decisions.csv").write_text("decision,id\nspam,doc-1\n")
    build(corpus)
    assert run_finepdfs("takedown", "doc-0", "--corpus", corpus).returncode == 0
    return corpus


def get_cleaned_ids(corpus):
    return {row["id"] for row in read_rows(corpus, "cleaned")}


@pytest.mark.parametrize("marker_lists_files", [True, False])
@pytest.mark.parametrize(
    ("deleted_path", "path", "empty_content", "returning_id"),
    [
        ("takedown", "takedown/entries.json", "{}", "doc-0"),
        ("review", "review/decisions.csv", "", "doc-1"),
        ("settings.toml", "settings.toml", "", "doc-2"),
    ],
)
def test_build_stops_until_the_file_is_restored_or_reset(
    build, reviewed_corpus, tmp_path, marker_lists_files, deleted_path, path, empty_content, returning_id
):
    corpus = shutil.copytree(reviewed_corpus, tmp_path / "corpus")
    if not marker_lists_files:
        (corpus / MARKER_FILE).write_text(json.dumps({"format_version": 1}))
    (corpus / deleted_path).rename(tmp_path / "backup")
    for _ in range(2):
        with pytest.raises(FinepdfsError, match=f"{path} is missing.*Restore.*reset it on purpose"):
            build(corpus, **{"quality.edu_share": 0.5})
    assert read_all_rows(corpus) == read_all_rows(reviewed_corpus)

    (tmp_path / "backup").rename(corpus / deleted_path)
    build(corpus)
    assert get_cleaned_ids(corpus) == {"doc-3", "doc-4", "doc-5"}

    (corpus / deleted_path).rename(tmp_path / "backup")
    (corpus / path).parent.mkdir(exist_ok=True)
    (corpus / path).write_text(empty_content)
    build(corpus)
    assert get_cleaned_ids(corpus) == {"doc-3", "doc-4", "doc-5", returning_id}


def test_corpus_without_control_files_builds(build, tmp_path):
    build(tmp_path / "corpus", write_jsonl(tmp_path / "texts.jsonl", [{"id": "a", "text": generate_prose(0)}]))
    (tmp_path / "corpus" / MARKER_FILE).write_text(json.dumps({"format_version": 1}))
    build(tmp_path / "corpus")
    assert get_cleaned_ids(tmp_path / "corpus") == {"a"}
