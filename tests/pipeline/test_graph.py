import random
from dataclasses import dataclass

import pytest

from finepdfs_assets.pipeline.graph import Graph, PartitionScope
from finepdfs_assets.steps.graph import GRAPH

SOURCE, LANGUAGE, CORPUS = PartitionScope


@dataclass(frozen=True)
class Node:
    name: str
    scope: PartitionScope
    deps: tuple = ()
    is_language_index: bool = False


def list_phase_names(graph):
    return [[step.name for step in phase] for phase in graph.list_phases()]


def test_phases_follow_from_the_declarations():
    added = [Node("summary", CORPUS, ("dataset_cards",)), Node("lengths", LANGUAGE, ("corpus",))]
    source_phase, index_phase, language_phase, release_phase = list_phase_names(GRAPH)
    assert source_phase == ["raw_pdfs", "text_extractions", "ocr_extractions", "lid_shards"]
    expected = [source_phase, index_phase, [*language_phase, "lengths"], release_phase, ["summary"]]
    assert list_phase_names(Graph([*GRAPH.list_steps(), *added])) == expected


@pytest.mark.parametrize("seed", range(20))
def test_every_step_follows_its_deps_in_any_declaration_order(seed):
    steps = GRAPH.list_steps()
    random.Random(seed).shuffle(steps)
    graph = Graph(steps)
    names = graph.list_names()
    assert all(names.index(dep) < names.index(step.name) for step in steps for dep in step.deps)
    assert list(map(set, list_phase_names(graph))) == list(map(set, list_phase_names(GRAPH)))


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ([Node("corpus", CORPUS)], "Several steps have the name 'corpus'"),
        ([Node("a", CORPUS, ("missing",))], "'missing', which is not in the graph"),
        ([Node("a", CORPUS, ("b",)), Node("b", CORPUS, ("a",))], "cycle"),
        ([Node("a", LANGUAGE, ("lid_shards",))], "only through an unpartitioned step"),
        ([Node("a", LANGUAGE)], "must depend on the language index"),
    ],
)
def test_invalid_graph_is_refused(nodes, message):
    with pytest.raises(ValueError, match=message):
        Graph([*GRAPH.list_steps(), *nodes])
