"""Selects the documents, loops and buckets to review, in bounded memory, and reads excerpts."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from finepdfs_assets.operations.review.overview import IS_UNDECIDED, PlanOverview
from finepdfs_assets.stages.clean.actions import get_label_decision, get_loop_decision
from finepdfs_assets.stages.clean.decisions import OTHER_LOOPS, Decision
from finepdfs_assets.stages.clean.loops import Loop
from finepdfs_assets.steps.clean.reviews import Reviews

MAX_LISTED_BUCKETS = 40
TOP_EXAMPLES_PER_BUCKET = 2
RANDOM_EXAMPLES_PER_BUCKET = 30
"""Marks on top-scoring documents teach the ranker only their variant of the spam. Random ones cover the bucket."""
FIRST_EXCERPT_CHARACTERS = 700
LATER_EXCERPT_CHARACTERS = 400
LOOP_CONTEXT_CHARACTERS = 200
BUCKET_SMOOTHING_DOCUMENTS = 20
"""Added to a bucket's size in its mean score, so that very small buckets don't rank first."""
REMARK_BY_REASON = {
    "template": "matched a template",
    "bucket_core": "removed with its core",
    "reviewed_spam": "removed by a reviewer",
}


@dataclass(frozen=True)
class Card:
    """One item to review: a document, or one of its loops if `loop` is set."""

    id: str
    url: str
    text_sha256: str
    loop: str
    language: str
    characters: int
    remark: str
    decision: Decision | None
    excerpts: list[str] = field(default_factory=list)
    """The start, middle and end of the text. For a loop: the preceding text, the first copy and the following text."""


@dataclass(frozen=True)
class Selection:
    candidates: list[Card]
    removed: list[Card]
    loops: list[Card]
    samples: dict[str, list[Card]]  # bucket -> the unreviewed documents in its core's sample
    buckets: list[dict[str, Any]]
    reviewed_spam: list[Card]
    found: list[Card]
    totals: Counter[str]
    """The name of a list -> its length without the limit."""


class RowAccumulator:
    """Accumulates frames in bounded memory, by applying `reduce_rows` after each addition."""

    def __init__(self, reduce_rows: Callable[[pl.DataFrame], pl.DataFrame]) -> None:
        self._reduce_rows = reduce_rows
        self._frames: list[pl.DataFrame] = []
        self.added_count = 0

    def add_frame(self, frame: pl.DataFrame) -> None:
        self.added_count += len(frame)
        if len(frame):
            self._frames = [self._reduce_rows(pl.concat([*self._frames, frame]))]

    def get_rows(self) -> list[dict[str, Any]]:
        return [row for frame in self._frames for row in frame.to_dicts()]


def select_review_items(
    overviews: Sequence[PlanOverview], reviews: Reviews, max_cards: int, core_min_score: float, query: str = ""
) -> Selection:
    """Select up to `max_cards` for each list. `found` has the documents whose id or URL contains `query`."""
    approved_buckets = {bucket for overview in overviews for bucket in overview.plan.summary["cores"]}
    bucket_by_sample_hash = {
        text_hash: core.bucket for core in reviews.cores if core.bucket in approved_buckets for text_hash in core.sample
    }
    decided_loop_keys = [
        f"{d.text_sha256 or d.id} {'' if d.loop == OTHER_LOOPS else d.loop}"
        for d in reviews.decisions
        if d.category == "loop" and not d.model_labelled
    ]
    candidates, found, reviewed_spam = (
        RowAccumulator(lambda frame: _sort_descending(frame, "ad_score").head(max_cards)) for _ in range(3)
    )
    removed = RowAccumulator(lambda frame: _sort_descending(frame, "ad_score").reverse().head(max_cards))
    loops = RowAccumulator(lambda frame: _sort_descending(frame, "duplicate_length").head(max_cards))
    samples = RowAccumulator(lambda frame: frame.sort("text_sha256"))
    totals = RowAccumulator(lambda frame: frame.group_by("bucket", "coarse_bucket").sum())
    for frame in (frame for overview in overviews for frame in overview.iter_frames()):
        in_sample = pl.col("text_sha256").is_in(list(bucket_by_sample_hash))
        lacks_human_label = pl.col("labeller").ne_missing("person")
        candidates.add_frame(frame.filter(IS_UNDECIDED & ~in_sample))
        removed.add_frame(frame.filter(lacks_human_label & (pl.col("action") == "remove")))
        reviewed_spam.add_frame(frame.filter(~lacks_human_label & (pl.col("action") == "remove")))
        if query:
            found.add_frame(frame.filter(_match_query(query)))
        samples.add_frame(frame.filter(in_sample & pl.col("labeller").is_null()))
        loops.add_frame(_find_undecided_loops(frame, decided_loop_keys))
        in_core = IS_UNDECIDED & (pl.col("ad_score") >= core_min_score)
        totals.add_frame(
            frame.select(
                "bucket",
                "coarse_bucket",
                "ad_score",
                documents=pl.lit(1),
                undecided=IS_UNDECIDED.cast(int),
                core=in_core.cast(int),
            )
        )

    card_builder = CardBuilder(reviews)
    buckets = sorted(
        totals.get_rows(),
        key=lambda row: (
            -row["core"],
            -row["ad_score"] / (row["documents"] + BUCKET_SMOOTHING_DOCUMENTS),
            row["bucket"],
        ),
    )
    listed_buckets: dict[str, dict[str, Any]] = {
        row["bucket"]: row
        | {"decision": reviews.index.get_bucket_decision(row["bucket"]), "examples": [], "random": []}
        for row in buckets[:MAX_LISTED_BUCKETS]
    }
    for row in _select_examples(overviews, list(listed_buckets)):
        card = card_builder.create_document_card(row, with_score=not row["is_random"])
        listed_buckets[row["bucket"]]["random" if row["is_random"] else "examples"].append(card)
    sample_cards: dict[str, list[Card]] = {bucket: [] for bucket in approved_buckets}
    for row in samples.get_rows():
        bucket = bucket_by_sample_hash[row["text_sha256"]]
        sample_cards[bucket].append(card_builder.create_document_card(row, with_score=False))
    selection = Selection(
        [card_builder.create_document_card(row) for row in candidates.get_rows()],
        [card_builder.create_document_card(row) for row in removed.get_rows()],
        [card_builder.create_loop_card(row) for row in loops.get_rows()],
        sample_cards,
        list(listed_buckets.values()),
        [card_builder.create_document_card(row) for row in reviewed_spam.get_rows()],
        [card_builder.create_document_card(row) for row in found.get_rows()],
        Counter(
            candidates=candidates.added_count,
            removed=removed.added_count,
            loops=loops.added_count,
            buckets=len(buckets),
            reviewed_spam=reviewed_spam.added_count,
            found=found.added_count,
        ),
    )
    card_builder.fetch_excerpts({overview.language: overview for overview in overviews})
    return selection


def _sort_descending(frame: pl.DataFrame, column: str) -> pl.DataFrame:
    return frame.sort([column, "text_sha256"], descending=True, maintain_order=True)


def _match_query(query: str) -> pl.Expr:
    text = unicodedata.normalize("NFC", query.strip().lower())
    values = (pl.col(name).str.normalize("NFC").str.to_lowercase() for name in ("id", "url"))
    return pl.any_horizontal(value.str.contains(text, literal=True) for value in values)


def _select_examples(overviews: Sequence[PlanOverview], buckets: list[str]) -> list[dict[str, Any]]:
    """Return the top-scoring and the random unreviewed members of `buckets`, in the order of their hashes."""

    def reduce_rows(frame: pl.DataFrame) -> pl.DataFrame:
        frame = frame.sort("text_sha256")
        is_random = pl.int_range(pl.len()).over("bucket") < RANDOM_EXAMPLES_PER_BUCKET
        is_top = pl.col("ad_score").rank("ordinal", descending=True).over("bucket") <= TOP_EXAMPLES_PER_BUCKET
        return frame.with_columns(is_random=~is_top).filter(is_top | is_random)

    examples = RowAccumulator(reduce_rows)
    for frame in (frame for overview in overviews for frame in overview.iter_frames()):
        examples.add_frame(frame.filter(IS_UNDECIDED & pl.col("bucket").is_in(buckets)).with_columns(is_random=True))
    return examples.get_rows()


def _find_undecided_loops(frame: pl.DataFrame, decided_loop_keys: list[str]) -> pl.DataFrame:
    """Return one row for each distinct loop of each document, except the loops in `decided_loop_keys`."""
    loop = pl.col("loops").struct
    keys = [pl.concat_str(name, pl.lit(" "), loop.field("signature")) for name in ("id", "text_sha256")]
    keys += [pl.col(name) + " " for name in ("id", "text_sha256")]
    documents = frame.filter(pl.col("loops").list.len() > 0, pl.col("action").ne_missing("remove"), ~pl.col("restored"))
    loops = documents.explode("loops").filter(~pl.any_horizontal(key.is_in(decided_loop_keys) for key in keys))
    loops = loops.with_columns(
        duplicate_length=loop.field("end") - loop.field("kept_end"), signature=loop.field("signature")
    )
    return _sort_descending(loops, "duplicate_length").unique(
        ["source_row", "signature"], keep="first", maintain_order=True
    )


class CardBuilder:
    """Creates cards, and later fills in their excerpts with one read of each file."""

    def __init__(self, reviews: Reviews) -> None:
        self._index = reviews.index
        self._excerpt_requests: defaultdict[tuple[str, int], list[tuple[int, Loop | None, Card]]] = defaultdict(list)

    def create_document_card(self, row: Mapping[str, Any], with_score: bool = True) -> Card:
        """Create a document's card. A sample's card omits the score, which would bias the reviewer."""
        remarks = [
            f"score {row['ad_score']:.2f}" if with_score else "drawn at random",
            "removed by a model"
            if (row["reason"], row["labeller"]) == ("reviewed_spam", "model")
            else REMARK_BY_REASON.get(row["reason"]),
        ]
        return self._create_card(row, None, " · ".join(filter(None, remarks)))

    def create_loop_card(self, row: Mapping[str, Any]) -> Card:
        loop = Loop(**row["loops"])
        is_repaired = any(span["start"] == loop.kept_end for span in row["spans"] or ())
        status = "repaired" if is_repaired else "left"
        remark = f"{loop.copies:,} copies add {loop.duplicate_length:,} characters · {status} for now"
        return self._create_card(row, loop, remark)

    def fetch_excerpts(self, overviews: Mapping[str, PlanOverview]) -> None:
        for (language, file_index), requests in self._excerpt_requests.items():
            overview = overviews[language]
            texts = overview.corpus.read_table(overview.sources[file_index], ["text"])["text"]
            for row_index, loop, card in requests:
                text = texts[row_index].as_py()
                card.excerpts.extend(_get_loop_excerpts(text, loop) if loop else _get_document_excerpts(text))

    def _create_card(self, row: Mapping[str, Any], loop: Loop | None, remark: str) -> Card:
        identifiers = row["id"], row["url"] or "", row["text_sha256"]
        decisions = self._index.get_document_decisions(*identifiers)
        decision = get_loop_decision(loop.signature, decisions) if loop else get_label_decision(decisions)
        card = Card(*identifiers, loop.signature if loop else "", row["language"], row["characters"], remark, decision)
        self._excerpt_requests[row["language"], row["file_index"]].append((row["source_row"], loop, card))
        return card


def _get_document_excerpts(text: str) -> list[str]:
    if len(text) <= FIRST_EXCERPT_CHARACTERS:
        return [text]
    if len(text) <= FIRST_EXCERPT_CHARACTERS + 2 * LATER_EXCERPT_CHARACTERS:
        return [f"{text[:FIRST_EXCERPT_CHARACTERS]}…", f"…{text[FIRST_EXCERPT_CHARACTERS:]}"]
    middle = (FIRST_EXCERPT_CHARACTERS + len(text)) // 2 - LATER_EXCERPT_CHARACTERS
    return [
        f"{text[:FIRST_EXCERPT_CHARACTERS]}…",
        f"…{text[middle : middle + LATER_EXCERPT_CHARACTERS]}…",
        f"…{text[-LATER_EXCERPT_CHARACTERS:]}",
    ]


def _get_loop_excerpts(text: str, loop: Loop) -> list[str]:
    first_copy = text[loop.start : loop.kept_end]
    truncated_copy = (
        first_copy if len(first_copy) <= FIRST_EXCERPT_CHARACTERS else f"{first_copy[:FIRST_EXCERPT_CHARACTERS]}…"
    )
    return [
        text[max(0, loop.start - LOOP_CONTEXT_CHARACTERS) : loop.start],
        truncated_copy,
        text[loop.end : loop.end + LOOP_CONTEXT_CHARACTERS],
    ]
