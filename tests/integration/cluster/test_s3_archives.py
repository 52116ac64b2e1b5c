"""Archives under an S3 prefix."""

import gzip
import random

import pytest

from finepdfs_assets.corpus.locations import open_storage
from tests.stages.ingest.archives.support import create_tar, create_zip, read_path

pytestmark = pytest.mark.extras


def test_members_on_s3_are_read_back_unchanged(prefix):
    pdfs = {f"{index}.pdf": b"%PDF-1.4\n" + random.Random(index).randbytes(600_000) for index in range(6)}
    tar_data = create_tar([("video.mp4", bytes(2**21)), *pdfs.items()])
    archives = {"a.zip": create_zip(pdfs.items()), "a.tar": tar_data, "a.tgz": gzip.compress(tar_data, 1)}
    for name, data in (archives | {"a.pdf.gz": gzip.compress(pdfs["0.pdf"]), "empty.zip": b""}).items():
        open_storage(prefix).write(name, data)
    expected = {f"{archive}/{name}": data for archive in archives for name, data in pdfs.items()}
    assert read_path(prefix) == (expected | {"a.pdf.gz": pdfs["0.pdf"]}, [("empty.zip", "damaged_record")])
