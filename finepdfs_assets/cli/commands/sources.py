import click

from finepdfs_assets.cli.options import corpus_option


@click.command("sources")
@corpus_option
@click.option("--remove", metavar="NAME", multiple=True, help="Forget this source, and rebuild the datasets.")
def command(location: str, remove: tuple[str, ...]) -> None:
    """List the sources of a corpus, or remove one."""
    from finepdfs_assets import api
    from finepdfs_assets.cli.terminal import TerminalProgress, escape_control_characters, format_count
    from finepdfs_assets.corpus.store import Corpus

    if remove:
        from finepdfs_assets.operations.intake import remove_sources

        with TerminalProgress() as progress, api.open_build_context(location, "finepdfs sources", progress) as context:
            remove_sources(context.corpus, remove)
            api.rebuild_corpus(context)
    inputs = api.status(location).sources
    for name, source in Corpus.open(location).get_sources().items():
        click.echo(escape_control_characters(f"{name}  {format_count(inputs[name], 'input')}  {source.location}"))
    if not inputs:
        click.echo("The corpus has no sources.", err=True)
