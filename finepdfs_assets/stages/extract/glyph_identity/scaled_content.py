"""Rewrites content streams so that they select the scaled copies of Type 3 fonts, and draw the same page."""

import re
from collections.abc import Mapping
from urllib.parse import unquote_to_bytes

from pymupdf import mupdf

from finepdfs_assets.stages.extract.content_editing import read_editable_content, set_content
from finepdfs_assets.stages.extract.glyph_identity.type3 import ScaledFont

ScaledFonts = Mapping[int, ScaledFont]  # by the xref of the original font


def _get_scaled_name(name: bytes) -> str:
    """Return the resource name for the copy of the font `name`, which may have any bytes."""
    return f"Scaled{name.hex()}"


def select_scaled_fonts(pdf: mupdf.PdfDocument, page: mupdf.PdfObj, fonts: ScaledFonts, visited: set[int]) -> None:
    """Rewrite the content of `page`, and of its forms whose xrefs are not in `visited`, to use the scaled `fonts`."""
    resources = mupdf.pdf_dict_gets_inheritable(page, "Resources")
    contents = page.pdf_dict_gets("Contents")
    if page.pdf_to_num() not in visited and (content := _rewrite_content(contents, resources, fonts)):
        set_content(pdf, page, content)
    visited.add(page.pdf_to_num())
    pending = [resources]
    while pending:
        xobjects = pending.pop().pdf_dict_gets("XObject")
        for form in map(xobjects.pdf_dict_get_val, range(xobjects.pdf_dict_len())):
            if form.pdf_to_num() not in visited and (resources := form.pdf_dict_gets("Resources")).pdf_is_dict():
                visited.add(form.pdf_to_num())
                pending.append(resources)
                if content := _rewrite_content(form, resources, fonts):
                    mupdf.pdf_update_stream(pdf, form, mupdf.fz_new_buffer_from_copied_data(content), 0)


def _rewrite_content(contents: mupdf.PdfObj, resources: mupdf.PdfObj, fonts: ScaledFonts) -> bytes | None:
    """Add the scaled `fonts` to `resources`. Return the new content, or None if it needs none or is damaged."""
    by_name = resources.pdf_dict_gets("Font")
    entries = [(by_name.pdf_dict_get_key(i), by_name.pdf_dict_get_val(i)) for i in range(by_name.pdf_dict_len())]
    ems = {}
    for name, font in [
        (key.pdf_to_name().encode(errors="surrogateescape"), font)
        for key, font in entries
        if font.pdf_to_num() in fonts
    ]:
        ems[name] = fonts[font.pdf_to_num()].em
        by_name.pdf_dict_puts(_get_scaled_name(name), fonts[font.pdf_to_num()].reference)
    content = read_editable_content(contents) if ems else None
    return content and scale_content(content, ems)


_NUMBER = rb"[-+]?(?:\d++\.?\d*+|\.\d++)"
_STRING = rb"\((?:[^\\()]++|\\.|\((?:[^\\()]++|\\.)*+\))*+\)|<[0-9A-Fa-f\s]*+>"
# The last alternative skips an escape, so that an unterminated string is not scanned again from each `\(` in it.
_OPERATION = re.compile(
    rb"\[(?P<array>(?:%b|[-+.\d\s]++)*+)\]\s*TJ|/(?P<font>[^\s/\[\]()<>]++)\s++(?P<size>%b)\s++Tf"
    rb"|(?<![\w/])(?P<state>[qQ])(?!\w)|\sID\s(?:.*?\sEI\s|.*)|%b|\\." % (_STRING, _NUMBER, _STRING),
    re.DOTALL,
)
_ARRAY_ELEMENT = re.compile(rb"(%b)|(%b)" % (_STRING, _NUMBER), re.DOTALL)


def scale_content(content: bytes, ems: Mapping[bytes, float]) -> bytes:
    """Multiply the size of each font in `ems` by its em, and divide the displacements in its `TJ` arrays by it."""
    em_stack = [1.0]

    def scale_displacement(element: re.Match[bytes]) -> bytes:
        return element[1] or b" %.3f " % (float(element[2]) / em_stack[-1])

    def scale_operation(operation: re.Match[bytes]) -> bytes:
        if operation["array"] and em_stack[-1] != 1:
            return b"[%b]TJ" % _ARRAY_ELEMENT.sub(scale_displacement, operation["array"])
        if operation["font"]:
            name = unquote_to_bytes(operation["font"].replace(b"%", b"#25").replace(b"#", b"%"))
            em = em_stack[-1] = ems.get(name, 1)
            if name in ems:
                return b"/%b %.6f Tf" % (_get_scaled_name(name).encode(), float(operation["size"]) * em)
        elif operation["state"] == b"q":
            em_stack.append(em_stack[-1])
        elif operation["state"] and len(em_stack) > 1:
            em_stack.pop()
        return operation[0]

    return _OPERATION.sub(scale_operation, content)
