"""Writes shuffled token shards in the format that datatrove and nanotron read.

The shuffle is an external sort by a seeded hash of each document. The first pass tokenizes the data files into sorted
runs. The second writes each shard from one contiguous range of every run, so neither holds more than one file's tokens.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from finepdfs_assets.inference.tokens import load_tokenizer
from finepdfs_assets.operations.export.selection import Selection, hash_documents
from finepdfs_assets.operations.export.vocabulary import OPTION_NAME, Vocabulary

RUN_INDEX = np.dtype([("key", "<u8"), ("start", "<i8"), ("end", "<i8")])  # offsets in tokens


@dataclass(frozen=True)
class SortedRun:
    path: Path
    document_count: int
    token_count: int

    @property
    def index_path(self) -> Path:
        return self.path.with_suffix(".index")


def write_sorted_run(
    selection: Selection, names: Sequence[str], path: Path, vocabulary: Vocabulary, seed: int
) -> SortedRun:
    """Tokenize the selected rows of the data files `names`, and write them to `path` in the order of their hashes."""
    tokenizer = load_tokenizer(vocabulary.tokenizer, OPTION_NAME)
    eos = np.array([vocabulary.eos_id], vocabulary.dtype)
    keys, documents = [np.zeros(0, np.uint64)], []
    for frame in selection.iter_frames(names, ["text"]):
        keys.append(hash_documents(frame, seed))
        encoded_texts = tokenizer.encode_texts(frame["text"].to_list())
        documents += [np.concatenate([ids, eos], dtype=vocabulary.dtype) for ids in encoded_texts]
    sorted_keys, ends = _write_in_key_order(path, np.concatenate(keys), documents)
    run = SortedRun(path, len(documents), sum(map(len, documents)))
    np.rec.fromarrays([sorted_keys, np.insert(ends, 0, 0)[:-1], ends], dtype=RUN_INDEX).tofile(run.index_path)
    return run


def write_shard(runs: Sequence[SortedRun], index: int, shard_count: int, path: Path, vocabulary: Vocabulary) -> int:
    """Write the documents whose hashes are in range `index` of `shard_count`, if any. Return their token count."""
    low, high = np.uint64(2**64 * index // shard_count), np.uint64(2**64 * (index + 1) // shard_count - 1)
    keys, documents = [np.zeros(0, np.uint64)], []
    for run in runs:
        entries = np.fromfile(run.index_path, RUN_INDEX)
        if len(entries := entries[(low <= entries["key"]) & (entries["key"] <= high)]):
            start, end = entries["start"][0], entries["end"][-1]
            ids = np.fromfile(run.path, vocabulary.dtype, end - start, offset=start * vocabulary.token_bytes)
            keys.append(entries["key"])
            documents += np.split(ids, entries["start"][1:] - start)
    if not documents:
        return 0
    _, ends = _write_in_key_order(path, np.concatenate(keys), documents)
    ends.astype("<u8").tofile(f"{path}.index")
    token_count = int(ends[-1])
    lines = [f"{vocabulary.name}|{vocabulary.token_bytes}", str(token_count), f"{token_count:,} tokens"]
    Path(f"{path}.metadata").write_text("\n".join(lines), encoding="utf-8")
    return token_count


def _write_in_key_order(path: Path, keys: NDArray[np.uint64], documents: Sequence[NDArray]) -> tuple[NDArray, NDArray]:
    """Return the sorted `keys`, and the offset in tokens at which each document ends."""
    order = np.argsort(keys, kind="stable")
    with path.open("wb", buffering=2**20) as stream:
        stream.writelines(documents[index].data for index in order)
    return keys[order], np.cumsum([len(documents[index]) for index in order], dtype=np.int64)
