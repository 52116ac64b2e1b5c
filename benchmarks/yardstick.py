"""Runs the yardstick's scorer as a command."""

import json
import subprocess
import sys
from pathlib import Path


def compute_mean_scores(yardstick: Path, text_directory: Path, sets: Path | None = None) -> dict[str, float]:
    """Return metric -> mean score. The scorer averages before it rounds, which `score_texts` cannot."""
    options = ["--json", "--sets", sets or yardstick / "sets"]
    return json.loads(subprocess.check_output([sys.executable, yardstick / "score.py", text_directory, *options]))


def score_texts(yardstick: Path, text_directory: Path) -> dict[str, dict[str, float]]:
    """Return metric -> PDF stem -> score for the `<stem>.txt` files in `text_directory`. A missing file scores 0."""
    command = [sys.executable, yardstick / "score.py", text_directory, "--files"]
    scores: dict[str, dict[str, float]] = {}
    file_scores: dict[str, float] = {}
    for line in subprocess.check_output(command, text=True).splitlines():
        if line.startswith(" "):
            score, stem = line.split(maxsplit=1)
            file_scores[stem] = float(score)
        else:
            file_scores = scores.setdefault(line.split()[0], {})
    return scores
