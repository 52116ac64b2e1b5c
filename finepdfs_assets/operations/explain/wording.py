"""Formats a document trace for the terminal and the report."""

from collections.abc import Iterator
from itertools import groupby

from finepdfs_assets.operations.explain.records import Row
from finepdfs_assets.operations.explain.trace import DocumentTrace


def format_title(trace: DocumentTrace) -> str:
    return trace.record["url"] or trace.record["id"]


def format_outcome(trace: DocumentTrace) -> str:
    if trace.outcome == "kept":
        return f"kept (datasets: {', '.join(trace.datasets)})"
    return f"{trace.outcome}: {trace.reason}" + _parenthesize(trace.stage and f"at {trace.stage}", trace.detail)


def format_sections(trace: DocumentTrace) -> dict[str, list[str]]:
    """Return heading -> lines, without empty sections."""
    record = trace.record
    fields = {name: record[name] for name in ("dump", "date", "file_path", "offset") if record[name] != record["url"]}
    fields |= {
        "bytes": record["size"] and f"{record['size']:,}",
        "sha1": record["digest"],
        "refetch": trace.refetch or None,
    }
    sections = {
        "Id": [record["id"]],
        "Source": [trace.source + _parenthesize("truncated" * bool(record["is_truncated"]))]
        + [f"{name} {value}" for name, value in fields.items() if value is not None],
        "Pages": list(_format_pages(trace.pages)),
        "Language": [_format_language(trace.language)] if trace.language else [],
        "Scores": [f"{name} {', '.join(f'{s:.2f}' for s in scores)}" for name, scores in trace.scores.items()],
        "Duplicates": list(_format_duplicates(trace)),
        "Changes": trace.changes,
        "Tokens": [] if trace.token_count is None else [f"{trace.token_count:,}"],
        "Datasets": [f"datasets/{file}" for file in trace.datasets.values()],
    }
    return {heading: lines for heading, lines in sections.items() if lines}


def _format_pages(pages: list[Row]) -> Iterator[str]:
    """Yield one line for each range of adjacent pages with the same description."""
    for description, group in groupby(pages, _format_page):
        adjacent_pages = list(group)
        numbers = f"{adjacent_pages[0]['number']}" + (f"-{adjacent_pages[-1]['number']}" if adjacent_pages[1:] else "")
        character_count = sum(page.get("characters", 0) for page in adjacent_pages)
        yield f"{numbers}: {description}" + (f", {character_count:,} characters" if character_count else "")


def _format_page(page: Row) -> str:
    parts = []
    if "route" in page:
        parts.append(page["route"] + _parenthesize(page["reason"] if page["route"] not in ("text", "blank") else ""))
    if page.get("ocr", "text") != "text":
        parts.append(f"OCR {page['ocr']}{_parenthesize(page['ocr_reason'])}")
    if "extractor" in page:
        parts += [f"read by {page['extractor']}", page["language"]]
    return ", ".join(parts)


def _format_language(language: Row) -> str:
    return language["language"] + _parenthesize(
        f"by page {language['page_average_lid']} {language['page_average_lid_score']:.2f}",
        f"as a whole {language['full_doc_lid']} {language['full_doc_lid_score']:.2f}",
    )


def _format_duplicates(trace: DocumentTrace) -> Iterator[str]:
    for depth, copy in enumerate(trace.duplicate_of):
        yield f"{'which is ' * bool(depth)}{_format_duplicate_kind(copy)} of {_format_name(copy)}"
    yield from (f"preferred to {_format_duplicate_kind(copy)}: {_format_name(copy)}" for copy in trace.copies)
    if omitted_count := trace.copy_count - len(trace.copies):
        yield f"and to {omitted_count:,} more"


def _format_duplicate_kind(copy: Row) -> str:
    return "an exact copy" if copy["reason"] == "exact_duplicate" else "a near copy"


def _format_name(copy: Row) -> str:
    return f"{copy['url']} {copy['id']}" if copy["url"] else copy["id"]


def _parenthesize(*remarks: str) -> str:
    return f" ({'; '.join(filter(None, remarks))})" if any(remarks) else ""
