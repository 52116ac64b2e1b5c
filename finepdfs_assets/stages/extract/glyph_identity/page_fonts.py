"""Lists the fonts that a page can select. This runs for every page, so it uses MuPDF's low-level functions."""

from typing import Any

from pymupdf import mupdf

PdfObject = Any  # a borrowed `pdf_obj` pointer, or None
FontObjects = dict[int, PdfObject]  # by `get_object_key`


def get_object_key(pdf_object: PdfObject) -> int:
    """Return the xref of `pdf_object`, or its address if it is a direct object."""
    return mupdf.ll_pdf_to_num(pdf_object) or int(getattr(pdf_object, "this", pdf_object) or 0)


def list_values(dictionary: PdfObject) -> list[PdfObject]:
    return [mupdf.ll_pdf_dict_get_val(dictionary, index) for index in range(mupdf.ll_pdf_dict_len(dictionary))]


def _list_own_fonts(resources: PdfObject) -> FontObjects:
    return {get_object_key(font): font for font in list_values(mupdf.ll_pdf_dict_gets(resources, "Font"))}


class FontLister:
    """Remembers the fonts of each /XObject dictionary, since all pages of a document may share a large one."""

    def __init__(self) -> None:
        self._form_fonts: dict[int, dict[int, mupdf.PdfObj]] = {}

    def list_fonts(self, resources: PdfObject) -> FontObjects:
        """Return the fonts in `resources` and in the resources of its form XObjects."""
        fonts = _list_own_fonts(resources)
        if xobjects := mupdf.ll_pdf_dict_gets(resources, "XObject"):
            if (key := get_object_key(xobjects)) not in self._form_fonts:
                self._form_fonts[key] = _collect_form_fonts(xobjects)
            fonts |= {font_key: font.m_internal for font_key, font in self._form_fonts[key].items()}
        return fonts


def _collect_form_fonts(xobjects: PdfObject) -> dict[int, mupdf.PdfObj]:
    fonts: FontObjects = {}
    pending, visited_keys = list_values(xobjects), {get_object_key(xobjects)}
    while pending:
        if resources := mupdf.ll_pdf_dict_gets(pending.pop(), "Resources"):
            fonts |= _list_own_fonts(resources)
            xobjects = mupdf.ll_pdf_dict_gets(resources, "XObject")
            if (key := get_object_key(xobjects)) not in visited_keys:
                visited_keys.add(key)
                pending += list_values(xobjects)
    return {key: mupdf.PdfObj(mupdf.ll_pdf_keep_obj(font)) for key, font in fonts.items()}
