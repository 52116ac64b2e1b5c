"""A takedown also removes text from steps that were added to the graph from outside the package."""

from dataclasses import replace

import pytest

from finepdfs_assets.corpus.schema import DOCUMENTS
from finepdfs_assets.execution.pool import InProcessPool
from finepdfs_assets.operations.build import build_corpus
from finepdfs_assets.operations.takedown import editing
from finepdfs_assets.operations.takedown.applying import apply_takedowns, open_takedown_context
from finepdfs_assets.pipeline.graph import Graph, PartitionScope
from finepdfs_assets.pipeline.step import Step
from finepdfs_assets.pipeline.task import Task, define_task
from finepdfs_assets.steps.graph import GRAPH
from tests.operations.takedown.test_removal import (
    BASE_SETTINGS,
    LISTED_TEXT,
    MARKER_WORD,
    find_files_containing,
    read_document_names,
)
from tests.support import RecordingProgress, generate_prose, get_balanced_status, write_jsonl


@define_task("copy_texts")
def copy_texts(writer, files):
    writer.write_table("copies", writer.corpus.read_tables(files, DOCUMENTS, ["text"]))


class TextCopies(Step):
    name = "text_copies"
    description = "The text of every document, without an identifier."

    def __init__(self, scope, dependency):
        self.scope, self.deps = scope, (dependency,)

    def build_partition(self, build):
        manifests = [build.corpus.get_manifest("lid_shards", source) for source in build.corpus.get_sources()]
        files = [file for manifest in manifests for file in manifest.get_files("documents")]
        build.run_tasks([Task("all", copy_texts, files)])


@pytest.mark.parametrize(
    ("scope", "dependency"),
    [
        (PartitionScope.SOURCE, "lid_shards"),
        (PartitionScope.LANGUAGE, "corpus"),
        (PartitionScope.CORPUS, "lid_shards"),
        (PartitionScope.CORPUS, "dataset_cards"),
    ],
)
def test_takedown_purges_added_step(build, tmp_path, scope, dependency):
    corpus_path, graph = tmp_path / "corpus", Graph([*GRAPH.list_steps(), TextCopies(scope, dependency)])
    records = [{"id": "secret", "text": LISTED_TEXT}, {"id": "t", "text": generate_prose(1)}]
    source = write_jsonl(tmp_path / "texts.jsonl", records)
    context = replace(build(corpus_path, source, pool=InProcessPool(), **BASE_SETTINGS), graph=graph)
    build_corpus(context)
    assert any(path.startswith("stages/text_copies/") for path in find_files_containing(MARKER_WORD, corpus_path))

    with open_takedown_context(context.corpus, RecordingProgress(), graph) as takedown_context:
        takedown_context = replace(takedown_context, pool=context.pool)
        editing.take_down(takedown_context, ["secret"])
        apply_takedowns(takedown_context)
    assert (read_document_names(corpus_path), find_files_containing(MARKER_WORD, corpus_path)) == (["t"], [])
    assert editing.is_applied(context.corpus, graph)
    assert get_balanced_status(corpus_path).dropped == {"taken_down": 1}

    build_corpus(context)
    assert find_files_containing(MARKER_WORD, corpus_path) == []
    assert any(
        path.startswith("stages/text_copies/") for path in find_files_containing(records[1]["text"][:40], corpus_path)
    )
