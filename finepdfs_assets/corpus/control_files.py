"""Detects the loss of a file that holds the user's decisions, which no build can recreate.

The corpus's marker lists each control file that has ever existed. An empty file resets the decisions; a missing one
stops every writer.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Protocol

from finepdfs_assets.corpus.manifest import Manifest
from finepdfs_assets.corpus.source import MARKER_FILE
from finepdfs_assets.corpus.storage import Storage
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.settings import Settings

SETTINGS_FILE = "settings.toml"
TAKEDOWN_ENTRIES_FILE = "takedown/entries.json"
DECISIONS_FILE = "review/decisions.csv"
ACCEPTANCES_FILE = "accepted.json"
MARKER_KEY = "control_files"


class CorpusFiles(Protocol):
    """The part of `Corpus` that this module uses. `Corpus` calls it when it acquires its lock."""

    storage: Storage

    def read_json(self, path: str, expected_type: Any) -> Any: ...
    def write_json(self, path: str, value: Any) -> None: ...
    def get_manifest(self, step: str, partition: str) -> Manifest | None: ...


@dataclass(frozen=True)
class ControlFile:
    path: str
    consequence: str
    """Completes the message "a build without it would ..."."""
    empty_content: str
    is_used_by: Callable[[Manifest], bool]
    """Whether a manifest shows that the file existed. It migrates a marker file that has no `MARKER_KEY`."""


def _has_custom_settings(manifest: Manifest) -> bool:
    """Compare by field name, because a manifest stores a step's settings without their sections."""
    defaults: dict[str, list[Any]] = {"decontaminate_ngram": [None]}
    for name, value in _iter_fields(Settings().model_dump(mode="json")):
        defaults.setdefault(name, []).append(value)
    return any(value not in defaults.get(name, [value]) for name, value in _iter_fields(manifest.settings or {}))


def _iter_fields(table: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in table.items():
        yield from _iter_fields(value) if isinstance(value, dict) else [(name, value)]


CONTROL_FILES = (
    ControlFile(SETTINGS_FILE, "apply the default settings, without decontamination", "", _has_custom_settings),
    ControlFile(
        TAKEDOWN_ENTRIES_FILE,
        "publish the documents that were taken down",
        "{}",
        lambda manifest: bool(manifest.summary.get("takedowns") or manifest.count_reasons("dropped")["taken_down"]),
    ),
    ControlFile(
        DECISIONS_FILE,
        "undo every review decision",
        "",
        lambda manifest: any(file.row_count for file in manifest.get_files("rulings")),
    ),
    ControlFile(ACCEPTANCES_FILE, "withdraw the partitions whose failed checks were accepted", "[]", lambda _: False),
)


def verify_control_files(corpus: CorpusFiles) -> None:
    """Raise FinepdfsError if a control file that the corpus once had is missing."""
    expected_paths = (corpus.read_json(MARKER_FILE, dict) or {}).get(MARKER_KEY)
    absent_files = [file for file in CONTROL_FILES if not corpus.storage.get_entry(file.path)]
    if expected_paths is None:
        manifests = _iter_manifests(corpus)
        expected_paths = {file.path for manifest in manifests for file in absent_files if file.is_used_by(manifest)}
    if missing_files := [file for file in absent_files if file.path in expected_paths]:
        raise FinepdfsError("\n".join(_describe_loss(corpus, file) for file in missing_files))


def record_control_files(corpus: CorpusFiles) -> None:
    """Add the control files that exist to the marker."""
    if marker := corpus.read_json(MARKER_FILE, dict):
        existing_paths = (file.path for file in CONTROL_FILES if corpus.storage.get_entry(file.path))
        paths = sorted({*marker.get(MARKER_KEY, ()), *existing_paths})
        if paths != marker.get(MARKER_KEY):
            corpus.write_json(MARKER_FILE, marker | {MARKER_KEY: paths})


def _iter_manifests(corpus: CorpusFiles) -> Iterator[Manifest]:
    for entry in corpus.storage.list_entries("stages"):
        match entry.path.split("/"):
            case [_, step, partition, "manifest.json"] if manifest := corpus.get_manifest(step, partition):
                yield manifest


def _describe_loss(corpus: CorpusFiles, file: ControlFile) -> str:
    directory = file.path.rpartition("/")[0]
    content = f"with the content {file.empty_content}" if file.empty_content else "as an empty file"
    return (
        f"{corpus.storage.uri}/{file.path} is missing, and a build without it would {file.consequence}. "
        f"Restore {f'the directory {directory}/' if directory else 'it'} from a backup. "
        f"To reset it on purpose, create it {content}."
    )
