"""Broken and oversized PDFs cost themselves alone."""

import random
import zlib

import pymupdf

from finepdfs_assets.stages.ingest.sources import SAMPLE_DIRECTORY
from tests.support import generate_prose, get_balanced_status, make_pdf, read_rows
from tools.fuzz_pdfs import mutate_pdf


def test_seeded_mutations(build, tmp_path, request):
    originals = [path.read_bytes() for path in sorted(SAMPLE_DIRECTORY.glob("*.pdf")) if path.stem != "broken"]
    generator, count = random.Random(7), 2000 if request.config.getoption("--thorough") else 150
    (tmp_path / "pdfs").mkdir()
    for index in range(count):
        (tmp_path / "pdfs" / f"{index}.pdf").write_bytes(mutate_pdf(generator.choice(originals), generator))
    build(tmp_path / "corpus", tmp_path / "pdfs", **{"ocr.engine": "none", "limits.seconds": 60})
    status = get_balanced_status(tmp_path / "corpus")
    assert status.inputs == count
    assert status.kept > 0
    assert not status.failed.keys() & {"timeout", "parse_error"}, status.failed


def make_decompression_bomb():
    """A page whose few kilobytes of content unpack to 20 million characters."""
    packed = zlib.compress(zlib.compress(b"BT /helv 1 Tf 72 72 Td " + b"(bomb bomb ) ' " * 2_000_000 + b"ET"))
    with pymupdf.open("pdf", make_pdf(None, "x")) as document:
        [xref] = document[0].get_contents()
        document.update_stream(xref, packed, compress=False)
        document.xref_set_key(xref, "Filter", "[/FlateDecode/FlateDecode]")
        return document.tobytes()


def test_oversized_input_is_refused(build, tmp_path):
    make_pdf(tmp_path / "pdfs" / "good.pdf", generate_prose(1))
    (tmp_path / "pdfs" / "bomb.pdf").write_bytes(make_decompression_bomb())
    with (tmp_path / "pdfs" / "huge.pdf").open("wb") as sparse:
        sparse.truncate(600 * 2**20)
    build(tmp_path / "corpus", tmp_path / "pdfs", **{"limits.memory_mb": 300})
    assert get_balanced_status(tmp_path / "corpus").failed == {"too_large": 1, "memory": 1}
    assert [row["url"] for row in read_rows(tmp_path / "corpus")] == ["good.pdf"]
