"""Annotators in real builds."""

import os

import dagster as dg
import pyarrow.parquet as pq
import pytest

from finepdfs_assets import api
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.execution.pool import InProcessPool
from finepdfs_assets.execution.pool_factory import open_pool
from finepdfs_assets.orchestration.code_location import build_definitions
from finepdfs_assets.settings.execution import ExecutionSettings
from tests.steps.takedowns import remove_documents
from tests.support import (
    RecordingProgress,
    generate_prose,
    get_balanced_status,
    read_all_rows,
    read_rows,
    write_jsonl,
)

SETTINGS = {"ocr.engine": "none", "quality.english_min_score": -10}
MODULE = """
import datetime, os
import polars as pl

def count(column):
    return column.str.len_chars()

def measure(rows):
    rows = rows.with_columns(length=count(pl.col("text")))
    return rows.with_columns(ratio=pl.col("token_count") / 2, day=datetime.date(2020, 1, 2))

def describe(rows):
    opening = pl.col("text").str.head(200)
    return rows.select(opening=opening, pid=os.getpid(), contact=pl.lit(["secret@umd.edu"]), none=None)
"""
LOOP = "\n\n".join([generate_prose("looped", 20), *[generate_prose("loop", 3)] * 40])


@pytest.fixture
def project(tmp_path, build):
    (tmp_path / "features.py").write_text(MODULE)
    rows = [{"id": f"d{index}", "text": f"Marker{index} me@umd.edu. {generate_prose(index)}"} for index in range(4)]
    write_jsonl(tmp_path / "in/a.jsonl", [*rows, {"id": "loop", "text": LOOP}])
    annotators = {name: f"{tmp_path}/features.py:{name}" for name in ("measure", "describe")}
    build(tmp_path / "corpus", tmp_path / "in", **SETTINGS, annotators=annotators)
    return tmp_path


def list_annotated_counts(build, project, **settings):
    build(project / "corpus", progress=(work := RecordingProgress()), **settings)
    return [work.counts[f"{name}.annotated"] for name in ("measure", "describe")]


def test_columns_are_published_and_recomputed_only_for_new_code_or_rows(build, project):
    corpus = project / "corpus"
    for row in [*read_rows(corpus), *read_rows(corpus, "edu")]:
        assert (row["length"], row["ratio"], row["day"]) == (len(row["text"]), row["token_count"] / 2, "2020-01-02")
        assert row["pid"] != os.getpid()
        assert "secret" not in row["contact"][0]
    assert [list(row) for row in read_rows(corpus, "cleaned")] == [list(row) for row in read_rows(corpus)]
    card = (corpus / "datasets/full/README.md").read_text()
    assert "| `length` | `uint32` | From the annotator `measure`. |" in card
    assert str(project) not in card

    assert list_annotated_counts(build, project, **{"filters.long": "length > 9000"}) == [0, 0]
    assert get_balanced_status(corpus).dropped == {"filter:long": 1}
    (project / "features.py").write_text(MODULE.replace("len_chars()", "len_chars() * 0"))
    assert list_annotated_counts(build, project) == [5, 0]
    assert {row["length"] for row in read_rows(corpus)} == {0}
    write_jsonl(project / "in/b.jsonl", [{"id": "new", "text": generate_prose("new")}])
    assert list_annotated_counts(build, project) == [1, 1]

    build(corpus, annotators="default", filters="default")
    assert "length" not in read_rows(corpus)[0]
    assert not list(corpus.glob("stages/describe/*/*"))


def test_takedown_erases_annotations_without_the_code(project):
    (project / "features.py").unlink()
    remove_documents(Corpus.open(project / "corpus"), "d1")
    assert {row["id"] for row in read_rows(project / "corpus") if row["length"]} == {"d0", "d2", "d3", "loop"}
    stored_text = "".join(str(pq.read_table(file).to_pylist()) for file in project.rglob("*.parquet"))
    assert ("Marker0" in stored_text, "Marker1" in stored_text) == (True, False)


def test_faults_name_their_cause_and_publish_nothing(build, project):
    published = read_all_rows(project / "corpus")
    for body, message in [
        ("return rows.head(1).select(a=1)", "one row for each input row, and returned 1 rows for 5"),
        ("return rows.reverse().select('id', a=1)", "id, which is a built-in column"),
        ("return [1]", "returned a list"),
        ("return rows", "no new column"),
        ("return rows.with_columns(length=1)", "both return length"),
        ("return rows.with_columns(a=b'x')", "can't be redacted"),
        ("raise KeyError('secret@umd.edu')", r"KeyError at faulty\.py line 2: '(?!secret)"),
        ("return " + " + ".join(["rows"] * 2000), "nested too deeply"),
        ("raise SystemExit", "SystemExit"),
        ("pass\ndel run", "no function run"),
        ("pass\nimport absent_library", "absent_library"),
    ]:
        (project / "faulty.py").write_text(f"def run(rows):\n    {body}\n")
        with pytest.raises(FinepdfsError, match=rf"annotators\.faulty.*{message}"):
            build(project / "corpus", pool=InProcessPool(), **{"annotators.faulty": f"{project}/faulty:run"})
    for name, value, message in [
        ("faulty", "absent_module:run", "no module absent_module"),
        ("faulty", "features", "module:function"),
        ("corpus", "tomli_w:dumps", "built-in asset"),
        ("a b", "tomli_w:dumps", "must be a letter"),
    ]:
        with pytest.raises(FinepdfsError, match=message):
            build(project / "corpus", **{f"annotators.{name}": value})
    assert read_all_rows(project / "corpus") == published
    get_balanced_status(project / "corpus")


def test_dask_workers_need_no_copy_of_the_module(build, project):
    (project / "features.py").write_text(MODULE.replace("len_chars()", "len_chars() * 0"))
    with open_pool(ExecutionSettings(executor="dask", workers=1)) as pool:
        build(project / "corpus", pool=pool)
    assert {row["length"] for row in read_rows(project / "corpus")} == {0}


def test_annotator_is_an_asset_that_a_ui_run_materializes(build, project):
    reference = write_jsonl(project / "old.jsonl", [{"text": LOOP}])
    settings = {"filters.none": "length = 0", "dedup.reference": [reference]}
    assert api.build(corpus=project / "corpus", settings=settings, workers=1).dropped == {"in_reference": 1}
    definitions = build_definitions(str(project / "corpus"))
    asset_graph = definitions.resolve_asset_graph()
    asset = asset_graph.get(dg.AssetKey("measure"))
    assert {key.path[0] for key in asset.parent_keys | asset.child_keys} == {"row_features", "filtered", "corpus"}

    (project / "features.py").write_text(MODULE.replace("len_chars()", "len_chars() * 0 + 7"))
    with dg.DagsterInstance.ephemeral() as instance:
        assert definitions.resolve_job_def("build_everything").execute_in_process(instance=instance).success
        assert instance.fetch_materializations(dg.AssetKey("measure"), limit=1).records
    assert {row["length"] for row in read_rows(project / "corpus")} == {7}
