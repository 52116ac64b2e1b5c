"""The columns that describe a document: its source, its PDF's properties and an imported row's other fields."""

import datetime
import hashlib
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pymupdf
import pytest

from finepdfs_assets.corpus.source import get_source_label
from finepdfs_assets.formats.properties import normalize_date, normalize_title
from finepdfs_assets.stages.extract.properties import read_properties
from finepdfs_assets.stages.ingest.metadata import encode_metadata
from finepdfs_assets.stages.release.privacy.columns import redact_metadata
from tests.steps.takedowns import remove_documents
from tests.support import generate_prose, make_pdf, read_rows, write_jsonl

SETTINGS = {"ocr.engine": "none", "quality.english_min_score": -10}
TEXT = generate_prose("text")


@pytest.mark.parametrize(
    "title",
    ["", " - ", "Untitled-1", "a.PDF", "my report.docx", "Microsoft Word - draft3", r"C:\My Files\a", "/home/a/b c", 7],
)
def test_title_that_names_a_file_or_nothing_is_null(title):
    assert normalize_title(title) is None


@pytest.mark.parametrize("title", ["TCP/IP", "Learning Node.js", "Input / output", "1984", "雨量", "A: B", "Title IX"])
def test_real_title_is_kept(title):
    assert normalize_title(f"\ufeff {title}\0\n") == title


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("D:20200102030405+01'30'", "2020-01-02T03:04:05+01:30"),
        ("D:20200102030405Z00'00'", "2020-01-02T03:04:05+00:00"),
        ("D:202001", "2020-01"),
        ("20200102", "2020-01-02"),
        ("D:00000101000000Z", None),
        ("D:20201340", None),
        ("yesterday", None),
    ],
)
def test_date_becomes_iso_8601(value, expected):
    assert normalize_date(value) == normalize_date(expected) == expected


def test_xmp_replaces_an_unusable_information_dictionary():
    with pymupdf.open(stream=make_pdf(None, "Text")) as document:
        document.set_metadata({"title": "scan.tif"})
        document.set_xml_metadata(
            '<x xmp:CreateDate="2021-03-04"><dc:title><rdf:Alt><rdf:li xml:lang="x-default">Salt &amp; ice</rdf:li>'
        )
        assert read_properties(document) == ("Salt & ice", "2021-03-04")


def test_source_label_has_a_hash_only_if_it_is_ambiguous():
    names = ["pdfs-0123abcd", "pdfs-4567abcd", "papers-0123abcd", "CC-MAIN-2024-10"]
    assert [get_source_label(name, names) for name in names] == [*names[:2], "papers", names[3]]


@pytest.mark.parametrize(
    "copy",
    [
        TEXT,
        TEXT[300:700].upper(),
        "<html>" + "".join(f'<p class="body">{sentence}.</p>' for sentence in TEXT.split(".")),
        TEXT.split(),
        [{"sentence": sentence} for sentence in TEXT.split(".")],
        {str(index): sentence for index, sentence in enumerate(TEXT.split("."))},
        "JVBERi0xLjcK",
    ],
    ids=range(7),
)
def test_copy_of_the_text_is_left_out_of_metadata(copy):
    other_fields = {"summary": "An unrelated remark on the licence. " * 50, "heading": TEXT[:60]}
    fields = {"raw": copy, "input_ids": [1, 2], "nested": {"raw": copy, "year": 2020}} | other_fields
    assert json.loads(encode_metadata(fields, TEXT)) == {"nested": {"year": 2020}} | other_fields


@pytest.mark.parametrize(
    "value",
    [
        "line\nsecret@umd.edu",
        '"secret@umd.edu"',
        r"secret\u0040umd.edu",
        "secret&#64;umd.edu",
        "secret&amp;commat;umd.edu",
        json.dumps({"a": "\tsecret@umd.edu"}).replace("@", r"\u0040"),
        {"secret@umd.edu": ["secret%40umd.edu", "/home/secret/a.pdf"]},
    ],
)
def test_redacted_metadata_is_valid_json_without_the_address(value):
    document = json.dumps({"value": value, "count": 3}).replace("@", r"\u0040")
    [redacted] = redact_metadata(pa.table({"metadata": [document]}))["metadata"].to_pylist()
    assert "secret" not in redacted
    assert json.loads(redacted)["count"] == 3


def test_title_and_metadata_are_redacted_and_erased_by_a_takedown(build, tmp_path):
    (tmp_path / "in").mkdir()
    for name, title in (("a", "Marker by secret@umd.edu"), ("report_v2", "report_v2")):
        with pymupdf.open(stream=make_pdf(None, generate_prose(name))) as document:
            document.set_metadata({"title": title, "author": "Secret Name", "creationDate": "D:20200102"})
            document.save(tmp_path / f"in/{name}.pdf")
    write_jsonl(tmp_path / "in/rows.jsonl", [{"id": "row", "text": TEXT, "note": "Marker"}])
    context = build(corpus := tmp_path / "corpus", tmp_path / "in", **SETTINGS)
    rows = {row["url"]: row for row in read_rows(corpus)}
    assert (rows["a.pdf"]["title"][:9], rows["a.pdf"]["pdf_created"]) == ("Marker by", "2020-01-02")
    assert rows["report_v2.pdf"]["title"] is None
    assert "secret" not in str(rows).lower()

    remove_documents(context.corpus, "a.pdf", "row")
    assert "Marker" not in str([pq.read_table(file).to_pylist() for file in corpus.rglob("*.parquet")])


def test_published_rows_describe_their_inputs(build, tmp_path):
    data = make_pdf(tmp_path / "papers/a.pdf", generate_prose("a"), "")
    rows = [
        {"id": "flat", "Title": "By secret@umd.edu", "licence": "CC0", "score": float("nan")},
        {"id": "datatrove", "metadata": {"url": "https://a.org/1", "dump": "d", "date": "2020", "licence": "MIT"}},
        {"id": "dolma", "source": "cc", "created": "2019", "metadata": {"url": "https://a.org/2", "source": "x"}},
        {"id": "exported", "metadata": {"dump": "f", "metadata": '{"licence": "CC0"}'}},
        {"id": "plain"},
    ]
    write_jsonl(tmp_path / "rows/a.jsonl", [row | {"text": generate_prose(row["id"])} for row in rows])
    parquet_row = {"id": "parquet", "text": TEXT, "day": datetime.date(2020, 1, 2), "metadata": '{"dump": "e"}'}
    pq.write_table(pa.Table.from_pylist([parquet_row]), tmp_path / "rows/b.parquet")
    build(tmp_path / "corpus", tmp_path / "papers", tmp_path / "rows", **SETTINGS)

    published = {row["id"] if row["source"] == "rows" else row["source"]: row for row in read_rows(tmp_path / "corpus")}
    assert (published["papers"]["pdf_sha1"], published["papers"]["page_count"]) == (hashlib.sha1(data).hexdigest(), 2)
    assert published["flat"]["title"].startswith("By ")
    assert "secret" not in published["flat"]["title"]
    assert {
        name: (row["url"], row["dump"], row["date"], json.loads(row["metadata"] or "null"))
        for name, row in published.items()
    } == {
        "papers": ("a.pdf", None, None, None),
        "flat": (None, None, None, {"licence": "CC0", "score": None}),
        "datatrove": ("https://a.org/1", "d", "2020", {"licence": "MIT"}),
        "dolma": ("https://a.org/2", None, "2019", {"source": "cc", "created": "2019", "metadata.source": "x"}),
        "exported": (None, "f", None, {"licence": "CC0"}),
        "plain": (None, None, None, None),
        "parquet": (None, "e", None, {"day": "2020-01-02"}),
    }
