import click

from finepdfs_assets.cli.options import corpus_option, format_corpus_option


@click.command("accept")
@click.argument("partition", required=False)
@click.argument("check", required=False)
@click.option("--reason", metavar="TEXT", help="Why the failure is acceptable. It is stored with the corpus.")
@click.option("--reviewer", metavar="NAME", default="", help="Your name.  [default: your account]")
@corpus_option
def command(partition: str | None, check: str | None, reason: str | None, reviewer: str, location: str) -> None:
    """List the failed checks, or let CHECK pass for the source or language PARTITION and rebuild the datasets."""
    if partition is None and reason is None:
        _print_failures(location)
    elif partition is None or check is None or reason is None:
        raise click.UsageError("Give PARTITION, CHECK and --reason, or nothing to list the failed checks.")
    else:
        _accept_failure(location, partition, check, reason, reviewer)


def _print_failures(location: str) -> None:
    from finepdfs_assets.cli.terminal import escape_control_characters
    from finepdfs_assets.corpus.store import Corpus
    from finepdfs_assets.operations.accept import format_value_and_limit, list_failed_checks

    failures = list_failed_checks(Corpus.open(location))
    for manifest, result in failures:
        value, limit = format_value_and_limit(result)
        effect = "kept out of the datasets" if result.blocking else "a warning"
        title = f"{manifest.partition} {result.check}: {value}, limit {limit} ({effect})"
        click.secho(title, fg="red" if result.blocking else "yellow")
        for line in (result.summary, *(f"  {example}" for example in result.examples), result.remediation):
            click.echo(f"  {escape_control_characters(line)}")
        click.echo()
    option = format_corpus_option(location)
    click.echo(
        f"To let one pass: finepdfs accept PARTITION CHECK --reason TEXT{option}" if failures else "No check fails."
    )


def _accept_failure(location: str, partition: str, check: str, reason: str, reviewer: str) -> None:
    from finepdfs_assets import api
    from finepdfs_assets.cli.funnel import print_funnel
    from finepdfs_assets.cli.terminal import TerminalProgress
    from finepdfs_assets.operations.accept import accept_failed_check
    from finepdfs_assets.operations.build import build_corpus
    from finepdfs_assets.orchestration.launcher import DagsterLauncher

    with TerminalProgress() as progress, api.open_build_context(location, "finepdfs accept", progress) as context:
        manifest, _ = accept_failed_check(context.corpus, partition, check, reason, reviewer)
        with DagsterLauncher(context.corpus) as launcher:
            launcher.record_acceptance(context, manifest)
            build_corpus(context, launcher, sources=())
    print_funnel(api.status(location), location)
