"""Sends requests to origin servers. A crawled URL is untrusted input, and must not reach a private network."""

import asyncio
import socket
import ssl
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import httpx

from finepdfs_assets.errors import DocumentError
from finepdfs_assets.settings.crawl import RefetchSettings
from finepdfs_assets.stages.ingest.crawl_client import build_user_agent

GLOBAL_UNICAST = ip_network("2000::/3")
SPECIAL_NETWORKS = [ip_network(network) for network in ("192.0.0.0/24", "192.88.99.0/24", "2001::/23", "2002::/16")]
"""Tunnel prefixes, which can embed any IPv4 address, and ranges that some `ipaddress` releases treat as global."""
TIMEOUTS = httpx.Timeout(60, connect=15).as_dict()
MAX_ADDRESS_COUNT = 3


def is_public(address: IPv4Address | IPv6Address) -> bool:
    if address.version == 6 and address not in GLOBAL_UNICAST:
        return False
    return (
        address.is_global and not address.is_multicast and not any(address in network for network in SPECIAL_NETWORKS)
    )


def resolve_host(host: str) -> list[str]:
    return [str(address_info[4][0]) for address_info in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]


def parse_url(text: str, base: httpx.URL | None = None) -> httpx.URL:
    try:
        url = base.join(text) if base else httpx.URL(text)
        has_host = url.host and "%" not in url.host and (url.port is None or 0 < url.port < 2**16)
        if url.scheme in ("http", "https") and has_host:
            return url
    except httpx.InvalidURL, ValueError:
        pass
    raise DocumentError("bad_url", "not an http or https address")


class OriginClient:
    """An HTTP client that uses no proxy, cookie or credential, and reuses no connection."""

    def __init__(self, settings: RefetchSettings, transport: httpx.AsyncBaseTransport | None = None) -> None:
        self._allowed_networks = [ip_network(network) for network in settings.allowed_networks]
        self._headers = {
            "User-Agent": build_user_agent(settings.contact),
            "Accept": "*/*",
            "Accept-Encoding": "identity",
        }
        self._transport = transport or httpx.AsyncHTTPTransport(limits=httpx.Limits(max_keepalive_connections=0))

    @asynccontextmanager
    async def send_request(self, url: httpx.URL) -> AsyncIterator[httpx.Response]:
        """Send one GET request to the IP address that was validated, without following redirects."""
        try:
            response = await self._send_to_addresses(url, await self._resolve_allowed_addresses(url))
            try:
                yield response
            finally:
                await response.aclose()
        except (httpx.HTTPError, ssl.SSLError) as error:
            raise DocumentError("connection", str(error) or type(error).__name__) from error

    async def _resolve_allowed_addresses(self, url: httpx.URL) -> list[str]:
        try:
            addresses = await asyncio.to_thread(resolve_host, url.raw_host.decode())
        except (OSError, UnicodeError) as error:
            raise DocumentError("unknown_host", str(error)) from error
        for address in map(ip_address, addresses):
            if not (is_public(address) or any(address in network for network in self._allowed_networks)):
                raise DocumentError("private_address", "the host is not on the public internet")
        return sorted(dict.fromkeys(addresses), key=lambda address: ":" in address)[:MAX_ADDRESS_COUNT]

    async def _send_to_addresses(self, url: httpx.URL, addresses: Sequence[str]) -> httpx.Response:
        request = httpx.Request(
            "GET",
            url.copy_with(host=addresses[0], userinfo=b""),
            headers=self._headers | {"Host": url.netloc.decode()},
            extensions={"sni_hostname": url.raw_host.decode(), "timeout": TIMEOUTS},
        )
        try:
            return await self._transport.handle_async_request(request)
        except httpx.ConnectError, httpx.ConnectTimeout:
            if len(addresses) == 1:
                raise
            return await self._send_to_addresses(url, addresses[1:])
