"""Extraction of spaces, letters and text directions from real PDFs."""

import random
import subprocess
import sys

import pymupdf
import pytest
from pymupdf import mupdf

from finepdfs_assets.layout.bidi import to_logical_order
from finepdfs_assets.stages.extract.parse import parse_page
from finepdfs_assets.stages.extract.textpage import TextPage
from tests.layout.pdfs import PdfBuilder, extract_pdf_pages, format_table, generate_paragraph


def set_unicode_map(pdf, mapping):
    """Give the page's font a ToUnicode map, from each character to hexadecimal UTF-16."""
    pairs = " ".join(f"<{ord(char):02x}> <{target}>" for char, target in mapping.items())
    cmap = f"1 begincodespacerange <00> <ff> endcodespacerange {len(mapping)} beginbfchar {pairs} endbfchar"
    xref = pdf.document.get_new_xref()
    pdf.document.update_object(xref, "<<>>")
    pdf.document.update_stream(xref, cmap.encode())
    pdf.document.xref_set_key(pdf.page.get_fonts()[0][0], "ToUnicode", f"{xref} 0 R")


def test_vietnamese_words_are_separated_at_gaps():
    pdf = PdfBuilder()
    pdf.draw_glyphs(72, 200, ["mô", "tả", "ngắn", "về", "gói", "để", "cài"], gap=0.25, script=mupdf.UCDN_SCRIPT_LATIN)
    assert "tảngắn" in pymupdf.open(stream=pdf.document.tobytes())[0].get_text()
    assert pdf.extract_text() == "mô tả ngắn về gói để cài"


@pytest.mark.parametrize("drawing_order", ["from the left", "from the right"])
def test_hebrew_is_in_logical_order_with_numbers_unreversed(drawing_order):
    pdf = PdfBuilder()
    words = [(100, "לקש"), (128, "1,250"), (167, "הלוע"), (198, "רפסה")]
    for x, word in words if drawing_order == "from the left" else words[::-1]:
        pdf.draw_glyphs(x, 200, [word], script=mupdf.UCDN_SCRIPT_HEBREW)
    assert pdf.extract_text() == "הספר עולה 1,250 שקל"


def test_lam_alef_ligature_keeps_its_order():
    pdf = PdfBuilder()
    pdf.draw_lines(100, 200, "2024 mLs")
    set_unicode_map(pdf, {"m": "0645", "L": "06440627", "s": "0633", **{char: f"{ord(char):04x}" for char in " 024"}})
    assert pdf.extract_text() == "سلام 2024"


@pytest.mark.parametrize("is_ligature", [True, False])
def test_lam_alef_keeps_its_order_between_two_lams(is_ligature):
    codes = {"s": "0633", "l": "0644", "m": "0645", "a": "0627", "L": "06440627", " ": "0020"}
    pdf = PdfBuilder()
    pdf.draw_lines(72, 200, "x")
    set_unicode_map(pdf, codes)
    for key, value in {"FirstChar": "32", "LastChar": "115", "Widths": f"[{'500 ' * 65}0{' 500' * 18}]"}.items():
        pdf.document.xref_set_key(pdf.page.get_fonts()[0][0], key, value)  # `a` has no width
    visual = "mLs lLs Ll" if is_ligature else "mals lals all"
    pdf.document.update_stream(pdf.page.get_contents()[0], f"BT /helv 10 Tf 72 600 Td ({visual}) Tj ET".encode())
    assert pdf.extract_text() == "للا سلال سلام"


@pytest.mark.parametrize("baselines", [(200, 215), (215, 200)])
def test_indic_words_are_separated_at_gaps_in_any_drawing_order(baselines):
    pdf = PdfBuilder()
    for baseline in baselines:
        pdf.draw_glyphs(72, baseline, ["कमल", "नगर", "घर"], gap=0.25, script=mupdf.UCDN_SCRIPT_DEVANAGARI)
    assert pdf.extract_text().split() == ["कमल", "नगर", "घर"] * 2


def draw_hebrew_pages(*contents):
    """Draw a page with each of `contents`, in a font that maps `a`, `b` and `c` to Hebrew letters, and `x` to none."""
    pdf = PdfBuilder(page_count=0)
    for content in contents:
        pdf.add_page()
        pdf.draw_lines(72, 200, "x")
        set_unicode_map(pdf, {"a": "05d0", "b": "05d1", "c": "05d2", "x": "fffd", " ": "0020"})
        pdf.document.update_stream(pdf.page.get_contents()[0], f"BT /helv 3 Tf 72 600 Td {content} ET".encode())
    return pymupdf.open(stream=pdf.document.tobytes())


def test_actual_text_is_applied_only_on_pages_that_need_it():
    redundant = "/Span<</ActualText<feff05d0>>>BDC(a)Tj EMC(b)Tj" * 100
    lossy = "(a)Tj/Span<</ActualText()>>BDC(b)Tj EMC(c)Tj"
    needed = "(a)Tj/Span<</ActualText<feff05d3>>>BDC(x)Tj EMC(c)Tj"
    latin = "(T)Tj/Span<</ActualText(wo)>>BDC(2)Tj EMC"
    document = draw_hebrew_pages(lossy, redundant, lossy, needed, redundant, latin)
    texts = [parse_page(page).visible[0].text for page in document]
    assert texts == ["גבא", "בא" * 100, "גבא", "גדא", "בא" * 100, "Two"]


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("script_start", [0x05D0, 0x0628, 0x0915])
def test_rebuilt_lines_have_each_scattered_letter_once(script_start, seed):
    rng, pdf, codes = random.Random(seed), PdfBuilder(), "abcdefghijklmnopqrstuvwxyz"
    marks = {"a": "064e", "b": "0654", "c": "093f", "d": "094d", "e": "0031", "f": "0041", " ": "0020"}
    mapping = {code: f"{script_start + index:04x}" for index, code in enumerate(codes)} | marks
    remaining = rng.sample(codes, len(codes))
    while remaining:
        word = "".join(
            remaining.pop() + " " * (rng.random() < 0.2) for _ in range(min(len(remaining), rng.randint(1, 5)))
        )
        pdf.draw_lines(rng.uniform(72, 150), rng.choice([200, 201, 230]), word, size=rng.choice([7, 10]))
    set_unicode_map(pdf, mapping)
    page = pymupdf.open(stream=pdf.document.tobytes())[0]
    text = "".join(line.text for line in parse_page(page).visible)
    expected = "".join(span["text"] for line in TextPage(page).list_lines() for span in line["spans"])
    assert sorted(text.replace(" ", "").replace("\u200c", "")) == sorted(expected.replace(" ", ""))


@pytest.mark.parametrize("target", ["d800", "dbffdfffdfff", "ffffffff"])
def test_glyph_with_an_invalid_code_point_does_not_affect_other_glyphs(target):
    pdf = PdfBuilder()
    pdf.draw_lines(100, 200, "x ba")
    set_unicode_map(pdf, {"a": "05d0", "b": "05d1", "x": target, " ": "0020"})
    assert pdf.extract_text() == "אב"


def test_glyph_with_an_invalid_code_point_does_not_affect_the_removal_of_hidden_text():
    pdf = PdfBuilder()
    pdf.draw_lines(100, 200, "Seen x")
    pdf.draw_lines(100, 215, "White x", color=(1, 1, 1))
    set_unicode_map(pdf, {"x": "fdd0"})
    assert pdf.extract_text() == "Seen"


def test_marks_are_attached_to_their_letters():
    pdf = PdfBuilder()
    pdf.draw_lines(100, 200, "b")
    pdf.draw_lines(107, 200, "i")
    pdf.draw_lines(100 + pymupdf.get_text_length("b", fontsize=10), 200, "k")
    set_unicode_map(pdf, {"b": "0628", "i": "064e", "k": "0643"})
    assert pdf.extract_text() == "كَب"


@pytest.mark.parametrize("visual", ["(םלוע) םולש", ")םלוע( םולש"])
def test_brackets_are_well_formed_for_either_font_mapping(visual):
    assert to_logical_order(list(visual), right_to_left=True) == "שלום (עולם)"


def test_leading_full_stop_is_moved_to_the_end():
    assert to_logical_order(list("םלוע םולש."), right_to_left=True) == "שלום עולם."


def test_hebrew_phrase_in_an_english_line_is_reordered():
    assert to_logical_order(list("He said םלוע םולש twice"), right_to_left=False) == "He said שלום עולם twice"


@pytest.mark.parametrize(
    "parts", [["the bookkeeper's coffee"], ["the ", "bookkeeper's ", "coffee"], "the bookkeeper's coffee"]
)
def test_fake_bold_is_read_once(parts):
    pdf, x = PdfBuilder(), 72
    for part in parts:
        pdf.draw_lines(x, 200, part, size=12)
        pdf.draw_lines(x + 0.3, 200, part, size=12)
        x += pymupdf.get_text_length(part, fontsize=12)
    assert pdf.extract_text() == "the bookkeeper's coffee"


def test_real_double_letters_are_kept():
    pdf = PdfBuilder()
    pdf.draw_lines(72, 200, "The bookkeeper wrote YYYYMMDD and aabbcc.")
    assert pdf.extract_text() == "The bookkeeper wrote YYYYMMDD and aabbcc."


def test_han_has_no_spurious_spaces():
    pdf = PdfBuilder()
    pdf.draw_glyphs(72, 200, ["人人生而自由，", " 在 尊 严 和", "权利上一律平等，他们赋有理性和良"])
    pdf.draw_glyphs(72, 215, ["心，并应以兄弟关系的精神相对待。"])
    assert (
        pdf.extract_text() == "人人生而自由，在尊严和权利上一律平等，他们赋有理性和良心，并应以兄弟关系的精神相对待。"
    )


def test_vertical_japanese_is_read_downward_and_from_the_right():
    pdf, text = PdfBuilder(), "すべての人間は、生まれながらにして自由であり、かつ、尊厳と権利とについて平等である。"
    for index, char in enumerate(text):
        pdf.draw_glyphs(400 - 18 * (index // 16), 200 + 12 * (index % 16), [char])
    assert pdf.extract_text() == text


def test_korean_keeps_spaces_and_joins_words_broken_at_line_ends():
    pdf = PdfBuilder()
    pdf.draw_glyphs(72, 200, ["모든 인간은 태어날 때부터 자유로우며 그 존엄과 권리에"])
    pdf.draw_glyphs(72, 215, ["있어 동등하다. 천부적으로 이성과 양심을 부여받은 모든 인"])
    pdf.draw_glyphs(72, 230, ["간은 서로 행동하여야 한다."])
    assert "존엄과 권리에 있어 동등하다." in pdf.extract_text()
    assert "부여받은 모든 인간은 서로" in pdf.extract_text()


@pytest.mark.parametrize("angle", [0, 90, 180, 270])
@pytest.mark.parametrize("rotated_part", ["page", "content"])
def test_rotated_page_gives_the_same_text(angle, rotated_part):
    pdf = PdfBuilder()
    pdf.draw_lines(60, 150, "A title", size=18)
    pdf.draw_paragraphs(60, 190, generate_paragraph(1), generate_paragraph(2), width=45)
    pdf.draw_paragraphs(310, 190, generate_paragraph(3), generate_paragraph(4), width=45)
    pdf.draw_grid([60, 160, 500], [500, 516, 532, 548])
    pdf.draw_cells([64, 164], 512, [["Name", "Count"], ["Oak", "12"], ["Elm", "7"]])
    expected = "\n\n".join(
        [
            "# A title",
            *map(generate_paragraph, range(1, 5)),
            format_table(["Name", "Count"], ["Oak", "12"], ["Elm", "7"]),
        ]
    )
    document = pdf.document
    if rotated_part == "page":
        pdf.page.set_rotation(angle)
    else:
        document = pymupdf.open()
        page = document.new_page(width=842 if angle % 180 else 595, height=595 if angle % 180 else 842)
        page.show_pdf_page(page.rect, pdf.document, rotate=angle)
    assert extract_pdf_pages(document.tobytes())[0].text == expected


def test_ligatures_are_expanded():
    pdf = PdfBuilder()
    pdf.draw_glyphs(72, 200, ["the ﬁrst oﬃce ﬂoor, the /uniFB01nal one"], script=mupdf.UCDN_SCRIPT_LATIN)
    assert pdf.extract_text() == "the first office floor, the final one"


def test_letter_spacing_is_removed():
    pdf, x = PdfBuilder(), 72
    for char in "ANNUAL REPORT":
        pdf.draw_lines(x, 200, char.strip(), size=12)
        x += pymupdf.get_text_length(char, fontsize=12) + 3.5
    assert pdf.extract_text() == "ANNUAL REPORT"


@pytest.mark.parametrize(
    "text",
    ["o e a casa", "Entre o e a e o a casa fica", "a b c d e f", "É O E A CASA", "Y N N Y N", "Options A B C D E"],
)
def test_one_letter_words_are_not_merged(text):
    pdf = PdfBuilder()
    pdf.draw_lines(72, 200, text)
    assert pdf.extract_text() == text


def test_accent_over_a_letter_is_combined_and_accent_as_apostrophe_is_not():
    pdf = PdfBuilder()
    pdf.draw_lines(72, 200, "caf\u00b4")
    pdf.draw_lines(72 + pymupdf.get_text_length("caf", fontsize=10) - 1, 200, "e d\u00b4une rue")
    assert pdf.extract_text() == "café d\u00b4une rue"


def test_raised_digits_become_superscripts():
    pdf = PdfBuilder()
    pdf.draw_lines(72, 200, "An area of 10 m")
    pdf.draw_lines(72 + pymupdf.get_text_length("An area of 10 m", fontsize=10), 196, "2", size=6.5)
    assert pdf.extract_text() == "An area of 10 m²"


def test_visible_hyphen_mapped_to_a_soft_hyphen_is_kept():
    pdf = PdfBuilder()
    pdf.draw_lines(72, 200, "ls -a -l")
    set_unicode_map(pdf, {"-": "00ad", **{char: f"{ord(char):04x}" for char in "lsa "}})
    assert pdf.extract_text() == "ls -a -l"


def test_private_use_codes_of_the_symbol_font_are_decoded():
    pdf = PdfBuilder()
    pdf.draw_lines(72, 200, "5 a 2", font="symb")
    set_unicode_map(pdf, {"a": "f0b1", "5": "f06d", "2": "f032", " ": "f020"})
    assert pdf.extract_text() == "μ ± 2"


def test_punctuation_drawn_in_a_second_pass_is_inserted_at_its_position():
    pdf = PdfBuilder()
    gap = pymupdf.get_text_length("Voilà un mot", fontsize=10)
    pdf.draw_lines(72, 200, "Voilà un mot")
    pdf.draw_lines(72 + gap + 5.6, 200, "et puis un autre")
    pdf.draw_lines(72 + gap, 200, ",", font="tiro")
    assert pdf.extract_text() == "Voilà un mot, et puis un autre"


def test_overfull_line_is_read_to_its_end_but_off_page_text_is_not():
    pdf = PdfBuilder()
    pdf.draw_lines(500, 200, "see /usr/share/doc/package/examples/readme")
    pdf.draw_lines(620, 300, "printer's note")
    assert pdf.extract_text() == "see /usr/share/doc/package/examples/readme"


def test_hidden_text_is_used_only_if_it_is_most_of_the_text():
    scan, spam = PdfBuilder(), PdfBuilder()
    spam.draw_paragraphs(72, 200, generate_paragraph(1))
    scan.page.insert_image(scan.page.rect, pixmap=spam.page.get_pixmap())
    scan.draw_paragraphs(72, 200, generate_paragraph(1), render_mode=3)
    spam.draw_lines(72, 400, "cheap loans", render_mode=3)
    assert scan.extract_text() == spam.extract_text() == generate_paragraph(1)


def test_parse_reports_images_strokes_and_fonts():
    pdf = PdfBuilder()
    pdf.page.insert_image((100, 100, 200, 200), pixmap=pymupdf.Pixmap(pymupdf.csGRAY, (0, 0, 8, 8), False))
    pdf.page.draw_circle((300, 300), 40)
    pdf.draw_lines(72, 500, "Seen")
    parsed = parse_page(pdf.page)
    assert (parsed.geometry.images, parsed.stroke_count, parsed.fonts) == ([(100, 100, 200, 200)], 1, {"Helvetica"})


def test_engine_imports_no_model():
    code = (
        "import sys; from tests.layout.pdfs import PdfBuilder; pdf = PdfBuilder();"
        "pdf.draw_lines(72, 200, 'Hello'); pdf.extract_text();"
        "print({'pymupdf.layout', 'pymupdf4llm', 'onnxruntime', 'ftfy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_zero_width_space_in_persian_is_a_non_joiner():
    pdf = PdfBuilder()
    pdf.draw_lines(100, 200, "dnm")
    x = 100 + pymupdf.get_text_length("dnm", fontsize=10)
    pdf.draw_lines(x, 200, " ")
    pdf.draw_lines(x, 200, "hrhb")
    set_unicode_map(pdf, {"b": "0628", "h": "0647", "r": "0631", "m": "0645", "n": "0646", "d": "062f", " ": "0020"})
    assert pdf.extract_text() == "بهره\u200cمند"


def test_letter_after_a_ligature_with_actual_text_is_kept():
    pdf = PdfBuilder()
    pdf.draw_lines(72, 200, "x")
    content = b"BT /helv 10 Tf 72 600 Td (hak ) Tj /Span<</ActualText(fi)>> BDC (X) Tj EMC (ilen var) Tj ET"
    pdf.document.update_stream(pdf.page.get_contents()[0], content)
    assert "fiilen" not in pymupdf.open(stream=pdf.document.tobytes())[0].get_text()
    assert pdf.extract_text() == "hak fiilen var"
