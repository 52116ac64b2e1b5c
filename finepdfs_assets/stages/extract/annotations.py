"""Sorts a page's annotations and form fields by their effect on its text."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import pymupdf
from pymupdf import mupdf

from finepdfs_assets.layout.geometry import Box

_STAMP_TYPES = (mupdf.PDF_ANNOT_STAMP, mupdf.PDF_ANNOT_WATERMARK)
_TOGGLE_TYPES = (mupdf.PDF_WIDGET_TYPE_CHECKBOX, mupdf.PDF_WIDGET_TYPE_RADIOBUTTON)
_HIDDEN_FLAGS = mupdf.PDF_ANNOT_IS_HIDDEN | mupdf.PDF_ANNOT_IS_NO_VIEW


@dataclass(frozen=True, slots=True)
class CheckBox:
    """A check box or a radio button."""

    box: Box
    is_checked: bool


@dataclass(frozen=True, slots=True)
class Annotations:
    """Boxes are in the coordinates of the unrotated page."""

    included: list[mupdf.PdfAnnot] = field(default_factory=list)  # their appearance is read with the page's content
    stamps: list[Box] = field(default_factory=list)
    check_boxes: list[CheckBox] = field(default_factory=list)
    strikeouts: list[Box] = field(default_factory=list)  # of the marked text


def read_annotations(page: pymupdf.Page) -> Annotations:
    """Return the annotations that a viewer shows. This also calls `cover_redactions`."""
    annotations = Annotations()
    if next(_iterate_annotations(page), None) is None:
        return annotations
    cover_redactions(page)
    for annotation in _iterate_annotations(page):
        if annotation.pdf_annot_flags() & _HIDDEN_FLAGS:
            continue
        kind = annotation.pdf_annot_type()
        if kind in _STAMP_TYPES:
            annotations.stamps.extend(_list_boxes(page, annotation))
        elif kind == mupdf.PDF_ANNOT_WIDGET and annotation.pdf_widget_type() in _TOGGLE_TYPES:
            annotations.check_boxes.append(CheckBox(_list_boxes(page, annotation)[0], _is_checked(annotation)))
        else:
            annotations.included.append(annotation)
            if kind == mupdf.PDF_ANNOT_STRIKE_OUT:
                annotations.strikeouts.extend(_list_boxes(page, annotation))
    return annotations


def cover_redactions(page: pymupdf.Page) -> None:
    """Replace each redaction that was marked and never applied with black boxes, in memory, so that none is read."""
    redactions = [item for item in _iterate_annotations(page) if item.pdf_annot_type() == mupdf.PDF_ANNOT_REDACT]
    for redaction in redactions:
        pdf_page = redaction.pdf_annot_page()
        for rect in map(pymupdf.Rect, _list_boxes(page, redaction)):
            if not (rect.is_empty or rect.is_infinite):  # `Page.add_rect_annot` would visit every annotation
                square = mupdf.pdf_create_annot(pdf_page, mupdf.PDF_ANNOT_SQUARE)
                square.pdf_set_annot_border_width(0)
                square.pdf_set_annot_color([0, 0, 0])
                square.pdf_set_annot_interior_color([0, 0, 0])
                square.pdf_set_annot_rect(
                    pymupdf.JM_rect_from_py(rect).fz_transform_rect(get_derotation(page).fz_invert_matrix())
                )
        mupdf.pdf_delete_annot(pdf_page, redaction)
    if redactions:
        mupdf.pdf_update_page(pdf_page)


def measure_unrotated_page(page: pymupdf.Page) -> tuple[float, float, mupdf.FzMatrix]:
    """Return the width and the height of the unrotated page, and the matrix from the rotated page to it."""
    bounds = mupdf.fz_bound_page(page.this)
    width, height = (bounds.x1, bounds.y1) if bounds.x1 < pymupdf.FZ_MAX_INF_RECT else page.rect.br
    match page.rotation:
        case 90:
            return height, width, mupdf.FzMatrix(0, -1, 1, 0, 0, width)
        case 180:
            return width, height, mupdf.FzMatrix(-1, 0, 0, -1, width, height)
        case 270:
            return height, width, mupdf.FzMatrix(0, 1, -1, 0, height, 0)
    return width, height, mupdf.FzMatrix()


def get_derotation(page: pymupdf.Page) -> mupdf.FzMatrix:
    """Return the matrix from the rotated page to the unrotated one. PyMuPDF's own ignores `UserUnit`."""
    return measure_unrotated_page(page)[2]


def _iterate_annotations(page: pymupdf.Page) -> Iterator[mupdf.PdfAnnot]:
    """Yield the annotations other than links, and then the widgets."""
    pdf_page = page.this if isinstance(page.this, mupdf.PdfPage) else mupdf.pdf_page_from_fz_page(page.this)
    if pdf_page.m_internal.annots:
        annotation = mupdf.pdf_first_annot(pdf_page)
        while annotation.m_internal:
            yield annotation
            annotation = mupdf.pdf_next_annot(annotation)
    if pdf_page.m_internal.widgets:
        widget = mupdf.pdf_first_widget(pdf_page)
        while widget.m_internal:
            yield widget
            widget = mupdf.pdf_next_widget(widget)


def _list_boxes(page: pymupdf.Page, annotation: mupdf.PdfAnnot) -> list[Box]:
    """Return the box of each quadrilateral that `annotation` marks, or else its own box."""
    quad_count = annotation.pdf_annot_quad_point_count() if annotation.pdf_annot_has_quad_points() else 0
    rects = [mupdf.fz_rect_from_quad(annotation.pdf_annot_quad_point(index)) for index in range(quad_count)]
    matrix = get_derotation(page)
    rects = [mupdf.fz_transform_rect(rect, matrix) for rect in rects or [annotation.pdf_bound_annot()]]
    return [(rect.x0, rect.y0, rect.x1, rect.y1) for rect in rects]


def _is_checked(widget: mupdf.PdfAnnot) -> bool:
    """Read the appearance state of `widget`. Without one, the field's value must name one of its appearances."""
    entry = widget.pdf_annot_obj()
    if state := entry.pdf_dict_gets("AS").pdf_to_name():
        return state != "Off"
    value, appearances = mupdf.pdf_field_value(entry), entry.pdf_dict_getp("AP/N")
    has_states = appearances.pdf_is_dict() and not appearances.pdf_is_stream()
    return value not in ("", "Off") and (not has_states or bool(appearances.pdf_dict_gets(value).m_internal))
