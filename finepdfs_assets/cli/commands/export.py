from typing import Any

import click

from finepdfs_assets.cli.options import corpus_option, dataset_option, workers_option


@click.command("export")
@click.option("--out", metavar="DIR", required=True, type=click.Path(file_okay=False), help="The output directory.")
@dataset_option
@click.option(
    "--format",
    type=click.Choice(["jsonl", "parquet", "tokens"], case_sensitive=False),
    default="jsonl",
    show_default=True,
    help="JSON Lines for datatrove and Dolma, Parquet, or shuffled token shards for nanotron.",
)
@click.option("--where", metavar="SQL", help="Only the documents for which this Polars SQL condition is true.")
@click.option("--sample", metavar="FRACTION", type=float, default=1.0, help="Only this fraction, the same each time.")
@click.option("--tokenizer", metavar="MODEL", help="A hub id or a directory.  [default: output.tokenizer]")
@click.option("--eos-token", metavar="TOKEN", help="The token that ends each document.  [default: the tokenizer's]")
@click.option("--seed", metavar="N", type=int, default=0, show_default=True, help="Sets the order of token shards.")
@workers_option
@corpus_option
def command(out: str, location: str, **options: Any) -> None:
    """Write a dataset to DIR/train and DIR/test, for a trainer or another tool.

    It replaces an earlier export of the same dataset and format. A corpus with a pending takedown is refused.
    """
    from finepdfs_assets import api
    from finepdfs_assets.cli.terminal import TerminalProgress, escape_control_characters, format_count

    with TerminalProgress() as progress:
        result = api.export(out, location, progress=progress, **options)
    for split, document_count in result.documents.items():
        if document_count:
            tokens = f", {format_count(result.tokens[split], 'token')}" if result.tokens else ""
            click.echo(f"{split}: {format_count(document_count, 'document')}{tokens}")
    click.echo(escape_control_characters(f"Wrote {format_count(len(result.files), 'file')} to {out}"))
