"""Reading order, paragraphs and their rendering."""

import pytest

from finepdfs_assets.layout.compose import compose_pages
from finepdfs_assets.layout.joining import LineJoiner
from finepdfs_assets.layout.page import Line, PageGeometry
from tests.layout.pdfs import PdfBuilder, generate_paragraph, wrap_text


def test_columns_are_read_in_order_regardless_of_drawing_order():
    pdf = PdfBuilder()
    left, right = wrap_text(generate_paragraph(1), 45), wrap_text(generate_paragraph(2), 45)
    for index in range(max(len(left), len(right))):
        pdf.draw_lines(60, 200 + 12.5 * index, *left[index : index + 1])
        pdf.draw_lines(310, 200 + 12.5 * index, *right[index : index + 1])
    pdf.draw_lines(60, 160, "A heading that runs across both of the columns", size=20)
    pdf.draw_paragraphs(60, 450, generate_paragraph(3), width=100)
    assert pdf.extract_text().split("\n\n") == [
        "# A heading that runs across both of the columns",
        *map(generate_paragraph, (1, 2, 3)),
    ]


def test_short_title_interrupts_both_columns():
    pdf = PdfBuilder()
    for seed, (x, y) in enumerate([(60, 200), (310, 200), (60, 360), (310, 360)]):
        pdf.draw_paragraphs(x, y, generate_paragraph(seed), width=45)
    pdf.draw_lines(60, 335, "Part two", size=18)
    assert pdf.extract_text().split("\n\n") == [
        generate_paragraph(0),
        generate_paragraph(1),
        "# Part two",
        generate_paragraph(2),
        generate_paragraph(3),
    ]


def test_paragraph_continues_in_the_next_column():
    pdf, lines = PdfBuilder(), wrap_text(generate_paragraph(1, 120), 45)
    pdf.draw_lines(60, 200, *lines[:9])
    pdf.draw_paragraphs(310, pdf.draw_lines(310, 200, *lines[9:]) + 8, generate_paragraph(2), width=45)
    assert pdf.extract_text().split("\n\n") == [generate_paragraph(1, 120), generate_paragraph(2)]


def test_paragraph_continues_past_a_footnote_and_page_break_and_belongs_to_its_first_page():
    pdf, lines = PdfBuilder(), wrap_text(generate_paragraph(1, 120))
    pdf.draw_lines(72, 600, *lines[:5])
    pdf.draw_lines(72, 700, "* A note in small type, at the foot of the page.", size=8)
    pdf.add_page().draw_paragraphs(72, pdf.draw_lines(72, 200, *lines[5:]) + 8, generate_paragraph(2))
    first, second = pdf.extract_pages()
    assert first.text == f"{generate_paragraph(1, 120)}\n\n* A note in small type, at the foot of the page."
    assert (second.number, second.text) == (2, generate_paragraph(2))


def test_sidebar_is_separate_from_the_adjacent_text():
    pdf = PdfBuilder()
    pdf.draw_paragraphs(60, 200, generate_paragraph(1, 90), width=60)
    pdf.draw_paragraphs(400, 215, generate_paragraph(2, 25), width=28, size=8)
    assert pdf.extract_text().split("\n\n") == [generate_paragraph(1, 90), generate_paragraph(2, 25)]


def test_first_line_indents_start_paragraphs():
    pdf, y = PdfBuilder(), 200
    for seed in range(4):
        first, *other_lines = wrap_text(generate_paragraph(seed))
        y = pdf.draw_lines(72, pdf.draw_lines(87, y, first), *other_lines)
    assert pdf.extract_text().split("\n\n") == list(map(generate_paragraph, range(4)))


def test_double_spacing_is_not_a_paragraph_break():
    pdf = PdfBuilder()
    pdf.draw_lines(
        72,
        pdf.draw_lines(72, 200, *wrap_text(generate_paragraph(1)), pitch=2.3) + 23,
        *wrap_text(generate_paragraph(2)),
        pitch=2.3,
    )
    assert pdf.extract_text().split("\n\n") == [generate_paragraph(1), generate_paragraph(2)]


def test_short_lines_keep_their_line_breaks():
    pdf = PdfBuilder()
    pdf.draw_paragraphs(72, pdf.draw_lines(72, 200, "Jane Roe", "12 Mill Lane", "Leeds") + 12, generate_paragraph(1))
    assert pdf.extract_text() == f"Jane Roe\n12 Mill Lane\nLeeds\n\n{generate_paragraph(1)}"


def test_headings_lists_and_code_are_rendered_as_markdown():
    pdf = PdfBuilder()
    y = pdf.draw_paragraphs(72, pdf.draw_lines(72, 200, "Installing", font="hebo") + 4, generate_paragraph(1))
    for seed in (2, 3):
        pdf.draw_lines(80, y, "l", font="zadb", size=6)
        y = pdf.draw_lines(95, y, *wrap_text(generate_paragraph(seed, 20), 72))
    y = pdf.draw_lines(72, y + 10, "def main():", "    return 1", font="cour")
    pdf.draw_lines(72, y + 10, "1. Unpack it.", "2. Build it.")
    assert pdf.extract_text().split("\n\n") == [
        "### Installing",
        generate_paragraph(1),
        f"- {generate_paragraph(2, 20)}\n- {generate_paragraph(3, 20)}",
        "```\ndef main():\n    return 1\n```",
        "1. Unpack it.\n2. Build it.",
    ]


def test_drop_cap_is_joined_to_its_word():
    pdf, text = PdfBuilder(), generate_paragraph(1, 70)
    lines = wrap_text(text[1:])
    pdf.draw_lines(72, 212.5, text[0], size=30)
    pdf.draw_lines(72, pdf.draw_lines(97, 200, *lines[:2]), *lines[2:])
    assert pdf.extract_text() == text


def test_text_that_looks_like_markdown_is_escaped():
    pdf = PdfBuilder()
    pdf.draw_lines(72, 200, "# of apples sold")
    pdf.draw_lines(72, 300, "| not a table |")
    assert pdf.extract_text() == "\\# of apples sold\n\n\\| not a table |"


def test_words_are_dehyphenated_and_compounds_keep_their_hyphen():
    pdf = PdfBuilder()
    pdf.draw_lines(
        72, 200, "The result of the survey was a great and well-", "known success, which nobody could under-", "stand."
    )
    assert (
        pdf.extract_text()
        == "The result of the survey was a great and well-known success, which nobody could understand."
    )


@pytest.mark.parametrize(
    ("before", "after", "other_text", "expected"),
    [
        ("an exam-", "ple of it", "", "an example of it"),
        ("an exam\u00ad", "ple of it", "", "an example of it"),
        ("he said—", "and left", "", "he said—and left"),
        ("he said –", "and left", "", "he said – and left"),
        ("he said -", "and left", "", "he said - and left"),
        ("a well-", "known fact", "", "a well-known fact"),
        ("to co-", "operate", "we co-operate", "to co-operate"),
        ("to co-", "operate", "we cooperate", "to cooperate"),
        ("the Anglo-", "Saxon kings", "", "the Anglo-Saxon kings"),
        ("pages 10-", "12 show", "", "pages 10-12 show"),
        ("die Ein-", "und Ausgabe", "", "die Ein- und Ausgabe"),
        ("die EU-", "weite Regel", "", "die EU-weite Regel"),
        ("при-", "мер", "", "пример"),
        ("at https://example.org/long-", "name", "", "at https://example.org/long-name"),
        ("at https://example.", "org/page", "", "at https://example.org/page"),
        ("at https://doi.org/10", ".1000/182", "", "at https://doi.org/10.1000/182"),
        ("written for", ".NET users", "", "written for .NET users"),
        ("it ends.", "then more", "", "it ends. then more"),
        ("日本語の", "文章", "", "日本語の文章"),
    ],
)
def test_lines_are_joined_by_the_documents_spelling(before, after, other_text, expected):
    joiner = LineJoiner([[Line(0, 0, 1, 1, text) for text in (before, after, other_text)]])
    assert joiner.join_lines([before, after]) == expected


def test_document_without_hyphenation_keeps_hyphens_at_line_ends():
    pdf = PdfBuilder()
    y = pdf.draw_paragraphs(72, 120, generate_paragraph(1, 500))
    pdf.draw_lines(
        72, y, "The ladder and the basket of the orchard were sold to the owner of a small chlor-", "alkali plant."
    )
    assert pdf.extract_text().endswith("small chlor-alkali plant.")


def test_caption_does_not_take_the_continuation_of_a_paragraph():
    pdf, lines = PdfBuilder(), wrap_text(generate_paragraph(1, 90))
    pdf.draw_lines(72, 720, *lines[:3])
    pdf.add_page().draw_lines(
        72, 150, "Table 1: The stones and the timber that the markets of the valley sold in the winter"
    )
    pdf.draw_cells([76, 204, 304], 175, [["Region", "Sown", "Reaped"], ["North", "4", "9"], ["South", "7", "5"]])
    pdf.draw_lines(72, 250, *lines[3:])
    assert pdf.extract_pages()[0].text == generate_paragraph(1, 90)


@pytest.mark.parametrize(
    ("note", "expected"), [("12Они все", "¹² Они все"), ("1⁴The one", "¹⁴ The one"), ("3D art", "3D art")]
)
def test_note_mark_in_plain_digits_becomes_a_superscript(note, expected):
    [page] = compose_pages([PageGeometry(1, 595, 842, [Line(72, 400, 140, 408, note, 8)])], "test")
    assert page.text == expected


@pytest.mark.parametrize(
    "entries",
    [
        ["start up, 56", "starting values, 97", "startup, 36, 56", "statistical overview, 95", "steps, 71–81"],
        [f"{number} set the upper case of letter {number} to code A" for number in range(61, 66)],
    ],
)
def test_each_entry_of_an_index_or_a_numbered_listing_is_a_line(entries):
    lines = [Line(72, 200 + 12 * row, 72 + 5 * len(text), 210 + 12 * row, text, 10) for row, text in enumerate(entries)]
    assert compose_pages([PageGeometry(1, 595, 842, lines)], "test")[0].text.split("\n") == entries


def test_sentence_continues_on_the_next_page_after_a_short_line():
    pdf, lines = PdfBuilder(), wrap_text(generate_paragraph(1, 150), 110)
    pdf.draw_paragraphs(40, 72, generate_paragraph(2, 90), width=110)
    pdf.draw_lines(40, 300, *lines[:4], lines[4][:50].rpartition(" ")[0])
    pdf.add_page().draw_lines(40, 72, *lines[5:])
    assert len(pdf.extract_text().split("\n\n")) == 2


def test_ragged_lines_of_long_caseless_words_are_one_paragraph():
    texts = [" ".join(["கடல்மலை" * 3] * 3)] * 8
    widths = [470, 400, 440, 380, 465, 390, 450, 410]
    lines = [
        Line(60, 100 + 19 * row, 60 + widths[row], 111 + 19 * row, text, 11, "Tamil") for row, text in enumerate(texts)
    ]
    assert compose_pages([PageGeometry(1, 595, 842, lines)], "")[0].text == " ".join(texts)


def test_pseudocode_comment_ends_its_statement():
    statements = [("add the count of the plot to the total ▷ running sum", 470), ("if the total is odd then", 260)]
    lines = [Line(150, 100 + 12 * row, x1, 110 + 12 * row, text, 10) for row, (text, x1) in enumerate(statements)]
    page = PageGeometry(1, 595, 842, lines)
    assert compose_pages([page], "")[0].text.split("\n") == [text for text, _ in statements]
