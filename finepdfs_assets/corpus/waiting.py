"""Formats the ledger detail of a document with missing pages, and sums such details."""

import re
from collections.abc import Iterable

PAGE_COUNTS_PATTERN = re.compile(r"([\d,]+) of ([\d,]+) pages: (.*)", re.DOTALL)


def describe_missing_pages(missing_count: int, page_count: int, cause: str) -> str:
    return f"{missing_count:,} of {page_count:,} pages: {cause}"


def merge_details(totals: dict[str, str], details: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Add (reason, detail) pairs to `totals`. Page counts are summed; of other details, the last one remains."""
    totals = dict(totals)
    for reason, detail in details:
        previous, current = PAGE_COUNTS_PATTERN.fullmatch(totals.get(reason, "")), PAGE_COUNTS_PATTERN.fullmatch(detail)
        if previous and current:
            sums = (sum(int(match[group].replace(",", "")) for match in (previous, current)) for group in (1, 2))
            detail = describe_missing_pages(next(sums), next(sums), current[3])
        totals[reason] = detail
    return totals
