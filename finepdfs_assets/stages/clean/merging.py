"""Merges new review decisions into the stored ones.

The stored file has no order: `keep` overrides every other row, and a `leave` for all loops overrides a `repair` for
one. A merge therefore rewrites the stored rows that would override a newer decision, and preserves the rest of their
effect.
"""

from collections.abc import Sequence
from dataclasses import replace

from finepdfs_assets.stages.clean.actions import get_label_decision, get_loop_decision, is_restored
from finepdfs_assets.stages.clean.decisions import OTHER_LOOPS, RESTORE_NOTE, Decision, DecisionIndex, DecisionType

EDITING_TYPES = (DecisionType.SPAM, DecisionType.REPAIR)


def merge_decisions(old: Sequence[Decision], new: Sequence[Decision]) -> list[Decision]:
    """Replace each decision in `old` that `new` updates. A model's decision never replaces a person's."""
    new_index = DecisionIndex(new)
    retained = [
        old_decision
        for old_decision in _narrow_leave_decisions(_split_restores(old, new_index), new_index)
        if not any(
            new_decision.loop in ("", old_decision.loop) for new_decision in _find_updates(new_index, old_decision)
        )
    ]
    return list(dict.fromkeys([*retained, *new]))


def find_restore_overrides(old: Sequence[Decision], new: Sequence[Decision]) -> list[Decision]:
    """Return the decisions in `new` that remove or repair what a restore in `old` protects."""
    old_index, merged_index = DecisionIndex(old), DecisionIndex(merge_decisions(old, new))
    return [
        decision
        for decision in dict.fromkeys(filter(_is_manual_edit, new))
        if any(_is_restore_for(old_decision, decision.category) for old_decision in _find_related(old_index, decision))
        and _is_blocked(old_index, decision)
        and not _is_blocked(merged_index, decision)
    ]


def _split_restores(old: Sequence[Decision], new_index: DecisionIndex) -> list[Decision]:
    """Replace each `keep` that a new decision overrides with `useful` and `leave`, which together have its effect.

    The `spam` and `repair` rows that the `keep` suppressed are deleted, so that they don't take effect again.
    """
    overridden = []
    for keep in (decision for decision in old if decision.decision is DecisionType.KEEP):
        updates = _find_related(new_index, keep)
        if any(map(_is_manual_edit, updates)) and not is_restored(updates):
            overridden.append(keep)
    overridden_index = DecisionIndex(overridden)
    decisions = [
        decision
        for decision in old
        if decision.decision not in (DecisionType.KEEP, *EDITING_TYPES) or not _find_related(overridden_index, decision)
    ]
    for keep in overridden:
        note = keep.note if keep.note.startswith(RESTORE_NOTE) else f"{RESTORE_NOTE} {keep.note}".strip()
        decisions.append(replace(keep, decision=DecisionType.USEFUL, note=note))
        decisions.append(replace(keep, decision=DecisionType.LEAVE, note=note))
    return decisions


def _narrow_leave_decisions(old: Sequence[Decision], new_index: DecisionIndex) -> list[Decision]:
    """Limit a `leave` for all loops to `OTHER_LOOPS` when a new decision repairs a loop.

    The `repair` rows that the `leave` suppressed are deleted, so that they don't take effect again.
    """
    narrowed = {
        old_decision
        for old_decision in old
        if old_decision.decision is DecisionType.LEAVE and not old_decision.loop
        if any(new_decision.decision is DecisionType.REPAIR for new_decision in _find_updates(new_index, old_decision))
    }
    narrowed_index = DecisionIndex(narrowed)
    return [
        replace(old_decision, loop=OTHER_LOOPS) if old_decision in narrowed else old_decision
        for old_decision in old
        if old_decision.decision is not DecisionType.REPAIR or not _find_updates(narrowed_index, old_decision)
    ]


def _is_manual_edit(decision: Decision) -> bool:
    return decision.decision in EDITING_TYPES and not decision.model_labelled


def _find_related(index: DecisionIndex, decision: Decision) -> list[Decision]:
    """Return the decisions in `index` that are about the same document or bucket as `decision`."""
    return [
        other
        for other in index.find_by_id_or_hash(decision.id, decision.text_sha256)
        if not other.text_sha256 or decision.matches_document(other.id, other.url, other.text_sha256)
    ]


def _find_updates(index: DecisionIndex, old_decision: Decision) -> list[Decision]:
    """Return the decisions in `index` that have the category of `old_decision` and may replace it."""
    return [
        new_decision
        for new_decision in _find_related(index, old_decision)
        if new_decision.category == old_decision.category
        and (old_decision.model_labelled or not new_decision.model_labelled)
    ]


def _is_restore_for(decision: Decision, category: str) -> bool:
    return decision.decision is DecisionType.KEEP or (
        decision.category == category and decision.note.startswith(RESTORE_NOTE)
    )


def _is_blocked(index: DecisionIndex, edit: Decision) -> bool:
    """Return whether a decision in `index` prevents all or part of `edit`, a `spam` or `repair` decision."""
    related = _find_related(index, edit)
    effective_decision = (
        get_label_decision(related) if edit.category == "label" else get_loop_decision(edit.loop, related)
    )
    return is_restored(related) or (effective_decision is not None and effective_decision.decision not in EDITING_TYPES)
