"""Scanning archives and reading their members back."""

import gzip
import hashlib
import json
import random
import stat
import tarfile
import zipfile
from compression import zstd

import pytest

from finepdfs_assets.corpus.document import InputRecord, TextRecord
from finepdfs_assets.corpus.locations import open_storage
from finepdfs_assets.settings import Settings
from finepdfs_assets.stages.ingest.archives.scanning import find_pdf_digests
from finepdfs_assets.stages.ingest.file_types import IgnoredFile
from finepdfs_assets.stages.ingest.sources import read_records
from tests.stages.ingest.archives.support import COMPRESSORS, create_tar, create_zip, read_path, scan_path

PDFS = {f"papers/{index}.pdf": b"%PDF-1.4\n" + random.Random(index).randbytes(3000) for index in range(6)}
TAR = create_tar(PDFS.items())
ARCHIVES = {
    "a.ZIP": create_zip(PDFS.items()),
    "streamed.zip": create_zip(PDFS.items(), streamed=True),
    "self-extracting.zip": b"#!/bin/sh\n" + create_zip(PDFS.items()),
    **{f"method-{method}.zip": create_zip(PDFS.items(), method) for method in (0, 12, 14, 93)},
    "a.tar": TAR,
    "a.TGZ": gzip.compress(create_tar(PDFS.items(), tarfile.GNU_FORMAT)),
    "uncompressed.tar.gz": TAR,
    "tar-named.zip": TAR,
    "tar-inside.gz": gzip.compress(TAR),
    "concatenated.tar": b"".join(create_tar([member]) for member in PDFS.items()),
    **{f"a.Tar.{suffix}": compress(TAR) for suffix, compress in COMPRESSORS.items()},
}
PDF, OTHER_PDF = PDFS["papers/0.pdf"], PDFS["papers/1.pdf"]
FORMATS = {"a.zip": create_zip, "a.tar": create_tar, "a.tgz": lambda members: gzip.compress(create_tar(members))}


def read_archive(tmp_path, name, data, limit_mb=512):
    (tmp_path / name).write_bytes(data)
    contents, rejections = read_path(tmp_path / name, limit_mb)
    return {url.removeprefix(f"{name}/"): data for url, data in contents.items()}, rejections


@pytest.mark.parametrize("name", ARCHIVES)
def test_members_are_read_back_unchanged(tmp_path, name):
    assert read_archive(tmp_path, name, ARCHIVES[name]) == (PDFS, [])
    assert read_path(tmp_path) == read_path(tmp_path / name)


def test_compressed_pdfs_are_read(tmp_path):
    for suffix, compress in COMPRESSORS.items():
        (tmp_path / f"a.PDF.{suffix.upper()}").write_bytes(compress(PDF))
    (tmp_path / "decompressed-by-browser.pdf.gz").write_bytes(PDF)
    (tmp_path / "download.gz").write_bytes(gzip.compress(PDF))
    assert read_path(tmp_path) == ({path.name: PDF for path in tmp_path.iterdir()}, [])


@pytest.mark.parametrize("name", FORMATS)
def test_unusual_and_duplicate_names_become_unique_relative_names(tmp_path, name):
    names = {
        "../../up.pdf": "up.pdf",
        "/root.pdf": "root.pdf",
        "windows\\b.pdf": "windows/b.pdf",
        "line\nbreak?é.pdf": "line_break?é.pdf",
        "./a.pdf": "a.pdf",
        "a (2).pdf": "a (2).pdf",
        "a.pdf": "a (3).pdf",
        "no extension": "no extension",
    }
    members = [(stored_name, PDF + stored_name.encode()) for stored_name in names]
    data = FORMATS[name]([*members, ("__MACOSX/._a.pdf", b"\0\5")])
    assert read_archive(tmp_path, name, data) == ({names[stored]: content for stored, content in members}, [])
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize("name", FORMATS)
def test_every_member_is_an_input_or_an_ignored_file(tmp_path, name):
    row = json.dumps({"text": "Some text."}).encode()
    nested_names = ["inner.zip", "inner.tar.gz", "crawl.warc.gz", "b.pdf.gz", "c.7z"]
    members = [("a.jsonl", row), ("b.json", row), ("c.jsonl.gz", gzip.compress(row)), ("package.json", b"{}")]
    members += [("report.docx", create_zip([])), *((nested_name, b"data") for nested_name in nested_names)]
    assert read_archive(tmp_path, name, FORMATS[name](members)) == (
        {},
        [(f"{name}/{nested_name}", "unsupported_archive") for nested_name in nested_names],
    )
    items = scan_path(tmp_path)[1]
    assert [item.pages[0].text for item in items if isinstance(item, TextRecord)] == ["Some text."] * 3
    assert [item.extension for item in items if isinstance(item, IgnoredFile)] == [".json", ".docx"]


def test_digests_are_found_by_path(tmp_path):
    (tmp_path / "a.zip").write_bytes(create_zip([("x/a.pdf", PDF), ("b.pdf", OTHER_PDF)]))
    (tmp_path / "c.pdf.gz").write_bytes(gzip.compress(PDF))
    (tmp_path / "d.pdf").write_bytes(PDF)
    cases = {"a.zip": [PDF, OTHER_PDF], "a.zip/x/a.pdf": [PDF], "a.zip/b": [], "c.pdf.gz": [PDF], "d.pdf": [PDF]}
    for name, pdfs in (cases | {"missing.zip/a.pdf": []}).items():
        expected = [hashlib.sha1(pdf).hexdigest() for pdf in pdfs]
        assert find_pdf_digests(open_storage("."), str(tmp_path / name), 512) == expected


def test_links_are_not_followed(tmp_path):
    (target := tmp_path / "outside.pdf").write_bytes(OTHER_PDF)
    link = zipfile.ZipInfo("link.pdf")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    archives = {
        "a.tar": create_tar([("link.pdf", str(target)), ("a.pdf", PDF)]),
        "a.zip": create_zip([(link, str(target)), ("a.pdf", PDF)]),
    }
    for name, data in archives.items():
        assert read_archive(tmp_path, name, data) == ({"a.pdf": PDF}, [(f"{name}/link.pdf", "unreadable")])


@pytest.mark.parametrize(
    ("field_offset", "value", "reason"),
    [(8, 1, "encrypted"), (10, 9, "unsupported_archive"), (16, 0, "damaged_record"), (22, 9, "damaged_record")],
    ids=["encryption flag", "deflate64", "checksum", "overlap"],
)
def test_unreadable_zip_member_does_not_affect_others(tmp_path, field_offset, value, reason):
    data = bytearray(create_zip([("bad.pdf", OTHER_PDF), ("a.pdf", PDF)]))
    data[data.index(b"PK\1\2") + field_offset] = value
    assert read_archive(tmp_path, "a.zip", data) == ({"a.pdf": PDF}, [("a.zip/bad.pdf", reason)])


@pytest.mark.parametrize("name", ["a.ZIP", "streamed.zip", "a.tar", "a.TGZ", "a.Tar.xz"])
def test_truncated_archive_keeps_complete_members(tmp_path, name):
    cut_offset = 3 * 3584 + 2000 if name == "a.tar" else len(ARCHIVES[name]) * 7 // 12
    contents, rejections = read_archive(tmp_path, name, ARCHIVES[name][:cut_offset])
    assert contents == dict(list(PDFS.items())[:3])
    assert {reason for _, reason in rejections} == {"damaged_record"}


@pytest.mark.parametrize("index", [0, 2, 5])
def test_tar_scan_resumes_after_damaged_header(tmp_path, index):
    data = TAR.replace(name := f"papers/{index}.pdf".encode(), b"x" * len(name))
    expected = {path: content for path, content in PDFS.items() if path != name.decode()}
    assert read_archive(tmp_path, "a.tar", data) == (expected, [("a.tar", "damaged_record")])


def test_empty_archive_is_valid_and_empty_file_is_not(tmp_path):
    for name, create_archive in FORMATS.items():
        assert read_archive(tmp_path, name, create_archive([])) == ({}, [])
        assert read_archive(tmp_path, name, b"") == ({}, [(name, "damaged_record")])


@pytest.mark.parametrize("name", ARCHIVES)
def test_random_damage_is_reported_and_records_stay_readable(tmp_path, name):
    generator = random.Random(name)
    for _ in range(40):
        data = bytearray(ARCHIVES[name])
        position = generator.choice(
            [generator.randrange(len(data)), generator.randrange(600), -generator.randrange(400)]
        )
        if is_truncated := generator.random() < 0.3:
            del data[position:]
        else:
            data[position] ^= generator.randrange(1, 256)
        contents, rejections = read_archive(tmp_path, name, data)
        assert all(isinstance(content, bytes) for content in contents.values())
        if is_truncated and name not in ("concatenated.tar", "tar-inside.gz"):
            assert contents == PDFS or rejections
        ignored_count = sum(isinstance(item, IgnoredFile) for item in scan_path(tmp_path)[1])
        assert len(contents) == len(PDFS) or rejections or ignored_count or name == "concatenated.tar"


def test_zip_member_is_read_although_the_offset_of_the_next_is_too_low(tmp_path):
    data = bytearray(create_zip([("a.pdf", PDF), ("b.pdf", PDF)]))
    field = data.rindex(b"PK\1\2") + 42
    data[field : field + 4] = (int.from_bytes(data[field : field + 4], "little") - 3).to_bytes(4, "little")
    assert read_archive(tmp_path, "a.zip", data) == ({"a.pdf": PDF}, [("a.zip/b.pdf", "damaged_record")])


@pytest.mark.parametrize("name", FORMATS)
def test_member_above_limit_does_not_affect_others(tmp_path, name):
    data = FORMATS[name]([("large.pdf", bytes(2**20 + 1)), ("exact.pdf", bytes(2**20)), ("a.pdf", PDF)])
    expected = {"exact.pdf": bytes(2**20), "a.pdf": PDF}, [(f"{name}/large.pdf", "too_large")]
    assert read_archive(tmp_path, name, data, limit_mb=1) == expected


def test_decompression_bombs_are_refused(tmp_path):
    zeros = zstd.compress(bytes(2**26)) * 1024  # 64 GB
    large_member, large_header = tarfile.TarInfo("video.bin"), tarfile.TarInfo("header")
    large_member.size, large_header.size, large_header.type = 2**36, 2**32, tarfile.XHDTYPE
    start = create_tar([("a.pdf", PDF)])[:3584]
    (tmp_path / "a.pdf.zst").write_bytes(zeros)
    (tmp_path / "member.tar.zst").write_bytes(zstd.compress(start + large_member.tobuf()) + zeros)
    (tmp_path / "header.tar.zst").write_bytes(
        zstd.compress(start + large_header.tobuf() + create_tar([("b.pdf", PDF)]))
    )
    contents, rejections = read_path(tmp_path, limit_mb=8)
    assert set(contents) == {"member.tar.zst/a.pdf", "header.tar.zst/a.pdf", "header.tar.zst/b.pdf"}
    assert dict(rejections) == {
        "a.pdf.zst": "too_large",
        "member.tar.zst": "too_large",
        "header.tar.zst": "damaged_record",
    }


@pytest.mark.parametrize("name", FORMATS)
def test_changed_or_deleted_archive_gives_errors(tmp_path, name):
    (tmp_path / name).write_bytes(FORMATS[name](PDFS.items()))
    source, records = scan_path(tmp_path)
    (tmp_path / name).write_bytes(FORMATS[name]([("other.pdf", b"%PDF-1.7")]))
    assert [error.reason for _, error in read_records(source, records, Settings(), None)] == ["source_changed"] * 6
    (tmp_path / name).unlink()
    assert [error.reason for _, error in read_records(source, records, Settings(), None)] == ["unreadable"] * 6


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b'\xef\xbb\xbf{"Text": "One."}\r\n\r\n{"text": "Two."}', ["TextRecord", "TextRecord"]),
        (b'{broken\n{"text": "Two."}\n', ["TextRecord", "RejectedInput"]),
        (b'[\n{"text": "One."},\n{"text": "Two."}\n]', ["RejectedInput"]),
        ('{"text": "One."}\n'.encode("utf-16"), ["RejectedInput"]),
        (b'{\n "name": "package",\n "text": "value"\n}', ["IgnoredFile"]),
        (b'{"content": "One."}\n{"content": "Two."}\n', ["IgnoredFile"]),
        (b"", ["IgnoredFile"]),
        (PDF, [InputRecord.__name__]),
    ],
    ids=["lines", "bad first line", "array", "utf-16", "configuration", "no text", "empty", "pdf"],
)
def test_json_file_is_read_only_if_it_has_text_rows(tmp_path, content, expected):
    (tmp_path / "a.JSON").write_bytes(content)
    assert [type(item).__name__ for item in scan_path(tmp_path)[1]] == expected
