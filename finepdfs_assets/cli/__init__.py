"""The `finepdfs` command."""

import errno
import importlib
import pkgutil
import signal
from typing import Any

import click

from finepdfs_assets.cli import commands
from finepdfs_assets.environment import prepare_process
from finepdfs_assets.errors import FinepdfsError


class CommandGroup(click.Group):
    """Finds subcommands in `commands/`, and turns the errors that users can fix into one line."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name.replace("_", "-") for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name not in self.list_commands(ctx):
            return None
        return importlib.import_module(f"{commands.__name__}.{name.replace('-', '_')}").command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except FinepdfsError as error:
            raise click.ClickException(str(error)) from error
        except OSError as error:
            if error.errno == errno.EPIPE:
                raise
            is_disk_full = error.errno in (errno.ENOSPC, errno.EDQUOT)
            remedy = "\nFree some space, and run the command again: finished work is kept." * is_disk_full
            raise click.ClickException(f"{error}{remedy}") from error
        except KeyboardInterrupt:
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            click.echo("\nInterrupted. Run the same command to go on: a corpus keeps its finished work.", err=True)
            raise SystemExit(130) from None


@click.group(cls=CommandGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="finepdfs-assets")
def main() -> None:
    """Turn PDFs into LLM training corpora: FinePDFs, its Edu subset and a cleaned derivative."""
    prepare_process()
