"""Chooses the recognizers of each line from its scripts, and tries the others on words that the first is unsure of."""

from collections.abc import Sequence
from functools import partial
from statistics import fmean

from finepdfs_assets.layout.geometry import Box
from finepdfs_assets.stages.ocr import paddle
from finepdfs_assets.stages.ocr.character_model import compute_costs
from finepdfs_assets.stages.ocr.latin_correction import (
    ACCENTED_LETTER,
    ASCII_WORDS,
    EUROPEAN_WORDS,
    correct_latin_words,
)
from finepdfs_assets.stages.ocr.line_model import read_line
from finepdfs_assets.stages.ocr.line_text import convert_to_text
from finepdfs_assets.stages.ocr.lines import RecognizedLine
from finepdfs_assets.stages.ocr.mixed_scripts import read_other_scripts
from finepdfs_assets.stages.ocr.page_analysis import PageAnalysis
from finepdfs_assets.stages.ocr.reading import Reading
from finepdfs_assets.stages.ocr.scripts import BUILT_IN_SCRIPTS, SCRIPTS
from finepdfs_assets.stages.ocr.segmentation import Pixels

# The network of each script, and the factor by which its lines are condensed. PP-OCR reads Han and kana.
MODELS = {
    "Latn": ("Latin", 0.78),
    "Viet": ("vie", 1.1),
    "Cyrl": ("Cyrillic", 0.9),
    "Grek": ("ell", 0.9),
    "Arab": ("Arabic", 1.0),
    "Hebr": ("Hebrew", 0.9),
    "Deva": ("Devanagari", 1.15),
    "Beng": ("Bengali", 1.0),
    "Taml": ("Tamil", 0.95),
    "Thai": ("Thai", 0.95),
    "Hang": ("Hangul", 0.8),
}
MIN_VIETNAMESE_CONFIDENCE = 0.95  # below it, the Latin network reads the line too
CONFIDENCE_PER_NAT = 0.05  # when two readings are compared, for the mean cost of their characters
MIN_ACCENT_FRACTION = 0.004  # of the characters so far; with fewer, an accent is suspected to be a speck
HAN_RECOGNIZER = paddle.Recognizer(paddle.CONVERTED_RECOGNIZER_PATH, 32, 0.85, 1.1)

# Confidence is the mean probability of the characters.
MIN_CONFIDENCE = 0.85  # below it, a line is illegible
MIN_SHORT_LINE_CONFIDENCE, SHORT_LINE_CHARACTERS = 0.93, 2  # any shape resembles some character
# A script is tried if it reaches one of these pairs: its probability in a window of the line, its fraction of the page.
SCRIPT_EVIDENCE = ((0.95, 0.0), (0.5, 0.02), (0.0, 0.05))
PAGE_WEIGHT_WINDOWS = 0.8  # the weight of the page's scripts in a line's vote


class LineReader:
    """Reads the lines of one page, whose deskewed image has `shape`."""

    def __init__(self, analysis: PageAnalysis, shape: tuple[int, ...]) -> None:
        self._centers = analysis.locate_windows(shape)
        self._probabilities = analysis.probabilities
        self._fractions = analysis.compute_script_fractions()
        self._is_right_to_left = self._fractions["Arab"] + self._fractions["Hebr"] > 0.4
        self._accent_count = self._character_count = 0

    def read_text(self, orientations: Sequence[Pixels], box: Box) -> RecognizedLine:
        """Return the line at `box`, from the most legible of the images in `orientations`."""
        scripts = self._rank_scripts(box)
        reading = max(
            (self._read_scripts(line, scripts) for line in orientations), key=lambda reading: reading.confidence
        )
        text = convert_to_text(reading.text, self._is_right_to_left)
        if reading.confidence >= MIN_CONFIDENCE:
            self._accent_count += len(ACCENTED_LETTER.findall(text))
            self._character_count += len(text)
        min_confidence = MIN_CONFIDENCE if len(text) > SHORT_LINE_CHARACTERS else MIN_SHORT_LINE_CONFIDENCE
        return RecognizedLine(box, text, bool(text) and reading.confidence >= min_confidence)

    def _rank_scripts(self, box: Box) -> list[str]:
        """Return the scripts that the line at `box` may contain. The first one's recognizer reads all of it."""
        is_inside = ((self._centers >= box[:2]) & (self._centers <= box[2:])).all(axis=1)
        peaks, sums = (
            dict(zip(SCRIPTS, values.tolist(), strict=True))
            for values in (
                self._probabilities[is_inside].max(axis=0, initial=0),
                self._probabilities[is_inside].sum(axis=0),
            )
        )
        votes = {
            script: sums[script] + PAGE_WEIGHT_WINDOWS * self._fractions[script]
            for script in BUILT_IN_SCRIPTS
            if any(peaks[script] >= peak and self._fractions[script] >= fraction for peak, fraction in SCRIPT_EVIDENCE)
        }
        scripts = sorted(votes, key=lambda script: -votes[script]) or ["Latn"]
        # These two recognizers read Latin words too, while the Latin one drops Vietnamese accents confidently.
        if scripts[0] == "Latn" and "Hani" in votes and peaks["Hani"] > 0.5:
            scripts.insert(0, "Hani")
        elif scripts[0] == "Latn" and votes.get("Viet", 0) > votes.get("Latn", 0) / 3:
            scripts.insert(0, "Viet")
        if scripts[0] in ("Viet", "Hani"):
            return [script for script in dict.fromkeys(scripts) if script != "Latn"]
        return list(dict.fromkeys([*scripts, "Latn"]))

    def _read_scripts(self, line: Pixels, scripts: list[str]) -> Reading:
        reading, is_latin = _read_script(line, scripts[0]), scripts[0] == "Latn"
        if scripts[0] == "Viet" and reading.confidence < MIN_VIETNAMESE_CONFIDENCE:  # italics can resemble its accents
            reading = max(reading, _read_script(line, "Latn"), key=_score_reading)
        if len(scripts) > 1:
            recognizers = [partial(_read_script, script=script) for script in scripts]
            reading = read_other_scripts(line, reading, recognizers, is_latin)
        if scripts[0] == "Hani":
            return reading
        expects_accents = self._accent_count > MIN_ACCENT_FRACTION * self._character_count
        return correct_latin_words(line, reading, EUROPEAN_WORDS if is_latin else ASCII_WORDS, expects_accents)


def _score_reading(reading: Reading) -> float:
    return reading.confidence - CONFIDENCE_PER_NAT * fmean(compute_costs(reading.text))


def _read_script(line: Pixels, script: str) -> Reading:
    return paddle.recognize_image(line, HAN_RECOGNIZER) if script == "Hani" else read_line(line, *MODELS[script])
