from finepdfs_assets.corpus.manifest import Manifest, Shard, ShardFile
from finepdfs_assets.corpus.manifest_cache import MAX_LARGE_MANIFEST_COUNT, MIN_LARGE_FILE_COUNT
from finepdfs_assets.corpus.store import Corpus


def test_large_manifests_are_evicted_and_their_headers_stay(tmp_path):
    corpus = Corpus.open(tmp_path, create=True)
    shard = Shard("a", "", "", (ShardFile("rows", "a", "", 0),) * MIN_LARGE_FILE_COUNT)
    manifests = [
        Manifest("step", str(index), "", f"v{index}", {}, (shard,)) for index in range(MAX_LARGE_MANIFEST_COUNT + 2)
    ]
    for manifest in manifests:
        corpus.commit_manifest(manifest)
    assert corpus.get_manifest("step", "0") == manifests[0]
    corpus.storage.delete([entry.path for entry in corpus.storage.list_entries("stages")])
    assert [corpus.get_header("step", manifest.partition).version for manifest in manifests] == [
        manifest.version for manifest in manifests
    ]
    assert (corpus.get_manifest("step", "0"), corpus.get_manifest("step", "1")) == (manifests[0], None)
