"""Reads the name, the style and the metrics of a MuPDF font from its address."""

import ctypes
import struct
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pymupdf
from pymupdf import mupdf

from finepdfs_assets.stages.extract.textpage.memory import find_offset, write_pointer

SUBSET_TAG_LENGTH = 6
MIN_ASCENDER_EMS = 1e-3  # the font of an OCR layer has less, and gets the default
DEFAULT_ASCENDER_EMS, DEFAULT_DESCENDER_EMS = 0.9, -0.1
EPSILON = np.finfo(np.float32).eps

_FONT_OFFSET = find_offset(mupdf.fz_stext_char, "font", "N", mupdf.fz_font())
_STATE_START = find_offset(mupdf.fz_font, "refs", "i", 0x7F7F7F7F) + struct.calcsize("i")
_STATE_END = find_offset(mupdf.fz_font, "descender", "f", 0.1) + struct.calcsize("f")


class Typeface(NamedTuple):
    name: str  # without a subset tag
    flags: int  # PyMuPDF's `TEXT_FONT_*`


class FontMetrics(NamedTuple):
    is_short: bool  # its own ascender and descender are less than an em apart
    ascender: float  # in ems, scaled so that the two are one em apart
    descender: float


def get_font(address: int) -> mupdf.fz_font:
    holder = mupdf.fz_stext_char()
    write_pointer(holder, _FONT_OFFSET, address)
    return holder.font


def describe_font(address: int) -> tuple[Typeface, FontMetrics]:
    return _describe_font(address, ctypes.string_at(address + _STATE_START, _STATE_END - _STATE_START))


@lru_cache(1024)
def _describe_font(address: int, _state: bytes) -> tuple[Typeface, FontMetrics]:
    """Read the font. The bytes of its fields are in the key, as fonts are renamed and addresses are reused."""
    font = get_font(address)
    name, flags = font.name.encode(errors="surrogateescape").decode("latin-1"), font.flags
    typeface = Typeface(
        name[SUBSET_TAG_LENGTH + 1 :] if name.find("+") == SUBSET_TAG_LENGTH else name,
        flags.is_italic * pymupdf.TEXT_FONT_ITALIC
        | flags.is_serif * pymupdf.TEXT_FONT_SERIFED
        | flags.is_mono * pymupdf.TEXT_FONT_MONOSPACED
        | flags.is_bold * pymupdf.TEXT_FONT_BOLD,
    )
    ascender, descender = font.ascender, font.descender
    height = ascender - descender
    is_short = bool(height + EPSILON < 1)
    if ascender < MIN_ASCENDER_EMS or not height:
        return typeface, FontMetrics(is_short, DEFAULT_ASCENDER_EMS, DEFAULT_DESCENDER_EMS)
    return typeface, FontMetrics(is_short, ascender / height, descender / height)
