import random

import pytest

from finepdfs_assets.corpus.document import Extraction, Page, PageRoute, Route
from finepdfs_assets.settings.ocr import OcrSettings
from finepdfs_assets.stages.ocr.outcome import Outcome, Status, assemble_document
from finepdfs_assets.stages.ocr.presets import compute_rolm_zoom, select_preset
from finepdfs_assets.stages.ocr.repetition import has_loop
from finepdfs_assets.stages.ocr.response_parsing import parse_doctags, parse_markdown
from tests.support import generate_prose


@pytest.mark.parametrize(
    "loop",
    [
        "The committee met on Monday.\nThe minutes were approved.\n" * 8,
        "very " * 60,
        "我们的生活" * 20,
        "x" * 351,
        (generate_prose(2, 3) + "\n") * 6,
        "| total | amount due |\n" * 80,
        ". " * 2000,
    ],
    ids=["alternating lines", "one word", "chinese", "one letter", "paragraph", "table row", "dots"],
)
def test_loops_are_detected_at_any_offset(loop):
    for seed in range(10):
        assert has_loop(generate_prose(seed)[: seed * 37] + loop + generate_prose(seed + 1)[: seed % 2 * 300])


@pytest.mark.parametrize(
    "text",
    [
        "I have read the conditions above and I agree to them. Signature, place and date\n" * 4,
        "Name: ______________ Date: __________\n" * 20,
        "| N/A | N/A | 0 | 0 |\n" * 30,
        "".join(f"Chapter {n} {'.' * 90} {n * 7}\n" for n in range(40)),
        "".join(f"Row {n}: no change in the reporting period\n" for n in range(60)),
        generate_prose(5, 200),
    ],
    ids=["four equal lines", "form", "table", "contents", "numbered rows", "prose"],
)
def test_legitimate_repetition_is_not_a_loop(text):
    assert not has_loop(f"Annex B\n{text}End.")


def test_doctags_are_converted_to_text():
    box = "<loc_1><loc_2><loc_3><loc_4>"
    response = (
        f"<doctag><page_header>{box}Report</page_header>"
        f"<section_header_level_1>{box}Rain</section_header_level_1>\n"
        f"<text>{box}If a < b, use <stdio.h>.</text>"
        f"<unordered_list><list_item>{box}one</list_item></unordered_list>"
        f"<picture>{box}<bar_chart><caption>{box}Figure 1</caption></picture>"
        f"<otsl>{box}<ched>Year<ched>mm<nl><fcel>2020<ecel><nl><caption>{box}Table 1</caption></otsl></doctag>"
    )
    table = "| Year | mm |\n|---|---|\n| 2020 |  |"
    expected = ["Rain", "If a < b, use <stdio.h>.", "- one", "Figure 1", "Table 1", table]
    assert parse_doctags(response).split("\n\n") == expected


def test_html_tables_are_converted_to_markdown():
    response = "![image](image_1.png)\n<table><tr><th>a|b</th><th>c</th></tr><tr><td>1 &lt; 2</td></tr></table>"
    assert parse_markdown(response) == "| a\\|b | c |\n|---|---|\n| 1 < 2 |  |"


def test_image_sizes_match_the_published_pipeline():
    assert round(595.28 * compute_rolm_zoom(595.28, 841.89)) == 896
    assert round(612 * compute_rolm_zoom(612, 792)) == 980
    rng = random.Random(0)
    for width, height in ((rng.uniform(20, 14_400), rng.uniform(20, 14_400)) for _ in range(500)):
        assert 0 < width * height * compute_rolm_zoom(width, height) ** 2 <= 2048 * 28 * 28 + 1


def test_extractor_names_the_model_that_has_no_preset():
    assert select_preset(OcrSettings(model="lightonai/LightOnOCR-2-1B")).prompt == ""
    fallback_preset = select_preset(OcrSettings(model="/models/olmOCR-2"))
    assert (fallback_preset.extractor, fallback_preset.compute_zoom) == ("olmOCR-2", compute_rolm_zoom)


def create_extraction(*texts):
    """Return an extraction in which None is a page that was routed to OCR."""
    routes = [PageRoute(n, Route.SCAN if text is None else Route.TEXT, 0, "") for n, text in enumerate(texts, 1)]
    return Extraction(tuple(Page(n, text, "pymupdf") for n, text in enumerate(texts, 1) if text), tuple(routes))


def test_pages_are_merged_in_page_order():
    outcomes = [Outcome(4, Status.TEXT, "d", "x"), Outcome(3, Status.BLANK), Outcome(1, Status.TEXT, "a", "x")]
    assembly = assemble_document(create_extraction(None, "b", None, None), outcomes)
    assert [(page.number, page.text) for page in assembly.pages] == [(1, "a"), (2, "b"), (4, "d")]
    assert (assembly.outcome, assembly.gaps) == ("kept", ())


def test_document_is_kept_only_with_most_of_its_text():
    page = generate_prose(1)
    assert assemble_document(create_extraction(page, None), []).reason == "needs_ocr"
    assert assemble_document(create_extraction("Title", "Imprint", "Contents", None), []).outcome == "waiting"
    assert [gap.number for gap in assemble_document(create_extraction(page, None, page), []).gaps] == [2]
    for status, outcome in ((Status.WAITING, "waiting"), (Status.FAILED, "failed")):
        assert assemble_document(create_extraction(page, None), [Outcome(2, status, characters=100)]).outcome == "kept"
        assert (
            assemble_document(create_extraction(page, None), [Outcome(2, status, characters=9000)]).outcome == outcome
        )


def test_document_without_text_is_dropped_with_the_page_reason():
    assert assemble_document(create_extraction(None), [Outcome(1, Status.BLANK)]).reason == "no_text"
    assembly = assemble_document(create_extraction(None), [Outcome(1, Status.DROPPED, reason="ocr_loop")])
    assert (assembly.outcome, assembly.reason) == ("dropped", "ocr_loop")
