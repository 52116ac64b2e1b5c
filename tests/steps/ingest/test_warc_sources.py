"""Builds of damaged WARC files."""

import random

from tests.stages.ingest.commoncrawl import Capture, make_warc, mutate_bytes
from tests.support import generate_prose, get_balanced_status, make_pdf, read_rows


def test_build_accounts_for_every_record_of_damaged_warcs(tmp_path, build):
    captures = [Capture(f"http://a.test/{n}.pdf", make_pdf(None, generate_prose(n))) for n in range(3)]
    data, byte_ranges = make_warc(captures)
    (source := tmp_path / "warcs").mkdir()
    middle = byte_ranges[1][0] + byte_ranges[1][1] // 2
    (source / "hit.warc.gz").write_bytes(data[:middle] + bytes(50) + data[middle + 50 :])
    (source / "other.wacz").write_bytes(b"PK")
    build(tmp_path / "corpus", source, **{"ocr.engine": "none"})
    assert {row["id"] for row in read_rows(tmp_path / "corpus")} == {captures[0].id, captures[2].id}
    assert get_balanced_status(tmp_path / "corpus").failed == {"damaged_record": 1, "unsupported_archive": 1}

    plain = make_warc(captures, compress=False)[0]
    for seed in range(30):
        (source / f"{seed}.warc").write_bytes(mutate_bytes(data if seed % 2 else plain, random.Random(seed))[0])
    build(tmp_path / "corpus", source)
    status = get_balanced_status(tmp_path / "corpus")
    assert status.kept >= 3
    assert not status.waiting.keys() & {"source_changed", "unreadable", "not_built_yet"}
