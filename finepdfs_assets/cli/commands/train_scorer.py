"""`finepdfs train-scorer`."""

from pathlib import Path

import click

from finepdfs_assets.errors import FinepdfsError


@click.command("train-scorer", short_help="Train a small quality scorer on labelled texts.")
@click.argument("labels", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--out", "output_path", metavar="FILE.npz", required=True, type=click.Path(dir_okay=False, path_type=Path)
)
def command(labels: tuple[Path, ...], output_path: Path) -> None:
    """Train a small multilingual scorer, and measure it beside the bundled one on a held-out fifth.

    LABELS are Parquet or JSON Lines files with `text` and `score`, such as `finepdfs label` writes. Rare grades get
    more weight, and a text that is labelled several times gets the mean.
    """
    from finepdfs_assets.operations.training.labelled_texts import read_labelled_texts
    from finepdfs_assets.settings.quality import QualitySettings
    from finepdfs_assets.stages.quality.fitting import parse_score, train_scorer

    if output_path.suffix != ".npz":
        raise FinepdfsError(f"--out must end in .npz, got {output_path.name!r}.")
    training = train_scorer(read_labelled_texts(labels, "score", parse_score))
    output_path.parent.mkdir(parents=True, exist_ok=True)
    with output_path.open("wb") as stream:
        training.scorer.save(stream)
    click.echo(
        f"{f'{training.trained.text_count:,} held-out texts':24}"
        f"{'Spearman':>9}{'Mean error':>12}{'Top tenth right':>17}"
    )
    for name, result in (("This scorer", training.trained), ("The bundled scorer", training.bundled)):
        click.echo(f"{name:24}{result.spearman:9.3f}{result.mean_error:12.2f}{result.top_precision:17.0%}")
    threshold = QualitySettings().english_min_score
    low_score_fraction = (training.held_out_scores < threshold).mean()
    click.echo(f"{low_score_fraction:.0%} of them score under {threshold}, the default quality.english_min_score.")
    click.echo(f"Use it with: finepdfs build --set quality.edu_model={click.format_filename(output_path)}")
