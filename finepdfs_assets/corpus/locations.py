"""Selects the storage for a local path or an `s3://` address."""

from finepdfs_assets.corpus.storage import Storage
from finepdfs_assets.errors import FinepdfsError


def open_storage(location: str) -> Storage:
    if location.lower().startswith("s3://"):
        from finepdfs_assets.corpus.s3 import S3Storage

        return S3Storage(location)
    if "://" in location:
        raise FinepdfsError(f"{location} is neither a local path nor an s3:// address.")
    from finepdfs_assets.corpus.local import LocalStorage

    return LocalStorage(location)
