import gzip

import pytest

from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.settings.loading import validate_settings
from finepdfs_assets.stages.ingest import crawl_client, index
from finepdfs_assets.stages.ingest.crawl import is_in_sample, select_crawl_files
from finepdfs_assets.stages.ingest.crawl_list import list_crawls
from tests.stages.ingest.commoncrawl import Capture, CommonCrawlServer

EARLY_CRAWL, RECENT_CRAWL, LATEST_CRAWL = "CC-MAIN-2018-17", "CC-MAIN-2024-10", "CC-MAIN-2025-13"


@pytest.fixture
def server():
    with CommonCrawlServer() as server:
        yield server


@pytest.fixture
def no_retry_delays(monkeypatch):
    monkeypatch.setattr(crawl_client, "RETRY_DELAYS_SECONDS", (0,) * 10)


def test_only_required_index_columns_are_fetched(server):
    pages = [Capture(f"http://a.test/{n}", b"<p>", "text/html") for n in range(3000)]
    server.add_crawl(RECENT_CRAWL, [*pages, Capture("http://a.test/a", b"%PDF-")], file_count=1)
    client = crawl_client.CommonCrawlClient(validate_settings(server.settings))
    [path] = client.list_crawl_files(RECENT_CRAWL)
    [table] = index.iter_pdf_candidates(client, path, 1)
    assert table["url"].to_pylist() == ["http://a.test/a"]
    assert sum(request.response_size for request in server.requests) < len(server.files[f"/{path}"]) / 3


@pytest.mark.parametrize(("crawl", "file_count"), [(RECENT_CRAWL, 300), (EARLY_CRAWL, 300), (RECENT_CRAWL, 1)])
def test_sample_has_requested_size_and_contains_smaller_samples(crawl, file_count):
    paths, previous_fractions = [f"part-{n}" for n in range(file_count)], {}
    for sample in (0.00001, 0.001, 0.0555, 0.1, 0.5, 1):
        fractions = dict(select_crawl_files(crawl, paths, sample))
        assert sum(fractions.values()) == pytest.approx(sample * file_count)
        assert all(fractions[path] >= fraction for path, fraction in previous_fractions.items())
        assert len(fractions) <= 10 * sample * file_count + 1
        previous_fractions = fractions
    assert 800 < sum(is_in_sample(f"http://a.test/{n}", 0.1) for n in range(10_000)) < 1200


def test_retries_and_requests_are_rate_limited(server):
    server.files["/a"] = b"abc"
    server.faults["/a"].append(503)
    client = crawl_client.CommonCrawlClient(
        validate_settings(server.settings | {"crawl.requests_per_second": 20, "execution.workers": 2})
    )
    assert [client.read_range("a", 1, 5) for _ in range(6)] == [(b"bc", 3)] * 6
    times = [request.time for request in server.requests]
    assert times[1] - times[0] >= 1
    assert times[-1] - times[1] >= 0.4


def test_persistent_throttling_error_names_rate_setting(server, no_retry_delays):
    server.files["/a"] = lambda handler: handler.send_reply(503)
    with pytest.raises(FinepdfsError, match=r"status 503\. Lower crawl\.requests_per_second"):
        crawl_client.CommonCrawlClient(validate_settings(server.settings)).read_range("a", 0, 1)


def test_server_without_range_support_is_refused(server):
    server.files["/a"] = lambda handler: handler.send_reply(200, gzip.compress(b"all of it"))
    with pytest.raises(FinepdfsError, match="range request"):
        crawl_client.CommonCrawlClient(validate_settings(server.settings)).read_range("a", 5, 1)


def test_crawls_with_warcs_are_listed_newest_first(server):
    for crawl in (RECENT_CRAWL, LATEST_CRAWL, EARLY_CRAWL):
        server.add_crawl(crawl, [])
    assert list_crawls(validate_settings(server.settings).crawl) == [LATEST_CRAWL, RECENT_CRAWL, EARLY_CRAWL]
    server.files["/collinfo.json"] = b"<html>"
    with pytest.raises(FinepdfsError, match=r"crawl\.collinfo_url"):
        list_crawls(validate_settings(server.settings).crawl)
