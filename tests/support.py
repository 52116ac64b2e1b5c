"""Inputs and readers that tests share."""

import html
import io
import json
import random
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pyarrow.parquet as pq

from finepdfs_assets.pipeline.progress import Progress

SUBJECTS = [
    "The river",
    "A glacier",
    "The forest",
    "Each cell",
    "The atmosphere",
    "A volcano",
    "The ocean",
    "This soil",
]
VERBS = ["stores", "releases", "absorbs", "carries", "filters", "transforms", "collects", "loses", "exchanges", "traps"]
OBJECTS = ["heat", "carbon", "water", "minerals", "energy", "oxygen", "sediment", "salt", "nitrogen", "sunlight"]
WHEN = [
    "in winter",
    "during the night",
    "after heavy rain",
    "over many centuries",
    "in early spring",
    "at high altitude",
]
WHY = [
    "because the temperature changes slowly",
    "which students can measure with simple tools",
    "as scientists have shown in several experiments",
    "and this explains the pattern in the data",
    "so the balance of the system is preserved",
]


def generate_prose(seed, sentences=25):
    """English that passes the quality filter, and is no near-duplicate of another seed's."""
    rng = random.Random(seed)
    parts = (SUBJECTS, VERBS, OBJECTS, ["and"], OBJECTS, WHEN, WHY)
    return " ".join(" ".join(rng.choice(words) for words in parts) + "." for _ in range(sentences))


def make_pdf(path, *pages, **save_options):
    """A PDF with one page for each text, written to `path` unless that is None. Returns its bytes."""
    import pymupdf

    with pymupdf.open() as document:
        for text in pages:
            page = document.new_page()
            if text.isascii():
                assert page.insert_textbox(page.rect + (72, 72, -72, -72), text, fontsize=10) >= 0  # noqa: RUF005
            else:
                page.insert_htmlbox(page.rect + (72, 72, -72, -72), f"<p>{html.escape(text)}</p>")  # noqa: RUF005
        buffer = io.BytesIO()
        document.save(buffer, no_new_id=True, **save_options)
    if path is not None:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_bytes(buffer.getvalue())
    return buffer.getvalue()


def write_jsonl(path, records):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
    return path


def read_rows(corpus, dataset="full"):
    """Every published row of a local corpus, in the order of its files."""
    files = sorted(Path(corpus, "datasets", dataset, "data").rglob("*.parquet"))
    return [row for file in files for row in pq.ParquetFile(file).read().to_pylist()]


def read_all_rows(corpus):
    return {dataset: read_rows(corpus, dataset) for dataset in ("full", "edu", "cleaned")}


def get_balanced_status(corpus):
    """The status of a corpus, which must add up."""
    from finepdfs_assets import api

    status = api.status(corpus)
    counts = [status.kept, *status.dropped.values(), *status.failed.values(), *status.waiting.values()]
    assert status.inputs == sum(counts)
    assert min(counts) >= 0
    return status


def build_command(*arguments):
    return [sys.executable, "-m", "finepdfs_assets", *map(str, arguments)]


def run_finepdfs(*arguments, **options):
    return subprocess.run(build_command(*arguments), capture_output=True, text=True, timeout=600, **options)


class RecordingProgress(Progress):
    """Records the work that a build really did."""

    def __init__(self):
        self.steps = []
        self.counts = Counter()
        self.warnings = []

    def start_step(self, step, partition, total, label=""):
        self.steps.append((step, partition))

    def advance_step(self, amount, counts):
        self.counts.update({f"{self.steps[-1][0]}.{name}": value for name, value in counts.items()})

    def report_warning(self, message):
        self.warnings.append(message)
