import gzip
import hashlib
import random
import re
import zlib

import pytest

from finepdfs_assets.corpus.document import InputRecord, RejectedInput
from finepdfs_assets.settings import Settings
from finepdfs_assets.stages.ingest.sources import list_parts, parse_sources, read_records, scan_source_part
from tests.stages.ingest.commoncrawl import DATE, Capture, make_warc, make_warc_record, mutate_bytes

PAGE = b"<!doctype html><p>A page</p>"


def make_payload(seed, size=3000):
    return b"%PDF-1.7\n" + random.Random(seed).randbytes(size - 15) + b"\n%%EOF"


def scan_warc(directory, data, name="crawl.warc.gz", limit_mb=512):
    """Scan `data` as a WARC. Return record -> the bytes read back for it, and the rejected inputs."""
    (directory / name).write_bytes(data)
    [source] = parse_sources([str(directory / name)], {})
    items = [item for part in list_parts(source, Settings()) for item in scan_source_part(part, limit_mb)]
    contents = read_records(source, [item for item in items if isinstance(item, InputRecord)], Settings(), None)
    return dict(contents), [item for item in items if isinstance(item, RejectedInput)]


def encode_chunked(data):
    chunks = [data[start : start + 700] for start in range(0, len(data), 700)]
    return b"".join(b"%x\r\n%b\r\n" % (len(chunk), chunk) for chunk in [*chunks, b""])


def encode_brotli(data):
    """Encode `data` as one uncompressed Brotli block."""
    return ((len(data) - 1) << 4 | 1 << 20).to_bytes(3, "little") + data + b"\x03"


@pytest.mark.parametrize("warc_format", ["members", "plain", "solid"])
def test_pdf_is_detected_by_type_url_or_header(tmp_path, warc_format):
    pdfs = [
        Capture("http://a.test/declared", b"junk" + make_payload(0), "Application/X-PDF; charset=binary"),
        Capture("http://a.test/detected", b"junk" + make_payload(1), None, detected="application/pdf"),
        Capture("http://a.test/By-Name.PDF?download=1", b"junk" + make_payload(2), "application/octet-stream"),
        Capture("http://a.test/magic", make_payload(3, 200_000), "text/html"),
    ]
    others = [
        Capture("http://a.test/viewer?file=a.pdf", PAGE, "text/html"),
        Capture("http://a.test/about", b"Every file starts with %PDF-1.7", "text/plain"),
        Capture("http://a.test/gone.pdf", PAGE, "text/html", status=404),
        Capture("http://a.test/login.pdf", PAGE, "text/html"),
    ]
    data, byte_ranges = make_warc([*pdfs, *others], compress=warc_format == "members")
    contents, rejected = scan_warc(tmp_path, gzip.compress(data) if warc_format == "solid" else data, "Crawl.WARC.gz")
    assert [(r.id, r.url, r.date, r.file_path, r.offset, r.is_truncated, body) for r, body in contents.items()] == [
        (capture.id, capture.url, DATE, "Crawl.WARC.gz", offset, False, capture.body)
        for capture, (offset, _) in zip(pdfs, byte_ranges, strict=False)
    ]
    assert [(item.url, item.reason) for item in rejected] == [("http://a.test/login.pdf", "not_a_pdf")]


@pytest.mark.parametrize(
    ("encode", "http"),
    [
        (encode_chunked, {"Transfer-Encoding": "chunked"}),
        (gzip.compress, {"content-encoding": "GZIP"}),
        (zlib.compress, {"Content-Encoding": "deflate"}),
        (encode_brotli, {"Content-Encoding": "br"}),
        (
            lambda data: encode_chunked(gzip.compress(data)),
            {"Transfer-Encoding": "chunked", "Content-Encoding": "gzip"},
        ),
        (gzip.compress, {"Transfer-Encoding": "chunked", "Content-Encoding": "gzip"}),
        (bytes, {"Transfer-Encoding": "chunked", "Content-Encoding": "gzip"}),
        (bytes, {"X-Crawler-Content-Encoding": "gzip", "X-Crawler-Content-Length": 999_999}),
        (bytes, {"Content-Encoding": "utf-8"}),
        (lambda data: b"\r\n" + data, {}),
    ],
)
def test_only_encodings_present_in_payload_are_decoded(tmp_path, encode, http):
    capture = Capture("http://a.test/download", encode(make_payload(0)), "application/octet-stream", http=http)
    [(record, body)] = scan_warc(tmp_path, make_warc([capture])[0])[0].items()
    assert (body, record.is_truncated) == (make_payload(0), False)


def test_resource_record_with_wget_uri_is_read(tmp_path):
    data = make_warc_record(
        "resource", make_payload(0), {"WARC-Target-URI": "<ftp://a.test/a>", "Content-Type": "text/pdf"}
    )
    [(record, body)] = scan_warc(tmp_path, data, "a.warc")[0].items()
    assert (record.url, body) == ("ftp://a.test/a", make_payload(0))


@pytest.mark.parametrize(
    ("crawl", "size", "options", "is_truncated"),
    [
        ("CC-MAIN-2018-17", 2**20, {}, True),
        ("CC-MAIN-2018-17", 2**20 - 5000, {}, True),
        ("CC-MAIN-2018-17", 2**20 - 9000, {}, False),
        ("CC-MAIN-2018-17", 3000, {"truncated": "length"}, False),
        ("CC-MAIN-2018-17", 3000, {"truncated": "length", "http": {"Content-Length": 9000}}, True),
        ("CC-MAIN-2018-17", 3000, {"truncated": "length", "http": {"X-Crawler-Content-Length": 9000}}, True),
        ("CC-MAIN-2018-17", 3000, {"truncated": "time"}, True),
        ("CC-MAIN-2018-34", 2**20 - 5000, {}, False),
        ("CC-MAIN-2018-34", 3000, {"truncated": "length"}, True),
        ("CC-MAIN-2024-10", 2**20, {}, True),
        ("CC-MAIN-2024-10", 3000, {"truncated": "disconnect"}, True),
        ("CC-MAIN-2025-13", 2**20, {}, False),
        ("CC-MAIN-2025-13", 5 * 2**20, {}, True),
        (None, 2**20, {}, False),
        (None, 3000, {"http": {"Content-Length": 9000}}, True),
        (None, 3000, {"status": 206, "http": {"Content-Range": "bytes 0-2999/9000", "Content-Length": 3000}}, True),
    ],
)
def test_truncation_is_detected_by_rule_of_each_crawl(tmp_path, crawl, size, options, is_truncated):
    [record] = scan_warc(tmp_path, make_warc([Capture("http://a.test/a", make_payload(0, size), **options)], crawl)[0])[
        0
    ]
    assert (record.dump, record.is_truncated) == (crawl, is_truncated)


def test_large_payloads_and_decompression_bombs_are_refused(tmp_path):
    bomb = Capture("http://a.test/b", gzip.compress(b"%PDF-" + bytes(2**25), 1), http={"Content-Encoding": "gzip"})
    captures = [
        Capture("http://a.test/a", make_payload(0, 2**20 + 1)),
        bomb,
        Capture("http://a.test/c", make_payload(1)),
    ]
    contents, rejected = scan_warc(tmp_path, make_warc(captures)[0], limit_mb=1)
    assert [item.reason for item in rejected] == ["too_large", "too_large"]
    assert list(contents.values()) == [make_payload(1)]


def test_changed_warc_is_detected(tmp_path):
    [record] = scan_warc(tmp_path, make_warc([Capture("http://a.test/a", make_payload(0))])[0])[0]
    (tmp_path / "crawl.warc.gz").write_bytes(make_warc([Capture("http://a.test/a", make_payload(1))])[0])
    [(_, error)] = read_records(parse_sources([str(tmp_path)], {})[0], [record], Settings(), None)
    assert error.reason == "source_changed"


CAPTURES = [
    Capture(f"http://a.test/{n}.pdf", make_payload(n, 90_000 if n == 7 else 3000))
    if n % 2
    else Capture(f"http://a.test/{n}", PAGE * 40, "text/html")
    for n in range(30)
]


@pytest.mark.parametrize("compress", [True, False])
def test_damage_affects_only_overlapping_records(tmp_path, compress, mutation_count=350):
    data, byte_ranges = make_warc(CAPTURES, compress=compress)
    pdfs = {
        capture.id: (capture.body, *byte_range)
        for capture, byte_range in zip(CAPTURES, byte_ranges, strict=True)
        if capture.url.endswith(".pdf")
    }
    for seed in range(mutation_count):
        damaged, start, end = mutate_bytes(data, random.Random(seed))
        contents, rejected = scan_warc(tmp_path, damaged)
        assert all(hashlib.sha1(body).hexdigest() == record.digest for record, body in contents.items()), seed
        bodies = {record.id: body for record, body in contents.items()}
        for name, (body, offset, length) in pdfs.items():
            if end <= offset or start >= offset + length:
                assert bodies.get(name) == body, seed
            elif compress and start > offset:  # only gzip has a checksum that detects it
                assert bodies.get(name) == body or (name not in bodies and rejected), seed


@pytest.mark.parametrize("excess", [5, 10, 300, 5000, 10**9])
@pytest.mark.parametrize("damaged_index", [0, 1, 2, 19])
def test_excessive_content_length_affects_one_record(tmp_path, damaged_index, excess):
    records = [capture.to_record() for capture in CAPTURES[:20]]
    damaged_record = re.sub(
        rb"(?<=Content-Length: )\d+", lambda n: b"%d" % (int(n[0]) + excess), records[damaged_index], count=1
    )
    contents, rejected = scan_warc(
        tmp_path,
        b"".join(map(gzip.compress, [*records[:damaged_index], damaged_record, *records[damaged_index + 1 :]])),
    )
    assert list(contents.values()) == [
        capture.body for n, capture in enumerate(CAPTURES[:20]) if n != damaged_index and capture.url.endswith(".pdf")
    ]
    assert [item.id for item in rejected] == [CAPTURES[damaged_index].id]


def test_solid_warc_is_read_up_to_damage(tmp_path):
    data = gzip.compress(make_warc(CAPTURES, compress=False)[0])
    contents, rejected = scan_warc(tmp_path, data[:-10_000])
    assert list(contents.values())[:10] == [capture.body for capture in CAPTURES[1:20:2]]
    assert {item.reason for item in rejected} == {"damaged_record"}
