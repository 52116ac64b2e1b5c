"""Builds PDFs whose fonts state little, or the wrong thing, about their glyphs."""

import io
import random

import numpy as np
import pymupdf
from fontTools.cffLib import CFFFontSet
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.cu2quPen import Cu2QuPen
from fontTools.pens.ttGlyphPen import TTGlyphPen
from pymupdf import mupdf

from finepdfs_assets.stages.extract.salvage.to_unicode import format_to_unicode
from tests.layout.pdfs import PdfBuilder


def add_object(document, source, stream=None):
    xref = document.get_new_xref()
    document.update_object(xref, source)
    if stream is not None:
        document.update_stream(xref, stream)
    return xref


def add_unicode_map(document, mapping, bytes_per_code=1):
    return f"{add_object(document, '<<>>', format_to_unicode(mapping, bytes_per_code))} 0 R"


def write_page(pdf, content, **fonts):
    """Give the current page of `pdf` the `content`, and `fonts` by resource name beside Helvetica as `/H`."""
    fonts["H"] = "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>"
    references = {
        name: font if isinstance(font, int) else add_object(pdf.document, font) for name, font in fonts.items()
    }
    entries = "".join(f"/{name} {xref} 0 R" for name, xref in references.items())
    pdf.document.xref_set_key(pdf.page.xref, "Resources", f"<</Font<<{entries}>>>>")
    pdf.document.xref_set_key(pdf.page.xref, "Contents", f"{add_object(pdf.document, '<<>>', content)} 0 R")
    return pdf


def embed_program(document, font="tiro"):
    """Return the source of a font descriptor with one of MuPDF's fonts, which are CFF programs with glyph names."""
    program = add_object(document, "<</Subtype/Type1C>>", pymupdf.Font(font).buffer)
    return f"<</Type/FontDescriptor/Flags 4/FontFile3 {program} 0 R>>"


def add_bitmap_font(document, characters, font="tiro", em_pixels=64, matrix="1 0 0 1"):
    """Add a Type 3 font like those of dvips, in pixel units, with `characters` by code. Return its xref."""
    source, procedures, widths = pymupdf.Font(font), [], [0] * 256
    for code, character in characters.items():
        glyph_id, transform = source.has_glyph(ord(character)), mupdf.FzMatrix(em_pixels, 0, 0, -em_pixels, 0, 0)
        scissor = mupdf.FzIrect(-500, -500, 500, 500)
        native = mupdf.ll_fz_render_glyph_pixmap(
            source.this.m_internal, glyph_id, transform.internal(), scissor.internal(), 8
        )
        pixmap = pymupdf.Pixmap("raw", mupdf.FzPixmap(native))
        x, y, width, height = pixmap.x, -pixmap.y - pixmap.h, pixmap.w, pixmap.h
        bits = np.packbits(np.frombuffer(pixmap.samples, np.uint8).reshape(height, width) < 128, axis=1).tobytes()
        widths[code] = round(source.glyph_advance(ord(character)) * em_pixels)
        procedure = (
            f"{widths[code]} 0 {x} {y} {x + width} {y + height} d1 {width} 0 0 {height} {x} {y} cm "
            f"BI/IM true/W {width}/H {height}/BPC 1/F/AHx ID {bits.hex()}> EI"
        )
        procedures.append(f"/a{code} {add_object(document, '<<>>', procedure.encode())} 0 R")
    differences = "".join(f" {code}/a{code}" for code in characters)
    return add_object(
        document,
        f"<</Type/Font/Subtype/Type3/FontMatrix[{matrix} 0 0]/FontBBox[-10 -20 {em_pixels} {em_pixels}]/FirstChar 0"
        f"/LastChar 255/Widths[{' '.join(map(str, widths))}]/Encoding<</Differences[{differences}]>>"
        f"/CharProcs<<{''.join(procedures)}>>>>",
    )


def build_anonymous_program(font, characters):
    """Return a TrueType program without names or a cmap, in which glyph `n` is `characters[n - 1]` of `font`."""
    source, font_set = pymupdf.Font(font), CFFFontSet()
    font_set.decompile(io.BytesIO(source.buffer), None)
    outlines, names = font_set[0].CharStrings, font_set[0].charset
    glyphs, metrics = {".notdef": TTGlyphPen(None).glyph()}, {".notdef": (500, 0)}
    for index, character in enumerate(characters):
        pen = TTGlyphPen(None)
        outlines[names[source.has_glyph(ord(character))]].draw(Cu2QuPen(pen, 1, reverse_direction=True))
        glyph = glyphs[f"glyph{index}"] = pen.glyph()
        left = min([x for x, _ in getattr(glyph, "coordinates", [])], default=0)
        metrics[f"glyph{index}"] = round(1000 * source.glyph_advance(ord(character))), left
    builder = FontBuilder(1000)
    builder.setupGlyphOrder(list(glyphs))
    builder.setupGlyf(glyphs)
    builder.setupHorizontalMetrics(metrics)
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.save(output := io.BytesIO())
    return output.getvalue(), [width for width, _ in metrics.values()]


def draw_anonymous_text(lines, font="tiro", seed=0, name="F1", declare=None):
    """Draw `lines` in a composite font whose glyph order is random.

    `declare` turns the true map, from code to character, into the font's ToUnicode map. By default it has none.
    """
    pdf, characters = PdfBuilder(), sorted(set("".join(lines)))
    random.Random(seed).shuffle(characters)
    program, widths = build_anonymous_program(font, characters)
    unicode_map = add_unicode_map(pdf.document, declare(dict(enumerate(characters, 1))), 2) if declare else "null"
    source = (
        f"<</Type/Font/Subtype/Type0/BaseFont/{name}/Encoding/Identity-H/ToUnicode {unicode_map}/DescendantFonts"
        f"[<</Type/Font/Subtype/CIDFontType2/BaseFont/{name}/W[0[{' '.join(map(str, widths))}]]/CIDToGIDMap/Identity"
        "/CIDSystemInfo<</Registry(Adobe)/Ordering(Identity)>>"
        f"/FontDescriptor<</Flags 4/FontFile2 {add_object(pdf.document, '<<>>', program)} 0 R>>>>]>>"
    )
    content = "".join(
        f"BT/F 11 Tf 72 {700 - 14 * index} Td<{''.join(f'{characters.index(char) + 1:04x}' for char in line)}>Tj ET "
        for index, line in enumerate(lines)
    )
    return write_page(pdf, content.encode(), F=source)
