"""Several small sources with typed and scanned pages, and an OCR server whose text depends on the page."""

import hashlib
import json
from functools import cache

from tests.stages.ocr.scans import ENGLISH, create_scan_pdf, render_text_image
from tests.stages.ocr.server import stream_text
from tests.support import generate_prose, make_pdf, write_jsonl


@cache
def create_mixed_pdf(seed):
    return create_scan_pdf(generate_prose(seed), render_text_image(f"{seed} {ENGLISH}"))


def write_sources(root, source_count=4):
    """Each source has two shards, a mixed PDF of its own, and two PDFs in common with the others."""
    directories = [root / f"source{index}" for index in range(source_count)]
    for index, directory in enumerate(directories):
        for number in range(4):
            make_pdf(directory / f"typed-{index}-{number}.pdf", generate_prose(10 * index + number))
        make_pdf(directory / "common.pdf", generate_prose(100))
        (directory / "common-scan.pdf").write_bytes(create_mixed_pdf(101))
        (directory / f"scan-{index}.pdf").write_bytes(create_mixed_pdf(200 + index))
        write_jsonl(directory / "texts.jsonl", [{"id": f"text-{index}", "text": generate_prose(300 + index)}])
    return directories


def recognize_page(handler):
    seed = hashlib.sha1(json.dumps(handler.body["messages"]).encode()).hexdigest()
    stream_text(f"{ENGLISH} The code of this page is {seed[:8]}.", chunk_size=1000)(handler)


def get_ocr_settings(server):
    return {f"ocr.{name}": value for name, value in server.settings.items()}
