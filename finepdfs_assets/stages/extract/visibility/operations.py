"""Lists what the text page does not tell about a region: masks, line widths, and the work of rendering it."""

from dataclasses import dataclass
from typing import Any

from pymupdf import mupdf

from finepdfs_assets.layout.geometry import Box

MIN_THICK_STROKE_POINTS = 2.5
MAX_DASH_COUNT = 10_000  # along a path's box. With more it is drawn solid, since MuPDF's dashing may never end
MAX_DASH_OVERLAP = 10  # dashes within one line width
MAX_FONT_SIZE_POINTS = 14_400  # the side of the largest page. MuPDF can take minutes to paint larger glyphs
COMPOSITING_WEIGHT = 8  # the work for a pixel of a group, a mask or a shading, against that for a fill


@dataclass(slots=True)
class TextRun:
    """One text operation of a display list: glyphs that are painted together."""

    text: mupdf.fz_text
    matrix: mupdf.FzMatrix  # to the unrotated page
    is_stroked: bool
    is_masked: bool  # by an irregular clip, a soft mask, a blend mode or the alpha of a group

    def measure_box(self) -> Box:
        return _convert_rect(mupdf.ll_fz_bound_text(self.text, None, self.matrix.internal()))

    def has_oversized_glyphs(self) -> bool:
        span, scale = self.text.head, mupdf.fz_matrix_max_expansion(self.matrix)
        while span and mupdf.ll_fz_matrix_max_expansion(span.trm) * scale <= MAX_FONT_SIZE_POINTS:
            span = span.next
        return span is not None


class Operations(mupdf.FzDevice2):
    """A device for the operations of a display list that touch `region`."""

    def __init__(self, region: Box) -> None:
        super().__init__()
        self.thick_strokes: list[tuple[Box, float]] = []  # with their line widths
        self.painted_area = 0.0  # in square points, counted again for each operation that paints them
        self.image_sizes: dict[int, int] = {}  # in pixels, by address
        self._width, self._height = region[2] - region[0], region[3] - region[1]
        self._runs: dict[int, TextRun] = {}  # by address, since text that is filled and stroked arrives twice
        self._mask_stack = [False]  # for each open clip, mask or group: whether it or an outer one can hide text
        for enable_callback in _CALLBACK_SWITCHES:
            enable_callback(self)

    def list_runs(self) -> list[TextRun]:
        return [*self._runs.values()]

    def fill_text(self, _context: Any, text: mupdf.fz_text, matrix: mupdf.fz_matrix, *_: Any) -> None:
        self._runs.setdefault(int(text.this), TextRun(text, mupdf.FzMatrix(matrix), False, self._mask_stack[-1]))

    def stroke_text(
        self, _context: Any, text: mupdf.fz_text, stroke: mupdf.fz_stroke_state, matrix: mupdf.fz_matrix, *_: Any
    ) -> None:
        stroke.dash_len = 0
        self._runs[int(text.this)] = TextRun(text, mupdf.FzMatrix(matrix), True, self._mask_stack[-1])

    def fill_path(self, _context: Any, path: mupdf.fz_path, _even_odd: int, matrix: mupdf.fz_matrix, *_: Any) -> None:
        self.painted_area += self._measure_area(mupdf.ll_fz_bound_path(path, None, matrix))

    def stroke_path(
        self, _context: Any, path: mupdf.fz_path, stroke: mupdf.fz_stroke_state, matrix: mupdf.fz_matrix, *_: Any
    ) -> None:
        scale = mupdf.ll_fz_matrix_expansion(matrix)
        width = stroke.linewidth * scale
        if width > MIN_THICK_STROKE_POINTS:
            rect = mupdf.ll_fz_expand_rect(mupdf.ll_fz_bound_path(path, None, matrix), width / 2)
            self.thick_strokes.append((_convert_rect(rect), width))
            self.painted_area += min(self._measure_area(rect), width * (self._width + self._height))
        if stroke.dash_len:
            x0, y0, x1, y1 = _convert_rect(mupdf.ll_fz_bound_path(path, None, matrix))
            period = sum([mupdf.floats_getitem(stroke.dash_list, index) for index in range(stroke.dash_len)])
            if not x1 - x0 + y1 - y0 < MAX_DASH_COUNT * period * scale or period * scale < width / MAX_DASH_OVERLAP:
                stroke.dash_len = 0

    def fill_image(self, _context: Any, image: mupdf.fz_image, matrix: mupdf.fz_matrix, *_: Any) -> None:
        self.image_sizes[int(image.this)] = image.w * image.h
        self.painted_area += min(mupdf.ll_fz_matrix_expansion(matrix) ** 2, self._width * self._height)

    fill_image_mask = fill_image

    def fill_shade(self, _context: Any, shade: mupdf.fz_shade, matrix: mupdf.fz_matrix, *_: Any) -> None:
        self.painted_area += COMPOSITING_WEIGHT * self._measure_area(mupdf.ll_fz_bound_shade(shade, matrix))

    def begin_tile(
        self, _context: Any, area: mupdf.fz_rect, cell: mupdf.fz_rect, x_step: float, y_step: float, *arguments: Any
    ) -> int:
        """Add the cells of a pattern, which can overlap. At most one starts in each square point."""
        matrix = arguments[0]
        area, cell = (self._measure_area(mupdf.ll_fz_transform_rect(rect, matrix)) for rect in (area, cell))
        step_area = abs(x_step * y_step) * mupdf.ll_fz_matrix_expansion(matrix) ** 2
        self.painted_area += area * cell / (step_area if step_area > 1 else 1)
        return 0

    def clip_path(self, _context: Any, path: mupdf.fz_path, _even_odd: int, matrix: mupdf.fz_matrix, *_: Any) -> None:
        self._push_state(not mupdf.ll_fz_path_is_rect(path, matrix))

    def clip_text(self, *arguments: Any) -> None:
        self.fill_text(*arguments)
        self._push_state(True)

    def clip_stroke_text(self, *arguments: Any) -> None:
        self.stroke_text(*arguments)
        self._push_state(True)

    def clip_stroke_path(self, *arguments: Any) -> None:
        self.stroke_path(*arguments)
        self._push_state(True)

    def clip_image_mask(self, *arguments: Any) -> None:
        self.fill_image(*arguments)
        self._push_state(True)

    def begin_mask(self, _context: Any, area: mupdf.fz_rect, *_: Any) -> None:
        self.painted_area += COMPOSITING_WEIGHT * self._measure_area(area)
        self._push_state(True)

    def begin_group(self, _context: Any, area: mupdf.fz_rect, *arguments: Any) -> None:
        *_, blend_mode, alpha = arguments
        self.painted_area += COMPOSITING_WEIGHT * self._measure_area(area)
        self._push_state(blend_mode != mupdf.FZ_BLEND_NORMAL or alpha < 1)

    def pop_clip(self, _context: Any) -> None:
        if len(self._mask_stack) > 1:
            self._mask_stack.pop()

    end_group = pop_clip

    def _push_state(self, is_mask: bool) -> None:
        self._mask_stack.append(is_mask or self._mask_stack[-1])

    def _measure_area(self, rect: mupdf.fz_rect) -> float:
        """Return an upper bound on the area that `rect` has in the region."""
        return float(max(min(self._width, rect.x1 - rect.x0), 0) * max(min(self._height, rect.y1 - rect.y0), 0))


_CALLBACK_SWITCHES = [
    switch for name in vars(Operations) if (switch := getattr(Operations, f"use_virtual_{name}", None))
]


def _convert_rect(rect: mupdf.fz_rect) -> Box:
    return rect.x0, rect.y0, rect.x1, rect.y1
