"""`finepdfs report`, in a real browser."""

import shutil

import pymupdf
import pytest
from playwright.sync_api import expect, sync_playwright

from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.operations.report.images import _render_jpeg
from finepdfs_assets.operations.report.page import write_report
from tests.support import generate_prose, make_pdf

BROWSER = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")


@pytest.mark.skipif(not BROWSER, reason="needs Chromium on the PATH")
def test_page_is_self_contained_and_escapes_documents(corpus):
    address = (corpus / write_report(Corpus.open(corpus), 5)).as_uri()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=BROWSER, args=["--disable-background-networking"])
        page, requested = browser.new_page(), []
        page.on("request", lambda request: requested.append(request.url))
        page.goto(address)
        assert [url for url in requested if not url.startswith("data:")] == [address]
        assert (page.locator("script").count(), page.locator("h4 i, dd b, pre *").count()) == (1, 0)
        assert "</pre><script>document.title='run'</script>" in page.inner_text("#kept-eng_Latn")
        assert page.locator("tr", has_text="eng_Latn").first.inner_text().split()[:5] == [
            "eng_Latn",
            "5",
            "2",
            "0",
            "3",
        ]
        page.click("a:text('near_duplicate')")
        sample = page.locator(":target article")
        assert "a near copy of 2024/Café report.pdf" in sample.inner_text()
        assert sample.locator("img").evaluate("image => image.naturalHeight") == 1000
        image, text = sample.locator("img").bounding_box(), sample.locator("pre").bounding_box()
        assert image["x"] + image["width"] <= text["x"]
        assert sample.locator("pre").inner_text().startswith(generate_prose(1)[:40])
        browser.close()


@pytest.mark.skipif(not BROWSER, reason="needs Chromium on the PATH")
def test_any_input_can_be_found_and_samples_state_their_group_size(corpus):
    address = (corpus / write_report(Corpus.open(corpus), 1, ["SHORT, again"])).as_uri()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=BROWSER, args=["--disable-background-networking"])
        page = browser.new_page()
        page.goto(address)

        def search_rows(query, expected_count):
            page.get_by_label("Find a document").fill(query)
            expect(page.locator("#result-count")).to_have_text(f"Showing {expected_count} of {expected_count}.")
            return page.inner_text("#results")

        assert "eng_Latn\tkept" in search_rows("CAFE\u0301 rep", 1)
        all_rows = search_rows("e", 7)
        assert "failed: corrupt" in all_rows and "kept; repaired in cleaned: document_loop" in all_rows
        assert "<b>markup</b>" in all_rows and "bob" not in all_rows
        assert "(1 of 3)" in page.inner_text("#kept-eng_Latn h3")
        assert "short, again.pdf" in page.inner_text("section.found h4")
        assert "Repaired in cleaned: document_loop (1 of 1)" in page.inner_text("body")
        browser.close()
    with pytest.raises(FinepdfsError, match="No input"):
        write_report(Corpus.open(corpus), 1, ["absent.pdf"])


def test_it_shows_no_address_and_stays_out_of_the_datasets(corpus):
    write_report(Corpus.open(corpus), 5)
    page = (corpus / "report.html").read_text()
    assert not [secret for secret in ("ann@uni.edu", "bob@x.org", "bob:secret", str(corpus)) if secret in page]
    assert not list((corpus / "datasets").rglob("*.html"))


@pytest.mark.parametrize("rotation", [0, 90])
def test_an_address_is_painted_over_in_the_page_image(rotation):
    def count_dark_pixels(text):
        with pymupdf.open(stream=make_pdf(None, text)) as document:
            document[0].set_rotation(rotation)
            samples = pymupdf.Pixmap(_render_jpeg(document.tobytes(), 1)).samples
        return {box for box, value in enumerate(samples[::3]) if value < 128}

    address, other = count_dark_pixels("annie.lee@uni.edu"), count_dark_pixels("annie.lee&uni.edu")
    assert len(address) > 4 * len(other)
    assert len(other - address) < len(other) / 20


def test_missing_source_omits_only_the_images(tmp_path, build):
    make_pdf(tmp_path / "pdfs" / "a.pdf", generate_prose(1))
    context = build(tmp_path / "corpus", tmp_path / "pdfs", **{"ocr.engine": "none"})
    shutil.rmtree(tmp_path / "pdfs")
    write_report(context.corpus, 3)
    page = (tmp_path / "corpus" / "report.html").read_text()
    assert "no image" in page
    assert generate_prose(1)[:40] in page


def test_a_corpus_that_was_never_built(tmp_path):
    write_report(Corpus.open(tmp_path, create=True), 3)
    assert "No datasets have been built yet" in (tmp_path / "report.html").read_text()
