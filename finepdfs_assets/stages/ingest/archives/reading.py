"""Reads the bytes of members that a scan recorded."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack

from finepdfs_assets.corpus.document import InputRecord
from finepdfs_assets.corpus.fingerprint import compute_fingerprint
from finepdfs_assets.corpus.storage import Storage
from finepdfs_assets.errors import DocumentError
from finepdfs_assets.stages.ingest import files
from finepdfs_assets.stages.ingest.archives import cache
from finepdfs_assets.stages.ingest.archives.member import COMPRESSED_TAR, TAR, ZIP, SequentialStream
from finepdfs_assets.stages.ingest.archives.scanning import read_archive
from finepdfs_assets.stages.ingest.archives.zip import decompress_zip_member

MAX_UNCACHED_OFFSET = 2 * 2**20
"""Members of a compressed tar archive up to this offset are cheap to reach by decompressing from the start."""


def read_members(
    storage: Storage, records: Iterable[InputRecord], limit_mb: int
) -> Iterator[tuple[InputRecord, bytes | DocumentError]]:
    """Yield each record with its verified bytes or an error. Each archive is decompressed at most once."""
    members_by_path = defaultdict(list)
    for record in records:
        members_by_path[files.decode_location(record.location)].append((int(record.location.partition("?")[2]), record))
    queue = deque((path, False) for path in sorted(members_by_path))
    while queue:
        path, blocking = queue.popleft()
        members = sorted(members_by_path[path], key=lambda member: member[0])
        use_cache = any(offset > MAX_UNCACHED_OFFSET and record.reader == COMPRESSED_TAR for offset, record in members)
        try:
            use_cache = use_cache and _fill_cache(storage, path, limit_mb, blocking)
        except BlockingIOError:  # another worker is decompressing this archive, so continue with the next one
            queue.append((path, True))
            continue
        except OSError:  # the temporary directory is unusable
            use_cache = False
        yield from _read_from_archive(storage, path, members, use_cache)


def _fill_cache(storage: Storage, path: str, limit_mb: int, blocking: bool) -> bool:
    """Cache the PDFs of the archive at `path`. Return False if it does not exist."""
    if entry := storage.get_entry(path):
        results = read_archive(storage, entry, limit_mb, include_text=False)
        pdfs = ((result[0].digest, result[1]) for result in results if isinstance(result, tuple))
        cache.store_once(compute_fingerprint(storage.uri, entry, limit_mb), pdfs, blocking)
    return entry is not None


def _read_from_archive(
    storage: Storage, path: str, members: list[tuple[int, InputRecord]], use_cache: bool
) -> Iterator[tuple[InputRecord, bytes | DocumentError]]:
    with ExitStack() as stack:
        stream: SequentialStream | None = None

        def read_data(offset: int, record: InputRecord) -> bytes:
            nonlocal stream
            if record.reader in (ZIP, TAR):
                data = storage.read_range(path, offset, record.length or 1)[0]
                return decompress_zip_member(data, record.size) if record.reader == ZIP else data[: record.size]
            if use_cache and (cached_data := cache.read_file(record.digest)) is not None:
                return cached_data
            stream = stream or SequentialStream(stack.enter_context(storage.open(path)))
            stream.seek(offset)
            return stream.read(record.size)

        for offset, record in members:
            yield record, files.read_verified(record, read_data, offset, record)
