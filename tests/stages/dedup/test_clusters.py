"""The band join and the clusters."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from finepdfs_assets.stages.dedup.clusters import UnionFind, link_bucket_members

DOCUMENT_COUNT = 40


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 29), st.integers(0, DOCUMENT_COUNT - 1)), max_size=90), st.integers(1, 6))
def test_clusters_equal_connected_components_for_any_batch_count(members, batch_count):
    buckets, documents = np.array(members, np.int64).reshape(-1, 2).T
    clusters = UnionFind(DOCUMENT_COUNT)
    for batch in range(batch_count):
        is_in_batch = buckets % batch_count == batch
        clusters.merge_pairs(*link_bucket_members(buckets[is_in_batch].astype(np.uint64), documents[is_in_batch]))
    graph = coo_array(
        (np.ones(len(members)), (documents, buckets + DOCUMENT_COUNT)), shape=(DOCUMENT_COUNT + 30, DOCUMENT_COUNT + 30)
    )
    labels = connected_components(graph, directed=False)[1].tolist()
    assert clusters.find_roots(np.arange(DOCUMENT_COUNT)).tolist() == [
        labels.index(label) for label in labels[:DOCUMENT_COUNT]
    ]


def test_large_cluster_yields_one_pair_per_member():
    documents = np.tile(np.arange(50_000), 32)
    left, right = link_bucket_members(np.repeat(np.arange(32, dtype=np.uint64), 50_000), documents)
    assert (set(left.tolist()), right.tolist()) == ({0}, list(range(1, 50_000)))


def test_long_chain_is_one_cluster():
    clusters = UnionFind(200_000)
    clusters.merge_pairs(np.arange(199_999), np.arange(1, 200_000))
    assert not clusters.find_roots(np.arange(200_000)).any()
