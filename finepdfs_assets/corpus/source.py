"""The stored description of a source."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

MARKER_FILE = "finepdfs-corpus.json"
"""Marks a directory as a corpus, and excludes it from the listing of a source."""
SAMPLE_LOCATION = "sample"
RETRIES_FILE = "retries.json"
"""Counts the user's requests to retry failed inputs."""
_LOCATION_HASH = re.compile(r"-[0-9a-f]{8}\Z")


@dataclass(frozen=True, slots=True)
class Source:
    name: str
    """The partition key."""
    location: str
    """An absolute directory path, an `s3://` prefix, a crawl id, or `SAMPLE_LOCATION`."""
    files: tuple[str, ...] = ()
    """The files of the directory that the user named individually. They share one partition."""
    nested_paths: tuple[str, ...] = field(default=(), compare=False)
    """The relative paths that belong to other sources of the corpus. A directory has a trailing slash."""


def get_source_label(name: str, names: Iterable[str]) -> str:
    """Return the source `name` without the hash of its location, unless only that tells it from another of `names`."""
    label = _LOCATION_HASH.sub("", name)
    return name if any(other != name and _LOCATION_HASH.sub("", other) == label for other in names) else label


def list_nested_paths(outer: Source, sources: Iterable[Source]) -> tuple[str, ...]:
    """Return the paths in `outer` that are other `sources`. A file is an input of the innermost source only."""
    root = f"{outer.location}/"
    paths = (f"{source.location}/{name}" for source in sources if source != outer for name in source.files or [""])
    return () if outer.files else tuple(sorted(path.removeprefix(root) for path in paths if path.startswith(root)))
