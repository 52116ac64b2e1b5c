"""Selects Tesseract's language data for a page. With the wrong data, it drops or substitutes letters silently."""

import re
from collections.abc import Collection

from finepdfs_assets.stages.ocr import paddle
from finepdfs_assets.stages.ocr.lines import MissingLanguageError
from finepdfs_assets.stages.ocr.page_analysis import PageAnalysis
from finepdfs_assets.stages.ocr.scripts import SCRIPTS
from finepdfs_assets.stages.ocr.segmentation import Pixels

SAMPLE_LINE_COUNT = 6
MAX_LANGUAGES_PER_SCRIPT = 3  # each costs another pass over the low-confidence words
MIN_SCRIPT_FRACTION = 0.1  # of a page's words, for the script's languages to be loaded
KANA = re.compile("[ぁ-ヿ]")
# The non-ASCII letters in the data of each Latin-script language.
ACCENTS = {
    "eng": "é",
    "deu": "äöüßé",
    "fra": "àâçéèêëîïôùûüœ",
    "spa": "áéíñóúü",
    "ita": "àèéìòù",
    "por": "áàâãçéêíóôõú",
    "nld": "éèëïöü",
    "pol": "ąćęłńóśźż",
    "ces": "áčďéěíňóřšťúůýž",
    "slk": "áäčďéíĺľňóôŕšťúýž",
    "ron": "ăâîșțşţ",
    "hun": "áéíóöőúüű",
    "tur": "çğıöşüâ",
    "swe": "åäöé",
    "fin": "äöå",
    "dan": "æøåé",
    "nor": "æøåé",
    "hrv": "čćđšž",
    "slv": "čšž",
    "cat": "àçèéíïòóúü",
    "lit": "ąčęėįšųūž",
    "lav": "āčēģīķļņšūž",
    "est": "äöõüšž",
    "isl": "áðéíóúýþæö",
    "sqi": "çë",
    "aze": "çəğıöşü",
    "mlt": "ċġħżà",
    "ind": "",
}


def get_supported_scripts(installed: Collection[str]) -> set[str]:
    scripts = {code for code in SCRIPTS if _list_script_languages(code, installed)}
    return scripts | {"Latn"} if scripts else scripts  # the data of every language includes ASCII letters


def select_languages(image: Pixels, analysis: PageAnalysis, installed: Collection[str]) -> list[str]:
    """Return the languages for each script on the deskewed page, those of the main script first."""
    fractions = [
        (script, fraction)
        for script, fraction in analysis.compute_script_fractions().most_common()
        if fraction >= MIN_SCRIPT_FRACTION
    ] or [("Latn", 1)]
    if fractions[0][0] == "Viet" and "vie" in installed and dict(fractions).get("Latn", 0) < 0.25:
        return ["vie"]  # some of its words have no accents, and `eng` would win on others by dropping the accents
    selected: list[str] = []
    for script, _ in fractions:
        candidates = _list_script_languages(script, installed)
        if script == "Hani" or (script == "Latn" and not selected):
            best = (_select_han_language if script == "Hani" else _select_latin_language)(
                _recognize_sample(image, analysis), candidates
            )
            if best not in installed and not selected and (script == "Hani" or "Latin" not in installed):
                raise MissingLanguageError(script, best)
            candidates = [best] if best in installed else ["Latin" if script == "Latn" else best]
        selected += candidates[: 1 if script == "Latn" else MAX_LANGUAGES_PER_SCRIPT]
    return [language for language in dict.fromkeys(selected) if language in installed] or sorted(installed)[:1]


def _list_script_languages(script: str, installed: Collection[str]) -> list[str]:
    languages = [*ACCENTS] if script == "Latn" else SCRIPTS[script].tesseract_languages.split()
    script_model = "Latin" if script in ("Latx", "Viet") else SCRIPTS[script].name
    available = [language for language in languages if language in installed]
    if script_model in installed and (not available or len(available) > MAX_LANGUAGES_PER_SCRIPT):
        return [*available, script_model] if script == "Latn" else [script_model]
    return available


def _recognize_sample(image: Pixels, analysis: PageAnalysis) -> str:
    """Recognize a few long lines with PP-OCR, whose one model covers Han, kana and European accents."""
    boxes = sorted(paddle.detect_lines(image, analysis.x_height), key=lambda box: box.height - box.width)
    return "".join(paddle.recognize_line(image, box).text for box in boxes[: 2 * SAMPLE_LINE_COUNT : 2])


def _select_latin_language(sample: str, installed: Collection[str]) -> str:
    accents = [letter for letter in sample.lower() if "ß" <= letter <= "ə" and letter.isalpha()]

    def count_unknown_accents(language: str) -> int:
        return sum(letter not in ACCENTS[language] for letter in accents)

    best = min(ACCENTS, key=count_unknown_accents)
    best_installed = min(
        (language for language in installed if language in ACCENTS), key=count_unknown_accents, default=best
    )
    tolerance = max(2, len(sample) / 150)  # for a foreign name or two
    return best_installed if count_unknown_accents(best_installed) - count_unknown_accents(best) <= tolerance else best


def _select_han_language(sample: str, installed: Collection[str]) -> str:
    if len(KANA.findall(sample)) > len(sample) / 50:
        return "jpn"
    if len(sample) < 20 and installed:
        return next(iter(installed))
    simplified, traditional = (len(sample.encode(codec, "ignore")) for codec in ("gb2312", "big5"))
    return "chi_tra" if traditional > simplified else "chi_sim"
