"""`ocr.engine=rapidocr`: the PP-OCR models in RapidOCR's wheel, for every line."""

from collections.abc import Collection
from importlib.metadata import version
from typing import TYPE_CHECKING

from finepdfs_assets.stages.ocr.engines.cpu import CpuEngine
from finepdfs_assets.stages.ocr.lines import RecognizedLine

if TYPE_CHECKING:
    from finepdfs_assets.stages.ocr.page_analysis import PageAnalysis
    from finepdfs_assets.stages.ocr.segmentation import Pixels

MIN_CONFIDENCE = 0.8  # mean probability of a line's characters


class RapidOcrEngine(CpuEngine):
    name = "rapidocr"

    def resolve_models(self) -> dict[str, str]:
        return {"ocr": f"rapidocr {version('rapidocr')}"}

    def get_scripts(self) -> Collection[str]:
        return ("Latn", "Hani")

    def recognize_lines(self, image: Pixels, analysis: PageAnalysis) -> list[RecognizedLine]:
        from finepdfs_assets.stages.ocr import paddle

        lines = []
        for box in paddle.detect_lines(image, analysis.x_height):
            recognition = paddle.recognize_line(image, box)
            lines.append(RecognizedLine(box.bounds, recognition.text, recognition.confidence >= MIN_CONFIDENCE))
        return lines
