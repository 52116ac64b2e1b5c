"""What the review page retains across rewrites, tabs and reloads, in a real browser."""

import shutil

import pytest

from finepdfs_assets import api
from finepdfs_assets.operations.review.restore import record_restores
from finepdfs_assets.stages.clean.decisions import parse_decisions
from tests.operations.review.corpora import read_changes, submit_decisions
from tests.operations.review.test_report import page  # noqa: F401


@pytest.fixture
def browser_context(page):  # noqa: F811
    """Provide one browser profile, whose tabs share their localStorage."""
    context = page.context.browser.new_context()
    context.set_default_timeout(60_000)
    errors = []
    context.on("weberror", lambda error: errors.append(error.error))
    yield context
    assert not errors


def open_report(browser_context, corpus):
    tab = browser_context.new_page()
    tab.goto((corpus / "review/report.html").as_uri())
    return tab


def click_decision(tab, id, decision):
    tab.locator(f'.choice[data-id="{id}"] button[value={decision}]').first.click()


def export_csv(tab, expected_count):
    with tab.expect_download() as download:
        tab.get_by_role("button", name=f"Export {expected_count} decision").click()
    return download.value.path().read_text("utf-8")


def parse_export(text):
    return {decision.id: decision.decision for decision in parse_decisions(text.encode(), "export")}


def get_focused_id(tab):
    return tab.locator("article:focus .choice").get_attribute("data-id")


def test_decisions_survive_a_second_tab_and_a_rewrite_until_they_are_applied(corpus, browser_context):
    first, second, third = (card.id for card in submit_decisions(corpus, max_cards=5).selection.candidates[:3])
    tab, other_tab = (open_report(browser_context, corpus) for _ in range(2))
    click_decision(tab, first, "spam")
    click_decision(other_tab, second, "useful")
    exported = export_csv(tab, 2)
    click_decision(other_tab, third, "spam")

    submit_decisions(
        corpus, "decision,id\nspam,text-1", languages=["deu_Latn"]
    )  # the new page has none of the three cards
    tab.reload()
    assert parse_export(export_csv(tab, 3)) == {first: "spam", second: "useful", third: "spam"}

    click_decision(other_tab, second, "spam")
    submit_decisions(corpus, exported, max_cards=5)
    with api.open_build_context(corpus, "a test") as context:
        record_restores(context.corpus, [first])
    submit_decisions(corpus, max_cards=5)
    tab.reload()
    exported = export_csv(tab, 2)
    assert parse_export(exported) == {second: "spam", third: "spam"}
    submit_decisions(corpus, exported, max_cards=5)
    assert read_changes(corpus).keys() & {first, second, third} == {second, third}
    tab.reload()
    assert tab.locator("#export").is_disabled()


def test_reviewer_name_and_keyboard_position_survive_export_and_reload(corpus, browser_context):
    ids = [card.id for card in submit_decisions(corpus, max_cards=20).selection.candidates]
    tab = open_report(browser_context, corpus)
    tab.keyboard.type("j" * 10 + "1")
    tab.get_by_label("Your name").fill("Zoë")
    export_csv(tab, 1)
    assert get_focused_id(tab) == ids[10]
    tab.keyboard.type("2")
    open_report(browser_context, corpus).keyboard.type("kkk")
    tab.reload()
    assert get_focused_id(tab) == ids[11]
    assert 0 < tab.locator("article:focus").bounding_box()["y"] < tab.viewport_size["height"]
    assert [decision.reviewer for decision in parse_decisions(export_csv(tab, 2).encode(), "export")] == ["Zoë"] * 2


def test_corpora_do_not_share_decisions_and_a_moved_corpus_can_recover_them(
    corpus, base_corpus, browser_context, tmp_path
):
    submit_decisions(corpus, max_cards=5)
    click_decision(open_report(browser_context, corpus), "ebook", "useful")
    moved_corpus = corpus.rename(tmp_path / "moved")
    submit_decisions(shutil.copytree(base_corpus, corpus), max_cards=5)  # another corpus at the same path
    tab = open_report(browser_context, corpus)
    assert tab.locator("#export").is_disabled() and tab.locator("#transfer").is_hidden()

    submit_decisions(moved_corpus, max_cards=5)
    tab = open_report(browser_context, moved_corpus)
    assert tab.locator("#export").is_disabled()
    tab.get_by_role("button", name="Move 1 decision here").click()
    assert parse_export(export_csv(tab, 1)) == {"ebook": "useful"}


def test_full_storage_shows_a_warning_and_export_still_works(corpus, browser_context):
    submit_decisions(corpus, max_cards=5)
    tab = open_report(browser_context, corpus)
    tab.evaluate(
        "for (let size = 2 ** 23; size >= 1; size /= 2) try { localStorage.setItem(size, 'x'.repeat(size)) } catch {}"
    )
    click_decision(tab, "ebook", "useful")
    assert tab.get_by_role("alert").is_visible()
    assert parse_export(export_csv(tab, 1)) == {"ebook": "useful"}


def test_decision_that_is_already_recorded_is_exported_only_once(corpus, browser_context):
    bucket = submit_decisions(corpus, max_cards=5).selection.buckets[0]["bucket"]
    submit_decisions(corpus, f"decision,id\nreject,{bucket}", max_cards=5)
    tab = open_report(browser_context, corpus)
    click_decision(tab, bucket, "reject")
    submit_decisions(corpus, export_csv(tab, 1), max_cards=5)
    tab.reload()
    assert tab.locator("#export").is_disabled()
