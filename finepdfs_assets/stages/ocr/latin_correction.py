"""Reads uncertain Latin words again with PP-OCR, which is more accurate, and several times slower for each letter."""

import re
from dataclasses import replace

from finepdfs_assets.stages.ocr import paddle
from finepdfs_assets.stages.ocr.character_model import compute_costs
from finepdfs_assets.stages.ocr.reading import Reading, replace_words
from finepdfs_assets.stages.ocr.segmentation import Pixels

MIN_CHARACTER_PROBABILITY = 0.7  # a word with a less probable character is uncertain
# A word that is not certain is uncertain too if the character model finds one of its characters very unlikely.
MIN_UNLIKELY_WORD_PROBABILITY, MAX_CHARACTER_COST_NATS = 0.9, 7.0
MIN_LONE_WORD_CONFIDENCE = 0.93  # of a line of one word, which would otherwise be omitted as illegible
MAX_COST_INCREASE_NATS = 2.0  # for PP-OCR's text to replace the first
MIN_SPACE_PROBABILITY = 0.99  # before an "l", whose margin in a monospaced font resembles a space
MIN_PADDLE_CONFIDENCE = 0.85  # above it, PP-OCR's text replaces even a more confident one
RECOGNIZER = paddle.Recognizer(paddle.CONVERTED_RECOGNIZER_PATH, 32, 0.95, 1.15)
# A digit for a letter, a first letter that is read twice, or a bar for an "l".
IMPLAUSIBLE_WORD = re.compile(r"[a-z]{2}[0158]|[0158][a-z]{3}|^([^\W\daeiouwl])\1[a-z]|[a-z][†|]|\|[a-z]", re.I)
# The character model knows prose, but not formulas or code.
NOTATION = re.compile(r"[\d\[\]|=≠≤≥]|\w\(")
ACCENTED_LETTER = re.compile("[À-ÖØ-öø-ɏ]")
# The words that PP-OCR may read. It drops the accents that it lacks, as in Vietnamese.
EUROPEAN_WORDS = re.compile("[^\u01a0-\u01b0\u0386-\u1fff\u3000-\ud7a3]+")
ASCII_WORDS = re.compile("(?=.*[A-Za-z])[ -~]+")


def correct_latin_words(
    line: Pixels, reading: Reading, eligible_words: re.Pattern[str], expects_accents: bool
) -> Reading:
    """Return `reading` with PP-OCR's text for the uncertain words that match `eligible_words`."""

    def is_uncertain(word: Reading) -> bool:
        text, probability = word.text, word.probabilities.min()
        is_unsure = probability < MIN_CHARACTER_PROBABILITY or " " in text
        is_unsure |= probability < MIN_UNLIKELY_WORD_PROBABILITY and max(compute_costs(text)) > MAX_CHARACTER_COST_NATS
        is_unsure |= text == reading.text and word.confidence < MIN_LONE_WORD_CONFIDENCE
        is_unsure |= not expects_accents and bool(ACCENTED_LETTER.search(text))
        return bool((is_unsure or IMPLAUSIBLE_WORD.search(text)) and eligible_words.fullmatch(text))

    def reread(image: Pixels, first: Reading) -> Reading:
        second = paddle.recognize_image(image, RECOGNIZER)
        if second.text == first.text and any(map(str.isalnum, first.text)):  # two readings confirm each other
            return replace(first, probabilities=1 - (1 - first.probabilities) * (1 - second.confidence))
        is_complete = len(second.text) >= len(first.text) / 2 and eligible_words.fullmatch(second.text)
        cost_increase = sum(compute_costs(second.text)) - sum(compute_costs(first.text))
        is_likely = cost_increase < MAX_COST_INCREASE_NATS or NOTATION.search(second.text)
        return (
            second
            if is_complete and is_likely and second.confidence > min(MIN_PADDLE_CONFIDENCE, first.confidence)
            else first
        )

    spaces = [index for index in reading.find_spaces() if _is_certain_space(reading, index)]
    return replace_words(line, reading, spaces, is_uncertain, reread)


def _is_certain_space(reading: Reading, index: int) -> bool:
    is_before_l = reading.characters[index + 1 : index + 2] == ["l"]
    return bool(reading.probabilities[index] >= (MIN_SPACE_PROBABILITY if is_before_l else MIN_CHARACTER_PROBABILITY))
