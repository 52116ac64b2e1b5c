import pymupdf
import pytest

from finepdfs_assets.errors import DocumentError
from tests.stages.extract.route.pages import create_prose_document, extract_document, get_page_routes
from tests.stages.extract.salvage.files import (
    FONT_XREF,
    HELVETICA,
    TREE_XREF,
    build_contents,
    build_page_tree,
    build_pages,
    build_pdf,
    build_truncated_pdf,
)


@pytest.mark.parametrize("prefix", [b"\xef\xbb\xbf", b"HTTP/1.1 200 OK\r\n\r\n", b"<html>" + b" " * 9000])
def test_bytes_before_header_are_ignored(prefix):
    data = create_prose_document().tobytes()
    assert extract_document(prefix + data) == extract_document(data)


@pytest.mark.parametrize("data", [b"", b"<html><body><p>Not found</p></body></html>", b"\x89PNG\r\n\x1a\n"])
def test_other_formats_are_rejected_as_not_a_pdf(data):
    with pytest.raises(DocumentError, match="not_a_pdf"):
        extract_document(data)


def test_html_that_contains_pdf_header_is_rejected_as_corrupt():
    with pytest.raises(DocumentError, match="corrupt"):
        extract_document(b"<html><body><p>A file starts with %PDF-1.4 and so on.</p></body></html>")


def test_file_with_only_owner_password_is_read():
    encrypted = create_prose_document().tobytes(encryption=pymupdf.PDF_ENCRYPT_AES_256, owner_pw="owner", permissions=0)
    assert extract_document(encrypted).pages == extract_document(create_prose_document()).pages


def test_file_with_user_password_is_rejected():
    with pytest.raises(DocumentError, match="encrypted"):
        extract_document(
            create_prose_document().tobytes(encryption=pymupdf.PDF_ENCRYPT_AES_256, owner_pw="owner", user_pw="user")
        )


def test_oversized_page_is_read_without_rendering():
    document = create_prose_document()
    document.xref_set_key(document[0].xref, "MediaBox", "[0 0 2000000 2000000]")
    assert "The river rises" in extract_document(document).pages[0].text


@pytest.mark.parametrize(
    "data",
    [
        build_pdf(build_contents() | build_pages(), {FONT_XREF: HELVETICA} | build_page_tree(build_pages())),
        build_truncated_pdf(build_contents()),
    ],
)
def test_page_limit_is_enforced(data):
    assert len(extract_document(data, limits={"pages": 6}).routes) == 6
    with pytest.raises(DocumentError, match=r"too_many_pages.*limits\.pages"):
        extract_document(data, limits={"pages": 5})


def test_unloadable_page_does_not_affect_other_pages():
    objects = build_contents() | build_pages() | {FONT_XREF: HELVETICA} | build_page_tree(build_pages())
    objects[TREE_XREF] = objects[TREE_XREF].replace("/Count 6", "/Count 7").replace("16 0 R", f"16 0 R {TREE_XREF} 0 R")
    assert get_page_routes(build_pdf(objects, {}))[:6] == ["text"] * 6
