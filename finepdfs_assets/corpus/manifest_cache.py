"""Caches manifests in bounded memory. Those of a hundred crawls would take several gigabytes."""

from collections.abc import Callable
from dataclasses import replace

from finepdfs_assets.corpus.manifest import Manifest

MIN_LARGE_FILE_COUNT = 100
MAX_LARGE_MANIFEST_COUNT = 12

type ManifestKey = tuple[str, str]


class ManifestCache:
    """Keeps each small manifest, the large ones that were used last, and the header of all."""

    def __init__(self) -> None:
        self._small_manifests: dict[ManifestKey, Manifest | None] = {}
        self._large_manifests: dict[ManifestKey, Manifest] = {}
        self._large_headers: dict[ManifestKey, Manifest] = {}

    def get_manifest(self, key: ManifestKey, load_manifest: Callable[[], Manifest | None]) -> Manifest | None:
        if key in self._small_manifests:
            return self._small_manifests[key]
        if manifest := self._large_manifests.pop(key, None):
            self._large_manifests[key] = manifest
        else:
            self.store_manifest(key, manifest := load_manifest())
        return manifest

    def get_header(self, key: ManifestKey) -> Manifest | None:
        """Return a large manifest without its shards, if it was ever loaded."""
        return self._large_headers.get(key)

    def store_manifest(self, key: ManifestKey, manifest: Manifest | None) -> None:
        self.evict_manifest(key)
        if manifest is None or sum(len(shard.files) for shard in manifest.shards) < MIN_LARGE_FILE_COUNT:
            self._small_manifests[key] = manifest
            return
        self._large_manifests[key], self._large_headers[key] = manifest, replace(manifest, shards=())
        if len(self._large_manifests) > MAX_LARGE_MANIFEST_COUNT:
            del self._large_manifests[next(iter(self._large_manifests))]

    def evict_manifest(self, key: ManifestKey) -> None:
        for entries in (self._small_manifests, self._large_manifests, self._large_headers):
            entries.pop(key, None)
