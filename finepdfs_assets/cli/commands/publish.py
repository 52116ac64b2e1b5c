import click

from finepdfs_assets.cli.options import corpus_option, dataset_option


@click.command("publish")
@click.argument("repository")
@dataset_option
@click.option("--public", is_flag=True, help="Make the repository public.  [default: private]")
@corpus_option
def command(repository: str, dataset: str, public: bool, location: str) -> None:
    """Upload a finished dataset to the Hugging Face Hub.

    REPOSITORY is OWNER/NAME, and is created if necessary. Run the command again to resume, or to upload changes.
    """
    from finepdfs_assets import api
    from finepdfs_assets.cli.terminal import TerminalProgress
    from finepdfs_assets.operations.publish.upload import publish_dataset

    with TerminalProgress() as progress, api.open_build_context(location, "finepdfs publish", progress) as context:
        result = publish_dataset(context, dataset, repository, public)
    click.echo(
        f"{result.url} ({'private' if result.is_private else 'public'}). "
        f"Data files: {result.uploaded_count:,} sent, {result.existing_count:,} already there, "
        f"{result.removed_count:,} removed."
    )
    if result.removed_count:
        click.echo("The repository's history still contains the removed files. After a takedown, squash it.")
