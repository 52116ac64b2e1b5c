import pymupdf
import pytest

from finepdfs_assets.corpus.document import Route
from finepdfs_assets.errors import DocumentError
from finepdfs_assets.stages.extract.containers import MAX_NESTING_DEPTH, open_container
from tests.stages.extract.route.pages import PROSE, create_prose_document, extract_document, rasterize_document

PLACEHOLDER = "For the best experience, open this file in Adobe Reader."
ENGLISH, GERMAN = (create_prose_document(language).tobytes(deflate=True) for language in ("English", "German"))


def create_cover(text=PLACEHOLDER):
    document = pymupdf.open()
    document.new_page().insert_textbox((72, 72, 500, 400), text)
    return document


def create_portfolio(*members, cover=PLACEHOLDER):
    document = create_cover(cover)
    document.xref_set_key(document.pdf_catalog(), "Collection", "<</Type/Collection>>")
    for index, member in enumerate(members):
        document.embfile_add(f"{index}.pdf", member)
    return document.tobytes()


def get_failure(data, **settings):
    with pytest.raises(DocumentError) as caught:
        extract_document(data, **settings)
    return caught.value.reason


def test_portfolio_gives_each_member_once_and_reports_broken_ones():
    extraction = extract_document(create_portfolio(ENGLISH, b"a,b", b"%PDF-1.4", create_portfolio(GERMAN, ENGLISH)))
    assert [route.route for route in extraction.routes] == [Route.TEXT, Route.LOST, Route.TEXT]
    assert [(page.number, page.text[:9]) for page in extraction.pages] == [(1, "The river"), (3, "Der Fluss")]


def test_real_cover_is_kept():
    assert len(extract_document(create_portfolio(GERMAN, cover=PROSE["English"])).pages) == 2


def test_embedded_scan_is_rendered_under_its_page_number():
    data = create_portfolio(GERMAN, rasterize_document(create_prose_document()).tobytes(deflate=True))
    assert [route.number for route in extract_document(data).routes if route.needs_ocr] == [2]
    page = open_container(data)[1]
    assert page.get_images() and not page.get_text()


def test_limits_apply_to_all_members_together():
    assert get_failure(create_portfolio(ENGLISH, GERMAN), limits={"pages": 1}) == "too_many_pages"
    padded = [member + b"\n" * 600_000 for member in (ENGLISH, GERMAN)]
    assert get_failure(create_portfolio(*padded), limits={"file_mb": 1}) == "too_large"
    data = ENGLISH
    for _ in range(MAX_NESTING_DEPTH + 1):
        data = create_portfolio(data)
    assert get_failure(data) == "too_large"


def test_cycle_in_file_tree_ends():
    document = pymupdf.open(stream=create_portfolio(ENGLISH))
    catalog, node = document.pdf_catalog(), document.get_new_xref()
    names = document.xref_get_key(catalog, "Names/EmbeddedFiles/Names")[1]
    document.update_object(node, f"<</Kids[{node} 0 R]/Names{names}>>")
    document.xref_set_key(catalog, "Names/EmbeddedFiles", f"{node} 0 R")
    assert len(extract_document(document).pages) == 1


def test_portfolio_without_pdfs_fails():
    assert get_failure(create_portfolio(b"a,b")) == "not_a_pdf"


def test_only_xfa_placeholder_fails():
    placeholder, static_form = create_cover(), create_cover(PROSE["English"])
    for document in (placeholder, static_form):
        document.xref_set_key(document.pdf_catalog(), "AcroForm", "<</Fields[]/XFA[]>>")
    assert get_failure(placeholder) == "xfa_form"
    assert extract_document(static_form).pages and extract_document(create_cover()).pages
