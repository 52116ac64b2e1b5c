"""The review report in a real browser, and the model reviewer."""

import json
import os
import shutil

import pytest

from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.operations.report.page import write_report
from tests.operations.review.corpora import CAPTION, MARKUP_ID, MARKUP_TEXT, read_changes, submit_decisions
from tests.stages.ocr.server import ScriptedChatServer, send_error_status, stream_text


@pytest.fixture
def page():
    if not (chromium := shutil.which("chromium")) and not os.environ.get("CI"):
        pytest.skip("needs chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, timeout=120_000)
        page = browser.new_page()
        page.set_default_timeout(120_000)
        yield page
        browser.close()


def test_decisions_made_in_the_browser_change_the_next_build(corpus, page):
    selection = submit_decisions(corpus, max_cards=300).selection
    errors = []
    page.on("pageerror", lambda error: errors.append(error))
    page.goto((corpus / "review/report.html").as_uri())
    assert page.locator("#export").is_disabled()

    markup_card = page.locator("#candidates article", has_text=MARKUP_TEXT)
    markup_card.get_by_role("radio", name="Spam").click()
    page.locator("#removed article", has_text="gasket").get_by_role("radio", name="Useful").click()
    page.locator("#loops article", has_text=CAPTION).get_by_role("radio", name="Repair").click()
    page.locator("#candidates article").first.focus()
    page.keyboard.type("j1")
    for _ in range(2):  # a second click clears the decision
        page.locator("#buckets").get_by_role("radio", name="Approve").first.click()
    page.reload()
    page.get_by_label("Your name").fill('Zoë "Z", 1st')
    with page.expect_download() as download:
        page.get_by_role("button", name="Export 4 decisions").click()
    assert (page.title(), page.locator("img").count(), errors) == ("Review of the cleaned copy", 0, [])

    submit_decisions(corpus, download.value.path().read_text("utf-8"))
    assert read_changes(corpus).keys() == {"ebook", "loop", "captions", MARKUP_ID, selection.candidates[1].id}
    assert json.loads(read_changes(corpus)[MARKUP_ID]["evidence_json"])["reviewer"] == 'Zoë "Z", 1st'


def test_reports_list_what_reviewers_removed_random_members_and_any_requested_document(corpus):
    submit_decisions(corpus, "decision,id,reviewer,note\nspam,ad-7,Kim,sells rings")
    selection = submit_decisions(corpus, max_cards=5, query="TEXT-14").selection
    assert [card.id for card in selection.reviewed_spam] == ["ad-7"]
    assert (len(selection.found), selection.totals["found"]) == (5, 11)
    largest = max(selection.buckets, key=lambda bucket: bucket["undecided"])
    assert len(largest["examples"]) == 2 and 28 <= len(largest["random"]) <= 30
    review_page = (corpus / "review/report.html").read_text()
    assert "Found <small>5 of 11" in review_page and "removed by a reviewer (Kim)" in review_page
    write_report(Corpus.open(corpus), 0)
    assert "<td>Kim</td><td>sells rings</td>" in (corpus / "report.html").read_text()


def test_decided_items_are_not_listed_again(corpus):
    first = submit_decisions(corpus).selection
    assert {card.id for card in first.loops} == {"loop", "captions"}
    assert {card.id for card in first.removed} == {"ebook", "report"}
    assert sum(card.id.startswith("ad-") for card in first.candidates[:50]) >= 45
    top_candidate_id = first.candidates[0].id
    second = submit_decisions(corpus, f"decision,id\nuseful,{top_candidate_id}\nleave,loop\nspam,ebook").selection
    assert top_candidate_id not in {card.id for card in second.candidates}
    assert [card.id for card in (*second.removed, *second.loops)] == ["report", "captions"]
    assert "loop" not in read_changes(corpus)


def test_report_can_be_limited_to_a_language(corpus):
    assert [card.id for card in submit_decisions(corpus, languages=["deu_Latn"]).selection.candidates] == ["german"]
    with pytest.raises(FinepdfsError, match="no language German"):
        submit_decisions(corpus, languages=["German"])


def send_review_response(handler):
    prompt = handler.body["messages"][0]["content"]
    if "Der Fluss" in prompt:
        return send_error_status(400)(handler)
    if "REPAIR" in prompt:
        return stream_text("Repair." if CAPTION in prompt else "UNSURE")(handler)
    return stream_text("**SPAM**" if "save money" in prompt else "not SPAM")(handler)


def test_model_decisions_are_marked_and_never_override_a_person(corpus, build):
    with pytest.raises(FinepdfsError, match=r"clean\.reviewer_url"):
        submit_decisions(corpus, with_model=True)
    with ScriptedChatServer(default=send_review_response, models=["judge"]) as server:
        build(corpus, **{"clean.reviewer_url": server.url, "clean.reviewer_model": "judge"})
        result = submit_decisions(corpus, "decision,id\nuseful,ad-0", max_cards=300, with_model=True)
    changes_by_id = read_changes(corpus)
    assert changes_by_id.keys() == {"ebook", "report", "loop", "captions", *(f"ad-{number}" for number in range(1, 90))}
    assert json.loads(changes_by_id["ad-1"]["evidence_json"]) == {
        "reviewer": "model:judge",
        "model_labelled": True,
        "note": "",
    }
    assert "ad-1" in {card.id for card in result.selection.removed}
    submit_decisions(corpus, "decision,id\nuseful,ad-1")
    assert "ad-1" not in read_changes(corpus)
