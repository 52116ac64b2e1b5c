"""Bombs and damaged values fail their own file or row, and every input is accounted for."""

import gzip
import json
import random
import tarfile
from collections import Counter
from compression import zstd

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from finepdfs_assets import api
from finepdfs_assets.corpus.document import InputRecord, TextRecord
from finepdfs_assets.corpus.schema import TEXTS, build_page_columns
from finepdfs_assets.formats import expansion
from finepdfs_assets.stages.ingest.texts import IMPORTED_COLUMNS
from finepdfs_assets.steps.ingest.inputs import build_record_row
from tests.stages.extract.quine import create_quine_portfolio
from tests.stages.ingest.archives.support import create_tar, create_zip, read_path, scan_path
from tests.support import generate_prose, get_balanced_status, make_pdf, read_rows


def count_results(path):
    return Counter("text" if isinstance(item, TextRecord) else item.reason for item in scan_path(path)[1])


def test_bombs_are_refused_by_build_extract_and_extract_pdf(build, tmp_path):
    cover = "The river carries sediment to the sea in early spring, and the delta grows a little each year."
    source, settings = tmp_path / "source", {"ocr.engine": "none", "limits.file_mb": 4, "limits.memory_mb": 400}
    good_pdf = make_pdf(source / "good.pdf", generate_prose(1))
    (source / "itself.pdf").write_bytes(create_quine_portfolio(cover))
    (source / "zeros.pdf.zst").write_bytes(zstd.compress(bytes(2**24)) * 4096)  # 64 GB
    (source / "nested.zip").write_bytes(
        create_zip([("a.zip", create_zip([("a.pdf", good_pdf)])), ("b.pdf", bytes(2**23))])
    )
    (source / "blank.jsonl.zst").write_bytes(zstd.compress(b"\n" * 2**24) * 64)
    build(tmp_path / "corpus", source, **settings)
    status = get_balanced_status(tmp_path / "corpus")
    assert (status.inputs, status.failed) == (6, {"too_large": 3, "unsupported_archive": 1})
    assert {row["url"]: row["text"] for row in read_rows(tmp_path / "corpus")}["itself.pdf"] == cover
    results = api.extract(source, tmp_path / "texts", settings=settings, workers=1)
    assert Counter(result.reason for result in results) == {"": 2, "too_large": 2, "unsupported_archive": 1}
    assert api.extract_pdf(source / "itself.pdf", settings=settings).text == cover


@pytest.mark.parametrize("name", ["a.jsonl.gz", "a.parquet", "a.zip"])
@pytest.mark.parametrize(("text", "row_count"), [("abc", 30_000), ("abc " * 25_000, 200)], ids=["rows", "bytes"])
def test_text_import_stops_at_the_expansion_limit(tmp_path, monkeypatch, name, text, row_count):
    monkeypatch.setattr(expansion, "MIN_ROW_COUNT", 300)
    monkeypatch.setattr(expansion, "MIN_EXPANSION_BYTES", 10**6)
    line = json.dumps({"text": text}).encode() + b"\n"
    if name == "a.parquet":
        column = pa.DictionaryArray.from_arrays([0] * row_count, [text])
        pq.write_table(pa.table({"text": column}), tmp_path / name, store_schema=False, write_statistics=False)
    elif name == "a.zip":
        (tmp_path / name).write_bytes(create_zip([(f"{index}.jsonl", line * (row_count // 4)) for index in range(4)]))
    else:
        (tmp_path / name).write_bytes(gzip.compress(line * row_count))
    counts = count_results(tmp_path)
    assert counts.keys() - {"text"} == {"too_large"}
    assert counts["text"] < row_count / 4


@pytest.mark.parametrize(
    "column",
    [pa.array([b"a", b"\xff", b"b"]).view(pa.string()), pa.array([0, 2**31 - 1, 1], pa.date32())],
    ids=["encoding", "date"],
)
def test_invalid_parquet_value_fails_only_its_row(tmp_path, column):
    pq.write_table(pa.table({"text": ["a", "b", "c"], "note": column}), tmp_path / "a.parquet")
    assert count_results(tmp_path) == {"text": 2, "bad_row": 1}


def test_random_field_values_give_a_storable_row_or_a_rejection(tmp_path):
    values = [
        "null",
        "true",
        "-1",
        "1.5",
        "1e400",
        "9" * 30,
        '""',
        '"\\ud800"',
        '"7"',
        "[]",
        "[3, 7]",
        "[[7]]",
        "[null]",
    ]
    values += ['{"\\ud800": 1}', '{"url": 5}', '"D:0000"', "[" * 3000 + "]" * 3000, '{"a":' * 3000 + "1" + "}" * 3000]
    generator, names = random.Random(1), [*sorted(IMPORTED_COLUMNS), "metadata", "\\ud800"]
    fields = (
        ", ".join(f'"{name}": {generator.choice(values)}' for name in generator.sample(names, 2)) for _ in range(400)
    )
    (tmp_path / "a.jsonl").write_text("".join(f'{{"text": "abc def", {field}}}\n' for field in fields))
    items = scan_path(tmp_path)[1]
    rows = [
        build_record_row("source", item.record) | build_page_columns(item.pages) | item.properties
        for item in items
        if isinstance(item, TextRecord)
    ]
    assert len(items) == 400
    assert len(pa.Table.from_pylist(rows, TEXTS)) > 250


@pytest.mark.parametrize("suffix", ["tar", "tgz"])
def test_tar_headers_with_random_sizes_and_types_leave_readable_records(tmp_path, suffix):
    generator = random.Random(suffix)
    pdfs = [(f"{index}.pdf", b"%PDF-1.4\n" + generator.randbytes(600)) for index in range(3)]
    for _ in range(100):
        header = tarfile.TarInfo(generator.choice(["a.pdf", "a" * 200, "\udcff.pdf", ""]))
        header.type = bytes([generator.choice(b"0000125xgLS")])
        header.size = generator.choice([0, 1, 511, 5000, 2**40, 2**70, -1, -512, -(2**40)])
        data = create_tar(pdfs[:1])[:1536] + header.tobuf(tarfile.GNU_FORMAT) + create_tar(pdfs[1:])
        (tmp_path / f"a.{suffix}").write_bytes(gzip.compress(data) if suffix == "tgz" else data)
        contents, _ = read_path(tmp_path, limit_mb=1)
        assert contents[f"a.{suffix}/0.pdf"] == pdfs[0][1]
        assert all(isinstance(content, bytes) for content in contents.values())


def test_warc_record_with_stray_bytes_after_its_payload_is_read(tmp_path):
    pdf = b"%PDF-1.4\nabc"
    header = b"WARC/1.0\r\nWARC-Type: resource\r\nWARC-Target-URI: a.pdf\r\nContent-Length: %d\r\n\r\n" % len(pdf)
    (tmp_path / "a.warc.gz").write_bytes(gzip.compress(header + pdf + b"\rx\r\n"))
    assert read_path(tmp_path) == ({"a.pdf": pdf}, [])


def test_name_that_starts_with_a_tilde_is_no_home_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "~$report.pdf").write_bytes(b"%PDF-1.4")
    assert [type(item) for item in scan_path("~$report.pdf")[1]] == [InputRecord]
