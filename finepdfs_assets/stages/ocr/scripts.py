"""The writing systems that the script model distinguishes, keyed by ISO 15924 code where one exists."""

from dataclasses import dataclass

from finepdfs_assets.stages.ocr.outcome import Outcome, Status


@dataclass(frozen=True, slots=True)
class Script:
    name: str
    tesseract_languages: str  # separated by spaces, most common first


DIGITS, NOISE = "digits", "noise"
SCRIPTS = {
    "Latn": Script("Latin", "eng"),
    "Viet": Script("Vietnamese", "vie"),
    "Latx": Script("Extended Latin", "yor"),  # with ɛ, ɔ, ŋ, ɗ, ẹ or ṣ, as in many African languages
    "Cyrl": Script("Cyrillic", "rus ukr bul srp bel mkd kaz mon kir tgk tat uzb_cyrl aze_cyrl"),
    "Grek": Script("Greek", "ell grc"),
    "Hani": Script("Han", "chi_sim jpn chi_tra"),  # with kana
    "Hang": Script("Hangul", "kor"),
    "Arab": Script("Arabic", "ara fas urd pus snd uig"),
    "Hebr": Script("Hebrew", "heb yid"),
    "Thai": Script("Thai", "tha"),
    "Laoo": Script("Lao", "lao"),
    "Khmr": Script("Khmer", "khm"),
    "Mymr": Script("Myanmar", "mya"),
    "Deva": Script("Devanagari", "hin mar nep san"),
    "Beng": Script("Bengali", "ben asm"),
    "Guru": Script("Gurmukhi", "pan"),
    "Gujr": Script("Gujarati", "guj"),
    "Orya": Script("Odia", "ori"),
    "Taml": Script("Tamil", "tam"),
    "Telu": Script("Telugu", "tel"),
    "Knda": Script("Kannada", "kan"),
    "Mlym": Script("Malayalam", "mal"),
    "Sinh": Script("Sinhala", "sin"),
    "Tibt": Script("Tibetan", "bod dzo"),
    "Geor": Script("Georgian", "kat"),
    "Armn": Script("Armenian", "hye"),
    "Ethi": Script("Ethiopic", "amh tir"),
    "Zzzz": Script("Unknown", "syr div chr iku"),
}
LABELS = (*SCRIPTS, DIGITS, NOISE)
BUILT_IN_SCRIPTS = ("Latn", "Viet", "Cyrl", "Grek", "Hani", "Hang", "Arab", "Hebr", "Thai", "Deva", "Beng", "Taml")


def create_script_outcome(
    page_number: int, script: str, character_count: int, uses_tesseract: bool = False, language: str = ""
) -> Outcome:
    """Return the waiting outcome of a page in an unsupported `script`. Tesseract has data for each of `SCRIPTS`."""
    name = SCRIPTS[script].name
    package = get_package_name(language or SCRIPTS[script].tesseract_languages.split()[0])
    remediation = f"build with ocr.engine=tesseract and the language's data, such as {package}"
    if script in BUILT_IN_SCRIPTS:
        remediation = f"build with ocr.engine=builtin, or with tesseract and the language's data, such as {package}"
    if uses_tesseract:
        remediation = f"install the language's data, such as {package}, and add it to ocr.languages if that is set"
    return Outcome(
        page_number,
        Status.WAITING,
        reason=f"{name.lower().replace(' ', '_')}_needs_tesseract",
        detail=f"{name} script: {remediation}",
        characters=character_count,
    )


def get_package_name(language: str) -> str:
    return f"tesseract-ocr-{language.replace('_', '-')}"
