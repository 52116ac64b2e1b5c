"""Steps that are defined outside the package run through Dagster like the built-in ones."""

import dagster as dg
import pyarrow as pa
import pytest

from finepdfs_assets import api
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.operations import intake
from finepdfs_assets.orchestration.code_location import build_definitions
from finepdfs_assets.orchestration.instance import open_instance
from finepdfs_assets.pipeline.assets import ColumnLineage, describe_counts
from finepdfs_assets.pipeline.checks.check import BlockingPolicy, Check, Measurement
from finepdfs_assets.pipeline.context import BuildContext
from finepdfs_assets.pipeline.graph import Graph, PartitionScope
from finepdfs_assets.pipeline.lineage import list_partitions
from finepdfs_assets.pipeline.progress import Progress
from finepdfs_assets.pipeline.step import Step
from finepdfs_assets.pipeline.task import Task, define_task
from finepdfs_assets.steps.graph import GRAPH
from tests.orchestration.inputs import get_check_evaluation, get_materialization, list_run_partitions, write_texts
from tests.support import read_rows

WORD_COUNTS_SCHEMA = pa.schema([("id", pa.string()), ("word_count", pa.int64())])


@define_task("count_words")
def count_words(writer, file):
    rows = writer.corpus.read_table(file, ["id", "text"])
    word_counts = [len(text.split()) for text in rows["text"].to_pylist()]
    writer.write_table("word_counts", pa.table([rows["id"], word_counts], schema=WORD_COUNTS_SCHEMA))
    writer.add_counts(words=sum(word_counts), empty_documents=word_counts.count(0))


def measure_empty_documents(context):
    empty_count = context.manifest.sum_counts("empty_documents")
    return Measurement(empty_count, f"{empty_count:.0f} documents have no words.")


class WordCounts(Step):
    name = "word_counts"
    description = "The number of words in each document."
    scope = PartitionScope.LANGUAGE
    deps = ("corpus",)
    schema = WORD_COUNTS_SCHEMA
    column_lineage = ColumnLineage(copied_from=("corpus",), derived_from={"word_count": (("corpus", "text"),)})
    checks = (Check("has_words", measure_empty_documents, BlockingPolicy.NEVER, "No text is empty.", "Review them."),)

    def build_partition(self, build):
        files = build.get_upstream("corpus").get_files("rows")
        build.run_cpu_tasks([Task(f"count-{index}", count_words, file) for index, file in enumerate(files)])

    def describe_asset(self, corpus, asset_name, manifest):
        return describe_counts(manifest, "words")


class WordTotal(Step):
    name = "word_total"
    description = "The number of words in all languages."
    scope = PartitionScope.CORPUS
    deps = ("word_counts", "dataset_cards")

    def build_partition(self, build):
        languages = list_partitions(build.context, PartitionScope.LANGUAGE)
        return {"words": sum(build.corpus.get_manifest("word_counts", name).sum_counts("words") for name in languages)}

    def describe_asset(self, corpus, asset_name, manifest):
        return {"words": manifest.summary["words"]}


EXTENDED_GRAPH = Graph([*GRAPH.list_steps(), WordCounts(), WordTotal()])


@pytest.mark.parametrize(
    ("languages", "job_name"),
    [(["deu_Latn"], "build_language"), (["deu_Latn", "fra_Latn"], "build_small_languages")],
    ids=["own_run", "shared_run"],
)
def test_external_steps_are_materialized_once(tmp_path, pool, languages, job_name):
    corpus = Corpus.open(tmp_path / "corpus", create=True)
    context = BuildContext(corpus, intake.store_settings(corpus, {"ocr": {"engine": "none"}}), EXTENDED_GRAPH, pool)
    with corpus.acquire_lock("a test"):
        intake.add_sources(corpus, [str(write_texts(tmp_path / "texts", *languages))], Progress())
        api.rebuild_corpus(context)
    word_counts = {row["language"]: len(row["text"].split()) for row in read_rows(corpus.storage.uri)}
    with open_instance(corpus) as instance:
        metadata = get_materialization(instance, "word_counts", "deu_Latn").metadata
        assert metadata["words"].value == word_counts["deu_Latn"]
        assert metadata["dagster/column_lineage"].value.deps_by_column == {
            "id": [dg.TableColumnDep("corpus", "id")],
            "word_count": [dg.TableColumnDep("corpus", "text")],
        }
        assert get_check_evaluation(instance, "word_counts", "has_words", "deu_Latn").passed
        assert get_materialization(instance, "word_total").metadata["words"].value == sum(word_counts.values())
        assert len(list_run_partitions(instance, job_name)) == 1
        assert list_run_partitions(instance, "materialize_word_total") == [None]
        run_ids = instance.get_run_ids()
        with corpus.acquire_lock("a test"):
            api.rebuild_corpus(context)
        assert instance.get_run_ids() == run_ids


def test_definitions_include_external_steps(tmp_path):
    definitions = build_definitions(str(tmp_path / "corpus"), EXTENDED_GRAPH)
    dg.Definitions.validate_loadable(definitions)
    assert dg.AssetKey("word_counts") in definitions.resolve_job_def("build_language").asset_layer.selected_asset_keys
    job = definitions.resolve_job_def("materialize_word_total")
    assert job.asset_layer.selected_asset_keys == {dg.AssetKey("word_total")}
