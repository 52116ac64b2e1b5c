"""Lists the crawls that Common Crawl offers."""

from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.settings.crawl import CrawlSettings
from finepdfs_assets.stages.ingest.crawl import FIRST_CRAWL_WITH_WARCS, is_crawl


def list_crawls(settings: CrawlSettings) -> list[str]:
    """Return the ids of the crawls that have WARCs, newest first."""
    from finepdfs_assets.stages.ingest.crawl_client import fetch_with_retries

    try:
        crawl_ids = [entry["id"] for entry in fetch_with_retries(settings.collinfo_url).json()]
        return sorted(
            (crawl_id for crawl_id in crawl_ids if is_crawl(crawl_id) and crawl_id >= FIRST_CRAWL_WITH_WARCS),
            reverse=True,
        )
    except (FileNotFoundError, ValueError, KeyError, TypeError) as error:
        raise FinepdfsError(f"{settings.collinfo_url} is not a list of crawls. Check crawl.collinfo_url.") from error
