"""The funnel that `build` and `status` print."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from finepdfs_assets.cli.options import format_corpus_option
from finepdfs_assets.cli.terminal import escape_control_characters, format_count

if TYPE_CHECKING:
    from finepdfs_assets.operations.status import Status

MAX_LISTED_LANGUAGES = 8
MAX_LISTED_EXTENSIONS = 6
WAITING_DETAILS = {
    "not_built_yet": "`finepdfs build` finishes them",
    "blocked_by_check": "see below",
}
COLOURS = {"dropped": None, "failed": "red", "waiting": "yellow"}


def print_funnel(status: Status, location: str) -> None:
    click.echo("\n".join(_format_lines(status, location)))


def _format_lines(status: Status, location: str) -> Iterator[str]:
    width = max(6, len(f"{status.inputs:,}") + 2)
    yield ""
    yield f"{status.inputs:{width},}  inputs from {format_count(len(status.sources), 'source')}"
    for outcome, colour in COLOURS.items():
        for reason, count in getattr(status, outcome).most_common():
            detail = (WAITING_DETAILS | status.waiting_details).get(reason) if outcome == "waiting" else None
            line = f"{-count:{width},}  {outcome}: {reason}" + (
                f" ({escape_control_characters(detail)})" if detail else ""
            )
            yield click.style(line, fg=colour)
    language_counts = [f"{language} {count:,}" for language, count in status.languages.items()][:MAX_LISTED_LANGUAGES]
    omitted = (
        f" and {len(status.languages) - len(language_counts)} more"
        if len(status.languages) > len(language_counts)
        else ""
    )
    yield click.style(f"{status.kept:{width},}  kept", bold=True) + (
        f": {', '.join(language_counts)}{omitted}" if language_counts else ""
    )
    if status.ignored:
        counts = [f"{extension} {count:,}" for extension, count in status.ignored.most_common(MAX_LISTED_EXTENSIONS)]
        ellipsis = ", ..." if len(status.ignored) > len(counts) else ""
        file_count = format_count(status.ignored.total(), "file")
        yield f"\nIgnored {file_count} (no PDF or text rows): {', '.join(counts)}{ellipsis}"
    if status.missing_pages:
        page_count = format_count(status.missing_pages, "page")
        yield f"\nDocuments went on without {page_count}; `finepdfs explain` names them."
    option = format_corpus_option(location)
    for partition, checks in status.blocked.items():
        line = f"\n{partition} is kept out of the datasets by: {', '.join(checks)}. Review: finepdfs accept{option}"
        yield click.style(line, fg="yellow")
    yield ""
    for name, dataset in status.datasets.items():
        yield f"{location.rstrip('/')}/datasets/{name:<9}{format_count(dataset['documents'], 'document')}"
    yield f"\nNext: `finepdfs ui{option}` shows the graph and the checks; `report` and `explain` show documents."
