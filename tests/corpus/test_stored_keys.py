"""Pins the JSON keys of stored manifests and shards. A renamed key would load as its default, without an error."""

import json

import pytest

from finepdfs_assets.corpus.keys import KeyRange
from finepdfs_assets.corpus.manifest import CheckResult, Manifest, Shard, ShardFile
from finepdfs_assets.corpus.store import Corpus

DIRECTORY = "stages/step/partition"
FILE_PATH = f"{DIRECTORY}/rows.parquet"

# Positional arguments also pin the order of fields, which fingerprints hash. No value is a default.
FILE = ShardFile("rows", FILE_PATH, "checksum", 3, 2, KeyRange(16, 31), "full/data", {"bytes": 9})
SHARD = Shard(
    "name", "task", "config", (FILE,), {"documents": 2}, {"waiting": {"ocr": 1}}, [7], True, 1.5, {"ocr": "1 page"}
)
CHECK_RESULT = CheckResult("check", False, True, 0.5, 0.25, "summary", ("example",), "remediation")
MANIFEST = Manifest(
    "step",
    "partition",
    "inputs",
    "version",
    {"parent": "parent version"},
    (SHARD,),
    {"setting": 1},
    {"role": "model"},
    {"pdfs": 2},
    (CHECK_RESULT,),
    "2026-01-02T03:04:05+00:00",
    2.5,
)

STORED_SHARD = {
    "name": "name",
    "fingerprint": "task",
    "recipe": "config",
    "files": [
        {
            "table": "rows",
            "path": FILE_PATH,
            "checksum": "checksum",
            "size": 3,
            "rows": 2,
            "span": {"low": 16, "high": 31},
            "publish": "full/data",
            "meta": {"bytes": 9},
        }
    ],
    "counts": {"documents": 2},
    "ledger": {"waiting": {"ocr": 1}},
    "result": [7],
    "retry": True,
    "seconds": 1.5,
    "advice": {"ocr": "1 page"},
}
STORED_MANIFEST = {
    "step": "step",
    "partition": "partition",
    "fingerprint": "inputs",
    "version": "version",
    "upstream": {"parent": "parent version"},
    "shards": [STORED_SHARD],
    "settings": {"setting": 1},
    "models": {"role": "model"},
    "summary": {"pdfs": 2},
    "verdicts": [
        {
            "check": "check",
            "passed": False,
            "blocking": True,
            "figure": 0.5,
            "limit": 0.25,
            "summary": "summary",
            "examples": ["example"],
            "advice": "remediation",
        }
    ],
    "built_at": "2026-01-02T03:04:05+00:00",
    "seconds": 2.5,
}


@pytest.fixture
def corpus(tmp_path):
    corpus = Corpus.open(tmp_path, create=True)
    corpus.storage.write(FILE_PATH, b"abc")
    return corpus


def test_manifest_and_shard_are_written_with_stored_keys(corpus):
    corpus.commit_manifest(MANIFEST)
    corpus.commit_shard("step", "partition", SHARD)
    for name, expected in (("manifest.json", STORED_MANIFEST), ("task.shard", STORED_SHARD)):
        stored = json.loads(corpus.storage.read(f"{DIRECTORY}/{name}"))
        assert len(stored.pop("checksum")) == 32
        assert stored == expected


def test_manifest_is_read_from_stored_keys(corpus):
    corpus.write_json(f"{DIRECTORY}/manifest.json", STORED_MANIFEST)
    assert corpus.get_manifest("step", "partition") == MANIFEST


def test_shard_is_read_from_stored_keys(corpus):
    corpus.write_json(f"{DIRECTORY}/task.shard", STORED_SHARD)
    assert corpus.list_shards("step", "partition") == [SHARD]
