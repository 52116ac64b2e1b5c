"""Labels from markup in the PDF: text colours, structure tags, outlines and form XObjects."""

from collections.abc import Sequence
from itertools import pairwise

import pymupdf

from finepdfs_assets.layout.font_sizes import infer_font_sizes
from finepdfs_assets.layout.page import PageGeometry
from finepdfs_assets.layout.style import measure_style
from finepdfs_assets.layout.tags import CELL_ROLES, HEADING_ROLES, Element, TaggedText, match_tagged_text
from finepdfs_assets.stages.extract.tags import read_tagged_text
from training.layout.documents.content import ROLES
from training.layout.labels.annotation import get_annotation
from training.layout.labels.editions import normalize_text
from training.layout.printing import read_colored_text


def annotate_from_colors(document: pymupdf.Document, pages: Sequence[PageGeometry]) -> None:
    for page in pages:
        runs = [
            TaggedText(box, text, (Element("P", "", (index,)),))
            for box, text, index in read_colored_text(document[page.number - 1])
        ]
        for line, run in match_tagged_text(page.lines, runs).items():
            [index], annotation = run.ancestors[0].path, get_annotation(line)
            annotation.is_margin = (role := ROLES[index % len(ROLES)]) == "margin"
            annotation.is_picture = role == "picture"
            if role != "unknown":
                annotation.is_heading = role == "heading"
                annotation.element = id(line) if role in ("margin", "picture") else index
                annotation.role = role if role in ("text", "list_item", "caption", "footnote", "code") else None


MAX_LOWERCASE_START_FRACTION = 0.08  # more means that lines, not paragraphs, were tagged
MAX_MERGED_FRACTION = 0.02
MIN_PARAGRAPH_GAP_EMS = 2.6


def annotate_from_tags(document: pymupdf.Document, pages: Sequence[PageGeometry]) -> None:
    """Label paragraphs, marked headings and figures. Authors leave many headings unmarked, so `P` proves little."""
    style = measure_style(list(map(infer_font_sizes, pages)))
    for page in pages:
        runs = match_tagged_text(page.lines, read_tagged_text(document[page.number - 1]))
        elements = {line: element for line, run in runs.items() if (element := run.find_element())}
        prose = [line for line in elements if not runs[line].find_element(CELL_ROLES | {"Figure"})]
        steps = [(elements[upper] == elements[lower], upper, lower) for upper, lower in pairwise(prose)]
        splits = [not is_same for is_same, _, lower in steps if lower.text[0].islower()]
        merges = [
            is_same and lower.y1 - upper.y1 > MIN_PARAGRAPH_GAP_EMS * lower.size for is_same, upper, lower in steps
        ]
        if sum(splits) > MAX_LOWERCASE_START_FRACTION * len(splits) or sum(merges) > MAX_MERGED_FRACTION * len(merges):
            continue
        for line in prose:
            annotation = get_annotation(line)
            annotation.element, annotation.is_picture = elements[line], False
            if elements[line].role in HEADING_ROLES:
                annotation.is_heading = True
            elif line.font == style.font and line.size <= style.size and not line.text.isupper():
                annotation.is_heading = False


MIN_OUTLINE_MATCHES = 4
MAX_NUMBER_CHARACTERS = 9


def annotate_from_outline(document: pymupdf.Document, pages: Sequence[PageGeometry]) -> None:
    """Label the lines that the outline names. Other lines are no headings, unless they have the type of one."""
    style, titles = measure_style(list(map(infer_font_sizes, pages))), {}
    for _, title, number in document.get_toc():
        titles.setdefault(number, []).append(normalize_text(title).lstrip("0123456789"))
    headings = [
        line
        for page in pages
        for line in page.lines
        if (line.font, line.size) != (style.font, style.size) or line.text.isupper()
        if not get_annotation(line).is_margin and line.size > 0.75 * style.size
        if (text := normalize_text(line.text).lstrip("0123456789"))
        if any(
            len(title) > 3
            and text.endswith(title)
            and len(text) - len(title) <= MAX_NUMBER_CHARACTERS * line.text[0].isdigit()
            for title in titles.get(page.number, ())
        )
    ]
    if len(headings) < MIN_OUTLINE_MATCHES:
        return
    heading_fonts = {(line.font, line.size) for line in headings}
    for line in (line for page in pages for line in page.lines):
        may_be_heading = line.bold or line.size > 1.1 * style.size or (line.font, line.size) in heading_fonts
        if line in headings or not may_be_heading:
            get_annotation(line).is_heading = line in headings


MAX_FIGURE_TEXT_FRACTION = 0.5  # of the characters; more is an included page


def annotate_from_forms(document: pymupdf.Document, pages: Sequence[PageGeometry]) -> None:
    """Label the text of the figures that pdfTeX included as form XObjects. This empties those in `document`."""
    for page in pages:
        pdf_page = document[page.number - 1]
        forms = [
            xref for xref, *_ in pdf_page.get_xobjects() if document.xref_get_key(xref, "PTEX.FileName")[0] != "null"
        ]
        if not forms:
            continue
        for xref in forms:
            document.update_stream(xref, b" ")
        runs = [TaggedText(box, text, ()) for box, text, _ in read_colored_text(pdf_page)]
        outside = match_tagged_text(page.lines, runs)
        figure_length = sum(len(line.text) for line in page.lines if line not in outside)
        if figure_length < MAX_FIGURE_TEXT_FRACTION * sum(len(line.text) for line in page.lines):
            for line in page.lines:
                annotation = get_annotation(line)
                annotation.is_picture = line not in outside
                annotation.is_heading = False if annotation.is_picture else annotation.is_heading
