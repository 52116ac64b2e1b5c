import json

import click

from finepdfs_assets.cli.options import corpus_option


@click.command("status")
@corpus_option
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def command(location: str, as_json: bool) -> None:
    """Account for every input: kept, dropped, failed or waiting."""
    from finepdfs_assets import api
    from finepdfs_assets.cli.funnel import print_funnel

    status = api.status(location)
    if as_json:
        click.echo(json.dumps(status.to_json(), indent=2))
    else:
        print_funnel(status, location)
