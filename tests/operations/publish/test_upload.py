"""Publishing with the real Hub client, against a mock of the Hub's upload API on loopback."""

import base64
import hashlib
import json
import shutil

import pytest
import yaml
from click.testing import CliRunner
from huggingface_hub import constants

from finepdfs_assets import api
from finepdfs_assets.cli import main
from finepdfs_assets.operations.publish import upload as publishing
from finepdfs_assets.operations.takedown.editing import take_down
from tests.stages.ingest.web import LoopbackServer
from tests.support import generate_prose, write_jsonl

REPOSITORY = "me/pdfs"


class MockHub(LoopbackServer):
    """One dataset repository. Parquet files arrive by Git LFS, the others inside the commit."""

    def __init__(self):
        super().__init__()
        self.private = None
        self.blobs = {}
        self.remaining_commits = 1000
        self.commit_sizes = []

    def handle_request(self, handler):
        route = handler.path.partition("?")[0].replace(f"/api/datasets/{REPOSITORY}", "~")
        status, response = self.dispatch_request(route, handler.body)
        handler.send_reply(status, json.dumps(response).encode())

    def dispatch_request(self, route, body):
        if route == "/api/repos/create":
            if is_new := self.private is None:
                self.private = is_private(json.loads(body))
            return 200 if is_new else 409, {"url": f"{self.url}/datasets/{REPOSITORY}"}
        if route in ("~", "~/revision/main"):
            card = yaml.safe_load(self.files.get("README.md", b"---{}---").decode().split("---")[1])
            return 200, {"id": REPOSITORY, "private": self.private, "sha": "0" * 40, "tags": card.get("tags", [])}
        if route == "~/settings":
            self.private = is_private(json.loads(body))
        elif route == "~/tree/main":
            return 200, [{"type": "file", "path": path, "size": 1, "oid": "0"} for path in self.files]
        elif route == "~/preupload/main":
            modes = {
                f["path"]: "lfs" if f["path"].endswith(".parquet") else "regular" for f in json.loads(body)["files"]
            }
            return 200, {"files": [{"path": p, "uploadMode": mode, "shouldIgnore": False} for p, mode in modes.items()]}
        elif route.endswith("/info/lfs/objects/batch"):
            upload = {"actions": {"upload": {"href": f"{self.url}/blob"}}}
            return 200, {"objects": [o if o["oid"] in self.blobs else o | upload for o in json.loads(body)["objects"]]}
        elif route == "/blob":
            self.blobs[hashlib.sha256(body).hexdigest()] = body
        elif route == "~/commit/main":
            return self.apply_commit(body)
        elif route != "/api/validate-yaml":
            return 404, {}
        return 200, {}

    def apply_commit(self, body):
        if not self.remaining_commits:
            return 400, {"error": "an outage"}
        self.remaining_commits -= 1
        self.commit_sizes.append(len(body.splitlines()) - 1)
        for line in map(json.loads, body.splitlines()):
            kind, value = line["key"], line["value"]
            if kind == "deletedFile":
                del self.files[value["path"]]
            elif kind != "header":
                self.files[value["path"]] = (
                    self.blobs[value["oid"]] if kind == "lfsFile" else base64.b64decode(value["content"])
                )
        return 200, {"commitUrl": f"{self.url}/datasets/{REPOSITORY}/commit/{'0' * 40}", "commitOid": "0" * 40}


def is_private(request):
    return request.get("private", request.get("visibility") == "private")


@pytest.fixture
def hub(monkeypatch):
    with MockHub() as site:
        monkeypatch.setattr(publishing, "HfApi", lambda token, real=publishing.HfApi: real(site.url, token="test"))
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", True)
        yield site


@pytest.fixture(scope="module")
def base_corpus(tmp_path_factory, build):
    directory = tmp_path_factory.mktemp("publish")
    german = "Der Fluss trägt im Frühling viel Wasser aus den Bergen in das Tal, wo die Bauern ihre Felder bestellen."
    texts = [{"id": str(n), "text": text} for n, text in enumerate([generate_prose(0), generate_prose(1), german])]
    build(directory / "corpus", write_jsonl(directory / "texts.jsonl", texts), **{"ocr.engine": "none"})
    return directory / "corpus"


@pytest.fixture
def corpus(base_corpus, tmp_path):
    return shutil.copytree(base_corpus, tmp_path / "corpus")


def run_publish(corpus, *options):
    return CliRunner().invoke(main, ["publish", REPOSITORY, "--corpus", str(corpus), *options])


def read_released_files(corpus, dataset):
    directory = corpus / "datasets" / dataset
    return {str(path.relative_to(directory)): path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def test_upload_is_private_by_default_and_resumes(hub, corpus, monkeypatch):
    monkeypatch.setattr(publishing, "FILES_PER_COMMIT", 1)
    hub.remaining_commits = 1
    assert "again to resume" in run_publish(corpus, "--dataset", "cleaned").output
    assert len(hub.files) == 1
    hub.remaining_commits = 1000
    result = run_publish(corpus, "--dataset", "Cleaned")
    assert "(private)" in result.output and "1 already there" in result.output
    assert (hub.private, hub.files) == (True, read_released_files(corpus, "cleaned"))
    assert hub.paths.count("/blob") == len(hub.blobs)


def test_new_release_replaces_files_and_pending_takedown_blocks_upload(hub, corpus, build):
    assert run_publish(corpus).exit_code == 0
    hub.files["LICENSE"] = b"added by hand"
    with api.open_build_context(corpus, "a test") as context:
        take_down(context, ["0"])
    assert "finepdfs build" in run_publish(corpus).output
    build(corpus)
    assert "1 sent, 1 already there, 1 removed" in run_publish(corpus, "--public").output
    assert (hub.private, hub.files) == (False, read_released_files(corpus, "full") | {"LICENSE": b"added by hand"})


def test_repository_contains_one_dataset_and_only_its_latest_audit_files(hub, corpus, build):
    assert run_publish(corpus, "--dataset", "cleaned").exit_code == 0
    assert "holds the dataset cleaned" in run_publish(corpus, "--dataset", "edu").output
    with api.open_build_context(corpus, "a test") as context:
        take_down(context, ["0"])
    build(corpus)
    assert run_publish(corpus, "--dataset", "cleaned").exit_code == 0
    assert hub.files == read_released_files(corpus, "cleaned")


def test_public_repository_foreign_data_and_altered_file_are_rejected(hub, corpus):
    hub.private = False
    assert "is public" in run_publish(corpus).output
    hub.private, hub.files = True, {"data/train.parquet": b"someone's"}
    assert "another dataset" in run_publish(corpus).output
    hub.files = {}
    file = next((corpus / "datasets" / "full").rglob("*.parquet"))
    file.write_bytes(file.read_bytes()[::-1])
    assert "was altered" in run_publish(corpus).output
    assert hub.files == hub.blobs == {}


def test_commits_and_directories_stay_within_the_limits_of_the_hub(hub, corpus, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(publishing, "MAX_DIRECTORY_ENTRIES", 0)
        assert "Nothing was uploaded" in run_publish(corpus).output and not hub.paths
    hub.files |= {f"data/eng_Latn/train/{index:08x}-{'0' * 16}.parquet": b"" for index in range(250)}
    assert "250 removed" in run_publish(corpus).output
    assert len(hub.commit_sizes) == 3 and max(hub.commit_sizes) < 100
    assert hub.files == read_released_files(corpus, "full")
