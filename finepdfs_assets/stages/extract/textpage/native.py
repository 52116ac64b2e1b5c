"""Copies the blocks, lines and characters of MuPDF's text page, whose structures its public headers declare."""

import struct
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pymupdf import mupdf

from finepdfs_assets.stages.extract.textpage.memory import LinkedListReader, measure_fields, write_pointer

_CHARS = LinkedListReader(
    mupdf.fz_stext_char,
    measure_fields(
        mupdf.fz_stext_char,
        c=("i", 0x7F7F7F7F),
        bidi=("H", 0xFFFF),
        flags=("H", 0xFFFF),
        argb=("I", 0xFFFFFFFF),
        origin=("2f", None),
        quad=("8f", None),  # x and y of the upper left, upper right, lower left and lower right corner
        size=("f", 0.1),
        font=("N", mupdf.fz_font()),
    ),
)
_LINES = LinkedListReader(
    mupdf.fz_stext_line,
    measure_fields(mupdf.fz_stext_line, wmode=("B", 0xFF), dir=("2f", None), first_char=("N", mupdf.fz_stext_char())),
)
_BLOCK_FIELDS = measure_fields(mupdf.fz_stext_block, type=("i", 0x7F7F7F7F), bbox=("4f", None))
_UNION_OFFSET = _BLOCK_FIELDS["bbox"][1] + struct.calcsize("4f")  # the bindings omit the union that follows the box
_BLOCKS = LinkedListReader(
    mupdf.fz_stext_block,
    _BLOCK_FIELDS
    | {"first_line": ("N", _UNION_OFFSET), "flags": ("I", _UNION_OFFSET), "argb": ("I", _UNION_OFFSET + 4)},
)


def _check_union_offset() -> None:
    """Raise `ImportError` unless MuPDF reads a block's first line where this module does."""
    block, line = mupdf.fz_stext_block(), mupdf.fz_stext_line()
    write_pointer(block, _UNION_OFFSET, int(line.this))
    wrapper = mupdf.FzStextBlock(block)
    if wrapper.begin().__ref__().m_internal_value() != int(line.this):
        raise ImportError(f"fz_stext_block has an unsupported layout in MuPDF {mupdf.FZ_VERSION}")


_check_union_offset()


class NativeText(NamedTuple):
    """The fields of MuPDF's structures. A character's `font` is an address that is valid as long as `page` exists."""

    page: mupdf.FzStextPage
    blocks: NDArray[np.void]
    lines: NDArray[np.void]
    chars: NDArray[np.void]
    block_addresses: NDArray[np.intp]
    char_addresses: NDArray[np.intp]
    text_block_numbers: list[int]  # the indices in `blocks` of those that have lines
    block_ends: list[int]  # for each of those, an index in `lines`
    line_ends: list[int]  # indices in `chars`


def copy_native_text(page: mupdf.FzStextPage) -> NativeText:
    """Copy the top-level blocks of `page`, with their lines and characters."""
    first_block = page.m_internal.first_block
    blocks, block_addresses, _ = _BLOCKS.copy_lists([int(first_block.this) if first_block else 0])
    [numbers] = (blocks["type"] == mupdf.FZ_STEXT_BLOCK_TEXT).nonzero()
    lines, _, block_ends = _LINES.copy_lists(blocks["first_line"][numbers].tolist())
    chars, char_addresses, line_ends = _CHARS.copy_lists(lines["first_char"].tolist())
    return NativeText(
        page, blocks, lines, chars, block_addresses, char_addresses, numbers.tolist(), block_ends, line_ends
    )
