"""Decisions and restores in any order."""

import random
from dataclasses import dataclass, field

import pytest
from click.testing import CliRunner

from finepdfs_assets import api
from finepdfs_assets.cli import main
from finepdfs_assets.operations.build import build_corpus
from finepdfs_assets.settings.clean import CleanSettings
from finepdfs_assets.stages.clean.actions import choose_removal, choose_repair
from finepdfs_assets.stages.clean.decisions import (
    Decision,
    DecisionIndex,
    DecisionType,
    format_decisions,
    parse_decisions,
)
from finepdfs_assets.stages.clean.loops import Loop
from finepdfs_assets.stages.clean.merging import find_restore_overrides, merge_decisions
from finepdfs_assets.stages.clean.templates import TemplateMatch
from tests.operations.review.corpora import read_changes, submit_decisions
from tests.operations.review.test_workflow import approve_ad_bucket, get_core_removals

DOCUMENT = ("x", "https://example.org/x.pdf", "a" * 64)
LOOPS = [Loop(0, 100, 9000, 90, "L1"), Loop(9000, 9050, 9150, 3, "L2")]  # only L1 is repaired without review
SETTINGS = CleanSettings()
REMOVED = "removed"


def compute_outcome(decisions, matches_template=False):
    """Return REMOVED or the signatures of the repaired loops, after a round trip through the stored format."""
    decisions = DecisionIndex(parse_decisions(format_decisions(decisions), "stored")).get_document_decisions(*DOCUMENT)
    if choose_removal(decisions, TemplateMatch("ebook", ()) if matches_template else None, None, SETTINGS):
        return REMOVED
    repair = choose_repair(decisions, LOOPS, 10_000, SETTINGS)
    return {loop.signature for loop in repair.loops} if repair else set()


@dataclass
class ReferenceModel:
    """For the removal and for each loop: a person's last decision applies, else a model's last, else the default."""

    defaults: dict
    person_outcomes: dict = field(default_factory=dict)
    model_outcomes: dict = field(default_factory=dict)
    restored_targets: set = field(default_factory=set)
    has_restore: bool = False
    has_confirmation: bool = False
    """Whether a person's `useful` or `leave` follows the restore, and so may have replaced it."""

    def apply_decision(self, decision):
        """Return whether `decision` reverses the effect of a restore."""
        loops = [decision.loop] if decision.loop else ["L1", "L2"]
        targets = {"label": [REMOVED], "loop": loops, "keep": list(self.defaults)}[decision.category]
        is_edit = decision.decision in (DecisionType.SPAM, DecisionType.REPAIR)
        outcomes = self.model_outcomes if decision.model_labelled else self.person_outcomes
        outcomes.update(dict.fromkeys(targets, is_edit))
        if decision.decision is DecisionType.KEEP:
            self.restored_targets, self.has_restore, self.has_confirmation = set(targets), True, False
        elif not is_edit and not decision.model_labelled:
            self.has_confirmation = True
        if not is_edit or decision.model_labelled or not self.restored_targets.intersection(targets):
            return False
        self.restored_targets.difference_update(targets)
        return True

    def get_outcome(self):
        outcomes = self.defaults | self.model_outcomes | self.person_outcomes
        return REMOVED if outcomes[REMOVED] else {target for target, is_applied in outcomes.items() if is_applied}


def generate_decision(rng):
    decision_type = rng.choice(
        [DecisionType.SPAM, DecisionType.USEFUL, DecisionType.REPAIR, DecisionType.LEAVE, DecisionType.KEEP]
    )
    if decision_type is DecisionType.KEEP:
        return Decision(decision_type, *DOCUMENT, note="restored; was template")
    return Decision(
        decision_type,
        *rng.choice([DOCUMENT, DOCUMENT[:1]]),
        loop=rng.choice(["", "L1", "L2"]) if decision_type in (DecisionType.REPAIR, DecisionType.LEAVE) else "",
        reviewer=rng.choice(["", "Ada", "Ada", "model:small"]),
    )


def test_any_order_of_decisions_and_restores_matches_the_reference_model():
    rng = random.Random(0)
    for _ in range(600):
        matches_template = rng.random() < 0.5
        model = ReferenceModel({REMOVED: matches_template, "L1": True, "L2": False})
        stored, history = [], []
        for _ in range(8):
            history.append(decision := generate_decision(rng))
            reverses_restore = model.apply_decision(decision)
            overrides = find_restore_overrides(stored, [decision])
            stored = merge_decisions(stored, [decision])
            assert compute_outcome(stored, matches_template) == model.get_outcome(), history
            if reverses_restore and not model.has_confirmation:
                assert overrides == [decision], history
            if overrides:
                assert reverses_restore or (decision.decision is DecisionType.REPAIR and model.has_restore), history
            assert set(merge_decisions(stored, stored)) == set(stored), history
            assert not find_restore_overrides(stored, stored), history


def test_merge_into_a_contradictory_file_changes_only_the_decided_category():
    rng = random.Random(0)
    for _ in range(1500):
        stored = [generate_decision(rng) for _ in range(rng.randint(1, 6))]
        before = compute_outcome(stored)
        after = compute_outcome(merge_decisions(stored, [Decision(DecisionType.REPAIR, *DOCUMENT, loop="L2")]))
        assert after == (REMOVED if before == REMOVED else before | {"L2"}), stored
        if before != REMOVED:
            removed = merge_decisions(stored, [Decision(DecisionType.SPAM, *DOCUMENT)])
            assert compute_outcome(removed) == REMOVED, stored
            assert compute_outcome(merge_decisions(removed, [Decision(DecisionType.USEFUL, *DOCUMENT)])) == before, (
                stored
            )


@pytest.mark.parametrize(
    ("stored_rows", "expected"),
    [
        ("spam,x\nkeep,x", set()),
        ("keep,x\nspam,x\nrepair,x", set()),
        ("leave,x\nrepair,x,L2", set()),
        ("repair,x\nleave,x,L1", {"L2"}),
        ("spam,x\nrepair,x", REMOVED),
    ],
)
def test_row_order_in_a_stored_file_has_no_effect(stored_rows, expected):
    stored = parse_decisions(f"decision,id,loop\n{stored_rows}".encode(), "stored")
    for decisions in (stored, stored[::-1], merge_decisions(stored, [Decision(DecisionType.SPAM, "unrelated")])):
        assert compute_outcome(decisions) == expected


@pytest.fixture
def run_command(corpus, monkeypatch):
    monkeypatch.setattr(api, "rebuild_corpus", build_corpus)

    def invoke_cli(*arguments):
        result = CliRunner().invoke(main, [*map(str, arguments), "--corpus", str(corpus)], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.output

    return invoke_cli


def test_repair_after_restore_retains_the_document_and_an_old_export_lists_its_overrides(corpus, run_command, tmp_path):
    (old_export := tmp_path / "old.csv").write_text("decision,id\nspam,captions\nspam,ad-1\nspam,ad-2\n")
    assert "overrides" not in run_command("review", old_export)
    run_command("restore", "captions", "ad-1")
    submit_decisions(corpus, "decision,id\nrepair,captions")
    assert read_changes(corpus)["captions"]["action"] == "repair"

    assert [line.strip() for line in run_command("review", old_export).splitlines() if "overrides" in line] == [
        "`spam` overrides the restore of captions",
        "`spam` overrides the restore of ad-1",
    ]
    assert read_changes(corpus)["captions"]["action"] == "remove"


def test_restored_sample_document_does_not_count_as_spam(corpus, run_command):
    _, sample_ids = approve_ad_bucket(corpus)
    submit_decisions(corpus, "decision,id\n" + "".join(f"spam,{id}\n" for id in sample_ids))
    core_size = len(get_core_removals(corpus))
    assert core_size > 10
    assert f"no longer passes: {core_size}." in run_command("restore", sample_ids[0])
    assert not get_core_removals(corpus)
    assert "Spam in its sample: 39 of 40" in submit_decisions(corpus).notes[0]
