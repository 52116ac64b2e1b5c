"""Directories and files as users really store them."""

import gzip
import json
import os
import subprocess
from itertools import permutations

import pyarrow as pa
import pyarrow.parquet as pq
import pymupdf
import pytest

from finepdfs_assets import api
from finepdfs_assets.errors import FinepdfsError
from tests.support import (
    RecordingProgress,
    build_command,
    generate_prose,
    get_balanced_status,
    make_pdf,
    read_rows,
    run_finepdfs,
    write_jsonl,
)


@pytest.fixture
def mixed_directory(tmp_path):
    directory = tmp_path / "my [pdfs] é"
    names = ["UPPER.PDF", "no extension", "a/report.pdf", "b/report.pdf", "[x] (1) ü*.pdf", "download.php"]
    for number, name in enumerate(names):
        make_pdf(directory / name, generate_prose(number))
    (directory / "prefixed.pdf").write_bytes(b"HTTP junk\r\n" * 5 + make_pdf(None, generate_prose(10)))
    make_pdf(
        directory / "owner.pdf", generate_prose(11), encryption=pymupdf.PDF_ENCRYPT_AES_256, owner_pw="o", permissions=0
    )
    make_pdf(
        directory / "locked.pdf", generate_prose(12), encryption=pymupdf.PDF_ENCRYPT_AES_256, user_pw="u", owner_pw="o"
    )
    for ignored_name in ("._UPPER.PDF", "__MACOSX/a/report.pdf", "notes.txt"):
        (directory / ignored_name).parent.mkdir(parents=True, exist_ok=True)
        (directory / ignored_name).write_bytes(b"\0\5\x16\7 about %PDF-1.4")
    (directory / "empty.pdf").touch()
    (directory / "a" / "loop").symlink_to(directory)
    (directory / "dangling.pdf").symlink_to("nowhere")
    os.mkfifo(directory / "pipe.pdf")
    return directory, sorted([*names, "prefixed.pdf", "owner.pdf"])


def test_mixed_directory_that_contains_corpus_is_built(build, mixed_directory):
    directory, valid_names = mixed_directory
    for _ in range(2):
        build(directory / "corpus", directory)
    assert sorted(row["url"] for row in read_rows(directory / "corpus")) == valid_names
    assert get_balanced_status(directory / "corpus").failed == {"encrypted": 1, "not_a_pdf": 1, "unreadable": 1}
    published = [path for path in (directory / "corpus" / "datasets").rglob("*") if path.is_file()]
    assert not [path for path in published if os.fsencode(directory.parent) in path.read_bytes()]


def test_extract_writes_text_that_build_stores(build, mixed_directory, tmp_path):
    directory, valid_names = mixed_directory
    results = api.extract(directory, tmp_path / "out")
    build(tmp_path / "corpus", directory)
    texts = {os.path.relpath(r.pdf, directory): r.text_file.read_text("utf-8") for r in results if r.text_file}
    assert texts == {row["url"]: row["text"] for row in read_rows(tmp_path / "corpus")}
    assert len(texts) == len(valid_names)
    assert {"UPPER.txt", "a/report.txt", "b/report.txt"} < {
        str(path.relative_to(tmp_path / "out")) for path in (tmp_path / "out").rglob("*.txt")
    }


def test_non_utf8_file_name_is_escaped(build, tmp_path):
    try:
        make_pdf(tmp_path / "in" / os.fsdecode(b"caf\xe9.pdf"), generate_prose(1))
    except OSError:
        pytest.skip("this file system refuses such names")
    build(tmp_path / "corpus", tmp_path / "in")
    assert [row["url"] for row in read_rows(tmp_path / "corpus")] == ["caf\\xe9.pdf"]
    assert "kept" in run_finepdfs("explain", os.fsdecode(b"caf\xe9.pdf"), "--corpus", tmp_path / "corpus").stdout


def test_named_files_of_one_directory_share_source(build, tmp_path):
    for number in range(4):
        make_pdf(tmp_path / f"{number}.pdf", generate_prose(number))
    build(tmp_path / "corpus", tmp_path / "0.pdf", tmp_path / "1.pdf")
    build(tmp_path / "corpus", tmp_path / "2.pdf")
    assert list(get_balanced_status(tmp_path / "corpus").sources.values()) == [3]


def test_json_lines_with_bom_crlf_and_invalid_rows_are_imported(build, tmp_path):
    lines = [json.dumps({"ID": number, "Text": generate_prose(number)}) for number in range(3)]
    content = "\ufeff" + "\r\n\r\n".join([*lines, "{broken", '{"text": " "}', '{"text": 4}'])
    (tmp_path / "a.JSONL.gz").write_bytes(gzip.compress(content.encode()))
    build(tmp_path / "corpus", tmp_path / "a.JSONL.gz")
    assert {row["id"]: row["text"] for row in read_rows(tmp_path / "corpus")} == {
        str(n): generate_prose(n) for n in range(3)
    }
    status = get_balanced_status(tmp_path / "corpus")
    assert (status.failed, status.dropped) == ({"bad_row": 2}, {"empty_text": 1})


def test_published_shards_keep_their_text_and_provenance(build, tmp_path):
    text = f"{generate_prose(1)}\n\n\n\n{generate_prose(2)}"
    page_ends = [len(generate_prose(1)), len(generate_prose(1)) + 2, len(text)]
    provenance = {
        "dump": "CC-MAIN-2017-22",
        "url": "http://example.org/a.pdf",
        "file_path": "s3://cc/a.warc.gz",
        "offset": 7,
    }
    input_rows = [
        provenance | {"id": "a", "text": text, "page_ends": page_ends, "extractor": "docling"},
        provenance | {"id": "b", "text": generate_prose(3), "page_ends": [40, 99_999], "extractor": "rolmOCR"},
    ]
    pq.write_table(pa.Table.from_pylist(input_rows), tmp_path / "000_00000.parquet")
    build(tmp_path / "corpus", tmp_path / "000_00000.parquet")
    first, second = sorted(read_rows(tmp_path / "corpus"), key=lambda row: row["id"])
    assert input_rows[0].items() <= first.items()
    assert (input_rows[1] | {"page_ends": [len(generate_prose(3))]}).items() <= second.items()


def test_file_without_text_is_error_only_when_named(build, tmp_path):
    make_pdf(tmp_path / "in" / "a.pdf", generate_prose(1))
    index = write_jsonl(tmp_path / "in" / "index.jsonl", [{"content": "x"}] * 5)
    build(tmp_path / "corpus", tmp_path / "in")
    status = get_balanced_status(tmp_path / "corpus")
    assert (status.kept, status.failed) == (1, {"bad_row": 1})
    with pytest.raises(FinepdfsError, match="no `text` among content"):
        api.build(index, tmp_path / "corpus")
    build(tmp_path / "corpus")  # the refused file was not stored as a source
    assert get_balanced_status(tmp_path / "corpus") == status


@pytest.mark.parametrize("order", list(permutations(["", "inner", "0.pdf"])))
def test_file_in_several_sources_is_one_input_and_is_extracted_once(build, tmp_path, order):
    for number, name in enumerate(["0.pdf", "1.pdf", "inner/2.pdf", "inner more/3.pdf"]):
        make_pdf(tmp_path / "in" / name, generate_prose(number))
    progress = RecordingProgress()
    for name in order:
        build(tmp_path / "corpus", tmp_path / "in" / name, progress=progress)
    actual = sorted((row["url"], row["duplicate_count"]) for row in read_rows(tmp_path / "corpus"))
    assert actual == [("0.pdf", 0), ("1.pdf", 0), ("2.pdf", 0), ("inner more/3.pdf", 0)]
    assert (get_balanced_status(tmp_path / "corpus").inputs, progress.counts["text_extractions.extracted"]) == (4, 4)


def test_unreadable_directory_gets_ledger_row(tmp_path):
    for name in ("a.pdf", "closed/b.pdf", "lost+found/c.pdf"):
        make_pdf(tmp_path / "in" / name, generate_prose(name))
    for name in ("closed", "lost+found"):
        (tmp_path / "in" / name).chmod(0)
    unprivileged_prefix = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.getuid() == 0 else []
    subprocess.run(
        [*unprivileged_prefix, *build_command("build", tmp_path / "in", "--corpus", tmp_path / "corpus")], check=True
    )
    status = get_balanced_status(tmp_path / "corpus")
    assert (status.kept, status.failed) == (1, {"unreadable": 1})


def test_column_with_leading_nulls_keeps_its_type(build, tmp_path):
    input_rows = [{"id": str(n), "text": generate_prose(n, 3), "url": None} for n in range(200)]
    input_rows[-1] |= {
        "url": "http://example.org/a.pdf",
        "file_path": "a.warc.gz",
        "offset": 7.0,
        "is_truncated": "True",
    }
    input_rows[-1]["page_ends"] = ["10", str(len(input_rows[-1]["text"]))]
    build(tmp_path / "corpus", write_jsonl(tmp_path / "a.jsonl", input_rows))
    [last] = [row for row in read_rows(tmp_path / "corpus") if row["url"]]
    assert (last["id"], last["offset"], last["is_truncated"], last["page_ends"][0]) == ("199", 7, True, 10)


def test_nanosecond_and_out_of_range_timestamps_are_handled(build, tmp_path):
    for name, time, unit in (("fine", 1_700_000_000_123_456_789, "ns"), ("far", 2**38, "s")):
        table = pa.table({"text": [generate_prose(name)], "date": pa.array([time], pa.timestamp(unit))})
        (tmp_path / "in").mkdir(exist_ok=True)
        pq.write_table(table, tmp_path / "in" / f"{name}.parquet")
    build(tmp_path / "corpus", tmp_path / "in")
    assert [row["date"] for row in read_rows(tmp_path / "corpus")] == ["2023-11-14T22:13:20.123456"]
    assert get_balanced_status(tmp_path / "corpus").failed == {"bad_row": 1}


def test_extract_gives_each_output_file_unique_name(tmp_path):
    pdfs = [tmp_path / name for name in ("b/r.pdf", "a/r.pdf", "x" * 254)]
    for pdf in pdfs:
        make_pdf(pdf, generate_prose(pdf.parent.name))
    written = [str(result.text_file.relative_to(tmp_path / "out")) for result in api.extract(pdfs, tmp_path / "out")]
    assert written == ["a/r.txt", "b/r.txt", "x" * 240 + ".txt"]
    with pytest.raises(FinepdfsError, match=r"local directory"):
        api.extract(pdfs, "s3://bucket/texts")
