"""Extracts seeded mutations of PDFs, and saves each one that gives neither text nor a clear error.

    python -m tools.fuzz_pdfs DIRECTORY... --out faults

Up to `--originals` files of each directory are mutated in turn. The exit status is 1 if there was a fault.
"""

import argparse
import os
import re
import time
import traceback
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from random import Random

import pymupdf

from finepdfs_assets.errors import DocumentError
from finepdfs_assets.execution.isolation import SandboxProcess
from finepdfs_assets.operations.extract_document import finish_document
from finepdfs_assets.settings import Settings
from finepdfs_assets.steps.extract.reading import read_pdf

MAX_FILE_BYTES = 5_000_000
MAX_ORIGINAL_BYTES = 1_000_000
MAX_PAGE_COUNT = 2
FAULT_REASONS = ("parse_error", "crash", "timeout", "memory")
NUMBER = re.compile(rb"(?<=[\s\[)>])-?(?:\d+\.?\d*|\.\d+)(?=[\s\](<])")
OPERATOR = re.compile(rb"(?<=\s)[A-Za-z*]{1,3}(?=\s)")
STRING = re.compile(rb"<[0-9A-Fa-f]+>|\([^()\\]+\)")
REFERENCE = re.compile(rb"\d+(?= 0 R)")
NAME = re.compile(rb"/\w+")
NUMBERS = [b"0", b"-1", b"1", b"3", b"0.00001", b"-5000", b"65536", b"99999999", b"2147483647", b"9" * 38 + b".0"]
OPERATORS = [
    *(b"q", b"Q", b"BT", b"ET", b"W n", b"f", b"S", b"EMC", b"/Artifact BMC", b"/P <</MCID 0>> BDC", b"[0.01] 0 d"),
    *(b"3 Tr", b"7 Tr", b"1 g", b"0 Tz", b"0 1 -1 0 600 0 cm", b"-1 0 0 1 600 0 cm", b"0 0 0 0 0 0 Tm", b""),
]
STRINGS = [b"()", b"<0000>", b"<FFFF>", b"<D800>", b"<05D0>", b"<0301>", b"<00660069>", b"(   )", b"($)", b"(|)"]
VALUES = ["null", "0", "-1", "99999999", "[]", "<<>>", "()", "/X", "true", "[0 0 0 0]", "[[1] (a)]", "1 0 R"]


def load_original(path: Path, generator: Random) -> bytes | None:
    """Return a few consecutive pages of `path` with their tags, or None if they are unreadable or large."""
    with suppress(Exception), pymupdf.open(path) as document:
        if document.page_count > MAX_PAGE_COUNT:
            start = generator.randrange(document.page_count - MAX_PAGE_COUNT + 1)
            document.delete_pages([i for i in range(document.page_count) if not 0 <= i - start < MAX_PAGE_COUNT])
        data = document.tobytes(garbage=2, no_new_id=True)
        return data if len(data) <= MAX_ORIGINAL_BYTES else None
    return None


def mutate_pdf(data: bytes, generator: Random) -> bytes:
    """Damage the bytes of the file, or else its streams or objects, which leaves the file's structure valid."""
    with suppress(Exception), pymupdf.open("pdf", data) as document:  # MuPDF saves no file without a page tree
        if generator.random() < 0.2:
            return _mutate_bytes(document.tobytes(expand=generator.choice([0, 255]), no_new_id=True), generator)
        for mutate in generator.choices(
            [_mutate_contents, _mutate_streams, _mutate_objects], [2, 1, 2], k=generator.choice([1, 1, 2])
        ):
            mutate(document, generator)
        return document.tobytes(no_new_id=True)
    return _mutate_bytes(data, generator)


def _mutate_bytes(original: bytes, generator: Random) -> bytes:
    data = bytearray(original)
    for _ in range(generator.choice([1, 3, 20])):
        start, length = generator.randrange(len(data) or 1), generator.choice([1, 8, 300])
        match generator.randrange(10):
            case 0:
                del data[start:]
            case 1 | 2:
                del data[start : start + length]
            case 3 | 4:
                data[start:start] = data[generator.randrange(len(data) or 1) :][: length * 10]
            case _:
                data[start : start + length] = generator.randbytes(length)
    return bytes(data)


def _replace_tokens(data: bytes, pattern: re.Pattern[bytes], tokens: Sequence[bytes], generator: Random) -> bytes:
    rate = generator.choice([0.002, 0.02, 0.2])
    return pattern.sub(lambda match: generator.choice(tokens) if generator.random() < rate else match[0], data)


def _mutate_stream(document: pymupdf.Document, xref: int, generator: Random) -> None:
    data = document.xref_stream(xref) or b""
    mutations: list[Callable[[], bytes]] = [
        lambda: _replace_tokens(data, NUMBER, NUMBERS, generator),
        lambda: _replace_tokens(data, NUMBER, NUMBER.findall(data), generator),
        lambda: _replace_tokens(data, OPERATOR, OPERATORS, generator),
        lambda: _replace_tokens(data, STRING, STRINGS + STRING.findall(data)[:10], generator),
        lambda: _replace_tokens(data, NAME, NAME.findall(data), generator),
        lambda: _mutate_bytes(data, generator),
    ]
    is_binary = b"\0" in data[:1000]
    document.update_stream(xref, (mutations[-1] if is_binary else generator.choice(mutations))(), compress=False)


def _mutate_contents(document: pymupdf.Document, generator: Random) -> None:
    for xref in filter(document.xref_is_stream, [xref for page in document for xref in page.get_contents()]):
        _mutate_stream(document, xref, generator)


def _mutate_streams(document: pymupdf.Document, generator: Random) -> None:
    """Mutate font programs, character maps, forms and images."""
    for xref in filter(document.xref_is_stream, range(1, document.xref_length())):
        if generator.random() < 0.3:
            _mutate_stream(document, xref, generator)


def _mutate_objects(document: pymupdf.Document, generator: Random) -> None:
    """Replace values, numbers and references, which also creates cycles."""
    xref_count, rate = document.xref_length(), generator.choice([0.05, 0.3])
    for xref in (xref for xref in range(1, xref_count) if generator.random() < rate):
        with suppress(Exception):  # the object is not a dictionary, or MuPDF rejects the value
            key = generator.choice([key for key in document.xref_get_keys(xref) if key != "Length"])
            value = document.xref_get_key(xref, key)[1].encode()
            references = [b"%d" % xref, b"%d" % generator.randrange(1, xref_count)]
            values = [
                generator.choice(VALUES),
                _replace_tokens(value, NUMBER, NUMBERS, generator).decode(),
                REFERENCE.sub(generator.choice(references), value, count=1).decode(),
            ]
            document.xref_set_key(xref, key, generator.choice(values))


def extract_mutation(data: bytes) -> str:
    """Return `text` or `no_text`. An unexpected exception becomes a `DocumentError` with its location."""
    try:
        extraction = read_pdf(data, Settings())
        pages = finish_document(extraction, [])[1]
        "".join(page.text for page in pages).encode()
    except DocumentError, MemoryError:
        raise
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        frame = next((frame for frame in reversed(frames) if "finepdfs_assets" in frame.filename), frames[-1])
        location = f"{frame.filename.rpartition('finepdfs_assets/')[2]}:{frame.lineno}"
        raise DocumentError("parse_error", f"{type(error).__name__} at {location}: {str(error)[:80]}") from None
    if failure := next((route for route in extraction.routes if route.reason.startswith("the parse failed")), None):
        raise DocumentError("parse_error", failure.reason)
    return "text" if pages else "no_text"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("directories", nargs="+", type=Path)
    parser.add_argument("--out", type=Path, required=True, help="the directory for the PDFs that cause a fault")
    parser.add_argument("--count", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--originals", type=int, default=20, help="files to sample from each directory")
    parser.add_argument("--timeout", type=float, default=20, help="seconds for each mutation")
    parser.add_argument("--memory", type=int, default=1000, help="megabytes for each mutation")
    arguments = parser.parse_args()
    pymupdf.TOOLS.mupdf_display_errors(False)
    generator, originals = Random(arguments.seed), []
    for directory in arguments.directories:
        paths = [path for path in sorted(directory.rglob("*.pdf")) if path.stat().st_size <= MAX_FILE_BYTES]
        paths = generator.sample(paths, min(len(paths), arguments.originals))
        originals += [(path.stem, data) for path in paths if (data := load_original(path, generator))]
    arguments.out.mkdir(parents=True, exist_ok=True)
    outcomes: Counter[str] = Counter()
    with SandboxProcess(arguments.timeout, arguments.memory) as sandbox:
        for index in range(arguments.count):
            name, original = originals[index % len(originals)]
            data = mutate_pdf(original, Random(f"{arguments.seed}-{index}"))
            try:
                outcomes[sandbox.call_function(extract_mutation, data)] += 1
            except DocumentError as error:
                outcomes[error.reason] += 1
                if error.reason in FAULT_REASONS:
                    (path := arguments.out / f"{arguments.seed}-{index}-{name}.pdf").write_bytes(data)
                    print(f"{path}: {error}", flush=True)
    print(f"{arguments.count:,} mutations of {len(originals)} files: {dict(outcomes.most_common())}")
    print(f"CPU seconds: {sum(os.times()[2:4]):.0f} to extract, {time.process_time():.0f} to mutate")
    raise SystemExit(int(any(outcomes[reason] for reason in FAULT_REASONS)))


if __name__ == "__main__":
    from tools import fuzz_pdfs  # the sandbox imports `extract_mutation` by the name of its module

    fuzz_pdfs.main()
