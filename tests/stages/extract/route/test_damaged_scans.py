"""A scanned page whose image is zeroed or undecodable is marked `lost` and counted."""

import io
import zlib
from random import Random

import pymupdf
import pytest
from PIL import Image

from finepdfs_assets.stages.ocr.outcome import assemble_document
from tests.stages.extract.route.pages import (
    add_prose_page,
    create_prose_document,
    extract_document,
    get_page_routes,
    rasterize_document,
)
from tests.stages.extract.route.test_stamped_scans import STAMP, add_stamp

FILTERS = ["DCTDecode", "JPXDecode", "FlateDecode", "CCITTFaxDecode"]
DAMAGES = {
    "zeroed": lambda data: bytes(len(data)),
    "zeroed_tail": lambda data: data[: len(data) // 5].ljust(len(data), b"\0"),
    "random": lambda data: Random(0).randbytes(len(data)),
    "empty": lambda data: b"",
}


def write_image(document, xref, filter_name, damage=bytes):
    """Encode the gray image `xref` with `filter_name`, and store the result of `damage`."""
    pixmap = pymupdf.Pixmap(document, xref)
    image, buffer = Image.frombytes("L", (pixmap.width, pixmap.height), pixmap.samples), io.BytesIO()
    keys = {"Filter": f"/{filter_name}" if filter_name else "null", "DecodeParms": "null"}
    if filter_name == "CCITTFaxDecode":
        image.convert("1").save(buffer, "TIFF", compression="group4", strip_size=2**20)
        tags = Image.open(buffer).tag_v2
        data = buffer.getvalue()[tags[273][0] :][: tags[279][0]]  # StripOffsets, StripByteCounts
        keys |= {"BitsPerComponent": "1", "DecodeParms": f"<</K -1/Columns {image.width}/BlackIs1 true>>"}
    elif image_format := {"DCTDecode": "JPEG", "JPXDecode": "JPEG2000"}.get(filter_name):
        image.save(buffer, image_format)
        data = buffer.getvalue()
    else:
        data = zlib.compress(pixmap.samples) if filter_name else pixmap.samples
    document.update_stream(xref, damage(data), compress=False)
    for key, value in keys.items():
        document.xref_set_key(xref, key, value)


def create_scan(filter_name, damage=bytes):
    document = rasterize_document(create_prose_document())
    write_image(document, document[0].get_images()[0][0], filter_name, damage)
    return document


@pytest.mark.parametrize("filter_name", [*FILTERS, None])
def test_intact_scan_goes_to_ocr(filter_name):
    assert get_page_routes(create_scan(filter_name)) == ["scan"]


def test_scan_with_padded_jpeg_goes_to_ocr():
    assert get_page_routes(create_scan("DCTDecode", lambda data: data.ljust(4 * len(data), b"\0"))) == ["scan"]


@pytest.mark.parametrize(
    ("filter_name", "damage"), [(None, "zeroed"), *((name, damage) for name in FILTERS for damage in DAMAGES)]
)
def test_scan_with_damaged_image_is_lost_and_counted(filter_name, damage):
    document = create_scan(filter_name, DAMAGES[damage])
    add_prose_page(document)
    extraction = extract_document(document)
    assert [route.route for route in extraction.routes] == ["lost", "text"]
    assembly = assemble_document(extraction, [])
    assert (assembly.outcome, [gap.number for gap in assembly.gaps]) == ("kept", [1])


def test_stamped_scan_with_damaged_image_is_lost_and_keeps_its_typed_text():
    extraction = extract_document(add_stamp(create_scan("DCTDecode", DAMAGES["zeroed"]), "body"))
    assert extraction.routes[0].route == "lost"
    assert extraction.pages[0].text == STAMP


def test_scan_with_one_damaged_strip_goes_to_ocr():
    document = rasterize_document(create_prose_document(), 4)
    write_image(document, document[0].get_images()[0][0], "DCTDecode", DAMAGES["zeroed"])
    assert get_page_routes(document) == ["scan"]


def test_damaged_figure_on_a_page_of_text_is_ignored():
    document = create_prose_document()
    xref = document[0].insert_image((72, 600, 250, 780), pixmap=document[0].get_pixmap(colorspace="gray"))
    write_image(document, xref, "DCTDecode", DAMAGES["zeroed"])
    assert get_page_routes(document) == ["text"]
