"""The corpus's `review/` directory: the decisions file and the drawn cores. A build only reads it."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property

from finepdfs_assets.corpus.control_files import DECISIONS_FILE
from finepdfs_assets.corpus.fingerprint import compute_checksum, compute_fingerprint
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.stages.clean.cores import Core
from finepdfs_assets.stages.clean.decisions import (
    Decision,
    DecisionIndex,
    DecisionType,
    format_decisions,
    parse_decisions,
)
from finepdfs_assets.stages.clean.merging import find_restore_overrides, merge_decisions
from finepdfs_assets.steps.language import LID_SHARDS

CORES_DIRECTORY = "review/cores"


@dataclass(frozen=True)
class Reviews:
    decisions: tuple[Decision, ...]
    cores: tuple[Core, ...]
    version: str

    @cached_property
    def index(self) -> DecisionIndex:
        return DecisionIndex(self.decisions)


def load_reviews(corpus: Corpus) -> Reviews:
    """Return the decisions and cores of all languages, which are cached until `corpus` is refreshed."""
    if "reviews" not in corpus.cache:
        _, decisions = _read_decisions(corpus)
        paths = [entry.path for entry in corpus.storage.list_entries(CORES_DIRECTORY) if entry.path.endswith(".json")]
        cores = tuple(corpus.read_json(path, Core) for path in paths if "/." not in path)
        corpus.cache["reviews"] = Reviews(tuple(decisions), cores, compute_fingerprint(decisions, cores))
    return corpus.cache["reviews"]


def check_reviews(corpus: Corpus) -> None:
    """Validate the decisions before a release. It may read every document id, so it is not run per language."""
    _reject_ambiguous_ids(corpus, load_reviews(corpus).decisions, f"{corpus.storage.uri}/{DECISIONS_FILE}")


def record_decisions(corpus: Corpus, new: Sequence[Decision], origin: str) -> list[Decision]:
    """Add `new` to the decisions file, and return those that override a restore. The caller holds the corpus's lock."""
    _reject_ambiguous_ids(corpus, new, origin)
    data, old = _read_decisions(corpus)
    if data and data != format_decisions(old):  # edited by hand: it may have columns and rows that the parser ignores
        corpus.storage.write(f"review/decisions-as-edited-{compute_checksum(data)[:8]}.csv", data)
    corpus.storage.write(DECISIONS_FILE, format_decisions(merge_decisions(old, new)))
    corpus.cache.pop("reviews", None)
    return find_restore_overrides(old, new)


def record_core(corpus: Corpus, core: Core) -> None:
    corpus.write_json(f"{CORES_DIRECTORY}/{core.bucket}.json", asdict(core))
    corpus.cache.pop("reviews", None)


def _read_decisions(corpus: Corpus) -> tuple[bytes, list[Decision]]:
    data = corpus.storage.read(DECISIONS_FILE) if corpus.storage.get_entry(DECISIONS_FILE) else b""
    return data, parse_decisions(data, f"{corpus.storage.uri}/{DECISIONS_FILE}")


def _reject_ambiguous_ids(corpus: Corpus, decisions: Sequence[Decision], origin: str) -> None:
    """Raise if a destructive decision has an id that several texts share, such as `1` in two sources, and no hash."""
    ids = {d.id for d in decisions if d.decision in (DecisionType.SPAM, DecisionType.REPAIR) and not d.text_sha256}
    if ids and (ambiguous_ids := _find_ambiguous_ids(corpus, ids)):
        raise FinepdfsError(
            f"{origin}: several documents have the id {ambiguous_ids[0]!r}. "
            "Delete that row and decide in the review report, or give the SHA-256 of the text in a column text_sha256."
        )


def _find_ambiguous_ids(corpus: Corpus, ids: Collection[str]) -> list[str]:
    """Return those of `ids` that belong to more than one distinct text, sorted."""
    import polars as pl  # every worker imports this module, and none of them calls this function

    manifests = filter(None, (corpus.get_manifest(LID_SHARDS, source) for source in corpus.get_sources()))
    is_requested = pl.col("id").is_in(list(ids))
    frames = [
        pl.DataFrame(corpus.read_table(file, ["id", "text_hash"])).filter(is_requested)
        for manifest in manifests
        for file in manifest.get_files("documents")
    ]
    if not frames:
        return []
    text_counts = pl.concat(frames).group_by("id").agg(text_count=pl.col("text_hash").n_unique())
    return sorted(text_counts.filter(pl.col("text_count") > 1)["id"])
