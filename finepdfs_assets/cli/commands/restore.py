import click

from finepdfs_assets.cli.options import corpus_option

REASONS = ["template", "reviewed_spam", "bucket_core", "document_loop", "reviewed_loop"]


@click.command("restore")
@click.argument("names", metavar="[ID|URL|FILENAME]...", nargs=-1)
@corpus_option
@click.option("--reason", "reasons", type=click.Choice(REASONS), multiple=True, help="Undo every change of this kind.")
@click.option("--all", "restore_all", is_flag=True, help="Undo every change.")
def command(names: tuple[str, ...], location: str, reasons: tuple[str, ...], restore_all: bool) -> None:
    """Undo removals and repairs in the cleaned dataset.

    Each document is restored exactly as it is in the full dataset, and later builds keep it so. To change it again,
    pass a new decision to `finepdfs review`, or delete its `keep` row from the corpus's review/decisions.csv.
    """
    if restore_all == bool(names or reasons):
        raise click.UsageError("Give either --all, or the documents or reasons to restore.")
    from finepdfs_assets import api
    from finepdfs_assets.cli.terminal import TerminalProgress
    from finepdfs_assets.operations.review.restore import count_core_removals, record_restores

    with TerminalProgress() as progress, api.open_build_context(location, "finepdfs restore", progress) as context:
        restored = record_restores(context.corpus, names, reasons)
        expected_core_removals = count_core_removals(context.corpus) - sum(
            change["reason"] == "bucket_core" for change in restored
        )
        api.rebuild_corpus(context)
        returned_count = expected_core_removals - count_core_removals(context.corpus)
    actions = [change["action"] for change in restored]
    click.echo(f"Restored: {actions.count('remove'):,} removed and {actions.count('repair'):,} repaired.")
    if returned_count > 0:
        click.echo(f"Documents that also return, because their core's sample no longer passes: {returned_count:,}.")
