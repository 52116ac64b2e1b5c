"""Atomically replaces `datasets/` with the finished languages and their cards."""

from typing import Any

from finepdfs_assets.corpus.manifest import WHOLE_CORPUS, Manifest, ShardFile
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.pipeline.checks.results import list_blocking_checks
from finepdfs_assets.pipeline.context import BuildContext
from finepdfs_assets.pipeline.graph import PartitionScope
from finepdfs_assets.pipeline.lineage import matches_upstream_versions
from finepdfs_assets.pipeline.partition_build import PartitionBuild
from finepdfs_assets.pipeline.step import Step
from finepdfs_assets.steps.annotate.optional_partitions import delete_unused_partitions
from finepdfs_assets.steps.clean import CLEANED
from finepdfs_assets.steps.clean.release_files import build_audit_files
from finepdfs_assets.steps.clean.reviews import check_reviews
from finepdfs_assets.steps.language.index import get_languages
from finepdfs_assets.steps.quality import EDU_SUBSET
from finepdfs_assets.steps.release import CORPUS_ROWS, DATASET_CARDS
from finepdfs_assets.steps.release.cards import DATASETS, render_dataset_card, summarize_dataset

DATASETS_DIRECTORY = "datasets"


class DatasetCards(Step):
    name = DATASET_CARDS
    description = (
        "The Hub-ready directories `datasets/full`, `edu` and `cleaned` with their cards, replaced in one step. "
        "They hold every language that passed its checks."
    )
    scope = PartitionScope.CORPUS
    deps = (CORPUS_ROWS, EDU_SUBSET, CLEANED)
    version = 2
    job_name = "release_datasets"
    job_description = "Replaces `datasets/` with the languages that passed their checks."

    def get_state(self, context: BuildContext, partition: str) -> list[str]:
        return [
            name
            for name in get_languages(context.corpus)
            if not list_blocking_checks(context.corpus, context.graph, PartitionScope.LANGUAGE, name)
        ]

    def is_complete(self, corpus: Corpus, manifest: Manifest) -> bool:
        released_versions, current_versions = manifest.summary["versions"], _list_file_versions(corpus)
        unexpected_files = (
            name for name in current_versions.keys() - released_versions.keys() if name.endswith(".parquet")
        )
        return released_versions.items() <= current_versions.items() and not any(unexpected_files)

    def check_inputs(self, corpus: Corpus) -> None:
        """Raise `FinepdfsError` if the review decisions are ambiguous."""
        check_reviews(corpus)

    def build_partition(self, build: PartitionBuild) -> dict[str, Any]:
        corpus, storage = build.corpus, build.corpus.storage
        self.check_inputs(corpus)
        files: dict[str, ShardFile] = {}
        for language in build.state:
            for step in build.context.graph.list_names(PartitionScope.LANGUAGE):
                if not (
                    (manifest := corpus.get_manifest(step, language))
                    and matches_upstream_versions(corpus, step, language)
                ):
                    raise FinepdfsError(f"The datasets wait for {step} of {language}, which is missing or out of date.")
                files |= {
                    file.published_name: file
                    for file in manifest.get_files()
                    if file.publish_directory and file.row_count
                }
        previous_manifest = corpus.get_manifest(self.name)
        unchanged_versions = (
            previous_manifest.summary["versions"].items() & _list_file_versions(corpus).items()
            if previous_manifest
            else set()
        )
        unchanged_names = {name for name, _ in unchanged_versions if name in files}
        if storage.local_root:
            for name in files.keys() - unchanged_names:
                corpus.read_bytes(files[name])  # verifies the checksum before the file is published
        generated_files = {
            f"cleaned/{name}": content for name, content in build_audit_files(corpus, build.state).items()
        }
        generated_files |= {
            f"{name}/README.md": render_dataset_card(build.context, name, files, build.state).encode()
            for name in DATASETS
        }
        storage.replace_directory(
            DATASETS_DIRECTORY, {name: file.path for name, file in files.items()}, generated_files, unchanged_names
        )
        delete_unused_partitions(corpus, WHOLE_CORPUS, build.context.graph.list_names())
        settings = build.settings.model_dump(mode="json", exclude={"execution", "watch"})
        return {
            "datasets": {name: summarize_dataset(name, files) for name in DATASETS},
            "settings": settings,  # a takedown reuses them
            "released": {
                language: manifest.version
                for language in build.state
                if (manifest := corpus.get_manifest(CORPUS_ROWS, language))
            },
            "files": {name: file.size for name, file in files.items()}
            | {name: len(generated_files[name]) for name in generated_files},
            "versions": {
                name: version
                for name, version in _list_file_versions(corpus).items()
                if name in files or name in generated_files
            },
        }


def _list_file_versions(corpus: Corpus) -> dict[str, str]:
    return {
        entry.path.removeprefix(f"{DATASETS_DIRECTORY}/"): entry.version
        for entry in corpus.storage.list_entries(DATASETS_DIRECTORY)
    }
