"""Review decisions and their CSV format."""

import csv
import difflib
import io
import re
from collections.abc import Iterable
from dataclasses import astuple, dataclass, fields, replace
from enum import StrEnum

from finepdfs_assets.formats.csv_files import read_csv_rows
from finepdfs_assets.formats.text import decode_utf8

MODEL_PREFIX = "model:"
OTHER_LOOPS = "Others"
"""The `loop` value of a decision that applies only to the loops that have no other decision."""
RESTORE_NOTE = "restored;"
"""The prefix of the `note` of every decision that results from a restore."""
FORMULA_PATTERN = re.compile(r"'*[=+\-@]")
"""Matches a cell that a spreadsheet would evaluate. Writing adds an apostrophe as a prefix, and parsing removes it."""


class DecisionType(StrEnum):
    SPAM = "spam"  # remove the document
    USEFUL = "useful"  # never remove it
    REPAIR = "repair"  # repair all its loops, or one of them
    LEAVE = "leave"  # don't repair them
    KEEP = "keep"  # don't change the document, regardless of other decisions
    APPROVE = "approve"  # draw a sample from the bucket's core, and remove the core if the sample passes
    REJECT = "reject"


CATEGORIES = {
    DecisionType.SPAM: "label",
    DecisionType.USEFUL: "label",
    DecisionType.REPAIR: "loop",
    DecisionType.LEAVE: "loop",
    DecisionType.KEEP: "keep",
    DecisionType.APPROVE: "bucket",
    DecisionType.REJECT: "bucket",
}
DESTRUCTIVE_TYPES = (DecisionType.SPAM, DecisionType.REPAIR, DecisionType.APPROVE)


@dataclass(frozen=True, slots=True)
class Decision:
    decision: DecisionType
    id: str  # a document id or a bucket name
    url: str = ""
    text_sha256: str = ""  # of the text that was reviewed; distinguishes documents that share an id
    loop: str = ""  # one loop's signature; empty for all loops of the document
    reviewer: str = ""
    note: str = ""

    @property
    def model_labelled(self) -> bool:
        return self.reviewer.lower().startswith(MODEL_PREFIX)

    @property
    def category(self) -> str:
        return CATEGORIES[self.decision]

    def matches_document(self, id: str, url: str | None, text_sha256: str) -> bool:
        """Return whether the text hash matches, or else the id and URL do, as after a new extraction.

        A decision without `text_sha256` matches by id alone.
        """
        if not self.text_sha256:
            return self.id == id
        return self.text_sha256 == text_sha256 or (self.id == id and bool(url) and self.url == url)

    def to_evidence(self) -> dict[str, str | bool]:
        return {"reviewer": self.reviewer, "model_labelled": self.model_labelled, "note": self.note}


DECISION_COLUMNS = [field.name for field in fields(Decision)]


class DecisionIndex:
    def __init__(self, decisions: Iterable[Decision]) -> None:
        self.by_id: dict[str, list[Decision]] = {}
        self.by_text: dict[str, list[Decision]] = {}
        for decision in decisions:
            self.by_id.setdefault(decision.id, []).append(decision)
            if decision.text_sha256:
                self.by_text.setdefault(decision.text_sha256, []).append(decision)

    def find_by_id_or_hash(self, id: str, text_sha256: str) -> list[Decision]:
        """Return the decisions whose id or text hash matches."""
        return sorted({*self.by_id.get(id, ()), *self.by_text.get(text_sha256, ())}, key=astuple)

    def get_document_decisions(self, id: str, url: str | None, text_sha256: str) -> list[Decision]:
        return [
            d
            for d in self.find_by_id_or_hash(id, text_sha256)
            if d.category != "bucket" and d.matches_document(id, url, text_sha256)
        ]

    def get_bucket_decision(self, name: str) -> Decision | None:
        return select_effective_decision(
            decision for decision in self.by_id.get(name, ()) if decision.category == "bucket"
        )

    def is_approved(self, bucket: str) -> bool:
        decision = self.get_bucket_decision(bucket)
        return decision is not None and decision.decision is DecisionType.APPROVE


def select_effective_decision(decisions: Iterable[Decision]) -> Decision | None:
    """Return the decision with the highest precedence among `decisions`, which must share a category.

    A person's decision precedes a model's. Then one for `OTHER_LOOPS` ranks below the others, and a destructive one
    below one that keeps the text.
    """
    return min(
        decisions,
        key=lambda d: (d.model_labelled, d.loop == OTHER_LOOPS, d.decision in DESTRUCTIVE_TYPES, astuple(d)),
        default=None,
    )


def format_decisions(decisions: Iterable[Decision]) -> bytes:
    buffer = io.StringIO()
    rows = (
        [f"'{cell}" if FORMULA_PATTERN.match(cell) else cell for cell in astuple(decision)] for decision in decisions
    )
    csv.writer(buffer).writerows([DECISION_COLUMNS, *rows])
    return buffer.getvalue().encode("utf-8-sig")


def parse_decisions(data: bytes, filename: str) -> list[Decision]:
    """Parse a CSV file. Raise FinepdfsError with `filename` and the line number if a row is invalid or ambiguous."""
    rows: list[Decision | None] = []
    if (text := decode_utf8(data, filename)).strip():
        read_csv_rows(
            text, filename, DECISION_COLUMNS[:2], lambda row: rows.append(_parse_row(row)), DECISION_COLUMNS[2:]
        )
    return [decision for decision in rows if decision]


def _parse_row(row: dict[str, str]) -> Decision | None:
    value, *cells = (_unescape_cell(row[column]) for column in DECISION_COLUMNS)
    if not value:
        return None  # an undecided row
    choices = [decision_type.value for decision_type in DecisionType]
    if value.lower() not in choices:
        close_matches = difflib.get_close_matches(value.lower()[:40], choices, 1)
        raise ValueError(f"{value[:40]!r} is not a decision. Write {', '.join(close_matches or choices)}")
    decision = Decision(DecisionType(value.lower()), *cells)
    if not decision.id:
        raise ValueError(f"the decision {value!r} has no id")
    if not re.fullmatch("([0-9a-fA-F]{64})?", decision.text_sha256):
        raise ValueError("text_sha256 is not 64 hexadecimal digits. Copy all of it, or leave it empty")
    if decision.loop and decision.category != "loop":
        raise ValueError(f"a loop goes with repair or leave, not with {value!r}")
    return replace(decision, text_sha256=decision.text_sha256.lower(), loop=decision.loop.capitalize())


def _unescape_cell(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and FORMULA_PATTERN.match(cell) else cell
