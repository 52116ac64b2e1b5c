"""Builds of crawls from a loopback copy of Common Crawl, with refetches from a loopback origin."""

import random
import shutil
from types import SimpleNamespace

import pytest

from finepdfs_assets import api
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.operations.takedown.editing import take_down
from tests.stages.ingest.commoncrawl import DATE, Capture, CommonCrawlServer, make_warc
from tests.stages.ingest.web import LoopbackServer
from tests.support import generate_prose, get_balanced_status, make_pdf, read_rows, run_finepdfs

EARLY_CRAWL, RECENT_CRAWL, LATEST_CRAWL = "CC-MAIN-2018-17", "CC-MAIN-2024-10", "CC-MAIN-2025-13"
FAST_SETTINGS = {"ocr.engine": "none", "refetch.allowed_networks": ["127.0.0.1"], "refetch.host_delay_seconds": 0}


@pytest.fixture
def web():
    with CommonCrawlServer() as crawls, LoopbackServer() as origin:
        yield SimpleNamespace(crawls=crawls, origin=origin, settings=crawls.settings | FAST_SETTINGS)


def make_large_pdf(seed, size):
    """Return a PDF with two pages, followed by an attachment that makes the file larger than `size`."""
    import pymupdf

    with pymupdf.open(stream=make_pdf(None, generate_prose(seed), generate_prose(seed + 1000))) as document:
        document.embfile_add("data", random.Random(seed).randbytes(size))
        return document.tobytes(no_new_id=True)


def normalize_whitespace(text):
    return " ".join(text.split())


def test_three_crawls_give_expected_rows_and_second_build_sends_no_request(tmp_path, web):
    expected, locations = {}, {}
    for number, (crawl, size_limit) in enumerate(
        [(EARLY_CRAWL, 2**20), (RECENT_CRAWL, 2**20), (LATEST_CRAWL, 5 * 2**20)]
    ):
        seed, base, truncation_reason = (
            number * 10,
            f"{web.origin.url}/{crawl}",
            None if crawl == EARLY_CRAWL else "length",
        )
        web.origin.files[f"/{crawl}/alive.pdf"] = live_pdf = make_large_pdf(seed + 3, size_limit)
        pdfs = [
            Capture(f"{base}/declared", make_pdf(None, generate_prose(seed)), has_indexed_digest=False),
            Capture(f"{base}/detected", make_pdf(None, generate_prose(seed + 1)), "text/html", "application/pdf"),
            Capture(f"{base}/Named.PDF?v=1", make_large_pdf(seed + 2, size_limit // 2), "application/octet-stream"),
            Capture(f"{base}/alive.pdf", live_pdf[:size_limit], truncated=truncation_reason),
            Capture(f"{base}/gone.pdf", make_large_pdf(seed + 4, size_limit)[:size_limit], truncated=truncation_reason),
        ]
        if crawl == EARLY_CRAWL:
            pdfs.append(Capture(f"{base}/magic", make_pdf(None, generate_prose(seed + 5)), None))
        pages = [Capture(f"{base}/{name}", b"<html></html>", "text/html") for name in ("index.html", "login.pdf")]
        locations |= web.crawls.add_crawl(crawl, [*pdfs, *pages, Capture(f"{base}/moved.pdf", b"", status=301)])
        expected |= {c.id: (crawl, c.url, n in (3, 4), generate_prose(seed + n)) for n, c in enumerate(pdfs)}
    for path in web.crawls.files:
        if "part-0" in path and f"crawl={EARLY_CRAWL}" not in path:
            web.crawls.faults[path].append(503 if EARLY_CRAWL in path or "index" in path else "cut")

    options = [f"--set={key}={value}" for key, value in web.settings.items()]
    result = run_finepdfs(
        "build",
        EARLY_CRAWL,
        RECENT_CRAWL.lower(),
        LATEST_CRAWL,
        "--corpus",
        tmp_path / "corpus",
        "--workers",
        2,
        *options,
    )
    assert result.returncode == 0, result.stderr
    rows_by_id = {row["id"]: row for row in read_rows(tmp_path / "corpus")}
    assert rows_by_id.keys() == expected.keys()
    for name, row in rows_by_id.items():
        assert (row["dump"], row["url"], row["is_truncated"], row["date"]) == (*expected[name][:3], DATE)
        assert (row["file_path"], row["offset"]) == (f"s3://commoncrawl/{locations[name][0]}", locations[name][1])
        assert normalize_whitespace(row["text"]).startswith(expected[name][3])
    status = get_balanced_status(tmp_path / "corpus")
    assert (status.inputs, status.dropped) == (19, {"not_a_pdf": 3})
    assert not any(web.crawls.faults.values())
    assert not any("robotstxt" in path or ("cc-index" in path and EARLY_CRAWL in path) for path in web.crawls.paths)
    assert sorted(path for path in web.origin.paths if "robots" not in path) == [
        f"/{crawl}/{name}.pdf" for crawl in (EARLY_CRAWL, RECENT_CRAWL, LATEST_CRAWL) for name in ("alive", "gone")
    ]
    for crawl in (EARLY_CRAWL, RECENT_CRAWL, LATEST_CRAWL):
        manifest = Corpus.open(tmp_path / "corpus").get_manifest("raw_pdfs", crawl)
        assert manifest.summary["refetch"] == {"fetched": 1, "gone": 1}
    assert Corpus.open(tmp_path / "corpus").get_manifest("text_extractions", LATEST_CRAWL).sum_counts("salvaged") == 1

    web.crawls.requests.clear()
    web.origin.requests.clear()
    api.build([EARLY_CRAWL, RECENT_CRAWL, LATEST_CRAWL], tmp_path / "corpus")
    assert web.crawls.requests == web.origin.requests == []


def test_url_is_refetched_once_and_warc_sources_only_when_enabled(tmp_path, web, build):
    web.origin.files["/a.pdf"] = complete_pdf = make_pdf(None, generate_prose(1), generate_prose(2))
    truncated = Capture(f"{web.origin.url}/a.pdf", complete_pdf[:20], truncated="disconnect")
    (tmp_path / "own.warc.gz").write_bytes(make_warc([truncated])[0])
    build(tmp_path / "corpus", tmp_path / "own.warc.gz", **web.settings)
    assert (web.origin.requests, read_rows(tmp_path / "corpus")) == ([], [])
    web.crawls.add_crawl(RECENT_CRAWL, [truncated])
    build(tmp_path / "corpus", RECENT_CRAWL, **{"refetch.sources": "all"})
    [row] = read_rows(tmp_path / "corpus")
    assert (len(row["page_ends"]), row["duplicate_count"]) == (2, 1)
    assert web.origin.paths.count("/a.pdf") == 1

    shutil.rmtree(tmp_path / "corpus" / "refetched")  # as a user would, to free disk space
    for step in ("text_extractions", "lid_shards"):
        shutil.rmtree(tmp_path / "corpus" / "stages" / step)
    build(tmp_path / "corpus")
    build(tmp_path / "corpus")
    assert read_rows(tmp_path / "corpus") == [row]


def test_taken_down_pdfs_are_neither_requested_nor_stored(tmp_path, web, build):
    web.origin.files = {f"/{n}.pdf": make_pdf(None, generate_prose(n)) for n in range(4)}
    truncated = [
        Capture(web.origin.url + path, pdf[:20] + path.encode(), truncated="time")
        for path, pdf in web.origin.files.items()
    ]
    web.crawls.add_crawl(RECENT_CRAWL, truncated[:2])
    context = build(tmp_path / "corpus", RECENT_CRAWL, **web.settings)
    assert len(list((tmp_path / "corpus" / "refetched").rglob("*.pdf"))) == 2

    take_down(context, [truncated[0].id, truncated[2].id, truncated[3].url])
    locations = web.crawls.add_crawl(LATEST_CRAWL, [truncated[0], *truncated[2:]])
    web.origin.requests.clear()
    build(tmp_path / "corpus", LATEST_CRAWL)
    assert web.origin.requests == []
    warc, offset = locations[truncated[3].id]
    assert not any(
        r.path == f"/{warc}" and r.headers["Range"].startswith(f"bytes={offset}-") for r in web.crawls.requests
    )
    assert [path.read_bytes() for path in (tmp_path / "corpus" / "refetched").rglob("*.pdf")] == [
        web.origin.files["/1.pdf"]
    ]
    assert [row["id"] for row in read_rows(tmp_path / "corpus")] == [truncated[1].id]
    assert get_balanced_status(tmp_path / "corpus").dropped == {"taken_down": 4}


def test_damaged_crawl_record_fails_without_retry(tmp_path, web, build):
    captures = [Capture(f"http://a.test/{n}.pdf", make_large_pdf(n, 20_000)) for n in range(3)]
    locations = web.crawls.add_crawl(RECENT_CRAWL, captures, file_count=1)
    path = "/" + locations[captures[0].id][0]
    data = bytearray(web.crawls.files[path])
    data[locations[captures[0].id][1]] ^= 1
    data[locations[captures[1].id][1] + 15_000] ^= 1
    web.crawls.files[path] = bytes(data)
    build(tmp_path / "corpus", RECENT_CRAWL, **web.settings)
    assert get_balanced_status(tmp_path / "corpus").failed == {"damaged_record": 2}
    web.crawls.requests.clear()
    build(tmp_path / "corpus")
    assert web.crawls.requests == []


def test_unknown_crawl_is_refused_and_not_stored(tmp_path, web, build):
    with pytest.raises(FinepdfsError, match="no crawl CC-MAIN-2024-99"):
        build(tmp_path / "corpus", "CC-MAIN-2024-99", **web.settings)
    assert not Corpus.open(tmp_path / "corpus").get_sources()


@pytest.mark.parametrize("crawl", [EARLY_CRAWL, RECENT_CRAWL])
def test_mirror_gives_same_sample(tmp_path, web, build, crawl):
    web.crawls.add_crawl(
        crawl, [Capture(f"http://a.test/{n}.pdf", make_pdf(None, generate_prose(n))) for n in range(16)]
    )
    for path, data in web.crawls.files.items():
        (file := tmp_path / "mirror" / path[1:]).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data)
    settings = web.settings | {"crawl.sample": 0.3}
    build(tmp_path / "first", crawl, **settings)
    build(tmp_path / "second", crawl, **settings | {"crawl.base_url": str(tmp_path / "mirror")})
    assert read_rows(tmp_path / "first") == read_rows(tmp_path / "second")
    assert 0 < len(read_rows(tmp_path / "first")) < 12
