"""Reads the bytes of scanned records from files, archives, WARCs, crawls and the refetch store."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import cached_property
from typing import TYPE_CHECKING

from finepdfs_assets.corpus.document import InputRecord
from finepdfs_assets.corpus.locations import open_storage
from finepdfs_assets.corpus.storage import Storage
from finepdfs_assets.errors import DocumentError
from finepdfs_assets.settings import Settings
from finepdfs_assets.stages.ingest import files
from finepdfs_assets.stages.ingest.archives.member import MEMBER_READERS
from finepdfs_assets.stages.ingest.archives.reading import read_members
from finepdfs_assets.stages.ingest.captures import read_capture
from finepdfs_assets.stages.ingest.crawl import is_crawl
from finepdfs_assets.stages.ingest.refetch_store import REFETCH_READER, RefetchStore
from finepdfs_assets.stages.ingest.warc import SOLID_WARC_READER, SolidGzipStream

if TYPE_CHECKING:
    from finepdfs_assets.stages.ingest.crawl_client import CommonCrawlClient


class RecordReader:
    def __init__(self, root: str, settings: Settings, corpus_storage: Storage) -> None:
        self.root = root
        self.settings = settings
        self.corpus_storage = corpus_storage
        self._exit_stack = ExitStack()
        self._solid_warc: tuple[str, SolidGzipStream] | None = None

    def read_all(self, records: Iterable[InputRecord]) -> Iterator[tuple[InputRecord, bytes | DocumentError]]:
        members = []
        with self._exit_stack:
            for record in sorted(records, key=lambda record: (record.location, record.offset or 0)):
                if record.reader in MEMBER_READERS:
                    members.append(record)
                    continue
                try:
                    yield record, self._read_record(record)
                except DocumentError as error:
                    yield record, error
                except OSError as error:
                    yield record, DocumentError("unreadable", error.strerror or str(error))
        if members:
            yield from read_members(self._storage, members, self.settings.limits.file_mb)

    def _read_record(self, record: InputRecord) -> bytes | DocumentError:
        if record.reader == REFETCH_READER:
            return RefetchStore(self.corpus_storage).read_pdf(record)
        if is_crawl(self.root):  # a crawl is immutable, and gzip's checksum covers the record
            data = self._client.read_range(record.location, record.offset or 0, record.length or 1)[0]
            return read_capture(data, self.settings.limits.file_mb)
        return files.read_verified(record, self._read_from_source, record)

    def _read_from_source(self, record: InputRecord) -> bytes:
        path = files.decode_location(record.location)
        if record.offset is None:
            return self._storage.read_range(path, 0, record.size + 1)[0]
        if record.reader != SOLID_WARC_READER:
            data = self._storage.read_range(path, record.offset, record.length or 1)[0]
        else:
            if not self._solid_warc or self._solid_warc[0] != path:  # stays open, since its records are read in order
                self._exit_stack.close()
                self._solid_warc = path, SolidGzipStream(self._exit_stack.enter_context(self._storage.open(path)))
            self._solid_warc[1].seek(record.offset)
            data = self._solid_warc[1].read(record.length or 0)
        return read_capture(data, self.settings.limits.file_mb, checks_trailer=False)

    @cached_property
    def _storage(self) -> Storage:
        return open_storage(self.root)

    @cached_property
    def _client(self) -> CommonCrawlClient:
        from finepdfs_assets.stages.ingest.crawl_client import CommonCrawlClient

        return CommonCrawlClient(self.settings)
