"""`finepdfs fit-thresholds`."""

import json
from pathlib import Path

import click

from finepdfs_assets.cli.options import config_option, set_option
from finepdfs_assets.errors import FinepdfsError


@click.command("fit-thresholds", short_help="Fit a threshold for each language to labelled samples.")
@click.argument("samples", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--out", "output_file", metavar="FILE", required=True, type=click.Path(dir_okay=False, path_type=Path), help="JSON."
)
@config_option
@set_option
def command(samples: tuple[Path, ...], output_file: Path, config: str | None, assignments: tuple[str, ...]) -> None:
    """Fit a threshold for each language, for the language model that the settings name.

    SAMPLES are Parquet or JSON Lines files with `text` and the true `language`, such as deu_Latn; `unknown` marks text
    that should get no language. A language needs 10 samples. Its threshold has the best F-beta (0.1) among those with
    90% precision and 10% recall; if there is none, no document will get that language.
    """
    if output_file.exists() and any(map(output_file.samefile, samples)):
        raise click.UsageError("--out names a file of samples, which it would overwrite.")
    from finepdfs_assets.operations.training.labelled_texts import read_labelled_texts
    from finepdfs_assets.settings.loading import merge_overrides, validate_settings
    from finepdfs_assets.stages.language.identification import UNKNOWN, get_best_label, score_document
    from finepdfs_assets.stages.language.thresholds import MIN_SAMPLE_COUNT, Prediction, fit_thresholds, normalize_label

    settings = validate_settings(merge_overrides({}, config, assignments)).language
    predictions = [
        Prediction(truth, *get_best_label(score_document([text], settings).average))
        for text, truth in read_labelled_texts(samples, "language", normalize_label)
    ]
    predicted_labels = {prediction.label for prediction in predictions} - {UNKNOWN}
    fits = {label: fit for label, fit in fit_thresholds(predictions).items() if label in predicted_labels}
    if not fits:
        raise FinepdfsError(
            f"No language that the model found ({', '.join(sorted(predicted_labels)[:8])}) has "
            f"{MIN_SAMPLE_COUNT} samples. Add samples, and spell `language` as the model does."
        )
    output_file.parent.mkdir(parents=True, exist_ok=True)
    output_file.write_text(json.dumps({label: round(fit.threshold, 6) for label, fit in fits.items()}, indent=1) + "\n")
    click.echo(f"{'Language':12}{'Samples':>9}{'Threshold':>11}{'Precision':>11}{'Recall':>8}")
    for label, fit in fits.items():
        columns = f"{fit.threshold:11.3f}{fit.precision:11.1%}{fit.recall:8.1%}" if fit.recall else f"{'never':>11}"
        click.echo(f"{label:12}{fit.sample_count:9,}{columns}")
    if skipped := sorted({prediction.true_label for prediction in predictions} - {*fits, UNKNOWN}):
        click.echo(f"Too few samples, or never found by the model: {', '.join(skipped)}")
    click.echo(f"Use them with: finepdfs build --set language.thresholds_file={click.format_filename(output_file)}")
