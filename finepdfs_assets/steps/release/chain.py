"""Lists the steps that a language's documents went through, which depend on the settings of its last build."""

from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.pipeline.graph import Graph
from finepdfs_assets.pipeline.lineage import matches_upstream_versions
from finepdfs_assets.pipeline.step import Step
from finepdfs_assets.steps.release import CORPUS_ROWS


def list_language_chain(corpus: Corpus, graph: Graph[Step], language: str) -> list[str]:
    """Return the steps up to `corpus` that its manifest records, or those of `graph` if that is not current."""
    manifest = corpus.get_manifest(CORPUS_ROWS, language) if language else None
    if manifest is None or not matches_upstream_versions(corpus, CORPUS_ROWS, language):
        return graph.list_chain(CORPUS_ROWS)
    return [*(name for name in manifest.upstream if corpus.get_manifest(name, language)), CORPUS_ROWS]
