from pathlib import Path

import click

from finepdfs_assets.cli.options import corpus_option


@click.command("review")
@click.argument(
    "files", metavar="[DECISIONS]...", nargs=-1, type=click.Path(exists=True, dir_okay=False, path_type=Path)
)
@corpus_option
@click.option("--language", "languages", metavar="LABEL", multiple=True, help="Limit the report to this language.")
@click.option(
    "--top", "max_cards", type=click.IntRange(1, 5000), default=100, show_default=True, help="Documents in each list."
)
@click.option(
    "--model", "with_model", is_flag=True, help="First let the model at clean.reviewer_url review the report's items."
)
@click.option("--find", "query", metavar="TEXT", default="", help="Also list documents with this in their id or URL.")
def command(
    files: tuple[Path, ...], location: str, languages: tuple[str, ...], max_cards: int, with_model: bool, query: str
) -> None:
    """Review likely spam and loops in an HTML report.

    DECISIONS is a CSV file, exported from the report or written by hand with the columns `decision` and `id`. It is
    added to the corpus's review/decisions.csv, the cleaned dataset is rebuilt, and the next report is written.
    """
    from finepdfs_assets import api
    from finepdfs_assets.cli.terminal import TerminalProgress, format_open_hint
    from finepdfs_assets.corpus.reports import REVIEW_REPORT_FILE
    from finepdfs_assets.operations.review.review import run_review_round
    from finepdfs_assets.stages.clean.decisions import parse_decisions
    from finepdfs_assets.steps.clean.reviews import record_decisions

    decisions_by_file = {str(file): parse_decisions(file.read_bytes(), str(file)) for file in files}
    with TerminalProgress() as progress, api.open_build_context(location, "finepdfs review", progress) as context:
        for filename, decisions in decisions_by_file.items():
            overrides = record_decisions(context.corpus, decisions, filename)
            click.echo(f"Decisions recorded from {filename}: {len(decisions):,}.")
            for override in overrides:
                document = f"{override.id} ({override.url})" if override.url else override.id
                click.echo(f"  `{override.decision}` overrides the restore of {document}")
            if overrides:
                click.echo("  To undo an override, run `finepdfs restore ID`.")
        result = run_review_round(context, api.rebuild_corpus, languages, max_cards, with_model, query)
    for note in result.notes:
        click.echo(note)
    click.echo(f"The cleaned copy: {result.removed:,} removed, {result.repaired:,} repaired.")
    click.echo(format_open_hint(f"{context.corpus.storage.uri}/{REVIEW_REPORT_FILE}"))
