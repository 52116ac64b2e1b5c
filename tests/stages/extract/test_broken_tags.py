"""A structure tree with broken parent links costs only the tags of its page."""

import pytest

from finepdfs_assets.stages.extract.containers import open_container
from finepdfs_assets.stages.extract.tags import read_tagged_text
from tests.stages.extract.test_tags import LINES, create_tagged_pdf


@pytest.mark.timeout(60, method="thread")  # a signal would not interrupt MuPDF
@pytest.mark.parametrize("parent", ["null", "{xref} 0 R", "<</S /Div>>"])
def test_page_with_a_detached_element_is_rendered_and_read(parent):
    def create_document():
        document = create_tagged_pdf([("P", [line]) for line in LINES[:3]])
        xref = document.xref_length() - 2
        assert document.xref_get_key(xref, "K") == ("int", "1")
        document.xref_set_key(xref, "P", parent.format(xref=xref))
        return document

    assert [run.text for run in read_tagged_text(create_document()[0])] == ["7", *LINES[:3]]
    assert not open_container(create_document().tobytes())[0].get_pixmap().is_unicolor
