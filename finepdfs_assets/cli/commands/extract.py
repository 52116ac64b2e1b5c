import os
from contextlib import AbstractContextManager, nullcontext

import click

from finepdfs_assets.cli.options import config_option, set_option, workers_option


@click.command("extract")
@click.argument("pdfs", metavar="PDF_OR_DIRECTORY...", nargs=-1, required=True)
@click.option(
    "--out",
    "output_directory",
    metavar="DIR",
    required=True,
    type=click.Path(file_okay=False),
    help="The output directory.",
)
@config_option
@set_option
@workers_option
def command(
    pdfs: tuple[str, ...], output_directory: str, config: str | None, assignments: tuple[str, ...], workers: int | None
) -> None:
    """Write each PDF's text to DIR/<stem>.txt, with no corpus.

    It is the text that `build` would store, before PII replacement. PDFs with the same name keep their
    subdirectories. A PDF that gives no text is listed with the cause. The exit status is 1 only if no PDF gave text.
    """
    from finepdfs_assets import api
    from finepdfs_assets.cli.terminal import TerminalProgress, escape_control_characters

    with _fork_parsers(pdfs, workers), TerminalProgress() as progress:  # the progress bar starts a thread
        results = api.extract(
            pdfs, output_directory, settings=assignments, config=config, workers=workers, progress=progress
        )
    for result in results:
        if problem := result.reason or (
            result.missing_pages and f"{result.missing_pages} of {result.pages} pages missing"
        ):
            click.echo(
                escape_control_characters(
                    f"{result.pdf}: {problem}" + (f" ({result.detail})" if result.detail else "")
                ),
                err=True,
            )
    written_count = sum(result.text_file is not None for result in results)
    click.echo(f"Wrote the text of {written_count:,} of {len(results):,} PDFs to {output_directory}")
    if not written_count:
        raise SystemExit(1)


def _fork_parsers(paths: tuple[str, ...], worker_count: int | None) -> AbstractContextManager[None]:
    """Load the engine once for all parsers. If more are needed than are forked here, each loads it itself."""
    from finepdfs_assets.execution.forking import can_fork, fork_children
    from finepdfs_assets.execution.pool import count_available_cores

    if not can_fork():
        return nullcontext()
    import finepdfs_assets.operations.extract  # noqa: F401
    from finepdfs_assets.steps.extract.reading import load_engine

    load_engine()
    worker_count = worker_count or count_available_cores()
    return fork_children(min(worker_count, len(paths)) if all(map(os.path.isfile, paths)) else worker_count)
