"""Stores one vector for each published row. Each text is embedded only once."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from finepdfs_assets.corpus.keys import ALL_KEYS, KeyRange
from finepdfs_assets.corpus.manifest import ShardFile
from finepdfs_assets.corpus.writer import ShardWriter
from finepdfs_assets.pipeline.assets import ColumnLineage
from finepdfs_assets.pipeline.graph import PartitionScope
from finepdfs_assets.pipeline.partition_build import PartitionBuild
from finepdfs_assets.pipeline.step import Step
from finepdfs_assets.pipeline.task import Task, define_task
from finepdfs_assets.settings import Settings
from finepdfs_assets.settings.base import BUNDLED
from finepdfs_assets.settings.clean import CleanSettings
from finepdfs_assets.stages.clean.embedders import embed_texts, get_embedding_identity
from finepdfs_assets.stages.clean.ranking import load_seed_texts
from finepdfs_assets.steps.clean import EMBEDDINGS
from finepdfs_assets.steps.clean.tables import (
    compute_sha256,
    get_source_files,
    should_run_in_process,
    to_matrix,
    to_vector_column,
)
from finepdfs_assets.steps.release import CORPUS_ROWS


class Embeddings(Step):
    name = EMBEDDINGS
    description = (
        "A vector for each document, stored with the model's identity and the text's hash. "
        "Text that was embedded before is never embedded again."
    )
    scope = PartitionScope.LANGUAGE
    deps = (CORPUS_ROWS,)
    schema = pa.schema([("text_sha256", pa.string()), ("vector", pa.list_(pa.float16()))])
    column_lineage = ColumnLineage(derived_from=dict.fromkeys(("text_sha256", "vector"), ((CORPUS_ROWS, "text"),)))
    progress_label = "Embedding"
    stores_text = False

    def resolve_models(self, settings: Settings, partition: str | None) -> dict[str, str]:
        return {"embedding": get_embedding_identity(settings.clean)}

    def needs_gpu(self, settings: Settings) -> bool:
        return settings.clean.embedding_model != BUNDLED

    def build_partition(self, build: PartitionBuild) -> None:
        files, reusable_files = get_source_files(build.get_upstream(CORPUS_ROWS)), build.find_reusable_files("vectors")
        tasks = [
            Task(file.key_range.name, embed_rows, file, reusable_files=reusable_files[file.key_range]).set_weight(
                file.row_count
            )
            for file in files
        ]
        if tasks:
            tasks.append(Task("seeds", embed_seeds, load_seed_texts("ads") + load_seed_texts("useful")))
        needs_gpu = self.needs_gpu(build.settings)
        # A GPU worker would reload the model for each of hundreds of small languages; this process loads it once.
        in_process = should_run_in_process(files) and not (needs_gpu and build.settings.execution.executor == "dask")
        build.run_tasks(tasks, gpu=needs_gpu, in_process=in_process)


@define_task("embed_rows")
def embed_rows(writer: ShardWriter, source: ShardFile, reusable_files: Sequence[ShardFile]) -> None:
    texts = writer.corpus.read_table(source, ["text"])["text"].to_pylist()
    hashes = [compute_sha256(text) for text in texts]
    vectors: dict[str, np.ndarray] = {}
    for file in reusable_files:
        table = writer.corpus.read_table(file)
        table = table.filter(pc.is_in(table["text_sha256"], pa.array(hashes)))
        vectors.update(zip(table["text_sha256"].to_pylist(), to_matrix(table), strict=True))
    new_texts = {text_hash: text for text_hash, text in zip(hashes, texts, strict=True) if text_hash not in vectors}
    if new_texts:
        vectors.update(zip(new_texts, embed_texts(list(new_texts.values()), writer.settings.clean), strict=True))
    _write_vectors(writer, "vectors", hashes, np.stack([vectors[text_hash] for text_hash in hashes]), source.key_range)
    writer.add_counts(documents=len(texts), embedded=len(new_texts))


@define_task("embed_seeds")
def embed_seeds(writer: ShardWriter, texts: tuple[str, ...]) -> None:
    _write_vectors(
        writer, "seeds", list(map(compute_sha256, texts)), _compute_seed_vectors(texts, writer.settings.clean)
    )


@cache
def _compute_seed_vectors(texts: tuple[str, ...], settings: CleanSettings) -> np.ndarray:
    """Embed the seed texts once per process, since every language uses the same ones."""
    return embed_texts(texts, settings)


def _write_vectors(
    writer: ShardWriter, name: str, hashes: list[str], vectors: np.ndarray, key_range: KeyRange = ALL_KEYS
) -> None:
    columns = {"text_sha256": hashes, "vector": to_vector_column(vectors.astype(np.float16))}
    metadata = {"model": get_embedding_identity(writer.settings.clean)}
    writer.write_table(name, pa.table(columns, metadata=metadata), key_range)
