import signal

import click

from finepdfs_assets.cli.options import corpus_option


@click.command("ui")
@corpus_option
@click.option("--port", type=click.IntRange(0, 65535), default=3000, show_default=True, help="0 picks a free one.")
def command(location: str, port: int) -> None:
    """Start Dagster's web UI and daemon on a corpus, for this machine only."""
    from finepdfs_assets.corpus.store import Corpus
    from finepdfs_assets.orchestration.server import start_server

    for signal_number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal_number != signal.SIGHUP or signal.getsignal(signal_number) != signal.SIG_IGN:  # respect nohup
            signal.signal(signal_number, signal.default_int_handler)
    corpus = Corpus.open(location, create=True)
    if not corpus.get_sources():
        click.echo(f"The corpus at {corpus.storage.uri} has no sources yet. Add some with the job add_sources.")
    try:
        with start_server(corpus, port) as server:
            click.echo("Starting Dagster…", err=True)
            server.wait_until_ready()
            click.echo(f"Open {server.first_page_url}\nCtrl-C stops it, and the runs that it started.")
            server.wait_for_exit()
    except KeyboardInterrupt:
        click.echo("Dagster has stopped.", err=True)
