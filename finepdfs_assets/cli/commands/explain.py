import json
from dataclasses import asdict

import click

from finepdfs_assets.cli.options import corpus_option
from finepdfs_assets.errors import FinepdfsError

MAX_TRACE_COUNT = 10
COLOURS = {"kept": "green", "dropped": None, "failed": "red", "waiting": "yellow"}


@click.command("explain")
@click.argument("query", metavar="ID|URL|FILENAME")
@corpus_option
@click.option("--json", "as_json", is_flag=True, help="Print JSON: a list, with an object for each match.")
def command(query: str, location: str, as_json: bool) -> None:
    """Tell what became of one document, and why."""
    from finepdfs_assets.cli.terminal import escape_control_characters
    from finepdfs_assets.corpus.store import Corpus
    from finepdfs_assets.operations.explain import wording
    from finepdfs_assets.operations.explain.inputs import find_inputs
    from finepdfs_assets.operations.explain.records import InputRecords
    from finepdfs_assets.operations.explain.trace import build_document_trace

    corpus = Corpus.open(location)
    inputs = find_inputs(corpus, query)
    if not inputs:
        raise FinepdfsError(
            f"No input has the id, URL or file name {escape_control_characters(query)}. See `finepdfs sources`."
        )
    traces = [build_document_trace(InputRecords(corpus, match)) for match in inputs[:MAX_TRACE_COUNT]]
    if as_json:
        click.echo(json.dumps([asdict(trace) for trace in traces], indent=2))
    for trace in [] if as_json else traces:
        click.secho(escape_control_characters(wording.format_title(trace)), bold=True)
        click.secho(f"  {escape_control_characters(wording.format_outcome(trace))}\n", fg=COLOURS[trace.outcome])
        for heading, lines in wording.format_sections(trace).items():
            for index, line in enumerate(lines):
                click.echo(f"  {'' if index else heading:<12}{escape_control_characters(line)}")
        click.echo()
    if len(inputs) > MAX_TRACE_COUNT:
        click.echo(
            f"{len(inputs) - MAX_TRACE_COUNT:,} more inputs match. Name one by its id or its whole URL.", err=True
        )
