"""Creates WARCs in Common Crawl's format, and serves its directory layout on loopback."""

import base64
import gzip
import hashlib
import io
import json
import uuid
from dataclasses import dataclass, field
from urllib.parse import urlsplit

import pyarrow as pa
import pyarrow.parquet as pq

from tests.stages.ingest.web import LoopbackServer

DATE = "2024-02-21T10:20:30Z"
INDEX_SCHEMA = pa.schema(
    [(name, pa.string()) for name in ("url_surtkey", "url", "url_path")]
    + [("fetch_status", pa.int16())]
    + [(name, pa.string()) for name in ("content_digest", "content_mime_type", "content_mime_detected")]
    + [("content_truncated", pa.string()), ("warc_filename", pa.string())]
    + [(name, pa.int32()) for name in ("warc_record_offset", "warc_record_length")]
)


def make_warc_record(record_type, block, headers):
    lines = {"WARC-Type": record_type, "WARC-Date": DATE, **headers, "Content-Length": len(block)}
    head = "".join(f"{name}: {value}\r\n" for name, value in lines.items() if value is not None)
    return b"WARC/1.0\r\n" + head.encode() + b"\r\n" + block + b"\r\n\r\n"


@dataclass
class Capture:
    """One response. The URL of a truncated one is refetched, so it must be on loopback."""

    url: str
    body: bytes
    declared: str | None = "application/pdf"
    detected: str | None = None
    truncated: str | None = None
    status: int = 200
    http: dict = field(default_factory=dict)
    has_indexed_digest: bool = True

    @property
    def id(self):
        return f"<{uuid.uuid5(uuid.NAMESPACE_DNS, self.url + hashlib.sha1(self.body).hexdigest()).urn}>"

    def to_record(self):
        http = {"Content-Type": self.declared, **self.http}
        head = f"HTTP/1.1 {self.status} OK\r\n" + "".join(f"{k}: {v}\r\n" for k, v in http.items() if v is not None)
        headers = {
            "WARC-Record-ID": self.id,
            "WARC-Target-URI": self.url,
            "WARC-Truncated": self.truncated,
            "WARC-Identified-Payload-Type": self.detected,
            "Content-Type": "application/http; msgtype=response",
        }
        return make_warc_record("response", head.encode() + b"\r\n" + self.body, headers)


def make_warc(captures, crawl=None, compress=True):
    """Return the WARC's bytes, and each capture's offset and length."""
    encode = (lambda data: gzip.compress(data, 1, mtime=0)) if compress else bytes
    stream, byte_ranges = io.BytesIO(), []
    stream.write(encode(make_warc_record("warcinfo", f"isPartOf: {crawl or 'a test'}\r\n".encode(), {})))
    for capture in captures:
        request = {"WARC-Target-URI": capture.url, "Content-Type": "application/http; msgtype=request"}
        stream.write(encode(make_warc_record("request", b"GET / HTTP/1.1\r\n\r\n", request)))
        byte_ranges.append((stream.tell(), stream.write(encode(capture.to_record()))))
    return stream.getvalue(), byte_ranges


def mutate_bytes(data, rng):
    """Damage one random byte range. Return the new data, and the start and end of that range."""
    start = rng.randrange(len(data))
    end = min(len(data), start + rng.choice([1, 1, 4, 60, 900, 6000]))
    kind = rng.choice(["flip", "noise", "zero", "drop", "insert", "repeat", "cut"])
    middle = {
        "flip": bytes(byte ^ 1 << rng.randrange(8) for byte in data[start:end]),
        "noise": rng.randbytes(end - start),
        "zero": bytes(end - start),
        "insert": rng.randbytes(20) + data[start:end],
        "repeat": data[start:end] * 2,
    }.get(kind, b"")
    end = len(data) if kind == "cut" else end
    return data[:start] + middle + data[end:], start, end


class CommonCrawlServer(LoopbackServer):
    @property
    def settings(self):
        return {
            "crawl.base_url": self.url,
            "crawl.collinfo_url": f"{self.url}/collinfo.json",
            "crawl.requests_per_second": 5000,
        }

    def add_crawl(self, crawl, captures, file_count=2):
        """Distribute `captures` over WARCs and index files. Return capture id -> (WARC path, offset)."""
        warcs, indexes, locations = [], [], {}
        for number in range(file_count):
            file_captures = captures[number::file_count]
            warcs.append(f"crawl-data/{crawl}/segments/1.{number}/warc/part-{number}.warc.gz")
            self.files[f"/{warcs[-1]}"], byte_ranges = make_warc(file_captures, crawl)
            locations |= {
                capture.id: (warcs[-1], offset) for capture, (offset, _) in zip(file_captures, byte_ranges, strict=True)
            }
            rows = [
                _make_index_row(capture, warcs[-1], *byte_range)
                for capture, byte_range in zip(file_captures, byte_ranges, strict=True)
            ]
            table = pa.Table.from_pylist([row for row in rows if row["fetch_status"] == 200], INDEX_SCHEMA)
            pq.write_table(
                table if crawl >= "CC-MAIN-2019-47" else table.drop("content_truncated"), sink := io.BytesIO(), 500
            )
            directory = f"cc-index/table/cc-main/warc/crawl={crawl}"
            indexes += [f"{directory}/subset={subset}/part-{number}.parquet" for subset in ("robotstxt", "warc")]
            self.files[f"/{indexes[-1]}"] = sink.getvalue()
        for name, paths in (("warc", warcs), ("cc-index-table", indexes)):
            self.files[f"/crawl-data/{crawl}/{name}.paths.gz"] = gzip.compress("\n".join(paths).encode() + b"\n")
        known_ids = {entry["id"] for entry in json.loads(self.files.get("/collinfo.json", "[]"))}
        crawls = sorted({crawl, "CC-MAIN-2008-2009", *known_ids}, reverse=True)
        self.files["/collinfo.json"] = json.dumps([{"id": name} for name in crawls]).encode()
        return locations


def _make_index_row(capture, warc, offset, length):
    digest = base64.b32encode(hashlib.sha1(capture.body).digest()).decode()
    return {
        "url_surtkey": hashlib.shake_128(capture.url.encode()).hexdigest(400),
        "url": capture.url,
        "url_path": urlsplit(capture.url).path,
        "fetch_status": capture.status,
        "content_digest": digest if capture.has_indexed_digest else None,
        "content_mime_type": capture.declared,
        "content_mime_detected": capture.detected,
        "content_truncated": capture.truncated,
        "warc_filename": warc,
        "warc_record_offset": offset,
        "warc_record_length": length,
    }
