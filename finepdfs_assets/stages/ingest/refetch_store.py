"""Stores refetch results in the corpus by URL, so that no source or setting fetches a URL twice."""

import hashlib
import json
import re
import uuid
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass
from urllib.parse import urlsplit

from finepdfs_assets.corpus.document import InputRecord
from finepdfs_assets.corpus.fingerprint import compute_fingerprint
from finepdfs_assets.corpus.storage import Storage
from finepdfs_assets.errors import DocumentError

REFETCH_DIRECTORY = "refetched"
REFETCH_READER = "refetched"
FETCHED = "fetched"
LAST_LOSS_FILE = f"{REFETCH_DIRECTORY}/last-loss"
"""Rewritten when a stored PDF is found missing or damaged, so that the next build fetches it again."""
PDF_PATH_PATTERN = re.compile(rf"(?P<stem>{REFETCH_DIRECTORY}/(?P<host>[^/]+)/\w+)-(?P<digest>\w+)\.pdf")


@dataclass(frozen=True, slots=True)
class RefetchResult:
    url: str
    outcome: str
    """`FETCHED`, or the reason for the failure."""
    detail: str = ""
    digest: str = ""
    size: int = 0
    attempt: str = ""
    """A failure is retried only when this value changes."""


def get_host(url: str | None) -> str:
    with suppress(ValueError):
        return (urlsplit(url or "").hostname or "").rstrip(".")
    return ""


class RefetchStore:
    def __init__(self, storage: Storage) -> None:
        self.storage = storage

    def get_result(self, url: str) -> RefetchResult | None:
        with suppress(FileNotFoundError, ValueError, TypeError):
            return RefetchResult(**json.loads(self.storage.read(f"{_get_path_stem(url)}.json")))
        return None

    def get_current_result(self, url: str, attempt: str) -> RefetchResult | None:
        """Return the stored result, or None if `url` must be fetched again."""
        result = self.get_result(url)
        if result and result.outcome == FETCHED:
            entry = self.storage.get_entry(_get_pdf_path(url, result.digest))
            return result if entry and entry.size == result.size else None
        return result if result and result.attempt == attempt else None

    def save_pdf(self, url: str, data: bytes) -> RefetchResult:
        digest = hashlib.sha1(data).hexdigest()
        self.storage.write(_get_pdf_path(url, digest), data, durable=False)
        return self.save_result(RefetchResult(url, FETCHED, digest=digest, size=len(data)))

    def save_result(self, result: RefetchResult) -> RefetchResult:
        self.storage.write(f"{_get_path_stem(result.url)}.json", json.dumps(asdict(result)).encode(), durable=False)
        return result

    def read_pdf(self, record: InputRecord) -> bytes:
        path = _get_pdf_path(record.url or "", record.digest)
        with suppress(FileNotFoundError):
            if hashlib.sha1(data := self.storage.read(path)).hexdigest() == record.digest:
                return data
        self.storage.delete([path])
        self.storage.write(LAST_LOSS_FILE, uuid.uuid4().hex.encode())
        raise DocumentError("unreadable", "the refetched copy is missing or damaged; the next build fetches it again")

    def delete_pdf(self, result: RefetchResult) -> None:
        """Delete the PDF. Its result stays, so that its digest is known without fetching it again."""
        self.storage.delete([_get_pdf_path(result.url, result.digest)])

    def delete_pdfs(self, urls: Iterable[str], should_delete: Callable[[str, str], bool]) -> None:
        """Delete the PDFs of `urls`, and those for which `should_delete(host, digest)` is true."""
        stems = set(map(_get_path_stem, urls))
        matches = filter(
            None, (PDF_PATH_PATTERN.fullmatch(entry.path) for entry in self.storage.list_entries(REFETCH_DIRECTORY))
        )
        self.storage.delete(
            [match[0] for match in matches if match["stem"] in stems or should_delete(match["host"], match["digest"])]
        )


def _get_path_stem(url: str) -> str:
    host = re.sub(r"[^a-z0-9.-]", "_", get_host(url))[-200:].strip(".") or "_"
    return f"{REFETCH_DIRECTORY}/{host}/{compute_fingerprint(url)}"


def _get_pdf_path(url: str, digest: str) -> str:
    return f"{_get_path_stem(url)}-{digest}.pdf"
