"""Type 3 fonts whose glyph space is in pixels, as in old TeX papers.

Such a font is selected at a size far from its em. MuPDF measures gaps against that size, so it takes every kern for the
end of a line. The page is therefore made to select a copy of the font, scaled to the em, at its true size.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import median

import numpy as np
from pymupdf import mupdf

from finepdfs_assets.stages.extract.glyph_identity.loaded_font import LoadedFont
from finepdfs_assets.stages.extract.glyph_identity.outlines import GlyphImage, render_glyph
from finepdfs_assets.stages.extract.glyph_identity.shape_model import load_shape_model

MIN_GLYPH_EXTENT_EMS, MAX_GLYPH_EXTENT_EMS = 0.15, 3.2  # the median over a font whose unit is an em
EMPTY_GLYPH_EXTENT = 1e-5  # MuPDF gives a glyph without ink a tiny box
USUAL_GLYPH_EXTENT_EMS = 0.62
MIN_MEASURED_HEIGHT_EMS = 0.35  # the height of a dot or a dash says little
MAX_MEASURED_GLYPH_COUNT = 64
MIN_ORIENTED_GLYPH_COUNT = 30
EM_TOLERANCE_FRACTION = 0.045  # TeX's sizes differ by twice as much


def _measure_extent(font: LoadedFont, codes: Iterable[int]) -> float | None:
    """Return the median extent of the glyphs of `font` in text space, or None if that is usual for an em."""
    identity = mupdf.FzMatrix()
    extents = []
    for code in codes:
        box = mupdf.ll_fz_bound_glyph(font.program, code, identity.internal())
        if (extent := max(box.x1 - box.x0, box.y1 - box.y0)) > EMPTY_GLYPH_EXTENT:
            extents.append(extent)
    extent = median(extents or [1])
    return None if MIN_GLYPH_EXTENT_EMS <= extent <= MAX_GLYPH_EXTENT_EMS else extent


def is_upside_down(font: LoadedFont, images: list[GlyphImage], em: float | None) -> bool:
    """Return whether the glyphs are mirrored in text space, which the page's text matrix then undoes."""
    if font.program.t3matrix.d >= 0 or not images:
        return False
    if not any(image.bottom + image.top < 0 for image in images):
        return False
    model = load_shape_model()
    upright, flipped = (
        np.log(model.predict_labels(version, em)[:, 1:].max(axis=1)).sum()  # the first label is OTHER
        for version in (images, [image.flip() for image in images])
    )
    return bool(flipped > upright)


@dataclass(frozen=True, slots=True)
class ScaledFont:
    reference: mupdf.PdfObj  # to the copy
    em: float  # in the text space of the original
    is_upside_down: bool


def scale_font(pdf: mupdf.PdfDocument, font: LoadedFont, known_fonts: Sequence[ScaledFont]) -> ScaledFont | None:
    """Add a copy of `font` whose text space has the em as its unit. Return None if `font` is such a font.

    `known_fonts` are the document's earlier results, the main text first. Fonts with few glyphs follow them.
    """
    codes = font.simple_codes
    if not (extent := _measure_extent(font, codes)):
        return None
    rough_em = extent / USUAL_GLYPH_EXTENT_EMS
    codes = codes[:: len(codes) // MAX_MEASURED_GLYPH_COUNT + 1]
    images = [image for code in codes if (image := render_glyph(font.program, code, rough_em))]
    if not images:
        return None
    if known_fonts and len(images) < MIN_ORIENTED_GLYPH_COUNT:
        is_flipped = known_fonts[0].is_upside_down and font.program.t3matrix.d < 0
    else:
        is_flipped = is_upside_down(font, images, None)
    images = [image.flip() for image in images] if is_flipped else images
    em = _estimate_em(images, rough_em, [known_font.em for known_font in known_fonts])
    copy, key = mupdf.PdfObj(mupdf.ll_pdf_copy_dict(font.dictionary)), mupdf.pdf_new_name("FontMatrix")
    copy.pdf_dict_put_matrix(key, mupdf.fz_post_scale(copy.pdf_dict_get_matrix(key), 1 / em, 1 / em))
    return ScaledFont(mupdf.pdf_add_object(pdf, copy), em, is_flipped)


def _estimate_em(images: list[GlyphImage], rough_em: float, known_ems: list[float]) -> float:
    """Return the em that the heights of the recognised `images` imply, or one of `known_ems` that is close to it."""
    if median([image.top / image.height for image in images]) < 0.1:  # an extension font hangs down
        return known_ems[0] if known_ems else rough_em
    model, em = load_shape_model(), 0.0
    for _ in range(2):  # the first estimate tells capitals from the small letters that they resemble
        probabilities = model.predict_labels(images, em or None)
        heights, confidences = model.heights[probabilities.argmax(axis=1)], probabilities.max(axis=1)
        weights = confidences**2 * np.where(heights > MIN_MEASURED_HEIGHT_EMS, heights**2, 1e-3)
        ems = np.array([image.height for image in images]) / heights
        em = float(np.quantile(ems, 0.5, weights=weights, method="inverted_cdf"))
    nearest = min(known_ems, key=lambda known_em: abs(known_em - em), default=0)
    is_measured = bool((heights > MIN_MEASURED_HEIGHT_EMS).any())
    return nearest if abs(nearest - em) < (EM_TOLERANCE_FRACTION if is_measured else 0.3) * em else em
