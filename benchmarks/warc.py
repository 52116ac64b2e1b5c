"""Compares WARC scanning with plain FastWARC iteration: python -m benchmarks.warc --yardstick DIR

The baseline is `for record in ArchiveIterator(file): pass`. The scan also inspects the first bytes of every response,
and hashes every PDF.
"""

import argparse
import gzip
import html
import inspect
import random
import tempfile
import time
import uuid
from collections.abc import Callable
from pathlib import Path

from fastwarc.warc import ArchiveIterator

from finepdfs_assets.corpus.document import InputRecord
from finepdfs_assets.stages.ingest.warc import WarcScanner

RESPONSE_COUNT = 4000
RESPONSES_PER_PDF = 150


def make_record(record_type: str, content_type: str, url: str, block: bytes) -> bytes:
    head = (
        f"WARC/1.0\r\nWARC-Type: {record_type}\r\nWARC-Date: 2018-04-20T10:20:30Z\r\n"
        f"WARC-Record-ID: <{uuid.uuid4().urn}>\r\n"
        f"WARC-Target-URI: {url}\r\nContent-Type: {content_type}\r\nContent-Length: {len(block)}\r\n\r\n"
    )
    return gzip.compress(head.encode() + block + b"\r\n\r\n", 6)


def write_synthetic_warc(path: Path, pdfs: list[Path]) -> None:
    """Write request, response and metadata records, as Common Crawl does. The pages are Python modules as HTML."""
    rng = random.Random(0)
    modules = sorted(Path(inspect.__file__).parent.glob("*.py"))
    pages = [f"<html><pre>{html.escape(m.read_text())}</pre>".encode() for m in modules if m.stat().st_size > 30_000]
    headers = "".join(f"X-Header-{n}: {'v' * 30}\r\n" for n in range(12))

    def make_capture(mime_type: str, body: bytes) -> bytes:
        url = f"https://example.org/{rng.getrandbits(200):x}"
        response = f"HTTP/1.1 200 OK\r\nContent-Type: {mime_type}\r\n{headers}\r\n".encode() + body
        return (
            make_record(
                "request", "application/http; msgtype=request", url, b"GET / HTTP/1.1\r\nHost: example.org\r\n\r\n"
            )
            + make_record("response", "application/http; msgtype=response", url, response)
            + make_record("metadata", "application/warc-fields", url, b"fetchTimeMs: 100\r\n")
        )

    page_captures = [make_capture("text/html", page) for page in pages]
    pdf_captures = [make_capture("application/pdf", pdf.read_bytes()) for pdf in pdfs]
    path.write_bytes(
        b"".join(rng.choice(page_captures if n % RESPONSES_PER_PDF else pdf_captures) for n in range(RESPONSE_COUNT))
    )


def count_records(path: Path) -> int:
    with path.open("rb") as stream:
        return sum(1 for _ in ArchiveIterator(stream, auto_decode="none"))


def count_pdfs(path: Path) -> int:
    with path.open("rb") as stream:
        return sum(isinstance(item, InputRecord) for item in WarcScanner(path.name, path.name, 512).scan_stream(stream))


def measure_cpu_seconds(function: Callable[[Path], int], path: Path) -> float:
    started = time.process_time()
    function(path)
    return time.process_time() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--yardstick", type=Path, required=True)
    sets_directory = parser.parse_args().yardstick / "sets"
    print("| WARC | MB | Records | PDFs | FastWARC, MB/s | Ours, MB/s | Time ratio |\n" + "|---" * 7 + "|")
    with tempfile.TemporaryDirectory() as directory:
        write_synthetic_warc(
            synthetic_path := Path(directory, "crawl-like.warc.gz"), sorted((sets_directory / "crawl").glob("*.pdf"))
        )
        for path in (synthetic_path, *sorted((sets_directory / "warc").iterdir())):
            size_mb = path.stat().st_size / 1e6
            timings = [
                (measure_cpu_seconds(count_records, path), measure_cpu_seconds(count_pdfs, path))
                for _ in range(7 if size_mb > 20 else 40)
            ]
            baseline_seconds, scan_seconds = map(min, zip(*timings, strict=True))
            print(
                f"| {path.name} | {size_mb:.0f} | {count_records(path):,} | {count_pdfs(path)} "
                f"| {size_mb / baseline_seconds:.0f} | {size_mb / scan_seconds:.0f} "
                f"| {scan_seconds / baseline_seconds:.2f} |"
            )


if __name__ == "__main__":
    main()
