"""Fits a language's buckets and ad ranker on a sample, stores them, and applies them to each file."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from finepdfs_assets.corpus.manifest import ShardFile
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.corpus.writer import ShardWriter
from finepdfs_assets.pipeline.task import define_task
from finepdfs_assets.stages.clean.actions import get_label_decision
from finepdfs_assets.stages.clean.buckets import Buckets, fit_buckets
from finepdfs_assets.stages.clean.decisions import Decision, DecisionType
from finepdfs_assets.stages.clean.features import Features, concatenate_features, measure_overlap
from finepdfs_assets.stages.clean.ranking import Examples, Ranker, build_seed_examples, fit_ranker
from finepdfs_assets.steps.clean.tables import SCORES, ShardInputs, group_decisions_by_row, to_matrix, to_vector_column

BUCKET_SAMPLE_SIZE = 65_536
RANKER_SAMPLE_SIZE = 5000
"""The maximum number of unlabelled documents, and of template matches, in the ranker's training set."""
OVERLAP_SAMPLE_SIZE = 2048
HASH_COLUMNS = ("words", "sketch")
GROUP_BY_DECISION_TYPE = {DecisionType.SPAM: "spam", DecisionType.USEFUL: "useful", DecisionType.KEEP: "unlabelled"}


def select_sample_files(files: Sequence[ShardFile], row_count: int) -> list[ShardFile]:
    """Return the shortest prefix of `files` with `row_count` rows. Keys are hashes, so it is a random sample."""
    return list(files[: int(np.searchsorted(np.cumsum([file.row_count for file in files]), row_count)) + 1])


def _read_sample(corpus: Corpus, files: Sequence[ShardFile], column: str, row_count: int) -> pa.Table:
    tables = (corpus.read_table(file, [column]) for file in select_sample_files(files, row_count))
    return pa.concat_tables(tables).slice(0, row_count)


@define_task("write_buckets")
def write_buckets(writer: ShardWriter, files: Sequence[ShardFile], document_count: int) -> None:
    sample = to_matrix(_read_sample(writer.corpus, files, "vector", BUCKET_SAMPLE_SIZE))
    buckets = fit_buckets(
        sample, document_count, writer.settings.clean.coarse_buckets, writer.settings.clean.fine_buckets
    )
    parents = pa.array([None] * len(buckets.coarse) + buckets.parents.tolist(), pa.int32())
    centroids = to_vector_column(np.concatenate([buckets.coarse, buckets.fine]))
    writer.write_table("buckets", pa.table({"parent": parents, "vector": centroids}))


def read_buckets(corpus: Corpus, file: ShardFile) -> Buckets:
    table = corpus.read_table(file)
    coarse_count, centroids = table["parent"].null_count, to_matrix(table)
    return Buckets(centroids[:coarse_count], centroids[coarse_count:], table["parent"].drop_null().to_numpy())


@define_task("write_ranker")
def write_ranker(
    writer: ShardWriter, all_inputs: Sequence[ShardInputs], seeds: ShardFile, matched_decisions: ShardFile
) -> None:
    sketches = _read_sample(writer.corpus, [inputs.scans for inputs in all_inputs], "sketch", OVERLAP_SAMPLE_SIZE)
    reference, seed_table = to_matrix(sketches, "sketch"), writer.corpus.read_table(seeds)
    seed_set = build_seed_examples(to_matrix(seed_table))
    groups: dict[str, list[Features]] = {"spam": [], "useful": [], "matched": [seed_set.ads], "unlabelled": []}
    remaining_counts = dict.fromkeys(("matched", "unlabelled"), RANKER_SAMPLE_SIZE)
    decisions_by_file = group_decisions_by_row(writer.corpus.read_table(matched_decisions))
    for inputs in all_inputs:
        needs_matches = remaining_counts["matched"] and inputs.scans.meta["matches"]
        if inputs.name in decisions_by_file or remaining_counts["unlabelled"] or needs_matches:
            scans = writer.corpus.read_table(inputs.scans, ["template", *HASH_COLUMNS])
            vectors = writer.corpus.read_table(inputs.vectors)
            group_names = _assign_training_groups(scans, decisions_by_file.get(inputs.name, {}))
            for name, group in groups.items():
                row_indices = np.flatnonzero(group_names == name)[: remaining_counts.get(name)]
                group.append(_build_features(vectors.take(row_indices), scans.take(row_indices), reference))
                if name in remaining_counts:
                    remaining_counts[name] -= len(row_indices)
    spam, useful, matched, unlabelled = map(concatenate_features, groups.values())
    ranker = fit_ranker(Examples(spam, useful), Examples(matched, seed_set.useful), unlabelled)
    arrays = {"words": ranker.words, "rarity": ranker.idf, "weights": ranker.weights}
    columns = {name: pa.array([values]) for name, values in arrays.items()}
    publish_directory = f"cleaned/audit/ranker/{writer.partition}"
    writer.write_table(
        "ranker", pa.table(columns, metadata=seed_table.schema.metadata), publish_directory=publish_directory
    )
    writer.write_table("reference", sketches)


def _build_features(vectors: pa.Table, scans: pa.Table, reference: np.ndarray) -> Features:
    words, overlap = scans["words"].combine_chunks(), measure_overlap(to_matrix(scans, "sketch"), reference)
    return Features(to_matrix(vectors), overlap, words.flatten().to_numpy(), words.value_lengths().to_numpy())


def _assign_training_groups(scans: pa.Table, row_decisions: Mapping[int, Sequence[Decision]]) -> np.ndarray:
    group_names = np.where(pc.is_valid(scans["template"]).to_numpy(), "matched", "unlabelled")
    for row_index, decisions in row_decisions.items():
        if label := get_label_decision(decisions):
            group_names[row_index] = GROUP_BY_DECISION_TYPE[label.decision]
    return group_names


@define_task("write_scores")
def write_scores(
    writer: ShardWriter, inputs: ShardInputs, buckets: ShardFile, ranker: ShardFile, reference: ShardFile
) -> None:
    vectors = writer.corpus.read_table(inputs.vectors, ["vector"])
    scans = writer.corpus.read_table(inputs.scans, ["id", "characters", "repeated_characters", *HASH_COLUMNS])
    ranker_table = writer.corpus.read_table(ranker)
    features = _build_features(vectors, scans, to_matrix(writer.corpus.read_table(reference), "sketch"))
    scores = Ranker(*(column[0].values.to_numpy() for column in ranker_table.columns)).predict_scores(features)
    coarse, fine = read_buckets(writer.corpus, buckets).assign_vectors(to_matrix(vectors))
    repeated_fractions = scans["repeated_characters"].to_numpy() / np.maximum(scans["characters"].to_numpy(), 1)
    columns = [scans["id"], scores.round(6), coarse, fine, repeated_fractions.astype("f4")]
    writer.write_table(
        "scores", pa.table(columns, SCORES), inputs.source.key_range, f"cleaned/audit/scores/{writer.partition}"
    )
