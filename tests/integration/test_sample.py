"""The command line, as a new user runs it."""

import json
import os
import pty
import subprocess
import sys
from itertools import pairwise

import pytest

from finepdfs_assets.stages.ingest.sources import SAMPLE_DIRECTORY
from tests.support import build_command, generate_prose, read_rows, run_finepdfs, write_jsonl


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """The directory in which `finepdfs build` ran on a terminal, and what the terminal showed."""
    directory = tmp_path_factory.mktemp("demo")
    parent_fd, child_fd = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "120"}
    process = subprocess.Popen(build_command("build"), cwd=directory, stdout=child_fd, stderr=child_fd, env=environment)
    os.close(child_fd)
    screen = b""
    try:
        while chunk := os.read(parent_fd, 65536):
            screen += chunk
    except OSError:  # how Linux says that the terminal has closed
        pass
    os.close(parent_fd)
    assert process.wait() == 0, screen.decode()
    return directory, screen.decode()


def index_rows_by_url(directory, dataset="full"):
    return {row["url"]: row for row in read_rows(directory / "corpus", dataset)}


def test_the_terminal_shows_progress_and_a_funnel(demo):
    _, screen = demo
    for expected in ("pages/s", "left", "14  inputs", "corpus/datasets/cleaned"):
        assert expected in screen
    assert not any(noise in screen for noise in ("DEBUG", "RUN_START", "Warning", "Traceback"))


def test_every_input_is_accounted_for(demo):
    status = json.loads(run_finepdfs("status", "--json", cwd=demo[0]).stdout)
    assert (status["inputs"], status["kept"], status["waiting"]) == (14, 10, {})
    assert status["dropped"] == {"exact_duplicate": 1, "near_duplicate": 1, "low_quality": 1}
    assert status["failed"] == {"corrupt": 1}


def test_sample_shows_the_effect_of_each_stage(demo):
    full, cleaned = index_rows_by_url(demo[0]), index_rows_by_url(demo[0], "cleaned")
    assert {row["language"][:3] for row in full.values()} == {"eng", "deu", "fra", "spa", "rus", "jpn"}
    assert full["compost-scan.pdf"]["extractor"] == "builtin"
    assert "home for bacteria and fungi" in full["compost-scan.pdf"]["text"]
    [table] = [row["text"] for url, row in full.items() if url.startswith("rainfall")]
    assert "|NorthRidge|720|803|497|189|" in table.replace(" ", "")
    assert "lindqvist" not in table
    assert "section 4.2.1.3" in table
    assert full.keys() - cleaned.keys() == {"ebook-spam.pdf"}
    assert [rows_["levers-loop.pdf"]["text"].count("Place the ruler") for rows_ in (full, cleaned)] == [8, 1]


@pytest.mark.parametrize("dataset", ["full", "edu", "cleaned"])
def test_offsets_slice_each_row_into_its_pages(demo, dataset):
    matches = index_rows_by_url(demo[0], dataset)
    assert matches
    for row in matches.values():
        pages = [row["text"][start:end] for start, end in pairwise([0, *row["page_ends"]])]
        assert "".join(pages) == row["text"]
        assert all(page.startswith("\n\n") for page in pages[1:] if page)
        assert len(pages) == len(row["page_numbers"]) == len(row["per_page_languages"])


@pytest.mark.parametrize("dataset", ["full", "edu", "cleaned"])
def test_datasets_opens_every_config(demo, dataset, tmp_path):
    import datasets

    directory = str(demo[0] / "corpus" / "datasets" / dataset)
    loaded = {
        name: sum(datasets.load_dataset(directory, name, cache_dir=str(tmp_path)).num_rows.values())
        for name in datasets.get_dataset_config_names(directory)
    }
    assert loaded.pop("changes", 0) == (2 if dataset == "cleaned" else 0)
    assert sum(loaded.values()) == len(index_rows_by_url(demo[0], dataset))


def list_imported_modules(*arguments, cwd):
    result = subprocess.run(
        build_command(*arguments),
        cwd=cwd,
        capture_output=True,
        text=True,
        env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"},
    )
    assert result.returncode == 0, result.stderr
    return {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}


def test_commands_load_only_what_they_need(demo, tmp_path):
    assert not list_imported_modules("--help", cwd=tmp_path) & {"pydantic", "pyarrow", "numpy", "pymupdf"}
    assert not list_imported_modules("extract", SAMPLE_DIRECTORY / "pain-fr.pdf", "--out", "out", cwd=tmp_path) & {
        "dagster",
        "pyarrow",
    }
    assert "levure" in (tmp_path / "out" / "pain-fr.txt").read_text("utf-8")
    assert not list_imported_modules("build", cwd=demo[0]) & {"dagster", "torch", "sklearn", "onnxruntime"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["build", "nowhere"], "nowhere doesn't exist"),
        (["build", "--set", "ocr.engin=none"], "Did you mean ocr.engine?"),
        (["status"], "There is no corpus"),
    ],
)
def test_user_error_prints_one_line_and_creates_no_corpus(tmp_path, arguments, message):
    result = run_finepdfs(*arguments, cwd=tmp_path)
    assert (result.returncode, len(result.stderr.splitlines()), list(tmp_path.iterdir())) == (1, 1, [])
    assert message in result.stderr


def test_the_wheel_holds_the_sample_and_the_models(tmp_path):
    import zipfile

    root = SAMPLE_DIRECTORY.parents[1]
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=root, check=True)
    packed = set(zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist())
    files = (path for path in SAMPLE_DIRECTORY.parent.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    assert {str(path.relative_to(root)) for path in files} <= packed


def test_the_python_interface_needs_no_main_guard(tmp_path):
    write_jsonl(tmp_path / "a.jsonl", [{"text": generate_prose(1)}])
    script = "from finepdfs_assets import api\nprint(api.build('a.jsonl', settings={'ocr.engine': 'none'}).kept)"
    result = subprocess.run([sys.executable, "-"], input=script, cwd=tmp_path, capture_output=True, text=True)
    assert (result.stdout, result.stderr) == ("1\n", "")
