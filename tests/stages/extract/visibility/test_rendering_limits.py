"""Pages that would keep MuPDF's renderer busy for minutes."""

import pymupdf
import pytest

from finepdfs_assets.corpus.document import Route
from finepdfs_assets.stages.extract.visibility import read_text_page
from tests.stages.extract.route.pages import PROSE, add_prose_page, extract_document
from tests.stages.extract.visibility.pages import append_content, create_pdf, read_text

WHITE_WORDS = "q 1 g BT /helv 10 Tf 72 500 Td (secret) Tj 400 -400 Td (secret) Tj ET Q"
TRIANGLES = 20_000 * "0 0 m 600 0 l 300 520 l f "
EXPENSIVE_CONTENTS = {
    "huge glyphs": "BT /helv 1 Tf 400000 0 0 75000000 -90000 -9000000 Tm (MW) Tj ET",
    "blended groups": f"/Darker gs 0.9 g {TRIANGLES}",
    "overlapping tiles": "/Pattern cs /Tiles scn 0 0 600 520 re f",
    "huge image": "600 0 0 520 0 0 cm /Huge Do",
}


def create_page(content):
    pdf = create_pdf()
    document = pdf.document
    pdf.page.insert_font("helv")
    tiles, image = document.get_new_xref(), document.get_new_xref()
    document.update_object(tiles, "<</PatternType 1/PaintType 1/TilingType 1/BBox[0 0 500 500]/XStep 1/YStep 1>>")
    document.update_stream(tiles, b"1 0 0 rg 0 0 5 5 re f")
    document.update_object(
        image, "<</Subtype/Image/Width 60000/Height 60000/BitsPerComponent 1/ColorSpace/DeviceGray>>"
    )
    document.update_stream(image, b"\xaa" * 9000)
    resources = int(document.xref_get_key(pdf.page.xref, "Resources")[1].split()[0])
    document.xref_set_key(resources, "ExtGState", "<</Darker<</BM/Multiply>>>>")
    document.xref_set_key(resources, "Pattern", f"<</Tiles {tiles} 0 R>>")
    document.xref_set_key(resources, "XObject", f"<</Huge {image} 0 R>>")
    append_content(pdf.page, f"{WHITE_WORDS} q {content} Q")
    return document


@pytest.mark.parametrize("name", EXPENSIVE_CONTENTS)
def test_page_with_too_much_to_paint_is_lost_and_the_next_is_read(name):
    document = create_page(EXPENSIVE_CONTENTS[name])
    add_prose_page(document)
    extraction = extract_document(document)
    assert [route.route for route in extraction.routes] == [Route.LOST, Route.TEXT]
    assert "too much to paint" in extraction.routes[0].reason


def test_cycle_in_the_structure_tree_is_not_followed():
    document = create_page("/P <</MCID 0>> BDC BT /helv 10 Tf 72 600 Td (Sold.) Tj ET EMC")
    element, root = document.get_new_xref(), document.get_new_xref()
    document.update_object(element, f"<</S/P/K 0/P {element} 0 R>>")
    document.update_object(root, f"<</Type/StructTreeRoot/K {element} 0 R/ParentTree<</Nums[0[{element} 0 R]]>>>>")
    document.xref_set_key(document.pdf_catalog(), "StructTreeRoot", f"{root} 0 R")
    document.xref_set_key(document[0].xref, "StructParents", "0")
    lines = read_text_page(pymupdf.open(stream=document.tobytes())[0]).list_lines()
    assert lines[-1]["spans"][0]["text"] == "Sold."


def test_endless_dashes_are_drawn_solid():
    document = create_page("[0.5 0.5] 0 d 100 300 m 90000000 400 l 100 310 l 90000000 410 l S")
    assert read_text(document) == PROSE["English"]
