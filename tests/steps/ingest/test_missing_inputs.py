"""Documents and stored work survive a mass disappearance of source files until the user confirms it."""

import random
import shutil

import pyarrow.parquet as pq
import pytest

from finepdfs_assets import api
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.operations import intake
from finepdfs_assets.operations.takedown.editing import take_down
from finepdfs_assets.steps.ingest.retention import is_mass_disappearance
from tests.steps.ingest.source_files import INPUT_KINDS, get_texts, write_input, write_inputs
from tests.support import RecordingProgress, generate_prose, get_balanced_status, read_all_rows, read_rows, run_finepdfs


def confirm_removal(corpus, source):
    intake.drop_missing_inputs(Corpus.open(corpus), [str(source)])


@pytest.mark.parametrize(
    ("missing_count", "total_count", "expected"),
    [
        (1, 1, True),
        (1, 2, False),
        (1, 3, False),
        (2, 3, True),
        (10, 30, False),
        (11, 30, True),
        (50, 500, False),
        (51, 500, True),
        (1001, 10**6, True),
    ],
)
def test_threshold_of_mass_disappearance(missing_count, total_count, expected):
    assert is_mass_disappearance(missing_count, total_count) == expected


@pytest.mark.parametrize(("kind", "leftover"), [("pdf", ".keep"), ("warc", ".DS_Store"), ("text", "link.pdf")])
def test_source_without_inputs_is_unreachable(build, tmp_path, kind, leftover):
    corpus, source = tmp_path / "corpus", write_inputs(tmp_path / "source", range(3), kind)
    build(corpus, source)
    expected = read_all_rows(corpus)
    source.rename(tmp_path / "disk")
    source.mkdir()
    (source / leftover).symlink_to("nothing") if leftover == "link.pdf" else (source / leftover).touch()
    for _ in range(2):
        build(corpus, progress=(progress := RecordingProgress()))
        assert "Its documents stay" in progress.warnings[0]
        assert (read_all_rows(corpus), get_balanced_status(corpus).inputs) == (expected, 3)
    assert progress.steps == []

    shutil.rmtree(source)
    (tmp_path / "disk").rename(source)
    build(corpus, progress=(progress := RecordingProgress()))
    assert (read_all_rows(corpus), progress.warnings, progress.counts["text_extractions.extracted"]) == (
        expected,
        [],
        0,
    )


@pytest.mark.parametrize("kind", INPUT_KINDS)
def test_new_input_is_built_while_missing_ones_are_retained(build, tmp_path, kind):
    corpus, source = tmp_path / "corpus", write_inputs(tmp_path / "source", range(3), kind)
    build(corpus, source)
    source.rename(tmp_path / "processed")
    write_input(source, 3, kind)
    for _ in range(2):
        build(corpus, progress=(progress := RecordingProgress()))
        assert "keeps 3 documents" in progress.warnings[0]
        assert get_balanced_status(corpus).inputs == get_balanced_status(corpus).kept == 4
    assert progress.steps == []

    shutil.move(next((tmp_path / "processed").glob("0.*")), source)
    build(corpus, progress=(progress := RecordingProgress()))
    assert "keeps 2 documents" in progress.warnings[0]
    assert (get_balanced_status(corpus).inputs, progress.counts["text_extractions.extracted"]) == (4, 0)

    confirm_removal(corpus, source)
    build(corpus, progress=(progress := RecordingProgress()))
    assert progress.warnings == [f"Removed 2 documents whose files are no longer in {source}."]
    build(tmp_path / "fresh", source)
    assert read_all_rows(corpus) == read_all_rows(tmp_path / "fresh")


@pytest.mark.parametrize("kind", INPUT_KINDS)
def test_gradual_disappearance_is_counted_across_builds(build, tmp_path, kind):
    corpus, source = tmp_path / "corpus", write_inputs(tmp_path / "source", range(3), kind)
    build(corpus, source)
    next(source.glob("0.*")).unlink()
    build(corpus, progress=(progress := RecordingProgress()))
    assert progress.warnings == [f"Removed 1 document whose file is no longer in {source}."]
    assert len(read_rows(corpus)) == 2
    next(source.glob("1.*")).unlink()
    build(corpus, progress=(progress := RecordingProgress()))
    assert ("--drop-missing" in progress.warnings[0], len(read_rows(corpus))) == (True, 2)


@pytest.mark.parametrize("kind", INPUT_KINDS)
def test_renamed_changed_and_nested_files_are_not_missing(build, tmp_path, kind):
    corpus, source = tmp_path / "corpus", tmp_path / "source"
    write_inputs(source / "old", range(2), kind)
    build(corpus, source)
    (source / "old").rename(source / "new")
    build(corpus, progress=(progress := RecordingProgress()))
    for index, path in enumerate(sorted((source / "new").iterdir())):
        write_input(tmp_path / "edited", 10 + index, kind).replace(path)
    build(corpus, progress=progress)
    build(corpus, source / "new", progress=progress)
    assert (progress.warnings, get_balanced_status(corpus).inputs) == ([], 2)
    assert get_texts(corpus) == {generate_prose(10), generate_prose(11)}


def test_confirmation_applies_once_and_to_one_source(build, tmp_path):
    corpus, first, second = tmp_path / "corpus", tmp_path / "first", tmp_path / "second"
    build(corpus, write_inputs(first, [0], "text"), write_inputs(second, [1], "text"))
    shutil.rmtree(first)
    shutil.rmtree(second)
    confirm_removal(corpus, first)
    build(corpus)
    assert get_texts(corpus) == {generate_prose(1)}
    build(corpus, write_inputs(first, [2], "text"))
    shutil.rmtree(first)
    build(corpus)
    assert get_texts(corpus) == {generate_prose(1), generate_prose(2)}
    with pytest.raises(FinepdfsError, match="has no source"):
        confirm_removal(corpus, tmp_path / "third")


@pytest.mark.parametrize("kind", ["pdf", "text"])
def test_takedown_removes_retained_document(build, tmp_path, kind):
    corpus, source = tmp_path / "corpus", write_inputs(tmp_path / "source", range(2), kind)
    build(corpus, source)
    shutil.rmtree(source)
    context = build(corpus, write_inputs(source, [2], kind))
    [removed] = [row for row in read_rows(corpus) if " ".join(row["text"].split()) == generate_prose(0)]
    take_down(context, [removed["id"]])
    build(corpus, write_inputs(source, [3], kind))
    assert get_texts(corpus) == {generate_prose(1), generate_prose(2), generate_prose(3)}
    assert get_balanced_status(corpus).kept == 3
    stored = " ".join(str(pq.read_table(path).to_pylist()) for path in corpus.glob("stages/**/*.parquet"))
    assert generate_prose(1)[:100] in stored.replace("\\n", " ")
    assert generate_prose(0)[:100] not in stored.replace("\\n", " ")


@pytest.mark.parametrize("pattern", ["raw_pdfs/*/manifest.json", "raw_pdfs/*/found-*", "text_extractions/*/extr*"])
def test_damage_never_discards_retained_documents(build, tmp_path, pattern):
    corpus, source = tmp_path / "corpus", write_inputs(tmp_path / "source", range(3))
    build(corpus, source)
    shutil.rmtree(source)
    build(corpus, write_inputs(source, [3]))
    for path in corpus.glob(f"stages/{pattern}"):
        path.unlink()
    with pytest.raises(FinepdfsError, match="damage"):
        build(corpus)
    assert len(read_rows(corpus)) == 4


@pytest.mark.parametrize("seed", range(2))
def test_random_edits_remove_no_document_without_warning(build, tmp_path, seed):
    rng, corpus, source = random.Random(seed), tmp_path / "corpus", tmp_path / "source"
    paths = {index: write_input(source, index, rng.choice(INPUT_KINDS)) for index in range(6)}
    contents, present = {index: path.read_bytes() for index, path in paths.items()}, set(paths)
    build(corpus, source)
    for _ in range(6):
        previous_texts = get_texts(corpus)
        present ^= set(rng.sample(sorted(paths), rng.choice([1, 1, 4])))
        for index, path in paths.items():
            path.write_bytes(contents[index]) if index in present else path.unlink(missing_ok=True)
        build(corpus, progress=(progress := RecordingProgress()))
        texts = get_texts(corpus)
        assert texts >= {generate_prose(index) for index in present}
        assert get_balanced_status(corpus).inputs == len(texts)
        reported_count = sum(int(warning.split()[1]) for warning in progress.warnings if warning.startswith("Removed"))
        assert reported_count == len(previous_texts - texts) <= 3


def test_api_logs_warning_and_command_confirms_removal(build, tmp_path, caplog):
    corpus, source = tmp_path / "corpus", write_inputs(tmp_path / "source", range(2), "text")
    build(corpus, source)
    shutil.rmtree(source)
    [name] = build(corpus, write_inputs(source, [2], "text")).corpus.get_sources()
    assert api.build(corpus=corpus).kept == 3
    assert f"finepdfs build --drop-missing {name}" in caplog.text
    result = run_finepdfs("build", "--corpus", corpus, "--drop-missing", name)
    assert (result.returncode, get_texts(corpus)) == (0, {generate_prose(2)})
    assert "Removed 2 documents" in result.stderr
