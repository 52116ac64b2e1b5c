"""Options that several commands share."""

import shlex

import click

DEFAULT_CORPUS = "corpus"

corpus_option = click.option(
    "--corpus",
    "location",
    metavar="DIR|s3://…",
    default=DEFAULT_CORPUS,
    show_default=True,
    envvar="FINEPDFS_CORPUS",
    help="Where the corpus is stored.",
)
dataset_option = click.option(
    "--dataset", type=click.Choice(["full", "edu", "cleaned"], case_sensitive=False), default="full", show_default=True
)
config_option = click.option(
    "--config", metavar="FILE", type=click.Path(exists=True, dir_okay=False), help="Settings, as TOML."
)
set_option = click.option(
    "--set", "assignments", metavar="KEY=VALUE", multiple=True, help="One setting, such as ocr.engine=none."
)
workers_option = click.option(
    "--workers", metavar="N", type=click.IntRange(1, 1024), help="Worker processes.  [default: one for each core]"
)


def format_corpus_option(location: str) -> str:
    """Return the `--corpus` option for a suggested command, or "" for the default corpus."""
    return "" if location == DEFAULT_CORPUS else f" --corpus {shlex.quote(location)}"
