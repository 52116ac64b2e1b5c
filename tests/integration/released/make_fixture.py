"""Builds the fixture of a released format with that release's own program.

    python -m tests.integration.released.make_fixture PATH_OF_FINEPDFS tests/integration/released/format-1.tar.xz

A corpus stores the absolute paths of its sources, so the script works in /data, which must not exist.
"""

import hashlib
import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import tarfile
from contextlib import closing
from pathlib import Path

from tests.operations.review.corpora import generate_documents as list_imported_rows
from tests.support import generate_prose, make_pdf, read_rows, write_jsonl

ROOT = Path("/data")
CORPUS = ROOT / "corpus"
SAMPLE_DIRECTORY = Path(__file__).parents[3] / "finepdfs_assets" / "sample"
SETTINGS = ["checks.min_documents=1", "clean.core_sample=40", "quality.english_min_score=-10"]
INSTALLATION_PATH = re.compile(r"/[\w./-]+?/(?=finepdfs_assets/|python3\.\d+/)")


def write_sources():
    for name in ("compost-scan", "pain-fr", "rainfall-table", "rainfall-table-copy", "tides-two-columns"):
        (ROOT / "papers").mkdir(parents=True, exist_ok=True)
        shutil.copy(SAMPLE_DIRECTORY / f"{name}.pdf", ROOT / "papers")
    make_pdf(ROOT / "papers/removed.pdf", generate_prose("removed"))
    write_jsonl(
        ROOT / "texts/rows.jsonl", [*list_imported_rows(), {"id": "removed-row", "text": generate_prose("removed-row")}]
    )
    for name in ("accepted", "blocked"):  # half of the inputs fail, which is above checks.failure_share
        make_pdf(ROOT / name / f"{name}.pdf", generate_prose(name))
        (ROOT / name / "broken.pdf").write_bytes(f"%PDF-1.7 {name}".encode())


def build_corpus(program):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | {"LOGNAME": "reviewer"}

    def run_command(*arguments):
        subprocess.run([program, *arguments], cwd=ROOT, env=environment, check=True)

    def record_decisions(decision, ids):
        (ROOT / "new.csv").write_text("decision,id\n" + "".join(f"{decision},{id}\n" for id in ids))
        run_command("review", "new.csv")
        (ROOT / "new.csv").unlink()

    run_command("build", "papers", "texts", "accepted", "blocked", *(f"--set={setting}" for setting in SETTINGS))
    [partition] = (name for name in json.loads((CORPUS / "sources.json").read_text()) if name.startswith("accepted"))
    run_command("accept", partition, "failure_share", "--reason", "One file is known to be broken.")
    run_command("takedown", "removed.pdf", "removed-row", "--reason", "The author asked.")
    run_command("restore", "ebook")
    record_decisions("repair", ["captions"])
    record_decisions("spam", [f"ad-{index}" for index in range(20)])
    buckets = re.findall(r'data-id="(eng_Latn-[^"]+)"', (CORPUS / "review/report.html").read_text())
    record_decisions("approve", buckets[:1])  # the report lists the bucket with the highest ad score first
    [core_file] = CORPUS.glob("review/cores/*.json")
    sample = json.loads(core_file.read_text())["sample"]
    record_decisions(
        "spam", [r["id"] for r in read_rows(CORPUS) if hashlib.sha256(r["text"].encode()).hexdigest() in sample]
    )


def remove_installation_paths():
    """Shorten the paths in the stack traces of Dagster's event log."""
    with closing(sqlite3.connect(CORPUS / ".dagster/event_log.db", autocommit=True)) as connection:
        connection.create_function("shorten_paths", 1, lambda event: INSTALLATION_PATH.sub("", event))
        connection.execute("UPDATE event_logs SET event = shorten_paths(event)")
        connection.execute("VACUUM")


def main():
    program, archive_path = sys.argv[1:]
    ROOT.mkdir()
    write_sources()
    build_corpus(program)
    remove_installation_paths()
    with tarfile.open(archive_path, "w:xz") as archive:
        archive.add(ROOT, ".", filter=lambda member: member.replace(uid=0, gid=0, uname="", gname="", deep=False))
    shutil.rmtree(ROOT)


if __name__ == "__main__":
    main()
