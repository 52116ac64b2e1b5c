"""Detects zeroed and undecodable images, which MuPDF renders as empty areas without an error."""

from collections.abc import Collection

from pymupdf import mupdf

from finepdfs_assets.stages.extract.salvage.objects import MAX_STREAM_BYTES, MUPDF_ERRORS, read_stream_prefix

MIN_DAMAGED_PIXELS = 100_000  # of a page's images together; fewer are a logo or a background color
MAX_DECODED_PIXELS = 40_000_000  # progressive JPEG and JBIG2 decoders allocate the whole image to return any byte
PROBE_BYTES = 4096  # of decoded data, which an intact image must provide
_JPEG_END_MARKER = b"\xff\xd9"  # zeros after it are padding
_JPEG_2000_MARKER = b"\xff\x4f\xff\x51"  # starts the codestream


def is_mostly_damaged(images: Collection[mupdf.PdfObj]) -> bool:
    """Return whether damaged images hold over half of the pixels of `images`. Otherwise OCR should read the rest."""
    return 2 * sum(map(_count_pixels, list_damaged_images(images))) > sum(map(_count_pixels, images))


def list_damaged_images(images: Collection[mupdf.PdfObj]) -> list[mupdf.PdfObj]:
    """Return the damaged ones of a page's `images`, unless they are too small to matter."""
    if sum(map(_count_pixels, images)) < MIN_DAMAGED_PIXELS:
        return []
    damaged = [image for image in images if not _is_intact(image)]
    return damaged if sum(map(_count_pixels, damaged)) >= MIN_DAMAGED_PIXELS else []


def list_filters(stream: mupdf.PdfObj) -> list[str]:
    filters = stream.pdf_dict_gets("Filter")
    if name := filters.pdf_to_name():
        return [name]
    return [filters.pdf_array_get(index).pdf_to_name() for index in range(filters.pdf_array_len())]


def _count_pixels(image: mupdf.PdfObj) -> int:
    width, height = (max(int(image.pdf_dict_gets(key).pdf_to_int()), 0) for key in ("Width", "Height"))
    return width * height


def _is_intact(image: mupdf.PdfObj) -> bool:
    """Return False if `image` is all zeros, if zeros replace the last half of its encoding, or if decoding fails."""
    try:
        encoded, filters = read_stream_prefix(mupdf.pdf_open_raw_stream(image)), list_filters(image)
        unpadded = encoded.rstrip(b"\0")
        is_zeroed = 2 * len(unpadded) <= len(encoded) if filters else not unpadded
        if is_zeroed and len(encoded) < MAX_STREAM_BYTES and not unpadded.endswith(_JPEG_END_MARKER):
            return False
        pixel_count = _count_pixels(image)
        if pixel_count > MAX_DECODED_PIXELS:
            return True
        if "JPXDecode" in filters:  # MuPDF returns such data undecoded
            return _JPEG_2000_MARKER in read_stream_prefix(mupdf.pdf_open_stream(image))
        buffer = bytearray(min(PROBE_BYTES, pixel_count // 8))
        decoded_size = mupdf.fz_read(
            mupdf.pdf_open_stream(image), mupdf.python_mutable_buffer_data(buffer), len(buffer)
        )
    except MUPDF_ERRORS:
        return False
    return bool(decoded_size == len(buffer))
