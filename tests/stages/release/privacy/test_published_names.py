"""User-supplied ids, paths and notes are published without addresses or local paths."""

import pyarrow.parquet as pq
import pytest

from finepdfs_assets.operations.build import build_corpus
from finepdfs_assets.operations.explain.inputs import find_inputs
from finepdfs_assets.operations.takedown import editing
from finepdfs_assets.stages.release.privacy.redact import redact_url, to_public_id
from tests.operations.review.corpora import submit_decisions
from tests.support import generate_prose, get_balanced_status, read_rows, write_jsonl

IDENTIFIERS = [
    {"id": "ann@private-mail.com"},
    {"id": "bob@private-mail.com"},
    {"id": "/home/private/a.pdf"},
    {"id": "paths", "url": "file:///home/private/b.pdf", "file_path": "C:\\Users\\private\\b.pdf"},
    {"id": " padded "},
]


@pytest.fixture
def context(build, tmp_path):
    texts = write_jsonl(
        tmp_path / "texts.jsonl",
        [identifiers | {"text": generate_prose(n)} for n, identifiers in enumerate(IDENTIFIERS)],
    )
    return build(tmp_path / "corpus", texts, **{"ocr.engine": "none"})


def read_published_text(corpus):
    files = (path for path in (corpus / "datasets").rglob("*") if path.is_file())
    return "".join(
        str(pq.read_table(file).to_pylist()) if file.suffix == ".parquet" else file.read_text() for file in files
    )


@pytest.mark.parametrize(
    "directory", ["/home/ann/", "file:///home/ann/", "~/", "C:\\Ann\\", "d:/ann/", "\\\\nas\\ann\\"]
)
def test_absolute_local_path_keeps_only_file_name(directory):
    assert redact_url(f"{directory}a.pdf") == "a.pdf"


@pytest.mark.parametrize(
    "name", ["reports/a.pdf", "s3://bucket/a.warc.gz", "//example.org/a.pdf", "10.1000/182", "file:1"]
)
def test_other_names_are_unchanged(name):
    assert redact_url(name) == to_public_id(name) == name


def test_ids_paths_and_notes_are_published_without_personal_data(context, tmp_path):
    corpus = tmp_path / "corpus"
    note = r"by sales@private-mail.com; see /home/private/a.pdf (C:\Users\Ann private\b.pdf)"
    result = submit_decisions(corpus, f"decision,id,reviewer,note\nspam,padded,eve@private-mail.com,{note}\n")
    assert (result.removed, list(result.notes)) == (1, [])
    assert "private" not in read_published_text(corpus)
    assert len({row["id"] for row in read_rows(corpus)}) == len(IDENTIFIERS)
    assert [(row["url"], row["file_path"]) for row in read_rows(corpus) if row["id"] == "paths"] == [("b.pdf", "b.pdf")]


def test_replaced_id_resolves_in_both_forms(context, tmp_path):
    entries = ["ann@private-mail.com", to_public_id("/home/private/a.pdf")]
    assert [[match.row["id"] for match in find_inputs(context.corpus, entry)] for entry in entries] == [
        [to_public_id(entry)] for entry in entries
    ]
    with context.corpus.acquire_lock("a test"):
        editing.take_down(context, entries)
        build_corpus(context)
    assert get_balanced_status(tmp_path / "corpus").dropped == {"taken_down": 2}
    assert {row["id"] for row in read_rows(tmp_path / "corpus")} == {
        to_public_id("bob@private-mail.com"),
        "paths",
        "padded",
    }
