"""Crawl ids, the truncation rules of each crawl, and the selection of a sample. This module makes no request."""

import re
from collections.abc import Sequence

from finepdfs_assets.corpus.fingerprint import compute_fingerprint
from finepdfs_assets.corpus.keys import KEY_BITS, get_key

CRAWL_ID_PATTERN = re.compile(r"CC-MAIN-\d{4}(?:-\d{4}|-\d{1,2})?")
FIRST_CRAWL_WITH_WARCS = "CC-MAIN-2013-20"
FIRST_CRAWL_WITH_EXACT_LIMIT = "CC-MAIN-2018-34"
CRAWLER_BLOCK_BYTES = 8192  # earlier crawlers stop before the block that would pass 1 MiB
FIRST_CRAWL_WITH_TRUNCATION_MARKS = "CC-MAIN-2019-47"
FIRST_CRAWL_WITH_5_MIB_LIMIT = "CC-MAIN-2025-13"
PUBLISHED_BASE_URI = "s3://commoncrawl/"
"""The prefix of the published `file_path`, regardless of where the WARC was read."""
INDEX_FILE_FRACTION = 0.1  # index files are sorted by host, so a small sample takes part of several


def is_crawl(location: str) -> bool:
    return bool(CRAWL_ID_PATTERN.fullmatch(location))


def has_usable_index(crawl: str) -> bool:
    """Return False for older indexes, which neither mark truncation nor list every PDF. Their WARCs are scanned."""
    return crawl >= FIRST_CRAWL_WITH_TRUNCATION_MARKS


def is_truncated_by_crawler(crawl: str | None, size: int) -> bool:
    """Return whether a payload's `size` implies truncation, which its record may not declare."""
    if crawl is None:
        return False
    if crawl < FIRST_CRAWL_WITH_EXACT_LIMIT:
        return size > 2**20 - CRAWLER_BLOCK_BYTES
    if crawl < FIRST_CRAWL_WITH_TRUNCATION_MARKS:
        return size >= 2**20
    return size == (2**20 if crawl < FIRST_CRAWL_WITH_5_MIB_LIMIT else 5 * 2**20)


def has_unreliable_length_marks(crawl: str | None) -> bool:
    """Return whether `crawl` has `WARC-Truncated: length` on every response that had no Content-Length."""
    return crawl is not None and crawl < FIRST_CRAWL_WITH_EXACT_LIMIT


def select_crawl_files(crawl: str, paths: Sequence[str], sample_fraction: float) -> list[tuple[str, float]]:
    """Return the files to read, each with the fraction of its PDFs to take. A larger sample contains a smaller."""
    max_fraction = max(sample_fraction, INDEX_FILE_FRACTION) if has_usable_index(crawl) else 1.0
    shuffled_paths = sorted(paths, key=compute_fingerprint)
    fractions = (
        round(min(max_fraction, sample_fraction * len(paths) - rank * max_fraction), 12) for rank in range(len(paths))
    )
    return [(path, fraction) for path, fraction in zip(shuffled_paths, fractions, strict=True) if fraction > 0]


def is_in_sample(url: str | None, fraction: float) -> bool:
    return fraction >= 1 or get_key(compute_fingerprint(url)) < fraction * 2**KEY_BITS
