"""Writes source files of each kind that contain one document, `generate_prose(seed)`."""

import gzip

from tests.stages.ingest.archives.support import create_tar, create_zip
from tests.stages.ingest.commoncrawl import make_warc_record
from tests.support import generate_prose, make_pdf, read_rows, write_jsonl

INPUT_KINDS = ("pdf", "warc", "text", "json", "zip", "tgz")


def write_input(directory, seed, kind="pdf"):
    directory.mkdir(parents=True, exist_ok=True)
    if kind in ("text", "json"):  # small `.json` files share one scan shard
        return write_jsonl(
            directory / f"{seed}.{'jsonl' if kind == 'text' else kind}", [{"text": generate_prose(seed)}]
        )
    data, path = make_pdf(None, generate_prose(seed)), directory / f"{seed}.{kind}"
    if kind == "warc":
        headers = {"WARC-Record-ID": f"<urn:test:{seed}>", "WARC-Target-URI": f"http://a.test/{seed}.pdf"}
        data = make_warc_record("resource", data, headers | {"Content-Type": "application/pdf"})
    elif kind in ("zip", "tgz"):
        members = [(f"{seed}.pdf", data)]
        data = create_zip(members) if kind == "zip" else gzip.compress(create_tar(members), mtime=0)
    path.write_bytes(data)
    return path


def write_inputs(directory, seeds, kind="pdf"):
    for seed in seeds:
        write_input(directory, seed, kind)
    return directory


def get_texts(corpus):
    return {" ".join(row["text"].split()) for row in read_rows(corpus)}
