"""`ocr.engine=builtin`, the default: Tesseract's line networks, with PP-OCR for Han, kana and uncertain words."""

import re
import unicodedata
from collections.abc import Collection
from typing import TYPE_CHECKING

from finepdfs_assets.stages.ocr.engines.rapidocr import RapidOcrEngine
from finepdfs_assets.stages.ocr.lines import MissingLanguageError, RecognizedLine
from finepdfs_assets.stages.ocr.scripts import BUILT_IN_SCRIPTS

if TYPE_CHECKING:
    from finepdfs_assets.stages.ocr.page_analysis import PageAnalysis
    from finepdfs_assets.stages.ocr.segmentation import Pixels

MODEL_VERSION = 2  # of the networks and the code around them; a new one reads the waiting pages again
MIN_VERTICAL_HAN_FRACTION = 0.3  # of the words of a page whose rows run downward
VIETNAMESE_LETTER = re.compile("[đĐ\u0302\u0306\u031b]")  # đ, and the marks of â, ă and ơ
MIN_VIETNAMESE_LETTER_FRACTION = 0.035  # of the characters of Vietnamese text, which has about 0.11


class BuiltInEngine(RapidOcrEngine):
    name = "builtin"

    def resolve_models(self) -> dict[str, str]:
        return {"ocr": f"builtin {MODEL_VERSION} (int8), {super().resolve_models()['ocr']}"}

    def get_scripts(self) -> Collection[str]:
        return BUILT_IN_SCRIPTS

    def recognize_lines(self, image: Pixels, analysis: PageAnalysis) -> list[RecognizedLine]:
        from finepdfs_assets.stages.ocr.page_analysis import MIN_EXTENDED_LATIN_FRACTION
        from finepdfs_assets.stages.ocr.page_reading import read_page

        fractions = analysis.compute_script_fractions()
        if round(analysis.angle / 90) % 2 and fractions["Hani"] > MIN_VERTICAL_HAN_FRACTION:
            return super().recognize_lines(image, analysis)  # the characters of vertical text now lie on their sides
        lines = read_page(image, analysis)
        # The script model can take the dots and accents of Yoruba or Igbo for Vietnamese.
        text, extended_fraction = (
            unicodedata.normalize("NFD", "".join(line.text for line in lines)),
            fractions["Viet"] + fractions["Latx"],
        )
        expected_count = MIN_VIETNAMESE_LETTER_FRACTION * extended_fraction * len(text)
        if extended_fraction > MIN_EXTENDED_LATIN_FRACTION and len(VIETNAMESE_LETTER.findall(text)) < int(
            expected_count
        ):
            raise MissingLanguageError("Latx", "")
        return lines
