from pathlib import Path

import click

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command("train-router")
@click.argument("labels", metavar="LABELS.csv", type=FILE)
@click.option(
    "--out",
    "output_file",
    metavar="FILE",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The new model.",
)
@click.option("--model", metavar="FILE", type=FILE, help="The model to build on.  [default: the bundled one]")
def command(labels: Path, output_file: Path, model: Path | None) -> None:
    """Teach the router your own pages, then use it with --set route.model=FILE.

    LABELS.csv has the columns file, pages and route. A file's path is relative to the CSV. Pages are like 3 or 1-4 9,
    or empty for the whole file. A route is text, blank, scan, bad_ocr_layer, garbled or outlined.
    """
    from finepdfs_assets.operations.training.router import fine_tune_router
    from finepdfs_assets.stages.extract.route import BUNDLED_ROUTER

    result = fine_tune_router(labels, model or BUNDLED_ROUTER, output_file)
    click.echo(
        f"Trained on {result.real_page_count:,} labelled pages, and {result.synthetic_page_count:,} made from them."
    )
    click.echo("On files held out of a trial run:" if result.is_held_out else "On the pages that it was trained on:")
    click.echo(f"  before: {result.before}\n  after:  {result.after}")
    click.echo(f"Use it with --set route.model={output_file}")
