import click

from finepdfs_assets.cli.options import corpus_option, workers_option

MAX_PRINTED_PROBLEMS = 20


@click.command("verify")
@corpus_option
@workers_option
def command(location: str, workers: int | None) -> None:
    """Verify that the full dataset and the plan produce the cleaned one.

    It reads only the published files, and exits with 1 if any is missing, altered or unaccounted for.
    """
    from finepdfs_assets.corpus.locations import open_storage
    from finepdfs_assets.execution.pool import Pool
    from finepdfs_assets.operations.review.verify import verify_release

    with Pool(workers or 0) as pool:
        result = verify_release(open_storage(location), pool)
    for problem in result.problems[:MAX_PRINTED_PROBLEMS]:
        click.echo(problem, err=True)
    if result.problems:
        raise click.ClickException(
            f"The cleaned copy failed verification (problems: {len(result.problems):,}). "
            "To write it again, delete the corpus's datasets directory and run `finepdfs build`."
        )
    click.echo(
        f"Verified: {result.source_rows:,} in full, {result.removed:,} removed, {result.repaired:,} repaired, "
        f"{result.source_rows - result.removed:,} in cleaned."
    )
