"""Archives as sources of the commands."""

import gzip
import json
from pathlib import Path

import pytest

from finepdfs_assets import api
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.operations.estimate.costs import estimate_costs
from finepdfs_assets.operations.explain.inputs import find_inputs
from finepdfs_assets.operations.report.images import render_page_image
from finepdfs_assets.operations.takedown.editing import take_down
from finepdfs_assets.pipeline.progress import Progress
from finepdfs_assets.settings import Settings
from tests.stages.ingest.archives.support import create_tar, create_zip
from tests.support import (
    RecordingProgress,
    generate_prose,
    get_balanced_status,
    make_pdf,
    read_rows,
    run_finepdfs,
    write_jsonl,
)

PDF_URLS = ["a.zip/x/report.pdf", "a.zip/y/report.pdf", "b.tar.gz/last.pdf", "c.pdf.gz", "loose.pdf"]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    directory = tmp_path_factory.mktemp("source")
    pdfs = [make_pdf(None, generate_prose(index)) for index in range(5)]
    (directory / "a.zip").write_bytes(
        create_zip([("x/report.pdf", pdfs[0]), ("y/report.pdf", pdfs[1]), ("n.TXT", b"")])
    )
    (directory / "b.tar.gz").write_bytes(
        gzip.compress(create_tar([("video.mp4", bytes(2**22)), ("last.pdf", pdfs[2])]))
    )
    (directory / "c.pdf.gz").write_bytes(gzip.compress(pdfs[3]))
    (directory / "loose.pdf").write_bytes(pdfs[4])
    (directory / "broken.zip").write_bytes(b"<html>")
    (directory / "letter.docx").write_bytes(create_zip([("embedded.pdf", pdfs[0])]))
    (directory / "package.json").write_text('{"name": "package"}')
    (directory / "notes.txt").write_text("Notes")
    write_jsonl(directory / "rows.json", [{"text": generate_prose(9), "url": "row"}])
    return directory


@pytest.fixture(scope="module")
def context(build, source, tmp_path_factory):
    return build(tmp_path_factory.mktemp("corpus"), source)


def test_build_publishes_members_and_counts_ignored_files(context):
    location = context.corpus.storage.uri
    assert sorted(row["url"] for row in read_rows(location)) == [*PDF_URLS, "row"]
    status = get_balanced_status(location)
    assert (status.inputs, status.failed) == (7, {"damaged_record": 1})
    assert status.ignored == {".txt": 2, ".docx": 1, ".json": 1, ".mp4": 1}
    assert json.loads(run_finepdfs("status", "--json", "--corpus", location).stdout)["ignored"] == status.ignored
    assert "Ignored 5 files (no PDF or text rows): .txt 2" in run_finepdfs("status", "--corpus", location).stdout


def test_second_build_runs_no_task(build, context):
    build(context.corpus.storage.uri, progress=(progress := RecordingProgress()))
    assert not progress.steps


def test_members_are_found_by_path_and_rendered(context, source):
    for url in PDF_URLS:
        [match] = find_inputs(context.corpus, str(source / url))
        assert match.row["url"] == url
        assert render_page_image(context.corpus, match.source, match.row, 1, context.settings).startswith(b"\xff\xd8")
    assert [match.row["url"] for match in find_inputs(context.corpus, "c.pdf")] == ["c.pdf.gz"]


def test_extract_writes_the_text_that_build_stores(context, source, tmp_path):
    results = {str(Path(result.pdf).relative_to(source)): result for result in api.extract(source, tmp_path)}
    assert results.pop("broken.zip").reason == "damaged_record"
    expected = {row["url"]: row["text"] for row in read_rows(context.corpus.storage.uri) if row["url"] != "row"}
    assert {url: result.text_file.read_text() for url, result in results.items()} == expected
    names = [str(result.text_file.relative_to(tmp_path)) for result in results.values()]
    assert names == ["a.zip/report.txt", "a.zip/report-2.txt", "last.txt", "c.txt", "loose.txt"]


def test_estimate_counts_members(source):
    result = estimate_costs([str(source)], Settings(), 20, 1, Progress())
    assert (result.pdfs, result.unreadable_pdfs, result.pages) == (6, 1, 5)


def test_named_json_without_text_is_refused(source, tmp_path):
    with pytest.raises(FinepdfsError, match="no `text` among name"):
        api.build(source / "package.json", tmp_path / "corpus")


def test_member_or_archive_is_taken_down_by_path(build, tmp_path):
    (archive := tmp_path / "a.zip").write_bytes(
        create_zip((f"{n}.pdf", make_pdf(None, generate_prose(n))) for n in range(3))
    )
    context = build(tmp_path / "corpus", archive)
    for entry in ("a.zip", str(archive)):
        assert len(take_down(context, [entry], dry_run=True)) == 3
    take_down(context, ["a.zip/0.pdf", f"{archive}/1.pdf"])
    build(tmp_path / "corpus")
    assert [row["url"] for row in read_rows(tmp_path / "corpus")] == ["a.zip/2.pdf"]
