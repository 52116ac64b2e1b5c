"""Verifies that a source file and its changes produce a cleaned file, and that the changes are reversible."""

import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle, pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from finepdfs_assets.stages.clean.loops import iter_paragraphs
from finepdfs_assets.stages.clean.repair import has_same_paragraphs, remap_page_ends, remove_spans, restore_spans
from finepdfs_assets.steps.clean.tables import compute_sha256

Row = Mapping[str, Any]


def verify_changes(source: pa.Table, cleaned: pa.Table, changes: Sequence[Row]) -> list[str]:
    """Return a description of each problem, with the document id. The list is empty if `cleaned` is correct."""
    changed_rows = [change["source_row"] for change in changes]
    if not all(a < b for a, b in pairwise([-1, *changed_rows, len(source)])):
        return ["`source_row` values of the changes are repeated, unsorted or out of range"]
    is_kept, is_unchanged = np.ones(len(source), bool), np.ones(len(source), bool)
    is_kept[[change["source_row"] for change in changes if change["action"] == "remove"]] = False
    is_unchanged[changed_rows] = False
    if len(cleaned) != is_kept.sum() or not cleaned.schema.equals(source.schema):
        return [f"the copy should have {is_kept.sum()} rows with the source's columns, and has {len(cleaned)}"]
    problems = list(_find_differences(source.filter(is_unchanged), cleaned.filter(is_unchanged[is_kept])))
    cleaned_indices = np.cumsum(is_kept) - 1
    for row_index, change in zip(changed_rows, changes, strict=True):
        [before] = source.slice(row_index, 1).to_pylist()
        after = cleaned.slice(cleaned_indices[row_index], 1).to_pylist()[0] if is_kept[row_index] else None
        if problem := _check_change(before, after, change):
            problems.append(f"{before['id']}: {problem}")
    return problems


def _find_differences(source: pa.Table, cleaned: pa.Table) -> Iterator[str]:
    for name in source.column_names:
        if not source[name].equals(cleaned[name]):
            for id, before, after in zip(source["id"], source[name], cleaned[name], strict=True):
                if not _is_equal(before.as_py(), after.as_py()):
                    yield f"{id}: its {name} differs, and no change accounts for that"


def _check_change(before: Row, after: Row | None, change: Row) -> str | None:
    text = before["text"]
    if (before["id"], compute_sha256(text)) != (change["id"], change["text_sha256_before"]):
        return "the source is not the text that was planned for"
    if not _is_equal({**json.loads(change["original_metadata_json"]), "text": text}, before):
        return "its original metadata is not the source's"
    if after is None:
        return None
    spans = [(span["start"], span["end"]) for span in change["spans"]]
    if not all(a <= b for a, b in pairwise([0, *(offset for span in spans for offset in span), len(text)])):
        return "its spans overlap or exceed the text"
    if not all(_is_copy_of_witness(text, span) for span in change["spans"]):
        return "a span is not a copy of its witness"
    edits = {"text": remove_spans(text, spans), "page_ends": remap_page_ends(text, before["page_ends"], spans)}
    if (
        not _is_equal({**before, **edits, "token_count": None}, after)
        or compute_sha256(after["text"]) != change["text_sha256_after"]
    ):
        return "the repaired row is not the result of the plan"
    if not has_same_paragraphs(text, after["text"]):
        return "the repair loses a paragraph"
    if restore_spans(after["text"], spans, [text[start:end] for start, end in spans]) != text:
        return "the repair can't be undone"
    return None


def _is_copy_of_witness(text: str, span: Row) -> bool:
    witness = list(iter_paragraphs(text[span["witness_start"] : span["witness_end"]]))
    copies = zip(iter_paragraphs(text[span["start"] : span["end"]]), cycle(witness))
    return bool(witness) and span["witness_end"] == span["start"] and all(a == b for a, b in copies)


def _is_equal(first: Any, second: Any) -> bool:
    """Compare two JSON values, treating NaN, which an imported score may be, as equal to itself."""
    return first == second or json.dumps(first, sort_keys=True) == json.dumps(second, sort_keys=True)
