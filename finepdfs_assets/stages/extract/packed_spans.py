"""A compact copy of MuPDF's spans, which each line keeps until the document is laid out.

MuPDF's dictionaries take about 600 bytes for each span, and the garbage collector has to traverse them. The fields
that layout analysis needs are therefore marshalled into one `bytes` object for each line, which never leaves memory.
"""

import marshal
from collections.abc import Sequence
from dataclasses import dataclass
from operator import itemgetter

from finepdfs_assets.layout.geometry import rotate_box
from finepdfs_assets.layout.spans import Span
from finepdfs_assets.stages.extract.fonts import classify_font
from finepdfs_assets.stages.extract.textpage import RawSpan

PageFrame = tuple[int, float, float]  # the quarter turns that make a page upright, and its unrotated width and height

_MARSHAL_VERSION = 2  # later versions are slower, because they look for shared objects
_get_span_fields = itemgetter("text", "bbox", "size", "font", "flags")


@dataclass(slots=True)
class PackedSpans:
    """The `SpanSource` for one of MuPDF's lines."""

    data: bytes  # from `pack_spans`
    frame: PageFrame

    def build_spans(self) -> list[Span]:
        return [
            Span(text, rotate_box(box, *self.frame), size, classify_font(font, flags)[1])
            for text, box, size, font, flags in marshal.loads(self.data)
        ]


def pack_spans(spans: Sequence[RawSpan]) -> bytes:
    return marshal.dumps([*map(_get_span_fields, spans)], _MARSHAL_VERSION)
