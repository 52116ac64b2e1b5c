from pathlib import Path

import click

from finepdfs_assets.cli.options import corpus_option
from finepdfs_assets.errors import FinepdfsError

MAX_PRINTED_MATCHES = 20


@click.command("takedown")
@click.argument("arguments", metavar="[ID|URL|DOMAIN|PATH]...", nargs=-1)
@corpus_option
@click.option(
    "--from",
    "list_file",
    metavar="FILE",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A list with one entry on each line.",
)
@click.option("--reason", default="", help="Recorded with the entries.")
@click.option("--dry-run", is_flag=True, help="Only show which documents would be removed.")
@click.option("--undo", is_flag=True, help="Delete the entries from the list, and restore their documents.")
def command(
    arguments: tuple[str, ...], location: str, list_file: Path | None, reason: str, dry_run: bool, undo: bool
) -> None:
    """Remove documents and their duplicates everywhere, and keep them out.

    With no entry, show the list.
    """
    from finepdfs_assets.cli.terminal import TerminalProgress, escape_control_characters
    from finepdfs_assets.corpus.store import Corpus
    from finepdfs_assets.operations.takedown import editing
    from finepdfs_assets.operations.takedown.applying import apply_takedowns, open_takedown_context, restore_documents
    from finepdfs_assets.orchestration.instance_directory import get_instance_directory
    from finepdfs_assets.orchestration.launcher import DagsterLauncher
    from finepdfs_assets.orchestration.migration import migrate_instance
    from finepdfs_assets.stages.ingest.files import to_display_path
    from finepdfs_assets.steps.takedown.entries import parse_entry, read_entry_list

    entries = list(
        dict.fromkeys(
            [
                *(parse_entry(to_display_path(entry)) for entry in arguments),
                *(read_entry_list(list_file) if list_file else ()),
            ]
        )
    )
    if not entries and (list_file or undo or dry_run or reason):
        raise click.UsageError(f"{list_file} has no entries." if list_file else "Name an id, a URL or a domain.")
    if undo and dry_run:
        raise click.UsageError("--undo has no --dry-run.")
    if not entries:
        return _print_entries(location, None)
    corpus = Corpus.open(location)
    with (
        TerminalProgress() as progress,
        corpus.acquire_takedown_lock(
            "finepdfs takedown", lambda holder: progress.report_warning(f"Waiting for {holder}.")
        ),
        open_takedown_context(corpus, progress) as context,
    ):
        if not dry_run:
            migrate_instance(corpus)  # erases the excerpts that format 1 stored in Dagster's history
        if undo:
            editing.remove_entries(corpus, entries)
        try:
            matches = [] if undo else editing.take_down(context, entries, reason, dry_run)
            if not dry_run:
                manifests = (restore_documents if undo else apply_takedowns)(context)
                if get_instance_directory(corpus).exists():
                    with DagsterLauncher(corpus) as launcher:
                        launcher.record_takedown(context, manifests)
        except FinepdfsError, OSError, KeyboardInterrupt:
            if not dry_run:
                click.secho(f"NOT yet applied: run {'`finepdfs build`' if undo else 'this again'}.", fg="red", err=True)
            raise
    if undo:
        return click.echo("Removed from the list. The documents are back, except in the sources that a warning names.")
    for match in matches[:MAX_PRINTED_MATCHES]:
        click.echo(
            escape_control_characters(f"{'would remove' if dry_run else 'removed'}  {match.url or ''}  {match.id}")
        )
    if matches[MAX_PRINTED_MATCHES:]:
        click.echo(f"and {len(matches) - MAX_PRINTED_MATCHES:,} more")
    if dry_run:
        return click.echo(f"Documents that would go, duplicates included: {len(matches):,}. Nothing was changed.")
    return _print_entries(location, entries)


def _print_entries(location: str, selected_entries: list[str] | None) -> None:
    from finepdfs_assets.cli.terminal import escape_control_characters, format_count
    from finepdfs_assets.corpus.store import Corpus
    from finepdfs_assets.operations.takedown.editing import count_withheld_inputs, is_applied
    from finepdfs_assets.steps.takedown.takedown_list import load_takedowns

    corpus = Corpus.open(location)
    stored_entries, counts = load_takedowns(corpus).entries, count_withheld_inputs(corpus)
    for entry in selected_entries or stored_entries:
        count = counts[entry]
        effect = f"keeps out {format_count(count, 'input')}" if count else "MATCHES NOTHING so far"
        line = f"{stored_entries[entry]['date']}  {entry}  {effect}  {stored_entries[entry]['reason']}".rstrip()
        click.secho(escape_control_characters(line), fg=None if count else "yellow")
    if not stored_entries:
        click.echo("The takedown list is empty.")
    elif not is_applied(corpus):
        click.secho("NOT yet applied to the datasets: run the takedown again, or `finepdfs build`.", fg="red")
    elif selected_entries and not all(counts[entry] for entry in selected_entries):
        click.echo("Such entries still apply to later sources. `finepdfs explain FILENAME` gives a document's id.")
