"""Detects transparent groups, soft masks and irregular clips, whose text MuPDF reports as visible."""

import re
from itertools import pairwise

from pymupdf import mupdf

from finepdfs_assets.stages.extract.content_streams import PageContent

MAX_TRANSPARENT_ALPHA = 0.05
MAX_OPERATOR_BYTES = 400  # between setting the alpha and drawing the form
MAX_CLIP_PATH_BYTES = 400  # that are examined; a rectangle needs far fewer
MAX_SIDE_DEVIATION_POINTS = 0.5

# The content is searched backwards, from each clip to its path. Most paths are one `re`, which ends the search at once.
_REVERSED_PATH = rb"(?:[-+.\d\s]|[mlcvyh](?![a-zA-Z])|er(?![a-zA-Z]))"
_REVERSED_CLIP = re.compile(
    rb"n(?<!\wn)\s++\*?W(?!\s*+er[-+.\d\s]*+(?!%b))(%b{0,%d}+)" % (_REVERSED_PATH, _REVERSED_PATH, MAX_CLIP_PATH_BYTES)
)
_TEXT_OR_RESTORE = re.compile(rb"\s(BT|Q)\b")
_PATH_OPERATION = re.compile(rb"([-+.\d\s]*+)(re|[mlcvyh])")


def may_hide_text(content: PageContent) -> bool:
    """Return whether a page, or a form on it, draws text or a form in a graphics state that can hide it."""
    return any(
        _has_hiding_state(operators, resources) or (b"BT" in operators and _has_irregular_text_clip(operators))
        for operators, resources in content.operators
    )


def _has_hiding_state(content: bytes, resources: mupdf.PdfObj) -> bool:
    """Return whether `content` draws a form with a fill alpha near zero, or text or a form through a soft mask."""
    states = mupdf.ll_pdf_dict_gets(resources.m_internal, "ExtGState")
    transparent_names, masked_names = [], []
    for index in range(mupdf.ll_pdf_dict_len(states) if states else 0):
        name, state = mupdf.ll_pdf_dict_get_key(states, index), mupdf.ll_pdf_dict_get_val(states, index)
        if (alpha := mupdf.ll_pdf_dict_gets(state, "ca")) and mupdf.ll_pdf_to_real(alpha) <= MAX_TRANSPARENT_ALPHA:
            transparent_names.append(mupdf.ll_pdf_to_name(name))
        if mupdf.ll_pdf_is_dict(mupdf.ll_pdf_dict_gets(state, "SMask")):
            masked_names.append(mupdf.ll_pdf_to_name(name))
    return _is_drawn_in_state(content, transparent_names, b"Do") or _is_drawn_in_state(content, masked_names, b"Do|BT")


def _is_drawn_in_state(content: bytes, state_names: list[str], operators: bytes) -> bool:
    if not state_names:
        return False
    names = b"|".join(re.escape(name.encode(errors="replace")) for name in state_names)
    pattern = rb"/(?:%b)\s+gs(?:(?!\sQ\s).){0,%d}?\s(?:%b)\b" % (names, MAX_OPERATOR_BYTES, operators)
    return bool(re.search(pattern, content, re.DOTALL))


def _has_irregular_text_clip(content: bytes) -> bool:
    """Return whether text follows a clipping path that is not one rectangle. MuPDF clips text to its bounding box."""
    rectangles = set()
    for clip in _REVERSED_CLIP.finditer(content[::-1]) if b"W" in content else ():
        if clip[1] not in rectangles:
            end = len(content) - clip.start()
            following = _TEXT_OR_RESTORE.search(content, end, end + MAX_OPERATOR_BYTES)
            if following and following[1] == b"BT":
                if not _is_rectangle(clip[1][::-1]):
                    return True
                rectangles.add(clip[1])
    return False


def _is_rectangle(path: bytes) -> bool:
    operations = [(operands.split(), name) for operands, name in _PATH_OPERATION.findall(path) if name != b"h"]
    if len(operations) > 1 and operations[-1][1] == b"m":  # which draws nothing
        operations.pop()
    names = b"".join(name for _, name in operations)
    if names not in (b"mlll", b"mllll"):
        return names in (b"", b"re")
    try:
        points = [(float(x), float(y)) for (*_, x, y), _ in operations]
    except ValueError:
        return False
    sides = pairwise([*points, points[0]])
    return all(min(abs(x1 - x0), abs(y1 - y0)) <= MAX_SIDE_DEVIATION_POINTS for (x0, y0), (x1, y1) in sides)
