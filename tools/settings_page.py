"""Write the table in docs/settings.md from the settings model: python tools/settings_page.py"""

import json
from pathlib import Path
from typing import Literal, get_args, get_origin

from finepdfs_assets.settings import Settings
from finepdfs_assets.settings.loading import FIELDS, flatten_settings

PAGE = Path(__file__).parents[1] / "docs" / "settings.md"
HEADING = "## All settings\n"


def render_page() -> str:
    local, published = (
        dict(flatten_settings(Settings(profile=name).model_dump(mode="json"))) for name in ("local", "finepdfs")
    )
    lines = ["", "| Key | Default | Meaning |", "|---|---|---|"]
    for key, field in FIELDS.items():
        meaning = " ".join((field.description or "").split()).replace("|", "\\|")
        choices = [f"`{choice}`" for choice in get_args(field.annotation)]
        if get_origin(field.annotation) is Literal and not all(choice in meaning for choice in choices):
            meaning += f" One of {', '.join(choices)}."
        if published[key] != local[key] and key != "profile":
            meaning += f" In the `finepdfs` profile: `{json.dumps(published[key])}`."
        lines.append(f"| `{key}` | {'' if local[key] is None else f'`{json.dumps(local[key])}`'} | {meaning} |")
    return PAGE.read_text(encoding="utf-8").partition(HEADING)[0] + HEADING + "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(render_page(), encoding="utf-8")
