"""Creates archives, and scans them without a corpus."""

import bz2
import gzip
import io
import lzma
import tarfile
import warnings
import zipfile
from compression import zstd

from finepdfs_assets.corpus.document import InputRecord, RejectedInput
from finepdfs_assets.settings import Settings
from finepdfs_assets.stages.ingest.sources import list_parts, parse_sources, read_records, scan_source_part

COMPRESSORS = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress, "zst": zstd.compress}


class UnseekableBuffer(io.BytesIO):
    """Makes `zipfile` write data descriptors, as streaming tools do."""

    def seek(self, *arguments):
        raise OSError("not seekable")


def create_zip(members, method=zipfile.ZIP_DEFLATED, streamed=False):
    """Return a zip archive of (name or `ZipInfo`, data) pairs."""
    buffer = UnseekableBuffer() if streamed else io.BytesIO()
    with warnings.catch_warnings(action="ignore"), zipfile.ZipFile(buffer, "w", method) as archive:
        for name, data in members:
            archive.writestr(name, data)
    return buffer.getvalue()


def create_tar(members, tar_format=tarfile.PAX_FORMAT):
    """Return a tar archive of (name, data) pairs. Data of type `str` is the target of a symbolic link."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=tar_format) as archive:
        for name, data in members:
            info = tarfile.TarInfo(name)
            if isinstance(data, str):
                info.type, info.linkname, data = tarfile.SYMTYPE, data, b""
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return buffer.getvalue()


def scan_path(path, limit_mb=512):
    [source] = parse_sources([str(path)], {})
    return source, [item for part in list_parts(source, Settings()) for item in scan_source_part(part, limit_mb)]


def read_path(path, limit_mb=512):
    """Return the bytes of each PDF by URL, and the (URL, reason) of each ledger row."""
    source, items = scan_path(path, limit_mb)
    records = [item for item in items if isinstance(item, InputRecord)]
    contents = {record.url: data for record, data in read_records(source, records, Settings(), None)}
    rejections = [item for item in items if isinstance(item, RejectedInput)]
    assert len({item.id for item in (*records, *rejections)}) == len(records) + len(rejections)
    return contents, [(item.url, item.reason) for item in rejections]
