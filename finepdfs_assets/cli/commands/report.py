import click

from finepdfs_assets.cli.options import corpus_option


@click.command("report")
@corpus_option
@click.option(
    "--samples",
    type=click.IntRange(0, 50),
    default=3,
    show_default=True,
    help="Documents to show for each of the largest languages, and for each reason to leave.",
)
@click.option(
    "--find", "queries", metavar="NAME", multiple=True, help="Also show the document with this file name, URL or id."
)
def command(location: str, samples: int, queries: tuple[str, ...]) -> None:
    """Write one HTML page: a search box, the funnel, the languages, the changes in cleaned, and samples."""
    from finepdfs_assets.cli.terminal import escape_control_characters, format_open_hint
    from finepdfs_assets.corpus.store import Corpus
    from finepdfs_assets.operations.report.page import write_report

    corpus = Corpus.open(location)
    with corpus.acquire_lock("finepdfs report"):  # so that a takedown can't come between reading a text and writing it
        path = write_report(corpus, samples, queries)
    click.echo(escape_control_characters(path))
    if not corpus.storage.local_root:
        click.echo(format_open_hint(path), err=True)
    click.echo("Its page images can show personal data: don't publish it with the datasets.", err=True)
