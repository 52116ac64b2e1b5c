"""A moved source is recognised by its contents, and an unrelated one is never mistaken for it."""

import shutil

import pytest

from tests.steps.ingest.source_files import INPUT_KINDS, get_texts, write_input, write_inputs
from tests.support import RecordingProgress, generate_prose, get_balanced_status, read_all_rows


@pytest.mark.parametrize("kind", INPUT_KINDS)
def test_move_with_added_and_deleted_files_gives_rows_of_fresh_build(build, tmp_path, kind):
    corpus, old, new = tmp_path / "corpus", write_inputs(tmp_path / "old", range(4), kind), tmp_path / "new"
    build(corpus, old)
    shutil.copytree(old, new)
    shutil.rmtree(old)
    next(new.glob("0.*")).unlink()
    write_input(new, 4, kind)
    context = build(corpus, new, progress=(progress := RecordingProgress()))
    assert [source.location for source in context.corpus.get_sources().values()] == [str(new)]
    assert progress.counts["text_extractions.extracted"] == (kind not in ("text", "json"))
    build(tmp_path / "fresh", new)
    # A moved source keeps its name, so that filters on `source` still apply.
    fresh_rows = read_all_rows(tmp_path / "fresh")
    assert read_all_rows(corpus) == {
        name: [row | {"source": "old"} for row in rows] for name, rows in fresh_rows.items()
    }

    build(corpus, new, progress=(progress := RecordingProgress()))
    assert (progress.steps, progress.warnings) == ([], [])


def test_old_location_can_become_another_source(build, tmp_path):
    corpus, old, new = tmp_path / "corpus", write_inputs(tmp_path / "old", range(2)), tmp_path / "new"
    build(corpus, old)
    new.mkdir()
    old.rename(new / "subdirectory")
    old.mkdir()
    (old / ".keep").touch()
    build(corpus)
    build(corpus, new)
    for _ in range(2):
        build(corpus, write_inputs(old, [2]))
        assert sorted(get_balanced_status(corpus).sources.values()) == [1, 2]


def test_nested_and_named_sources_move_with_their_directory(build, tmp_path):
    corpus, old, new = tmp_path / "corpus", write_inputs(tmp_path / "old", range(3)), tmp_path / "new"
    build(corpus, old, write_inputs(old / "inner", range(3, 8)), old / "0.pdf")
    expected = read_all_rows(corpus)
    old.rename(new)
    build(corpus, new, new / "inner", progress=(progress := RecordingProgress()))
    assert (read_all_rows(corpus), progress.counts["text_extractions.extracted"]) == (expected, 0)
    assert sorted(get_balanced_status(corpus).sources.values()) == [1, 2, 5]


@pytest.mark.parametrize("new_seeds", [[10, 11, 12, 13], [0], [0, 1, 12, 13]], ids=["unrelated", "subset", "overlap"])
def test_unmounted_source_is_not_mistaken_for_moved(build, tmp_path, new_seeds):
    corpus, old, new = tmp_path / "corpus", write_inputs(tmp_path / "a/pdfs", range(4)), tmp_path / "b/pdfs"
    build(corpus, old)
    shutil.rmtree(old)
    for index, seed in enumerate(new_seeds):
        write_input(new, seed).rename(new / f"{index}.pdf")
    context = build(corpus, new)
    assert {source.location for source in context.corpus.get_sources().values()} == {str(old), str(new)}
    assert get_texts(corpus) == {generate_prose(seed) for seed in [*range(4), *new_seeds]}
