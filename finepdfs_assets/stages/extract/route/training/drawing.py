"""Writes a page's geometry as a PDF page. The router sees no pixels, so its glyphs and images are empty."""

import unicodedata
from collections.abc import Sequence

import pymupdf

from finepdfs_assets.layout.page import PageGeometry

_GLYPH_WIDTH_EM = 0.5


def draw_page(document: pymupdf.Document, geometry: PageGeometry, hidden: bool = False) -> None:
    """Append a page. With `hidden`, its text is an invisible layer."""
    page = document.new_page(width=geometry.width, height=geometry.height)
    alphabet = {c: code for code, c in enumerate(sorted({c for line in geometry.lines for c in line.text}), 1)}
    typefaces = dict.fromkeys((line.font, line.mono) for line in geometry.lines)
    fonts = {(name, mono): f"{'Mono' * mono}F{index}" for index, (name, mono) in enumerate(typefaces)}
    operators = [f"1 0 0 -1 0 {geometry.height:f} cm"]
    operators += [f"q {x1 - x0:f} 0 0 {y0 - y1:f} {x0:f} {y1:f} cm /Image Do Q" for x0, y0, x1, y1 in geometry.images]
    operators += [f"{x0:f} {y0:f} m {x1:f} {y1:f} l S" for x0, y0, x1, y1 in geometry.rules]
    operators += [
        f"{x0:f} {y1:f} m {x0:f} {y0:f} {x1:f} {y0:f} {x1:f} {y1:f} c f" for x0, y0, x1, y1 in geometry.curves
    ]
    for line in geometry.lines:
        size = line.size or 10
        horizontal_scale = max(line.x1 - line.x0, 1) / (_GLYPH_WIDTH_EM * max(len(line.text), 1))
        codes = "".join(f"{alphabet[c]:04x}" for c in _to_visual_order(line.text))
        text_matrix = f"{horizontal_scale:f} 0 0 {-size:f} {line.x0:f} {line.y1 - size / 5:f} Tm"
        operators.append(f"BT {3 * hidden} Tr /{fonts[line.font, line.mono]} 1 Tf {text_matrix} <{codes}> Tj ET")
    pairs = " ".join(f"<{code:04x}> <{c.encode('utf-16-be', 'replace').hex()}>" for c, code in alphabet.items())
    to_unicode = _add_stream(document, "", f"begincmap {len(alphabet)} beginbfchar {pairs} endbfchar endcmap")
    image = _add_stream(document, "/Subtype/Image/Width 1/Height 1/BitsPerComponent 8/ColorSpace/DeviceGray", "~")
    resources = "".join(f"/{name}{_format_font(name, to_unicode)}" for name in fonts.values())
    document.xref_set_key(page.xref, "Resources", f"<</XObject<</Image {image} 0 R>>/Font<<{resources}>>>>")
    page.set_contents(_add_stream(document, "", "\n".join(operators)))


def _format_font(name: str, to_unicode: int) -> str:
    return (
        f"<</Type/Font/Subtype/Type0/BaseFont/{name}/Encoding/Identity-H/ToUnicode {to_unicode} 0 R"
        f"/DescendantFonts[<</Type/Font/Subtype/CIDFontType2/BaseFont/{name}/DW {_GLYPH_WIDTH_EM * 1000:.0f}"
        f"/CIDSystemInfo<</Registry(Adobe)/Ordering(Identity)>>/FontDescriptor<</FontName/{name}/Flags 32>>>>]>>"
    )


def _add_stream(document: pymupdf.Document, keys: str, content: str) -> int:
    xref = document.get_new_xref()
    document.update_object(xref, f"<<{keys}>>")
    document.update_stream(xref, content.encode(), compress=False)
    return xref


def _to_visual_order(text: str) -> Sequence[str]:
    right_to_left_count = sum(unicodedata.bidirectional(c) in ("R", "AL") for c in text)
    return text[::-1] if 2 * right_to_left_count > len(text) else text
