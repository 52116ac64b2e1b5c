"""Chooses the removal or repair of one document from its scan results and review decisions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from finepdfs_assets.settings.clean import CleanSettings
from finepdfs_assets.stages.clean.decisions import OTHER_LOOPS, Decision, DecisionType, select_effective_decision
from finepdfs_assets.stages.clean.loops import Loop
from finepdfs_assets.stages.clean.repair import select_automatic_repairs
from finepdfs_assets.stages.clean.templates import TemplateMatch


@dataclass(frozen=True)
class Action:
    action: Literal["remove", "repair"]
    reason: str
    evidence: Mapping[str, Any]
    loops: tuple[Loop, ...] = ()


def get_label_decision(decisions: Sequence[Decision]) -> Decision | None:
    """Return the `spam` or `useful` decision, or the `keep` decision that suppresses a `spam`."""
    label = select_effective_decision(decision for decision in decisions if decision.category == "label")
    if label and label.decision is DecisionType.SPAM:
        keep_decisions = (decision for decision in decisions if decision.decision is DecisionType.KEEP)
        return select_effective_decision(keep_decisions) or label
    return label


def get_loop_decision(signature: str, decisions: Sequence[Decision]) -> Decision | None:
    """Return the `repair` or `leave` decision that applies to the loop with `signature`."""
    return select_effective_decision(
        d for d in decisions if d.category == "loop" and d.loop in ("", signature, OTHER_LOOPS)
    )


def is_restored(decisions: Sequence[Decision]) -> bool:
    return any(decision.decision is DecisionType.KEEP for decision in decisions)


def choose_removal(
    decisions: Sequence[Decision],
    match: TemplateMatch | None,
    core_evidence: Mapping[str, Any] | None,
    settings: CleanSettings,
) -> Action | None:
    """Return the removal by review, template or core, if any. `core_evidence` describes the document's passed core."""
    if is_restored(decisions):
        return None
    if label := get_label_decision(decisions):
        return Action("remove", "reviewed_spam", label.to_evidence()) if label.decision is DecisionType.SPAM else None
    if match and settings.templates:
        return Action("remove", "template", {"template": match.template, "phrases": match.phrases})
    return Action("remove", "bucket_core", core_evidence) if core_evidence else None


def choose_repair(
    decisions: Sequence[Decision], loops: Sequence[Loop], character_count: int, settings: CleanSettings
) -> Action | None:
    if is_restored(decisions):
        return None
    automatic_loops = set(select_automatic_repairs(loops, character_count) if settings.repair_loops else ())
    selected_loops, review_evidence = [], {}
    for loop in loops:
        decision = get_loop_decision(loop.signature, decisions)
        if decision.decision is DecisionType.REPAIR if decision else loop in automatic_loops:
            selected_loops.append(loop)
            if decision:
                review_evidence[loop.signature] = decision.to_evidence()
    if not selected_loops:
        return None
    repeated_fraction = sum(loop.duplicate_length for loop in selected_loops) / character_count
    evidence = {"repeated_share": round(repeated_fraction, 4), "reviewed": review_evidence}
    reason = "document_loop" if automatic_loops.issuperset(selected_loops) else "reviewed_loop"
    return Action("repair", reason, evidence, tuple(selected_loops))
