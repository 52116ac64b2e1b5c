"""`finepdfs label`."""

import sys
from pathlib import Path

import click

from finepdfs_assets.cli.options import corpus_option
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.formats.text import read_text

API_KEY_VARIABLE = "FINEPDFS_TEACHER_API_KEY"


@click.command("label", short_help="Have a teacher model score a sample of the corpus.")
@corpus_option
@click.option("--url", metavar="URL", required=True, help="An OpenAI-compatible server, up to and including /v1.")
@click.option("--model", metavar="NAME", required=True, help="The teacher.")
@click.option(
    "--out",
    "output_path",
    metavar="FILE",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="JSON Lines.",
)
@click.option("--count", type=click.IntRange(1, 500_000), default=5000, show_default=True, help="Documents to label.")
@click.option("--language", "languages", metavar="LABEL", multiple=True, help="Only this language, such as deu_Latn.")
@click.option(
    "--rubric",
    "rubric_path",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Describes grades 0 to 5.",
)
@click.option("--concurrency", type=click.IntRange(1, 1024), default=16, show_default=True, help="Requests at a time.")
def command(
    location: str,
    url: str,
    model: str,
    output_path: Path,
    count: int,
    languages: tuple[str, ...],
    rubric_path: Path | None,
    concurrency: int,
) -> None:
    """Have a teacher model score a sample of the corpus from 0 to 5, for `train-scorer`.

    The first 10,000 characters of each sampled document of `full` are sent to the server. Its key, if it needs one, is
    read from FINEPDFS_TEACHER_API_KEY. Labels are added to --out as they arrive; run it again to resume.
    """
    from finepdfs_assets.corpus.store import Corpus
    from finepdfs_assets.inference.chat import Endpoint
    from finepdfs_assets.operations.training.labelling import label_excerpts, sample_corpus
    from finepdfs_assets.stages.quality.teacher import RUBRIC

    if not url.lower().startswith(("http://", "https://")):
        raise FinepdfsError("--url must start with http:// or https://, as in http://127.0.0.1:8000/v1.")
    rubric_text = read_text(rubric_path) if rubric_path else RUBRIC
    excerpts = sample_corpus(Corpus.open(location), count, languages)
    endpoint = Endpoint(url, model, API_KEY_VARIABLE, "--url", concurrency)
    with click.progressbar(length=len(excerpts), label="Labelling", file=sys.stderr) as progress_bar:
        result = label_excerpts(excerpts, endpoint, rubric_text, output_path, progress_bar.update)
    click.echo(f"Labelled {result.labelled_count:,} texts; {result.existing_count:,} were in the file already.")
    if result.failures:
        click.echo(f"No label for {len(result.failures):,}, which the next run asks for again: {result.failures[0]}")
    click.echo(f"Next: finepdfs train-scorer {click.format_filename(output_path)} --out scorer.npz")
