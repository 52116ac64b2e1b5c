"""The image size, prompt, parser and supported scripts of each model."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from finepdfs_assets.settings.ocr import OcrSettings
from finepdfs_assets.stages.ocr.response_parsing import parse_doctags, parse_markdown, parse_plain_text

CPU_DPI = 200
CPU_MIN_SIDE_PIXELS, CPU_MAX_SIDE_PIXELS = 1400, 3500
PATCH_PIXELS = 28  # one side of a Qwen2.5-VL image token
ROLM_MIN_SIDE_PIXELS, ROLM_MAX_IMAGE_TOKENS = 1280, 2048

type ZoomFunction = Callable[[float, float], float]
"""Returns pixels per point, given a page's width and height in points."""


def compute_cpu_zoom(width: float, height: float) -> float:
    """Return the zoom for the CPU engines: `CPU_DPI`, clamped to sizes that suit both a receipt and a poster."""
    side = max(width, height)
    return min(max(side * CPU_DPI / 72, CPU_MIN_SIDE_PIXELS), CPU_MAX_SIDE_PIXELS) / side


def compute_rolm_zoom(width: float, height: float) -> float:
    """Scale the longer side to at least 1,280 pixels, in whole image tokens, of which there are at most 2,048."""
    zoom = max(1, ROLM_MIN_SIDE_PIXELS / max(width, height))
    token_counts = [max(1, round(side * zoom / PATCH_PIXELS)) for side in (width, height)]
    if math.prod(token_counts) > ROLM_MAX_IMAGE_TOKENS:
        shrink_factor = math.sqrt(width * height * zoom**2 / (ROLM_MAX_IMAGE_TOKENS * PATCH_PIXELS**2))
        token_counts = [max(1, math.floor(side * zoom / shrink_factor / PATCH_PIXELS)) for side in (width, height)]
    return min(token_counts[0] * PATCH_PIXELS / width, token_counts[1] * PATCH_PIXELS / height)


def compute_granite_zoom(width: float, height: float) -> float:
    return min(2, 2048 / max(width, height))


def compute_lighton_zoom(width: float, height: float) -> float:
    return min(CPU_DPI / 72, 1540 / max(width, height))


@dataclass(frozen=True)
class Preset:
    extractor: str
    prompt: str
    compute_zoom: ZoomFunction
    parse_response: Callable[[str], str]
    scripts: tuple[str, ...]
    sampling: dict[str, Any]


PRESETS = {
    "rolmocr": Preset(
        "rolmOCR",
        "Return the plain text representation of this document as if you were reading it naturally.\n",
        compute_rolm_zoom,
        parse_plain_text,
        # It is known to hallucinate fluent text for most scripts of India and Sri Lanka, so rare ones are excluded.
        ("Latn", "Viet", "Latx", "Cyrl", "Grek", "Hani", "Hang", "Arab", "Hebr", "Thai", "Deva", "Beng"),
        {"temperature": 0, "repetition_penalty": 1.05},
    ),
    "granite-docling": Preset(
        "granite-docling",
        "Convert this page to docling.",
        compute_granite_zoom,
        parse_doctags,
        ("Latn",),
        {"temperature": 0, "skip_special_tokens": False},
    ),
    "lightonocr": Preset(
        "LightOnOCR",
        "",
        compute_lighton_zoom,
        parse_markdown,
        ("Latn", "Hani"),
        {"temperature": 0.2, "top_p": 0.9, "seed": 0, "max_tokens": 4096},
    ),
}


def select_preset(settings: OcrSettings) -> Preset:
    """Return the preset for `settings`. A model that has no preset of its own is still named as the extractor."""
    model_name = settings.model.rstrip("/").rpartition("/")[2].partition("@")[0]
    matching_key = next((key for key in PRESETS if key in settings.model.lower()), None)
    preset = PRESETS[(matching_key or "rolmocr") if settings.preset == "auto" else settings.preset]
    extractor = PRESETS[matching_key].extractor if matching_key else model_name
    return replace(preset, extractor=extractor, scripts=preset.scripts + tuple(settings.more_scripts))
