"""Complete files with a damaged content stream or page tree: each page is recovered, or marked `lost` and counted."""

import zlib
from random import Random

import pymupdf
import pytest

from finepdfs_assets.errors import DocumentError
from finepdfs_assets.settings import Settings
from finepdfs_assets.stages.extract.opening import open_pdf
from finepdfs_assets.stages.ocr.outcome import assemble_document
from finepdfs_assets.stages.ocr.presets import compute_cpu_zoom
from finepdfs_assets.steps.ocr.rendering import render_pages
from tests.stages.extract.route.pages import extract_document, get_page_routes
from tests.stages.extract.salvage.files import (
    FONT_XREF,
    HELVETICA,
    TREE_XREF,
    WORDS,
    build_contents,
    build_page,
    build_page_tree,
    build_pages,
    build_pdf,
    get_page_lines,
    show_text,
)
from tests.support import get_balanced_status, read_rows

LEFT_NODE, RIGHT_NODE = 81, 82
FLATE_FILTER = "/Filter/FlateDecode"
OPERATORS = ("BT /F1 11 Tf 72 720 Td " + " 0 -14 Td ".join(map(show_text, get_page_lines("three"))) + " ET").encode()
COMPRESSED_OPERATORS = zlib.compress(OPERATORS)


def make_stream(data, keys=""):
    return b"<<%b/Length %d>>stream\n%b\nendstream" % (keys.encode(), len(data), data)


def make_objects():
    return build_contents() | build_pages() | {FONT_XREF: HELVETICA} | build_page_tree(build_pages())


def make_nested_objects():
    objects = make_objects()
    objects[TREE_XREF] = f"<</Type/Pages/MediaBox[0 0 595 842]/Count 6/Kids[{LEFT_NODE} 0 R {RIGHT_NODE} 0 R]>>"
    for node, kids in ((LEFT_NODE, (11, 12, 13)), (RIGHT_NODE, (14, 15, 16))):
        objects[node] = f"<</Type/Pages/Parent {TREE_XREF} 0 R/Count 3/Kids[{' '.join(f'{kid} 0 R' for kid in kids)}]>>"
        for kid in kids:
            objects[kid] = objects[kid].replace(f"Parent {TREE_XREF}", f"Parent {node}")
    return objects


def write_pdf(objects):
    return build_pdf({xref: source for xref, source in objects.items() if source is not None}, {})


def assert_pages(data, lost_numbers=()):
    """Assert that the six pages have their own numbers and text, except `lost_numbers`, which count as gaps."""
    extraction = extract_document(data)
    assert [route.route for route in extraction.routes] == [
        "lost" if n in lost_numbers else "text" for n in range(1, 7)
    ]
    assembly = assemble_document(extraction, [])
    assert [gap.number for gap in assembly.gaps] == list(lost_numbers)
    texts = {page.number: page.text for page in assembly.pages}
    for number, word in enumerate(WORDS, 1):
        assert number in lost_numbers or f"This is page {word}." in texts[number]
    assert not extraction.salvaged


DAMAGED_STREAMS = {
    "zeroed_flate": make_stream(bytes(len(COMPRESSED_OPERATORS)), FLATE_FILTER),
    "zeroed_plain": make_stream(bytes(len(OPERATORS))),
    "zeroed_short": make_stream(bytes(12)),
    "zeroed_ascii85": make_stream(bytes(300), "/Filter[/ASCII85Decode/FlateDecode]"),
    "zeroed_lzw": make_stream(bytes(300), "/Filter/LZWDecode"),
    "zeroed_object": bytes(300),
    "zeroed_flate_tail": make_stream(COMPRESSED_OPERATORS[:200] + bytes(len(COMPRESSED_OPERATORS) - 200), FLATE_FILTER),
    "zeroed_plain_tail": make_stream(OPERATORS[:500] + bytes(len(OPERATORS) - 500)),
    "zeroed_flate_expanding": make_stream(zlib.compress(b" " * 10**6)[:100] + bytes(9000), FLATE_FILTER),
    "truncated_flate": make_stream(COMPRESSED_OPERATORS[:200], FLATE_FILTER),
    "random_flate": make_stream(Random(0).randbytes(300), FLATE_FILTER),
    "unknown_filter": make_stream(COMPRESSED_OPERATORS, "/Filter/FlatDecode"),
    "no_filter": make_stream(COMPRESSED_OPERATORS),
    "not_a_stream": "42",
    "missing": None,
}


@pytest.mark.parametrize("damage", DAMAGED_STREAMS)
def test_page_with_damaged_content_stream_is_lost(damage):
    assert_pages(write_pdf(make_objects() | {3: DAMAGED_STREAMS[damage]}), [3])


@pytest.mark.parametrize("form", [make_stream(bytes(300), f"/Subtype/Form/BBox[0 0 595 842]{FLATE_FILTER}"), None])
def test_page_with_damaged_form_xobject_is_lost(form):
    changes = {3: make_stream(b"q /X1 Do Q"), 13: build_page(3, "/Resources<</XObject<</X1 50 0 R>>>>"), 50: form}
    assert_pages(write_pdf(make_objects() | changes), [3])


def test_partly_damaged_page_keeps_its_remaining_text():
    objects = make_objects() | {50: DAMAGED_STREAMS["zeroed_flate"]}
    objects[13] = objects[13].replace("/Contents 3 0 R", "/Contents[3 0 R 50 0 R]")
    assert_pages(write_pdf(objects), [3])
    assert "This is page three." in assemble_document(extract_document(write_pdf(objects)), []).pages[2].text


@pytest.mark.parametrize(
    "changes",
    [
        {3: make_stream(b"")},
        {3: make_stream(b"", FLATE_FILTER)},
        {3: make_stream(zlib.compress(b""), FLATE_FILTER)},
        {3: make_stream(b"q 1 0 0 1 0 0 cm BT /F1 11 Tf ( ) Tj ET Q\n")},
        {13: f"<</Type/Page/Parent {TREE_XREF} 0 R>>"},
        {13: f"<</Type/Page/Parent {TREE_XREF} 0 R/Contents[]>>"},
        {13: f"<</Type/Page/Parent {TREE_XREF} 0 R/Contents null>>"},
    ],
)
def test_blank_page_stays_blank(changes):
    extraction = extract_document(write_pdf(make_objects() | changes))
    assert extraction.routes[2].route == "blank"
    assert not assemble_document(extraction, []).gaps


@pytest.mark.parametrize(
    "stream",
    [
        make_stream(COMPRESSED_OPERATORS[:-4], FLATE_FILTER),
        make_stream(COMPRESSED_OPERATORS[:-4] + b"1234", FLATE_FILTER),
        make_stream(OPERATORS + bytes(99)),
    ],
    ids=["no_checksum", "wrong_checksum", "padding"],
)
def test_nonconforming_complete_stream_is_not_lost(stream):
    assert_pages(write_pdf(make_objects() | {3: stream}))


@pytest.mark.parametrize("node", [TREE_XREF, LEFT_NODE, RIGHT_NODE])
@pytest.mark.parametrize("count", ["/Count 0", "/Count 2", "/Count 9", "/Count -1", "/Count 2000000000", ""])
def test_wrong_count_loses_no_page(node, count):
    objects = make_nested_objects()
    objects[node] = objects[node].replace("/Count 6" if node == TREE_XREF else "/Count 3", count)
    assert_pages(write_pdf(objects))


@pytest.mark.parametrize("entry", ["70 0 R", "null", "7", f"{FONT_XREF} 0 R", f"{TREE_XREF} 0 R", ""])
@pytest.mark.parametrize(("node", "kid"), [(LEFT_NODE, 12), (TREE_XREF, LEFT_NODE)])
def test_invalid_kids_entry_is_recovered_from_parent_references(node, kid, entry):
    objects = make_nested_objects()
    objects[node] = objects[node].replace(f"{kid} 0 R", entry)
    assert_pages(write_pdf(objects))


@pytest.mark.parametrize("source", [None, "<</Type/Pages/Count 3>>", "<</Type/Pages/Count 3/Kids 70 0 R>>"])
def test_pages_of_damaged_node_are_recovered(source):
    objects = make_nested_objects() | {LEFT_NODE: source}
    for kid in (11, 12, 13):
        objects[kid] = objects[kid].replace("/Contents", "/MediaBox[0 0 595 842]/Contents")
    assert_pages(write_pdf(objects))


@pytest.mark.parametrize(
    ("xrefs", "lost_numbers"), [([11], [1]), ([13, 16], [3, 6]), ([LEFT_NODE, 11, 12, 13], [1, 2, 3])]
)
def test_missing_page_objects_are_lost_and_others_keep_their_numbers(xrefs, lost_numbers):
    assert_pages(write_pdf(make_nested_objects() | dict.fromkeys(xrefs)), lost_numbers)


@pytest.mark.parametrize("count", [5, 2])
def test_deleted_page_stays_deleted(count):
    objects = make_objects() | build_page_tree([11, 12, 14, 15, 16])
    objects[TREE_XREF] = objects[TREE_XREF].replace("/Count 5", f"/Count {count}")
    assert get_page_routes(write_pdf(objects)) == ["text"] * 5


def test_cycle_through_direct_nodes_terminates():
    objects = make_objects() | {50: "[<</Type/Pages/Kids 50 0 R>>]"}
    objects[TREE_XREF] = objects[TREE_XREF].replace("16 0 R", "16 0 R <</Type/Pages/Kids 50 0 R>>")
    assert_pages(write_pdf(objects))


def test_page_limit_applies_to_actual_page_count():
    objects = make_objects()
    objects[TREE_XREF] = objects[TREE_XREF].replace("/Count 6", "/Count 3")
    with pytest.raises(DocumentError, match="too_many_pages"):
        extract_document(write_pdf(objects), limits={"pages": 5})


def test_document_with_only_lost_pages_fails_as_corrupt():
    objects = make_objects() | dict.fromkeys(range(1, 7), DAMAGED_STREAMS["zeroed_flate"])
    assembly = assemble_document(extract_document(write_pdf(objects)), [])
    assert (assembly.outcome, assembly.reason) == ("failed", "corrupt")


def test_rendering_uses_repaired_page_numbers():
    objects = make_nested_objects() | {12: None}
    objects[TREE_XREF] = objects[TREE_XREF].replace("/Count 6", "/Count 3")
    damaged, intact = write_pdf(objects), write_pdf(make_objects())
    [(_, actual)], [(_, expected)] = (
        render_pages(data, [5], compute_cpu_zoom, Settings().limits) for data in (damaged, intact)
    )
    assert (actual == expected).all()
    assert open_pdf(damaged).document[4].get_text() == pymupdf.open(stream=intact)[4].get_text()


def test_status_counts_lost_pages(build, tmp_path):
    (tmp_path / "pdfs").mkdir()
    (tmp_path / "pdfs/a.pdf").write_bytes(write_pdf(make_objects() | {3: DAMAGED_STREAMS["zeroed_flate"], 15: None}))
    build(tmp_path / "corpus", tmp_path / "pdfs", **{"ocr.engine": "none"})
    assert get_balanced_status(tmp_path / "corpus").missing_pages == 2
    assert [row["page_numbers"] for row in read_rows(tmp_path / "corpus")] == [[1, 2, 4, 6]]
