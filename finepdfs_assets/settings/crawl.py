"""Settings of Common Crawl and refetching."""

from ipaddress import ip_network
from typing import Literal

from pydantic import Field, field_validator

from finepdfs_assets.settings.base import Location, Section


class CrawlSettings(Section):
    base_url: Location = Field(default="https://data.commoncrawl.org", min_length=1)
    """Where the crawls are read: this address, `s3://commoncrawl` inside AWS, or a directory with the same layout."""
    collinfo_url: str = Field(default="https://index.commoncrawl.org/collinfo.json", pattern=r"^https?://")
    """The list of crawls."""
    sample: float = Field(default=1.0, gt=0, le=1)
    """The share of each crawl to take. A sample is the same every time, and a larger one contains it."""
    requests_per_second: float = Field(default=50, gt=0, le=5000)
    """Requests to Common Crawl, for all workers together."""


class RefetchSettings(Section):
    sources: Literal["crawls", "all", "none"] = "crawls"
    """Whose truncated PDFs are fetched again from their origin: those of crawl ids, also those of WARCs, or none."""
    contact: str = Field(default="", max_length=200, pattern=r"^[ -~]*$")
    """An e-mail address or URL for the user agent, so that a site's owner can reach you."""
    host_delay_seconds: float = Field(default=2, ge=0, le=3600)
    """The pause between two requests to one host. A longer `Crawl-delay` in its robots.txt wins."""
    seconds: float = Field(default=600, gt=0)
    """Deadline for one download. Its size is limited by `limits.file_mb`."""
    allowed_networks: tuple[str, ...] = ()
    """Networks that may be reached although they are not public, such as `10.1.0.0/16` for an intranet's WARCs."""

    @field_validator("allowed_networks")
    @classmethod
    def _validate_networks(cls, networks: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(str(ip_network(network.strip(), strict=False)) for network in networks)
