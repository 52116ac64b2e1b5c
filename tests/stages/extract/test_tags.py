"""Reading structure tags, and using them as evidence."""

import numpy as np
import pymupdf

from finepdfs_assets.layout.analysis import analyze_layout
from finepdfs_assets.layout.classifier import Model, predict_probabilities
from finepdfs_assets.layout.tag_evidence import TagEvidence
from finepdfs_assets.stages.extract.parse import parse_page
from finepdfs_assets.stages.extract.tags import has_tags, read_tagged_text

LINES = ["Oak is hard.", "Elm is rare.", "Ash is pale.", "Yew is old.", "Fir is tall.", "Box is slow."]


def create_tagged_pdf(elements):
    """Return a page with one line for each text of `elements`, which are pairs of a role and texts, and a footer."""
    document = pymupdf.open()
    page = document.new_page()
    page.insert_text((290, 810), "7")
    root, xrefs, content, y = document.get_new_xref(), [], "", 600
    for index, (role, texts) in enumerate(elements):
        content += f"/{role} <</MCID {index}>> BDC\n"
        for text in texts:
            content += f"BT /helv 10 Tf 72 {(y := y - 12)} Td ({text}) Tj ET\n"
        content += "EMC\n"
        xrefs.append(document.get_new_xref())
        document.update_object(xrefs[-1], f"<</S /{role} /P {root} 0 R /Pg {page.xref} 0 R /K {index}>>")
    children = " ".join(f"{xref} 0 R" for xref in xrefs)
    document.update_object(root, f"<</Type /StructTreeRoot /K [{children}] /ParentTree <</Nums [0 [{children}]]>>>>")
    document.xref_set_key(document.pdf_catalog(), "StructTreeRoot", f"{root} 0 R")
    document.xref_set_key(page.xref, "StructParents", "0")
    [stream] = page.get_contents()
    document.update_stream(stream, b"/Artifact BMC\n" + document.xref_stream(stream) + f"EMC\n{content}".encode())
    return pymupdf.open(stream=document.tobytes())


def test_each_run_has_its_element_and_artifacts_have_none():
    document = create_tagged_pdf([("H1", ["Trees"]), ("P", LINES[:2])])
    footer, *runs = read_tagged_text(document[0])
    assert has_tags(document)
    assert (footer.text, footer.is_artifact) == ("7", True)
    assert [(run.text, run.find_element().role, run.find_element().path) for run in runs] == [
        ("Trees", "H1", (0,)),
        (LINES[0], "P", (1,)),
        (LINES[1], "P", (1,)),
    ]


def list_paragraphs(document):
    """Lay out `document` with a model that is sure of each break, except for the last, where it leans towards one."""

    def classify(candidates):
        if candidates.model is not Model.BREAKS:
            return predict_probabilities(candidates)
        return np.array([[0.0, 1.0]] * (len(candidates.rows) - 1) + [[0.4, 0.6]])

    geometries = [parse_page(document[0]).geometry]
    return [block.text for block in analyze_layout(geometries, TagEvidence(geometries, classify))[0].blocks][:-1]


def test_sound_tags_settle_a_close_decision():
    document = create_tagged_pdf([*(("P", [line]) for line in LINES[:4]), ("P", LINES[4:])])
    assert list_paragraphs(document) == [*LINES[:4], " ".join(LINES[4:])]


def test_tags_that_contradict_confident_decisions_are_ignored():
    assert list_paragraphs(create_tagged_pdf([("P", LINES)])) == LINES


def test_untagged_page_has_no_reader_and_a_closed_document_has_no_runs():
    with create_tagged_pdf([("P", LINES)]) as document:
        geometry = parse_page(document[0]).geometry
    assert geometry.read_tags() == []
    assert parse_page(pymupdf.open().new_page()).geometry.read_tags is None
