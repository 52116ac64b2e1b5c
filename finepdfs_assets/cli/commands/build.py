import click

from finepdfs_assets.cli.options import config_option, corpus_option, set_option, workers_option


@click.command("build")
@click.argument("sources", metavar="[SOURCE]...", nargs=-1)
@corpus_option
@config_option
@set_option
@workers_option
@click.option("--retry-failed", is_flag=True, help="Try again the PDFs that failed in earlier builds.")
@click.option(
    "--drop-missing",
    metavar="SOURCE",
    multiple=True,
    help="Remove the documents whose files are missing from this source, given by name or path.",
)
def command(
    sources: tuple[str, ...],
    location: str,
    config: str | None,
    assignments: tuple[str, ...],
    workers: int | None,
    retry_failed: bool,
    drop_missing: tuple[str, ...],
) -> None:
    """Turn sources into the full, edu and cleaned datasets.

    A SOURCE is a file, directory or s3:// prefix of PDFs or WARCs; a crawl id such as CC-MAIN-2024-10; or Parquet or
    JSON Lines with `text`. Sources and settings stay with the corpus, and only what changed is built again.
    With no source, a new corpus gets the bundled sample.
    """
    from finepdfs_assets import api
    from finepdfs_assets.cli.funnel import print_funnel
    from finepdfs_assets.cli.terminal import TerminalProgress

    with TerminalProgress() as progress:
        status = api.build(
            sources,
            location,
            settings=assignments,
            config=config,
            workers=workers,
            retry_failed=retry_failed,
            drop_missing=drop_missing,
            progress=progress,
        )
    print_funnel(status, location)
