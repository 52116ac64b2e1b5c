"""Plans an export, and runs its files on local workers."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.execution.pool import InProcessPool, Pool
from finepdfs_assets.operations.export.directory import format_file_name, stage_export
from finepdfs_assets.operations.export.selection import Selection
from finepdfs_assets.operations.export.tables import write_table_file
from finepdfs_assets.operations.export.tokens import write_shard, write_sorted_run
from finepdfs_assets.operations.export.vocabulary import Vocabulary, load_vocabulary
from finepdfs_assets.operations.released_files import get_split, list_current_files
from finepdfs_assets.pipeline.context import BuildContext
from finepdfs_assets.pipeline.progress import Progress
from finepdfs_assets.steps.release.cards import DATASETS, SPLITS

SUFFIXES = {"jsonl": ".jsonl.zst", "parquet": ".parquet", "tokens": ".ds"}
GROUP_BYTES = 32 * 2**20  # of compressed data files, for one task and one output file
SHARD_TOKENS = 100_000_000


@dataclass(frozen=True)
class ExportOptions:
    dataset: str = "full"
    format: str = "jsonl"
    where: str | None = None
    sample: float = 1.0
    tokenizer: str | None = None
    eos_token: str | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        for name, choices in (("dataset", DATASETS), ("format", tuple(SUFFIXES))):
            if getattr(self, name) not in choices:
                raise FinepdfsError(f"`{name}` must be one of {', '.join(choices)}, got {getattr(self, name)!r}.")
        if not 0 < self.sample <= 1:
            raise FinepdfsError(f"`sample` must be a fraction above 0 and at most 1, got {self.sample}.")
        if not 0 <= self.seed < 2**32:
            raise FinepdfsError(f"`seed` must be between 0 and {2**32 - 1}, got {self.seed}.")
        if self.where is not None and not self.where.strip():
            raise FinepdfsError("`where` is empty. Omit it to export every document.")
        if self.format != "tokens" and (self.tokenizer or self.eos_token):
            raise FinepdfsError("A tokenizer or an end-of-document token needs the format `tokens`.")


@dataclass(frozen=True)
class ExportResult:
    files: tuple[Path, ...]
    documents: dict[str, int]
    """Split -> document count."""
    tokens: dict[str, int]
    """Split -> token count, with end-of-document tokens. Empty for the other formats."""


@dataclass(frozen=True)
class FileGroup:
    """Data files of one split that one task reads."""

    split: str
    index: int
    names: list[str]
    byte_count: int


def export_dataset(context: BuildContext, directory: Path, options: ExportOptions, worker_count: int) -> ExportResult:
    """Write the selected documents to `directory/<split>/`. The caller holds the corpus's lock."""
    if (root := context.corpus.storage.local_root) and directory.resolve().is_relative_to(root):
        raise FinepdfsError(f"{directory} is inside the corpus. Choose another --out.")
    groups = list(_group_files(list_current_files(context, options.dataset)))
    selection = Selection(context.corpus, options.dataset, options.where, options.sample)
    tokenizer, suffix = options.tokenizer or context.settings.output.tokenizer, SUFFIXES[options.format]
    vocabulary = load_vocabulary(context.corpus, tokenizer, options.eos_token) if options.format == "tokens" else None
    is_small = sum(group.byte_count for group in groups) <= GROUP_BYTES
    with (
        stage_export(directory, options.dataset, suffix) as staging_directory,
        InProcessPool() if is_small else Pool(worker_count) as pool,
    ):
        writer = _ExportWriter(selection, staging_directory, suffix, pool, context.progress)
        if vocabulary:
            document_counts, token_counts = writer.write_tokens(groups, vocabulary, options.seed)
        else:
            document_counts, token_counts = writer.write_tables(groups), {}
        if not any(document_counts.values()):
            raise FinepdfsError(f"--where and --sample select no document of the dataset {options.dataset}.")
    files = tuple(path for split in SPLITS for path in sorted(directory.glob(f"{split}/*{suffix}")))
    return ExportResult(files, document_counts, token_counts)


def _group_files(sizes: Mapping[str, int]) -> Iterator[FileGroup]:
    """Group the data files. The groups do not depend on the worker count, so neither does the output."""
    for split in SPLITS:
        batches: list[list[str]] = []
        byte_count = GROUP_BYTES
        for name in (name for name in sizes if name.startswith("data/") and get_split(name) == split):
            if byte_count >= GROUP_BYTES:
                batches.append([])
                byte_count = 0
            batches[-1].append(name)
            byte_count += sizes[name]
        for index, names in enumerate(batches):
            yield FileGroup(split, index, names, sum(sizes[name] for name in names))


@dataclass(frozen=True)
class _ExportWriter:
    selection: Selection
    directory: Path
    suffix: str
    pool: Pool
    progress: Progress

    def write_tables(self, groups: Sequence[FileGroup]) -> dict[str, int]:
        calls = [
            partial(write_table_file, self.selection, group.names, self._get_path(group.split, group.index))
            for group in groups
        ]
        counts = self._run_calls("Exporting", calls, [group.byte_count for group in groups])
        return {
            split: sum(count for group, count in zip(groups, counts, strict=True) if group.split == split)
            for split in SPLITS
        }

    def write_tokens(
        self, groups: Sequence[FileGroup], vocabulary: Vocabulary, seed: int
    ) -> tuple[dict[str, int], dict[str, int]]:
        """Return the document count and the token count of each split."""
        calls = [
            partial(write_sorted_run, self.selection, group.names, self.directory / f"{index}.run", vocabulary, seed)
            for index, group in enumerate(groups)
        ]
        all_runs = self._run_calls("Tokenizing", calls, [group.byte_count for group in groups])
        document_counts, token_counts = {}, {}
        for split in SPLITS:
            runs = [run for group, run in zip(groups, all_runs, strict=True) if group.split == split]
            shard_count = math.ceil(sum(run.token_count for run in runs) / SHARD_TOKENS)
            shard_calls = [
                partial(write_shard, runs, index, shard_count, self._get_path(split, index), vocabulary)
                for index in range(shard_count)
            ]
            token_counts[split] = sum(self._run_calls(f"Shuffling {split}", shard_calls, [1] * shard_count))
            document_counts[split] = sum(run.document_count for run in runs)
        return document_counts, token_counts

    def _get_path(self, split: str, index: int) -> Path:
        return self.directory / format_file_name(self.selection.dataset, split, index, self.suffix)

    def _run_calls[T](self, label: str, calls: Sequence[Callable[[], T]], weights: Sequence[int]) -> list[T]:
        results = {}
        self.progress.start_step(label, "", sum(weights))
        for index, result in self.pool.run_calls(calls):
            results[index] = result
            self.progress.advance_step(weights[index], {})
        self.progress.finish_step()
        return [results[index] for index in range(len(calls))]
