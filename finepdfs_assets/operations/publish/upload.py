"""Uploads a released dataset to the Hub. Data files are named by their content, so existing ones are skipped."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import batched

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi
from huggingface_hub.errors import HfHubHTTPError, HFValidationError, LocalTokenNotFoundError

from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.operations.released_files import SHARD_PATH_PATTERN, list_current_files, read_released_file
from finepdfs_assets.pipeline.context import BuildContext
from finepdfs_assets.steps.release.cards import DATASETS, get_dataset_tag

FILES_PER_COMMIT = 99  # additions and deletions; the Hub asks for fewer than 100
MAX_DIRECTORY_ENTRIES = 9_999
FILES_PER_UPLOAD = 16


@dataclass(frozen=True)
class PublishResult:
    url: str
    is_private: bool
    uploaded_count: int
    existing_count: int
    removed_count: int


def publish_dataset(context: BuildContext, dataset: str, repository: str, public: bool = False) -> PublishResult:
    """Upload `dataset`. The caller holds the corpus's lock.

    Stale files are deleted, and the card is updated, after the new data files have arrived.
    """
    sizes = list_current_files(context, dataset)
    _check_directory_sizes(sizes)
    try:
        return _upload_dataset(context, dataset, sizes, repository, public)
    except LocalTokenNotFoundError as error:
        raise FinepdfsError("Log in to the Hub first: run `hf auth login`, or set HF_TOKEN.") from error
    except FinepdfsError:
        raise
    except HFValidationError as error:
        raise FinepdfsError(f"{repository} is not a valid repository name. Write OWNER/NAME.") from error
    except Exception as error:  # the Hub client's transports share no base class
        is_denied = isinstance(error, HfHubHTTPError) and error.response.status_code in (401, 403)
        remediation = "Log in with a token that may write there" if is_denied else "Run the command again to resume"
        raise FinepdfsError(f"The upload to {repository} failed: {error}\n{remediation}.") from error


def _check_directory_sizes(names: Iterable[str]) -> None:
    directory, file_count = Counter(name.rpartition("/")[0] for name in names).most_common(1)[0]
    if file_count > MAX_DIRECTORY_ENTRIES:
        raise FinepdfsError(
            f"{directory} has {file_count:,} files, and the Hub allows {MAX_DIRECTORY_ENTRIES:,} in a directory. "
            "Nothing was uploaded. Publish the crawls as several corpora."
        )


def _upload_dataset(
    context: BuildContext, dataset: str, sizes: dict[str, int], repository: str, public: bool
) -> PublishResult:
    hub = HfApi(token=True)
    url = hub.create_repo(repository, repo_type="dataset", private=not public, exist_ok=True)
    repository = url.repo_id
    info = hub.dataset_info(repository, expand=["private", "tags"])
    is_private = bool(info.private)
    if other_datasets := [name for name in DATASETS if name != dataset and get_dataset_tag(name) in (info.tags or ())]:
        raise FinepdfsError(
            f"{repository} holds the dataset {other_datasets[0]}, which this would replace. Choose another name."
        )
    if not (is_private or public):
        raise FinepdfsError(f"{repository} exists and is public. Add --public, or choose another name.")
    remote_files = set(hub.list_repo_files(repository, repo_type="dataset"))
    if foreign_files := sorted(
        n for n in remote_files - sizes.keys() if n.startswith("data/") and not SHARD_PATH_PATTERN.fullmatch(n)
    ):
        raise FinepdfsError(f"{repository} holds another dataset ({foreign_files[0]}). Choose another name.")
    existing_files = {name for name in remote_files & sizes.keys() if SHARD_PATH_PATTERN.fullmatch(name)}
    stale_files = sorted(name for name in remote_files - sizes.keys() if SHARD_PATH_PATTERN.fullmatch(name))
    pending_files = sorted(sizes.keys() - existing_files)
    new_shards = [name for name in pending_files if SHARD_PATH_PATTERN.fullmatch(name)]
    changed_files = [*new_shards, *stale_files, *sorted(set(pending_files) - set(new_shards))]
    context.progress.start_step("Uploading to", repository, sum(sizes[name] for name in pending_files))
    for names in batched(changed_files, FILES_PER_COMMIT, strict=False):
        operations: list[CommitOperationAdd | CommitOperationDelete]
        operations = [CommitOperationDelete(name) for name in names if name not in sizes]
        for batch in batched((name for name in names if name in sizes), FILES_PER_UPLOAD, strict=False):
            operations += _preupload_files(hub, repository, context.corpus, dataset, batch)
            context.progress.advance_step(sum(sizes[name] for name in batch), {})
        hub.create_commit(repository, operations, repo_type="dataset", commit_message="Publish with finepdfs")
    context.progress.finish_step()
    if public and is_private:
        hub.update_repo_settings(repository, repo_type="dataset", private=False)
    return PublishResult(str(url), not public, len(new_shards), len(existing_files), len(stale_files))


def _preupload_files(
    hub: HfApi, repository: str, corpus: Corpus, dataset: str, names: Sequence[str]
) -> list[CommitOperationAdd]:
    """Upload large files before their commit, and release their bytes from memory."""
    additions = [CommitOperationAdd(name, read_released_file(corpus, dataset, name)) for name in names]
    hub.preupload_lfs_files(repository, additions, repo_type="dataset", free_memory=True)
    return additions
