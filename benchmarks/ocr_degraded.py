"""Draws degraded scans in fifteen languages. `benchmarks.ocr` reads them."""

import html
import random
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import pyarrow.parquet as pq
import pymupdf

from tests.stages.ocr.scans import create_scan_pdf, simulate_scan

PAGE_CHARACTERS = 1100
# Each translation of the Universal Declaration of Human Rights, with two fonts from Debian's packages and TeX Live.
# The engine was tuned on other fonts.
FONTS = {
    "eng_Latn": ("GNUTypewriter.ttf", "Baskervaldx-Reg.otf"),
    "deu_Latn": ("cmuntt.otf", "Cochineal-Roman.otf"),
    "pol_Latn": ("PTM55F.ttf", "antpolt-regular.otf"),
    "vie_Latn": ("Cousine-Regular.ttf", "CharisSIL-Regular.ttf"),
    "rus_Cyrl": ("PTM55F.ttf", "PTF55F.ttf"),
    "ell_Grek": ("Cousine-Regular.ttf", "GFSDidot.otf"),
    "arb_Arab": ("Thabit.ttf", "KacstOne.ttf"),
    "heb_Hebr": ("MiriamMonoCLM-Book.ttf", "FrankRuehlCLM-Medium.ttf"),
    "hin_Deva": ("AnnapurnaSIL-Regular.ttf", "Lohit-Devanagari.ttf"),
    "ben_Beng": ("Mukti.ttf", "Lohit-Bengali.ttf"),
    "tam_Taml": ("Samyak-Tamil.ttf", "Lohit-Tamil.ttf"),
    "tha_Thai": ("TlwgTypist.otf", "Garuda.otf"),
    "kor_Hang": ("NanumGothic.ttf", "NanumMyeongjo.ttf"),
    "jpn_Jpan": ("VL-Gothic-Regular.ttf", "BIZUDMincho-Regular.ttf"),
    "cmn_Hans": ("gkai00mp.ttf", "gkai00mp.ttf"),
}
HAN_LANGUAGES = ("jpn_Jpan", "cmn_Hans")
CONDITIONS = ("typewriter", "fax", "lowres", "skewed")


def render_page(text: str, font: Path, is_right_to_left: bool) -> np.ndarray:
    """Return `text` at 11 points and 400 dpi."""
    body = "".join(
        f"<p dir={'rtl' if is_right_to_left else 'ltr'}>{html.escape(line)}</p>" for line in text.split("\n")
    )
    css = "@font-face {font-family: page; src: url(font)} p {font: 11pt page; line-height: 1.45; margin: 4pt 0}"
    with pymupdf.open() as document:
        page = document.new_page(width=520, height=560)
        page.insert_htmlbox((50, 50, 470, 540), body, css=css, archive=pymupdf.Archive((font.read_bytes(), "font")))
        pixmap = page.get_pixmap(dpi=400, colorspace=pymupdf.csGRAY)
    return np.frombuffer(pixmap.samples, np.uint8).reshape(pixmap.height, pixmap.width)


def degrade_page(page: np.ndarray, condition: str, rng: np.random.Generator) -> np.ndarray:
    """Return the 400 dpi `page` at 200 dpi, after `condition`."""

    def resample(image: np.ndarray, x_dpi: int, y_dpi: int) -> np.ndarray:
        return cv2.resize(
            image, (page.shape[1] * x_dpi // 400, page.shape[0] * y_dpi // 400), interpolation=cv2.INTER_AREA
        )

    def generate_noise(x_dpi: int, y_dpi: int, image: np.ndarray) -> np.ndarray:
        return cv2.resize(rng.normal(size=resample(page, x_dpi, y_dpi).shape), image.shape[::-1])

    if condition == "typewriter":  # a worn ribbon, and uneven strokes
        ink = 255.0 - resample(cv2.GaussianBlur(page, (0, 0), 1.6), 200, 200)
        ink *= (1.15 + 0.3 * generate_noise(12, 6, ink) + 0.2 * generate_noise(120, 120, ink)).clip(0.4, 2)
        return simulate_scan(
            (225 - ink.clip(0, 255) * 0.75 + rng.normal(0, 5, ink.shape)).clip(0, 255).astype(np.uint8), 0.5
        )
    if condition == "fax":  # 204 × 98 dpi in black and white, with specks
        gray = resample(simulate_scan(page, -0.7), 204, 98)
        is_black = (gray + rng.normal(0, 12, gray.shape) < 175) | (rng.random(gray.shape) < 4e-4)
        return cv2.resize(
            np.uint8(~is_black) * 255, resample(page, 200, 200).shape[::-1], interpolation=cv2.INTER_NEAREST
        )
    if condition == "lowres":  # 90 dpi in a small JPEG file
        gray = cv2.imdecode(cv2.imencode(".jpg", resample(page, 90, 90), [cv2.IMWRITE_JPEG_QUALITY, 45])[1], 0)
        return cv2.resize(gray, resample(page, 200, 200).shape[::-1])
    gray = simulate_scan(resample(page, 200, 200), rng.choice([-1, 1]) * rng.uniform(2, 5))
    return (gray * np.linspace(0.65, 0.95, gray.shape[1]) + rng.normal(0, 6, gray.shape)).clip(0, 255).astype(np.uint8)


def generate_scans(udhr: Path, font_directories: list[Path], seed: int) -> Iterator[tuple[str, bytes, str]]:
    """Yield the name, the PDF and the text of a page for each language and condition whose font is installed."""
    texts = {row["id"]: row["text"] for row in pq.read_table(udhr).to_pylist()}
    paths = {path.name: path for directory in font_directories for path in directory.rglob("*.[ot]tf")}
    rng, paragraph_rng = np.random.default_rng(seed), random.Random(seed)
    for language, font_names in FONTS.items():
        paragraphs = [line.strip() for line in texts[language].split("\n") if len(line.encode()) > 100]
        for index, condition in enumerate(CONDITIONS):
            if font := paths.get(font_names[index % 2]):
                text = "\n".join(paragraph_rng.sample(paragraphs, 12))
                text = (
                    text[: PAGE_CHARACTERS // 2]
                    if language in HAN_LANGUAGES
                    else text[:PAGE_CHARACTERS].rsplit(" ", 1)[0]
                )
                page = render_page(text, font, language.endswith(("Arab", "Hebr")))
                yield f"{condition}-{language}", create_scan_pdf(degrade_page(page, condition, rng)), text
