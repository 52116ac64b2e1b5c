"""Access to a font as MuPDF has loaded it: its glyphs, their names and their Unicode values."""

import ctypes
import re
import string
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property, lru_cache
from itertools import compress, filterfalse
from typing import Any
from urllib.parse import unquote

from pymupdf import mupdf

from finepdfs_assets.stages.extract.glyph_identity.page_fonts import PdfObject
from finepdfs_assets.stages.extract.salvage.objects import read_stream_prefix
from finepdfs_assets.stages.extract.salvage.to_unicode import format_to_unicode, read_to_unicode

SIMPLE_FONT_CODES = range(256)
CODE_COUNT = 0x10000  # of a composite font
_PLAIN_CODE_POINTS = frozenset(f"{string.ascii_letters}{string.digits}.".encode())
# Control characters, for which MuPDF ignores ToUnicode.
_REJECTED_CHARACTERS = frozenset(filterfalse(str.isspace, map(chr, [*range(0x20), *range(0x7F, 0xA0)])))
_SUBSET_PREFIX = re.compile(r"^(?:[A-Z]{6}[+_])+")


def get_name(dictionary: PdfObject, key: str) -> str:
    """Return the PDF name at `key`, or ""."""
    return mupdf.ll_pdf_to_name(mupdf.ll_pdf_dict_gets(dictionary, key))


@lru_cache(maxsize=4096)
def remove_subset_prefix(font_name: str) -> str:
    return _SUBSET_PREFIX.sub("", font_name)


def format_object(pdf_object: PdfObject) -> str:
    """Return the source of `pdf_object`, resolved if it is a reference."""
    buffer = mupdf.fz_new_buffer(512)
    output = mupdf.FzOutput(buffer)
    mupdf.ll_pdf_print_obj(output.m_internal, mupdf.ll_pdf_resolve_indirect(pdf_object), 1, 1)
    output.fz_close_output()
    return buffer.fz_buffer_extract().decode("latin-1")


def _read_table(pointer: Any, length: int) -> list[int]:
    """Copy a C array of `length` unsigned shorts."""
    return (ctypes.c_ushort * length).from_address(int(pointer))[:] if length else []


def _load_map(source: bytes) -> mupdf.PdfCmap:
    return mupdf.pdf_load_cmap(mupdf.fz_open_buffer(mupdf.fz_new_buffer_from_copied_data(source)))


class LoadedFont:
    """A font dictionary and MuPDF's `pdf_font_desc` for it. A code is a character code, or a composite font's CID."""

    def __init__(self, dictionary: PdfObject, descriptor: Any) -> None:
        self.dictionary, self.descriptor = dictionary, descriptor
        self._declared_texts: dict[int, str] = {}
        self._current_texts: dict[int, str] = {}
        self._glyph_names: dict[int, str] = {}

    @cached_property
    def name(self) -> str:
        return remove_subset_prefix(get_name(self.dictionary, "BaseFont"))

    @cached_property
    def subtype(self) -> str:
        return get_name(self.dictionary, "Subtype")

    @cached_property
    def program(self) -> Any:
        """MuPDF's `fz_font`."""
        return self.descriptor.font

    @cached_property
    def has_own_glyphs(self) -> bool:
        """Whether the glyphs come from the file, and not from a substitute."""
        return self.subtype == "Type3" or bool(self.descriptor.is_embedded)

    @cached_property
    def has_named_encoding(self) -> bool:
        """Whether the font has a standard encoding, such as WinAnsiEncoding, without differences."""
        return bool(get_name(self.dictionary, "Encoding"))

    @property
    def has_unicode_stream(self) -> bool:
        return bool(mupdf.ll_pdf_is_stream(mupdf.ll_pdf_dict_gets(self.dictionary, "ToUnicode")))

    @property
    def has_declared_map(self) -> bool:
        return bool(self._declared_map)

    def get_glyph_id(self, code: int) -> int:
        if code < len(self._simple_glyph_ids):
            return self._simple_glyph_ids[code]
        return code if self.subtype == "Type3" else mupdf.ll_pdf_font_cid_to_gid(self.descriptor, code)

    @cached_property
    def _simple_glyph_ids(self) -> list[int]:
        return (
            [] if self.subtype == "Type0" else _read_table(self.descriptor.cid_to_gid, self.descriptor.cid_to_gid_len)
        )

    @cached_property
    def simple_codes(self) -> list[int]:
        """The codes of a simple font that have a glyph."""
        if self.subtype == "Type3":
            procedures = mupdf.ll_pdf_dict_gets(self.dictionary, "CharProcs")
            return [code for code, name in self.differences.items() if mupdf.ll_pdf_dict_gets(procedures, name)]
        first, last = (
            mupdf.ll_pdf_to_int(mupdf.ll_pdf_dict_gets(self.dictionary, key)) for key in ("FirstChar", "LastChar")
        )
        codes = SIMPLE_FONT_CODES[first : last + 1] if 0 <= first <= last > 0 else SIMPLE_FONT_CODES
        if not self.has_own_glyphs:
            return list(codes)
        return list(compress(codes, self._simple_glyph_ids[codes.start :]))

    def list_declared_codes(self, codes: Iterable[int]) -> list[int]:
        """Return those of `codes` that ToUnicode maps to a single character."""
        cmap = self._declared_map
        return [code for code in codes if mupdf.ll_pdf_lookup_cmap(cmap, code) >= 0] if cmap else []

    @cached_property
    def differences(self) -> dict[int, str]:
        """The glyph names that the font's /Differences array assigns to codes."""
        names, code = {}, 0
        array = mupdf.ll_pdf_dict_getp(self.dictionary, "Encoding/Differences")
        for number, name in re.findall(r"(\d+)|/([^\s/\]]*)", format_object(array) if array else ""):
            if number:
                code = int(number)
            elif code in SIMPLE_FONT_CODES:
                names[code] = unquote(name.replace("#", "%")) if "#" in name else name
                code += 1
        return names

    def get_glyph_name(self, code: int) -> str:
        """Return the name from /Differences, or else from the embedded program."""
        if code in self.differences or not self.has_own_glyphs or self.subtype == "Type3":
            return self.differences.get(code, "")
        if code not in self._glyph_names:
            self._glyph_names[code] = mupdf.ll_fz_get_glyph_name2(self.program, self.get_glyph_id(code))
        return self._glyph_names[code]

    @cached_property
    def program_characters(self) -> dict[int, str]:
        """The lowest code point that the embedded program's Unicode cmap assigns to each glyph ID."""
        if not self.has_own_glyphs or self.subtype == "Type3":
            return {}
        entries = sorted([(entry.ucs, entry.gid) for entry in mupdf.ll_fz_enumerate_font_cmap2(self.program)])
        return {glyph_id: chr(ucs) for ucs, glyph_id in reversed(entries) if ucs <= sys.maxunicode}

    @cached_property
    def _declared_map(self) -> Any:
        """The font's own ToUnicode map as a `pdf_cmap`, without corrections, or None."""
        cmap = self.descriptor.to_unicode
        return cmap.usecmap if cmap and cmap.cmap_name == "Corrected" else cmap

    def get_declared_text(self, code: int) -> str:
        """Return the value of `code` in the ToUnicode map, or ""."""
        if not (cmap := self._declared_map):
            return ""
        if code not in self._declared_texts:
            code_point = mupdf.ll_pdf_lookup_cmap(cmap, code)
            is_single = 0 <= code_point <= sys.maxunicode
            self._declared_texts[code] = chr(code_point) if is_single else self._declared_sequences.get(code, "")
        return self._declared_texts[code]

    @cached_property
    def _declared_sequences(self) -> dict[int, str]:
        """The ToUnicode map, if it has values of several characters. MuPDF's lookup of those has no safe binding."""
        cmap, stream = self._declared_map, mupdf.ll_pdf_dict_gets(self.dictionary, "ToUnicode")
        if not (cmap.mlen or cmap.usecmap) or not self.has_unicode_stream:
            return {}
        return read_to_unicode(read_stream_prefix(mupdf.FzStream(mupdf.ll_pdf_open_stream(stream))))

    def get_encoded_text(self, code: int) -> str:
        """Return what MuPDF derives from the font's encoding for `code`, which it uses if ToUnicode has no value."""
        return chr(self._encoded_code_points[code]) if code < len(self._encoded_code_points) else ""

    def get_current_text(self, code: int) -> str:
        """Return the text that MuPDF reports for `code` without corrections."""
        if code not in self._current_texts:
            declared = self.get_declared_text(code)
            is_rejected = not declared or declared in _REJECTED_CHARACTERS
            self._current_texts[code] = self.get_encoded_text(code) if is_rejected else declared
        return self._current_texts[code]

    def list_conflicting_codes(self, codes: Iterable[int]) -> list[int]:
        """Return those of `codes` whose encoded letter, digit or period has another value in ToUnicode."""
        cmap, encoded = self._declared_map, self._encoded_code_points
        if not (cmap and encoded):
            return []
        return [
            code
            for code in codes
            if encoded[code] in _PLAIN_CODE_POINTS and mupdf.ll_pdf_lookup_cmap(cmap, code) not in (-1, encoded[code])
        ]

    @cached_property
    def _encoded_code_points(self) -> list[int]:
        return _read_table(self.descriptor.cid_to_ucs, self.descriptor.cid_to_ucs_len)

    def install_map(self, cmap: mupdf.PdfCmap) -> None:
        """Make `cmap`, a result of `build_map`, the font's ToUnicode map."""
        previous = self.descriptor.to_unicode
        self.descriptor.to_unicode = mupdf.ll_pdf_keep_cmap(cmap.m_internal)
        mupdf.ll_pdf_drop_cmap(previous)

    @contextmanager
    def reveal_codes(self, first_code_point: int) -> Iterator[None]:
        """Make MuPDF report each code of this font as the code point `first_code_point` plus the code."""
        original = self.descriptor.to_unicode
        cmap = _load_map(b"begincmap 1 begincidrange <0000> <ffff> %d endcidrange endcmap" % first_code_point)
        self.descriptor.to_unicode = cmap.m_internal
        try:
            yield
        finally:
            self.descriptor.to_unicode = original

    def build_map(self, corrections: Mapping[int, str]) -> mupdf.PdfCmap:
        """Return a ToUnicode map that has `corrections`, and defers to the font's own map for the other codes."""
        cmap = _load_map(b"/CMapName/Corrected def " + format_to_unicode(corrections, 2))
        if self._declared_map:
            mupdf.ll_pdf_set_usecmap(cmap.m_internal, self._declared_map)
        return cmap


@contextmanager
def load_font(pdf: mupdf.PdfDocument, resources: PdfObject, dictionary: PdfObject) -> Iterator[LoadedFont]:
    """Yield the font from MuPDF's cache, which the interpreter shares."""
    stack = mupdf.pdf_resource_stack()
    stack.resources = resources  # a Type 3 font may rely on those of the page
    try:
        descriptor = mupdf.ll_pdf_load_font(pdf.m_internal, stack, dictionary)
    except TypeError as error:  # the binding fails to build MuPDF's error if its message is not UTF-8
        raise RuntimeError("the font can't be loaded") from error
    try:
        yield LoadedFont(dictionary, descriptor)
    finally:
        mupdf.ll_pdf_drop_font(descriptor)
