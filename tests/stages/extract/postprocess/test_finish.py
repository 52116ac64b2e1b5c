import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from finepdfs_assets.corpus.document import Page
from finepdfs_assets.stages.extract.postprocess import finish_pages
from tests.layout.pdfs import generate_paragraph


def finish_texts(*texts, extractor="ocr"):
    return [page.text for page in finish_pages([Page(number, text, extractor) for number, text in enumerate(texts, 1)])]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("ﬁrst /uniFB02oor", "first floor"),
        ("\uf001ve in \uf731\uf739", "five in 19"),
        ("ﺳﻼﻡ", "سلام"),
        ("⽇本 語 と Latin text", "日本語と Latin text"),
        ("第3章 概要", "第3章 概要"),
        ("한국어 띄어쓰기", "한국어 띄어쓰기"),
        ("cafe\u0301\u00a0noir", "café noir"),
        ("a\ue000b\ufffdc\x00d\ud800e", "abcde"),
        ("one  \r\n\r\n\r\n\r\ntwo\n", "one\n\ntwo"),
        ("می\u200cخواهم", "می\u200cخواهم"),
        ("“Ｗide” x² ½ &amp; SÃO Ñandú", "“Ｗide” x² ½ &amp; SÃO Ñandú"),
    ],
)
def test_characters_are_normalized(text, expected):
    assert finish_texts(text) == [expected]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Le café est prêt", "cp1252"),
        ("It’s here", "cp1252"),
        ("Größe über alles", "latin-1"),
        ("Привет, как дела", "cp1251"),
    ],
)
def test_mojibake_is_repaired(text, encoding):
    assert finish_texts(text.encode().decode(encoding)) == [text]


def test_empty_pages_are_dropped_without_renumbering():
    pages = finish_pages([Page(1, " \n", "pymupdf"), Page(2, " Text ", "pymupdf"), Page(3, "\ufffd", "ocr")])
    assert pages == [Page(2, "Text", "pymupdf")]


def test_running_headers_and_page_numbers_are_removed():
    bodies = [generate_paragraph(seed) for seed in range(6)]
    texts = [f"Rivers, page {index + 3}\nVolume 2\n\n{body}\n\n- {index + 3} -" for index, body in enumerate(bodies)]
    assert finish_texts(*texts) == bodies
    assert finish_texts(*texts, extractor="pymupdf") == texts


def test_pages_that_differ_only_in_numbers_are_unchanged():
    texts = [f"Annual statement {2015 + year}\nRevenue: {100 + year}\nApproved by the board" for year in range(6)]
    assert finish_texts(*texts) == texts


def test_table_rows_contents_entries_and_unrelated_numbers_are_kept():
    texts = [
        f"| Name | Count |\n|---|---|\n| {generate_paragraph(n, 3)} | {n} |\n\nIndex ... 9\n\n{3 * n + 40}"
        for n in range(6)
    ]
    assert finish_texts(*texts) == texts


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.text(max_size=40), max_size=5))
def test_finished_pages_are_stripped_valid_unicode(texts):
    finished = finish_texts(*texts, generate_paragraph(0))
    assert finished[-1:] == [generate_paragraph(0)]
    for text in finished:
        assert text and text == text.strip() == text.encode().decode()
        assert "\n\n\n" not in text
