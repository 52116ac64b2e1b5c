import json
from typing import TYPE_CHECKING

import click

from finepdfs_assets.cli.options import dataset_option

if TYPE_CHECKING:
    from finepdfs_assets.operations.diff.comparison import DocumentGroup

MAX_PRINTED_LANGUAGES = 10


@click.command("diff")
@click.argument("corpus_a")
@click.argument("corpus_b")
@dataset_option
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def command(corpus_a: str, corpus_b: str, dataset: str, as_json: bool) -> None:
    """Show what was added, dropped and changed from CORPUS_A to CORPUS_B, by reason and language."""
    from finepdfs_assets import api

    result = api.diff(corpus_a, corpus_b, dataset=dataset)
    if as_json:
        click.echo(json.dumps(result.to_json(), indent=2))
        return
    groups = {"added": result.added, "dropped": result.dropped, "changed": result.changed}
    counts = ", ".join(f"{group.count:,} {name}" for name, group in groups.items())
    click.echo(f"{dataset}: {counts}, {result.unchanged:,} unchanged")
    for name, group in groups.items():
        if group.count:
            _print_group(name, group)


def _print_group(name: str, group: DocumentGroup) -> None:
    from finepdfs_assets.cli.terminal import escape_control_characters

    languages = [f"{language} {count:,}" for language, count in group.languages.items()]
    if len(languages) > MAX_PRINTED_LANGUAGES:
        languages[MAX_PRINTED_LANGUAGES:] = [f"and {len(languages) - MAX_PRINTED_LANGUAGES} more"]
    lines = ["", f"{name.capitalize()}: {', '.join(languages)}"]
    for reason, count in group.reasons.items():
        examples = [example for example in group.examples if example.reason == reason]
        lines.append(f"  {'was ' * (name == 'added' and reason != 'new_input')}{reason}: {count:,}")
        for example in examples:
            lines.append(f"    {example.url or example.id}")
            if example.before is not None:
                lines += [f"      - {example.before}", f"      + {example.after}"]
        lines += [f"    and {count - len(examples):,} more"] * (count > len(examples))
    click.echo("\n".join(map(escape_control_characters, lines)))
