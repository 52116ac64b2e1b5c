import json

import pytest
from click.testing import CliRunner

from finepdfs_assets import api
from finepdfs_assets.cli import main
from tests.support import generate_prose, write_jsonl

GERMAN = "Der Fluss trägt im Frühling viel Wasser aus den Bergen in das Tal, wo die Bauern ihre Felder bestellen."


@pytest.fixture(scope="module")
def corpora(tmp_path_factory, build):
    directory = tmp_path_factory.mktemp("diff")
    common = [("same", generate_prose(0)), ("twin", generate_prose(1))]
    old_rows = [
        ("twin", generate_prose(2)),
        ("gone", GERMAN),
        ("now_a_copy", generate_prose(3)),
        ("was_a_copy", generate_prose(0)),
    ]
    old_rows += [("edited", generate_prose(4) + " It is \x1b[31mcold.")]
    new_rows = [("new", generate_prose(5)), ("now_a_copy", generate_prose(0)), ("was_a_copy", generate_prose(6))]
    new_rows += [("edited", generate_prose(4) + " It is warm.")]
    for name, rows in (("a", old_rows + common), ("b", common + new_rows)):
        records = [{"id": id, "text": text, "is_truncated": id != "same"} for id, text in rows]
        build(directory / name, write_jsonl(directory / f"{name}.jsonl", records))
    return str(directory / "a"), str(directory / "b")


def test_every_document_is_unchanged_changed_added_or_dropped_with_a_reason(corpora):
    result = api.diff(*corpora)
    assert result.unchanged == 2
    assert (result.added.reasons, result.added.languages) == ({"new_input": 1, "exact_duplicate": 1}, {"eng_Latn": 2})
    assert result.dropped.reasons == {"input_removed": 2, "exact_duplicate": 1}
    assert result.dropped.languages == {"eng_Latn": 2, "deu_Latn": 1}
    [example] = result.changed.examples
    assert (example.id, example.reason) == ("edited", "text")
    assert example.before.endswith("cold.") and example.after.endswith("It is warm.")
    reverse = api.diff(*reversed(corpora))
    assert (reverse.added.count, reverse.dropped.count, reverse.changed.count) == (3, 2, 1)


@pytest.mark.parametrize("dataset", ["full", "edu", "cleaned"])
def test_corpus_equals_itself(corpora, dataset):
    result = api.diff(corpora[0], corpora[0], dataset=dataset)
    assert result.added.count == result.dropped.count == result.changed.count == 0
    assert result.unchanged == api.status(corpora[0]).datasets[dataset]["documents"]


def test_command_prints_text_or_json(corpora, tmp_path):
    output = CliRunner().invoke(main, ["diff", *corpora], color=True).output
    assert output.startswith("full: 2 added, 3 dropped, 1 changed, 2 unchanged")
    assert "was exact_duplicate: 1\n    was_a_copy" in output and "\x1b" not in output
    assert json.loads(CliRunner().invoke(main, ["diff", *corpora, "--json"]).output) == api.diff(*corpora).to_json()
    assert "no corpus at" in CliRunner().invoke(main, ["diff", corpora[0], str(tmp_path)]).output
