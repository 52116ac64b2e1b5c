"""These tests connect only to their own loopback servers. All other addresses go to a mock transport."""

import ssl
import subprocess
import time
from ipaddress import ip_address
from itertools import pairwise

import httpx
import pytest

from finepdfs_assets.corpus.document import InputRecord
from finepdfs_assets.corpus.local import LocalStorage
from finepdfs_assets.errors import DocumentError, FinepdfsError
from finepdfs_assets.settings.loading import validate_settings
from finepdfs_assets.stages.ingest import origins
from finepdfs_assets.stages.ingest.refetch import Refetcher
from finepdfs_assets.stages.ingest.refetch_store import RefetchStore
from tests.stages.ingest.web import LoopbackServer, make_redirect_handler

PDF = b"%PDF-1.7\n" + b"content " * 500 + b"\n%%EOF\n"
PUBLIC_ADDRESS = (
    "192.0.2.1"  # reserved for documentation; the guard tests declare it allowed, in place of a public address
)


@pytest.fixture
def site(monkeypatch):
    monkeypatch.setattr(origins, "resolve_host", lambda host: ["127.0.0.1"])
    with LoopbackServer() as server:
        yield server


@pytest.fixture
def refetch(tmp_path):
    def fetch_urls(urls, transport=None, attempt="", is_blocked=lambda url: False, **overrides):
        defaults = {"refetch.host_delay_seconds": 0, "refetch.allowed_networks": ["127.0.0.1"], "limits.file_mb": 1}
        store = RefetchStore(LocalStorage(str(tmp_path)))
        return Refetcher(validate_settings(defaults | overrides), store, attempt, is_blocked, transport).fetch_urls(
            urls
        )

    return fetch_urls


def send_endless_headers(handler):
    handler.wfile.write(b"HTTP/1.1 200 OK\r\nX-Slow: ")
    while True:
        handler.wfile.write(b".")
        time.sleep(0.05)


def send_endless_body(handler):
    handler.wfile.write(b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n%PDF-1.7")
    while True:
        handler.wfile.write(bytes(2**16))


def test_each_response_type_has_its_outcome_and_no_url_is_requested_twice(site, refetch):
    site.files = {
        "/robots.txt": b"User-agent: *\nAllow: /\n\nUser-agent: finepdfs-assets\nDisallow: /private*.pdf$\n",
        "/whole": PDF,
        "/flaky": PDF,
        "/private/a.pdf": PDF,
        "/moved": make_redirect_handler("/whole?v=2"),
        "/whole?v=2": PDF,
        "/moved-to-private": make_redirect_handler("/private/a.pdf"),
        "/moved-to-file": make_redirect_handler("file:///a.pdf"),
        "/loop": make_redirect_handler("/loop"),
        "/page": b"<html>For sale %%EOF</html>",
        "/cut": PDF[:2000],
        "/large": PDF * 300,
        "/endless": send_endless_body,
    }
    site.faults["/flaky"] += [503, "cut"]
    expected = {
        **dict.fromkeys(["/whole", "/flaky", "/moved"], "fetched"),
        **dict.fromkeys(["/private/a.pdf", "/moved-to-private"], "robots"),
        **dict.fromkeys(["/page", "/cut"], "not_a_pdf"),
        **dict.fromkeys(["/large", "/endless"], "too_large"),
        "/moved-to-file": "bad_url",
        "/loop": "redirects",
        "/missing": "gone",
    }
    results = refetch([site.url + path for path in expected], **{"refetch.contact": "me@example.org"})
    assert {path: results[site.url + path].outcome for path in expected} == expected
    assert site.paths.count("/robots.txt") == 1
    assert "/private/a.pdf" not in site.paths
    [agent] = {request.headers["User-Agent"] for request in site.requests}
    assert agent.startswith("finepdfs-assets/") and "me@example.org" in agent

    site.requests.clear()
    assert refetch(results) == results
    assert not site.requests
    site.files["/missing"] = PDF
    assert (
        refetch([f"{site.url}/missing", f"{site.url}/whole"], attempt="2")[f"{site.url}/missing"].outcome == "fetched"
    )
    assert site.paths == ["/robots.txt", "/missing"]


def test_endless_response_times_out(site, refetch):
    site.files["/robots.txt"] = send_endless_headers
    [result] = refetch([f"{site.url}/a"], **{"refetch.seconds": 0.3}).values()
    assert result.outcome == "timeout"


def test_unreachable_robots_txt_disallows_all_urls(site, refetch):
    site.files["/a"] = PDF
    site.faults["/robots.txt"] += [500] * 3
    assert {result.outcome for result in refetch([f"{site.url}/a", f"{site.url}/b"]).values()} == {"busy"}
    assert set(site.paths) == {"/robots.txt"}


def test_host_is_skipped_after_consecutive_failures(site, refetch):
    site.files = {f"/{n}": lambda handler: handler.send_reply(429) for n in range(30)}
    refetch([site.url + path for path in site.files])
    assert len(site.requests) == 11


@pytest.mark.parametrize(("robots", "delay"), [(b"", 0.1), (b"User-agent: *\nCrawl-delay: 0.1", 0)])
def test_requests_to_each_host_are_delayed(site, refetch, robots, delay):
    site.files = {"/robots.txt": robots} | {f"/{n}": PDF for n in range(4)}
    hosts = [site.url.replace("127.0.0.1", name) for name in ("a.test", "b.test")]
    refetch([f"{host}/{n}" for host in hosts for n in range(4)], **{"refetch.host_delay_seconds": delay})
    for host in hosts:
        times = [request.time for request in site.requests if host.endswith(request.headers["Host"])]
        assert len(times) == 5
        assert all(current - previous >= 0.099 for previous, current in pairwise(times))


def test_certificate_is_verified_against_host_name(site, refetch, tmp_path, monkeypatch):
    request = ["req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=a.test"]
    files = ["-addext", "subjectAltName=DNS:a.test", "-keyout", "key.pem", "-out", "certificate.pem"]
    subprocess.run(["openssl", *request, *files], cwd=tmp_path, check=True, capture_output=True)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "certificate.pem"))
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "certificate.pem", tmp_path / "key.pem")
    with LoopbackServer(tls) as tls_site:
        tls_site.files["/a"] = PDF
        urls = [tls_site.url.replace("http://127.0.0.1", f"https://{name}") + "/a" for name in ("a.test", "b.test")]
        results = refetch(urls)
    assert [results[url].outcome for url in urls] == ["fetched", "connection"]


def test_redirect_to_blocked_url_is_not_followed(site, refetch):
    site.files = {"/a": make_redirect_handler("/listed"), "/listed": PDF}
    [result] = refetch([f"{site.url}/a"], is_blocked=lambda url: url.endswith("/listed")).values()
    assert result.outcome == "takedown"
    assert "/listed" not in site.paths


def test_damaged_stored_pdf_is_fetched_again(site, refetch, tmp_path):
    site.files["/a"] = PDF
    [first] = refetch([f"{site.url}/a"]).values()
    [stored] = tmp_path.rglob("*.pdf")
    stored.write_bytes(PDF[::-1])
    store, record = RefetchStore(LocalStorage(str(tmp_path))), InputRecord("id", first.digest, first.url)
    with pytest.raises(DocumentError, match="fetches it again"):
        store.read_pdf(record)
    refetch([first.url])
    assert store.read_pdf(record) == PDF


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "0.0.0.0", "10.0.0.1", "172.16.0.1", "192.168.0.1", "169.254.0.1", "100.64.0.1", "224.0.0.1"),
        *(
            "192.0.0.9",
            "::1",
            "::",
            "fe80::1",
            "fc00::1",
            "ff02::1",
            "::ffff:10.0.0.1",
            "64:ff9b::a00:1",
            "2002:a00:1::",
        ),
    ],
)
def test_special_addresses_are_not_public(address):
    assert not origins.is_public(ip_address(address))


def test_ordinary_addresses_are_public():
    assert all(origins.is_public(ip_address(address)) for address in ("93.184.216.34", "2606:2800:220:1::1"))


def test_loopback_is_refused_by_default(site, refetch):
    site.files["/a"] = PDF
    [result] = refetch([f"{site.url}/a"], **{"refetch.allowed_networks": []}).values()
    assert (result.outcome, site.requests) == ("private_address", [])


def test_address_is_validated_after_each_resolution_and_redirect(monkeypatch, refetch):
    addresses_by_host = {
        "inside.test": ["10.0.0.1"],
        "mixed.test": [PUBLIC_ADDRESS, "fe80::1"],
        "192.168.0.1": ["192.168.0.1"],
    }
    changing = iter([[PUBLIC_ADDRESS], ["127.0.0.1"]])  # public for robots.txt, then not
    monkeypatch.setattr(
        origins,
        "resolve_host",
        lambda host: next(changing) if host == "changing.test" else addresses_by_host.get(host, [PUBLIC_ADDRESS]),
    )
    requests = []

    def handle_request(request):
        requests.append(request)
        if request.url.path.startswith("/to/"):
            return httpx.Response(302, headers={"Location": f"http://{request.url.path[4:]}/a"})
        return httpx.Response(200, stream=httpx.ByteStream(PDF if request.url.path == "/a" else b""))

    refused_urls = ["http://changing.test/a", *(f"http://{name}/a" for name in addresses_by_host)]
    refused_urls += [f"http://open.test/to/{name}" for name in addresses_by_host]
    allowed_url = "https://user:secret@open.test/a"
    results = refetch(
        [allowed_url, *refused_urls],
        httpx.MockTransport(handle_request),
        **{"refetch.allowed_networks": [PUBLIC_ADDRESS]},
    )
    assert results.pop(allowed_url).outcome == "fetched"
    assert {result.outcome for result in results.values()} == {"private_address"}
    assert {request.url.host for request in requests} == {PUBLIC_ADDRESS}
    assert all(request.extensions["sni_hostname"] == request.headers["Host"] for request in requests)
    assert not any(request.url.userinfo or "Authorization" in request.headers for request in requests)


@pytest.mark.parametrize("url", ["http://", "http://[broken/", "http://xn--a/", "//a.test:99999/", "mailto:a@b.test"])
def test_invalid_url_does_not_affect_others(site, refetch, url):
    def handle_request(request):
        return (
            httpx.Response(404) if request.url.path == "/robots.txt" else httpx.Response(302, headers={"Location": url})
        )

    results = refetch(["", url, "http://a.test/\x00", "http://a.test/moved"], httpx.MockTransport(handle_request))
    assert {result.outcome for result in results.values()} <= {"bad_url", "redirects"}
    assert results[url].outcome == "bad_url"


def test_invalid_allowed_network_is_reported():
    with pytest.raises(FinepdfsError, match=r"refetch\.allowed_networks"):
        validate_settings({"refetch.allowed_networks": ["intranet"]})
