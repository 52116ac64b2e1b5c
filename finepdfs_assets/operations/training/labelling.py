"""Labels a sample of a corpus with a teacher model, for `train-scorer`."""

import asyncio
import heapq
import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from finepdfs_assets.corpus.fingerprint import compute_text_hash
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.formats.rows import read_all_rows
from finepdfs_assets.inference.chat import ChatClient, Endpoint, RequestError, check_server
from finepdfs_assets.operations.training.labelled_texts import read_labelled_texts
from finepdfs_assets.stages.quality.chunks import split_chunks
from finepdfs_assets.stages.quality.edu import is_natural_language
from finepdfs_assets.stages.quality.teacher import build_teacher_prompt, parse_grade
from finepdfs_assets.steps.language.index import get_languages, resolve_languages
from finepdfs_assets.steps.release import CORPUS_ROWS

MAX_RESPONSE_TOKENS = 2048  # enough for a teacher that writes its reasoning first
MAX_FAILURES_BEFORE_FIRST_LABEL = 20


@dataclass(frozen=True, slots=True)
class Excerpt:
    id: str
    language: str
    text: str


@dataclass(frozen=True, slots=True)
class LabellingResult:
    existing_count: int
    labelled_count: int
    failures: list[str]


def sample_corpus(corpus: Corpus, count: int, languages: Sequence[str]) -> list[Excerpt]:
    """Return the first chunk of the `count` documents with the lowest id hashes. A larger sample includes a smaller."""
    names = resolve_languages(corpus, languages) or filter(is_natural_language, get_languages(corpus))
    manifests = filter(None, (corpus.get_manifest(CORPUS_ROWS, name) for name in sorted(names)))
    files = [file for manifest in manifests for file in manifest.get_files("rows")]
    locations = (
        (compute_text_hash(id), file_index, row)
        for file_index, file in enumerate(files)
        for row, id in enumerate(corpus.read_table(file, ["id"])[0].to_pylist())
    )
    rows_by_file = defaultdict(list)
    for _, file_index, row in heapq.nsmallest(count, locations):
        rows_by_file[file_index].append(row)
    if not rows_by_file:
        raise FinepdfsError("This corpus has no finished documents to label. Run `finepdfs build` first.")
    return [
        Excerpt(row["id"], row["language"], split_chunks(row["text"])[0].text)
        for file_index, rows in rows_by_file.items()
        for row in corpus.read_table(files[file_index], ["id", "language", "text"]).take(rows).to_pylist()
    ]


def label_excerpts(
    excerpts: Sequence[Excerpt], endpoint: Endpoint, rubric: str, path: Path, advance_progress: Callable[[int], None]
) -> LabellingResult:
    """Append each label to `path` as it arrives. Texts that are already in the file are skipped."""
    check_server(endpoint)
    teacher = {"rubric": compute_text_hash(rubric)[:8], "labeller": endpoint.model}
    labelled_hashes = _prepare_label_file(path, teacher)
    pending_excerpts = [excerpt for excerpt in excerpts if compute_text_hash(excerpt.text) not in labelled_hashes]
    advance_progress(len(excerpts) - len(pending_excerpts))
    failures: list[str] = []
    labelled_count = 0

    async def run_worker(client: ChatClient, queue: Iterator[Excerpt]) -> None:
        nonlocal labelled_count
        for excerpt in queue:
            try:
                score = await _request_grade(client, build_teacher_prompt(rubric, excerpt.text))
            except RequestError as error:
                failures.append(str(error))
                if not (labelled_count or labelled_hashes) and len(failures) >= min(
                    MAX_FAILURES_BEFORE_FIRST_LABEL, len(pending_excerpts)
                ):
                    raise FinepdfsError(f"The teacher labelled none of {len(failures)} texts: {error}.") from None
            else:
                with path.open("a", encoding="utf-8") as stream:
                    stream.write(json.dumps(asdict(excerpt) | {"score": score} | teacher) + "\n")
                labelled_count += 1
            advance_progress(1)

    async def run_workers() -> None:
        queue = iter(pending_excerpts)
        async with ChatClient(endpoint) as client:
            await asyncio.gather(*(run_worker(client, queue) for _ in range(endpoint.concurrency)))

    asyncio.run(run_workers())
    return LabellingResult(len(excerpts) - len(pending_excerpts), labelled_count, failures)


async def _request_grade(client: ChatClient, prompt: str) -> float:
    response = await client.request_completion(prompt, temperature=0, max_tokens=MAX_RESPONSE_TOKENS)
    if response.finish_reason != "stop":
        raise RequestError(f"its answer did not end within {MAX_RESPONSE_TOKENS} tokens")
    if (grade := parse_grade(response.text)) is None:
        raise RequestError(f"its answer has no `Score: N` from 0 to 5, and ends {response.text[-80:]!r}")
    return grade


def _prepare_label_file(path: Path, teacher: dict[str, str]) -> set[str]:
    """Return the text hashes in `path`, and make the file end with a complete line.

    A killed run may leave a partial last line, and an editor may omit the final line break.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+b") as stream:
        stream.seek(0)
        complete_lines, newline, last_line = stream.read().rpartition(b"\n")
        if last_line.startswith(b'{"id": ') and not last_line.endswith(b'"}'):
            stream.truncate(len(complete_lines + newline))
            last_line = b""
        labelled_hashes = {compute_text_hash(text) for text, _ in read_labelled_texts([path], "score", float)}
        for row in read_all_rows(path):
            if mismatched_keys := [name for name in teacher if row.get(name, teacher[name]) != teacher[name]]:
                raise FinepdfsError(
                    f"{path} contains the scores of another {mismatched_keys[0]}. Choose another --out."
                )
        stream.write(b"\n" if last_line else b"")
    return labelled_hashes
