"""Each fault ends with the rows of an undisturbed build, or with a clear error and nothing lost."""

import os
import random
import resource
import shutil
import signal
import subprocess
import threading
import time

import psutil
import pytest

from finepdfs_assets.corpus.local import LocalStorage
from finepdfs_assets.corpus.source import MARKER_FILE
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.errors import FinepdfsError
from tests.support import (
    RecordingProgress,
    build_command,
    generate_prose,
    get_balanced_status,
    make_pdf,
    read_all_rows,
    run_finepdfs,
)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    directory = tmp_path_factory.mktemp("pdfs")
    for number in range(24):
        make_pdf(directory / f"{number}.pdf", *(generate_prose((number % 22) * 10 + page) for page in range(3)))
    make_pdf(
        directory / "fr.pdf", "Le boulanger prépare la pâte le soir et la laisse reposer jusqu'au lendemain matin. " * 2
    )
    return directory


@pytest.fixture(scope="module")
def reference_corpus(build, source, tmp_path_factory):
    corpus = tmp_path_factory.mktemp("undisturbed")
    build(corpus, source)
    return corpus


def start_build(source, corpus):
    return subprocess.Popen(
        build_command("build", source, "--corpus", corpus, "--workers", 2),
        start_new_session=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def wait_until(condition, process):
    while not condition() and process.poll() is None:
        time.sleep(0.002)


def count_stored_files(corpus):
    return sum(len(files) for _, _, files in os.walk(corpus / "stages"))


def test_sigkill_at_random_moments(build, source, reference_corpus, tmp_path, request):
    rng = random.Random(1)
    for attempt in range(20 if request.config.getoption("--thorough") else 2):
        corpus, moment = tmp_path / str(attempt), rng.randint(1, count_stored_files(reference_corpus) - 2)
        process = start_build(source, corpus)
        wait_until(lambda: count_stored_files(corpus) >= moment, process)  # noqa: B023
        time.sleep(rng.random() / 100)
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()
        assert process.returncode == -signal.SIGKILL
        get_balanced_status(corpus)
        assert run_finepdfs("build", "--corpus", corpus).returncode == 0
        assert read_all_rows(corpus) == read_all_rows(reference_corpus)
        assert count_stored_files(corpus) == count_stored_files(reference_corpus)


def test_ctrl_c_ends_every_process_and_keeps_finished_shards(build, source, reference_corpus, tmp_path):
    process = start_build(source, tmp_path)
    wait_until(lambda: list(tmp_path.glob("stages/text_extractions/*/*.shard")), process)
    children = psutil.Process(process.pid).children(recursive=True)
    os.killpg(process.pid, signal.SIGINT)
    output, _ = process.communicate(timeout=120)
    assert (process.returncode, "Traceback" in output) == (130, False), output
    _, alive = psutil.wait_procs(children, timeout=20)
    assert [child for child in alive if child.status() != psutil.STATUS_ZOMBIE] == []
    build(tmp_path, progress=(work := RecordingProgress()))
    assert work.counts["text_extractions.extracted"] < 23
    assert read_all_rows(tmp_path) == read_all_rows(reference_corpus)


def test_a_killed_worker(source, reference_corpus, tmp_path):
    process = start_build(source, tmp_path)
    wait_until(lambda: list(tmp_path.glob("stages/text_extractions/*/*.shard")), process)
    next(child for child in psutil.Process(process.pid).children() if "spawn_main" in " ".join(child.cmdline())).kill()
    output, _ = process.communicate(timeout=300)
    assert process.returncode == 0, output
    assert read_all_rows(tmp_path) == read_all_rows(reference_corpus)


def test_full_disk_keeps_the_last_release(build, source, reference_corpus, tmp_path):
    corpus = shutil.copytree(reference_corpus, tmp_path / "corpus")
    make_pdf(extra := tmp_path / "extra" / "a.pdf", generate_prose(999))
    result = run_finepdfs(
        "build", extra, "--corpus", corpus, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))
    )
    assert (result.returncode, "Traceback" in result.stderr) == (1, False), result.stderr
    assert read_all_rows(corpus) == read_all_rows(reference_corpus)
    assert run_finepdfs("build", "--corpus", corpus).returncode == 0
    assert get_balanced_status(corpus).kept == get_balanced_status(reference_corpus).kept + 1


def flip_bytes(path):
    data = bytearray(path.read_bytes())
    data[8:-8] = bytes(byte ^ 0x55 for byte in data[8:-8])
    path.write_bytes(data)


@pytest.mark.parametrize("damage", [os.unlink, flip_bytes, lambda path: os.truncate(path, 10)])
def test_damaged_intermediates_are_made_again(build, reference_corpus, tmp_path, damage):
    corpus = shutil.copytree(reference_corpus, tmp_path / "corpus")
    for step in sorted((corpus / "stages").iterdir()):
        for file in sorted(step.rglob("*.parquet"))[:1]:
            damage(file)
    damage(corpus / "stages" / "deduped" / "fra_Latn" / "manifest.json")
    shutil.rmtree(corpus / "datasets")
    build(corpus)
    assert read_all_rows(corpus) == read_all_rows(reference_corpus)


def test_an_altered_dataset_file_is_replaced(build, reference_corpus, tmp_path):
    build(corpus := shutil.copytree(reference_corpus, tmp_path / "corpus"))
    flip_bytes(next(corpus.glob("datasets/full/data/*/train/*.parquet")))
    build(corpus)
    assert read_all_rows(corpus) == read_all_rows(reference_corpus)


def test_second_build_names_the_lock_holder(source, tmp_path):
    with Corpus.open(tmp_path, create=True).acquire_lock("the first build"):
        result = run_finepdfs("build", source, "--corpus", tmp_path)
    assert result.returncode == 1
    assert f"held by the first build (process {os.getpid()}" in result.stderr


def test_a_file_that_changes_during_the_build(build, source, tmp_path):
    directory = shutil.copytree(source, tmp_path / "pdfs")

    class SourceEditor(RecordingProgress):
        def start_step(self, step, partition, total, label=""):
            super().start_step(step, partition, total)
            if step == "text_extractions":
                make_pdf(directory / "5.pdf", generate_prose(777))
                (directory / "6.pdf").unlink()

    build(tmp_path / "a", directory, progress=SourceEditor())
    assert get_balanced_status(tmp_path / "a").waiting == {"source_changed": 1, "unreadable": 1}
    build(tmp_path / "a")
    build(tmp_path / "b", directory)
    assert read_all_rows(tmp_path / "a") == read_all_rows(tmp_path / "b")


def test_a_newer_format_is_refused(build, tmp_path):
    (tmp_path / MARKER_FILE).write_text('{"format_version": 99}')
    with pytest.raises(FinepdfsError, match=r"format version 99.*Upgrade"):
        build(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == [MARKER_FILE]


def test_foreign_datasets_directory_is_never_replaced(build, tmp_path):
    (tmp_path / "datasets").mkdir()
    (tmp_path / "datasets" / "mine.csv").write_text("precious")
    with pytest.raises(FinepdfsError, match="would overwrite"):
        build(tmp_path)


def test_a_reader_never_sees_a_mixed_release(tmp_path):
    storage, seen, done = LocalStorage(str(tmp_path)), [], threading.Event()

    def write_release(number):
        storage.replace_directory("datasets", {}, {f"{name}/x": b"%d" % number * 999 for name in "abc"}, set())

    def read_releases():
        while not done.is_set():
            directory = os.open(tmp_path / "datasets", os.O_RDONLY)
            try:
                files = [open(os.open(f"{name}/x", os.O_RDONLY, dir_fd=directory), "rb") for name in "abc"]  # noqa: SIM115
                seen.append({file.read() for file in files})
            except FileNotFoundError:  # that release has been retired since
                pass
            os.close(directory)

    write_release(0)
    (reader := threading.Thread(target=read_releases)).start()
    number = 0
    while reader.is_alive() and (number < 50 or len(seen) < 50):
        write_release(number := number + 1)
    assert reader.is_alive()
    done.set()
    reader.join()
    assert all(len(contents) == 1 for contents in seen)
