"""Builds pages with a phrase to hide or mark."""

import numpy as np
import pymupdf

from finepdfs_assets.stages.extract.postprocess import finish_pages
from tests.layout.pdfs import PdfBuilder
from tests.stages.extract.route.pages import PROSE, extract_document

BEFORE, PHRASE, AFTER = "The witness named", "Jasper Quillfeather", "as the driver of the van."
SENTENCE = f"{BEFORE} {PHRASE} {AFTER}"
BASELINE = 200
BLACK, WHITE, YELLOW, NAVY = (0, 0, 0), (1, 1, 1), (1, 1, 0), (0.1, 0.15, 0.4)


def get_box(text=PHRASE):
    """Return the box of `text` in `SENTENCE`."""
    left = 72 + pymupdf.get_text_length(SENTENCE[: SENTENCE.index(text)], fontsize=10)
    return pymupdf.Rect(left - 0.5, BASELINE - 9, left + pymupdf.get_text_length(text, fontsize=10) + 0.5, BASELINE + 3)


def create_pdf(**options):
    pdf = PdfBuilder()
    pdf.draw_paragraphs(72, 120, PROSE["English"], **options)
    return pdf


def draw_sentence(pdf, **phrase_options):
    """Draw `SENTENCE`, with `phrase_options` for `PHRASE` alone."""
    for text, options in ((f"{BEFORE} ", {}), (PHRASE, phrase_options), (f" {AFTER}", {})):
        pdf.draw_lines(get_box(text).x0 + 0.5, BASELINE, text, **options)


def create_image(samples):
    height, width = samples.shape
    return pymupdf.Pixmap(pymupdf.csGRAY, width, height, samples.astype(np.uint8).tobytes(), False)


def append_content(page, content):
    xref = page.get_contents()[-1]
    page.parent.update_stream(xref, page.parent.xref_stream(xref) + b"\n" + content.encode())


def read_text(document):
    return "\n\n".join(page.text for page in finish_pages(extract_document(document).pages))
