"""Identification by shape: of the known encoding that a font follows, or else of each glyph by itself."""

import string
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from finepdfs_assets.stages.extract.glyph_identity.guesses import (
    Guess,
    Words,
    compute_posteriors,
    guess_in_context,
    select_guess,
)
from finepdfs_assets.stages.extract.glyph_identity.outlines import GlyphImage
from finepdfs_assets.stages.extract.glyph_identity.shape_model import OTHER, load_shape_model
from finepdfs_assets.stages.extract.glyph_identity.unknown import is_known
from finepdfs_assets.stages.extract.salvage import encodings
from finepdfs_assets.stages.extract.salvage.encodings import ASCII, Encoding

GlyphImages = Mapping[int, GlyphImage]  # by code

_TEX_TEXT = ASCII | {39: "’", 96: "‘"}
_OT1 = _TEX_TEXT | encodings.TEX_CAPITAL_GREEK | dict(enumerate(encodings.LIGATURES, 11)) | encodings.OT1
_OT1 |= dict(enumerate("æœøÆŒØ", 26)) | {60: "¡", 62: "¿", 94: "ˆ", 95: "˙", 125: "˝", 126: "˜"}
_T1 = _TEX_TEXT | dict(enumerate("`´ˆ˜¨˝˚ˇ˘¯˙¸˛‚‹›")) | dict(enumerate(encodings.LIGATURES, 27)) | encodings.T1
# Each encoding with the TeX font that it stands for, if that is a math font. The first one wins a tie.
SIMPLE_ENCODINGS: list[tuple[str, Encoding]] = [
    ("", _OT1),
    *(("", _T1 | dict(enumerate(half, 128))) for half in (encodings.T1_UPPER_HALF, encodings.T2A_UPPER_HALF)),
    *(("", ASCII | dict(enumerate(half, 128))) for half in encodings.CODE_PAGES),
    ("CMMI", encodings.OML),
    ("CMSY", encodings.OMS),
    ("CMEX", encodings.OMX),
]
GLYPH_ORDERS = [("", order) for order in encodings.GLYPH_ORDERS]

MIN_PROBABILITY = 1e-4  # so that one odd glyph does not decide for its font
UNMODELLED_PROBABILITY = 0.003  # of a character that has no class, such as a rare symbol
MIN_FITTING_PROBABILITY = 0.002
MIN_FITTING_FRACTION = 0.75  # of a font's glyphs, for an encoding
MIN_MEAN_PROBABILITY = 0.15
TIE_LOG_PROBABILITY = 0.01


@dataclass(frozen=True, slots=True)
class ShapeReading:
    texts: dict[int, str]  # U+FFFD for a glyph that stays unknown; empty if the font is unreadable
    math_font: str = ""


@dataclass(frozen=True, slots=True)
class FontContext:
    """What is known about a font apart from its shapes."""

    current: Encoding  # MuPDF's text, which is kept if it fits as well as any of the `candidates`
    candidates: Sequence[tuple[str, Encoding]]
    stated_texts: Sequence[str]  # of the font's other glyphs
    read_words: Callable[[], Words]
    is_distrusted: bool


def read_shapes(images: GlyphImages, context: FontContext) -> ShapeReading:
    """Identify `images`, the glyphs of one font."""
    codes = list(images)
    probabilities = load_shape_model().predict_labels(list(images.values()), em=1)
    posteriors = dict(zip(codes, compute_posteriors(probabilities, context.stated_texts), strict=True))
    guesses = {code: select_guess(row) for code, row in posteriors.items()}
    candidates = [("", context.current), *context.candidates]
    fits = np.array([_get_probabilities(probabilities, [e.get(code, "") for code in codes]) for _, e in candidates])
    scores = np.log(fits + MIN_PROBABILITY).sum(axis=1) + [_get_style_bonus(font, images) for font, _ in candidates]
    best = int(np.argmax(scores >= scores.max() - TIE_LOG_PROBABILITY))
    math_font, encoding = candidates[best]
    if not _is_fitting(fits[best], [encoding.get(code, "") for code in codes]):
        is_text = sum(label.isalpha() for label, _ in guesses.values()) >= MIN_JUDGED_GLYPH_COUNT
        texts = _accept_guesses(guess_in_context(posteriors, context.read_words()) if is_text else guesses)
        if not is_text:  # a symbol font has rare glyphs, of which the font may know more than the model
            current_fits = dict(zip(codes, fits[0].tolist(), strict=True))
            texts = {
                code: text
                for code, text in texts.items()
                if is_known(text) and current_fits[code] < MIN_FITTING_PROBABILITY
            }
        return ShapeReading(texts)
    texts = {}
    for code, fit in zip(codes, fits[best].tolist(), strict=True):
        text, (guess, confidence) = encoding.get(code, ""), guesses[code]
        is_contradicted = fit < MIN_PROBABILITY and confidence > MIN_CONTRADICTING_CONFIDENCE and not math_font
        if not is_known(text) or (is_contradicted and (best or context.is_distrusted)):
            text = guess if confidence >= MIN_CONFIDENCE else "\ufffd"
        texts[code] = text
    return ShapeReading(texts, math_font)


def _is_fitting(fits: NDArray[np.float32], texts: Sequence[str]) -> bool:
    """Return whether the shapes confirm `texts`. A text that has no class neither confirms nor refutes an encoding."""
    model = load_shape_model()
    judged = fits[[not is_known(text) or model.get_index(text) != model.indices[OTHER] for text in texts]]
    if 2 * len(judged) < len(fits):
        return False
    fitting_fraction = float(np.mean(judged >= MIN_FITTING_PROBABILITY))
    return fitting_fraction >= MIN_FITTING_FRACTION and float(judged.mean()) >= MIN_MEAN_PROBABILITY


MATH_ITALIC_BONUS = 3  # in units of log probability


def _get_style_bonus(math_font: str, images: GlyphImages) -> float:
    """Favour math italic for an italic font that has only letters, which TeX's text encodings would fit as well."""
    if math_font != "CMMI" or not all(chr(code) in string.ascii_letters for code in images):
        return 0
    return MATH_ITALIC_BONUS if load_shape_model().predict_style(list(images.values()))[1] else -MATH_ITALIC_BONUS


def _get_probabilities(probabilities: NDArray[np.float32], texts: Sequence[str]) -> NDArray[np.float32]:
    """Return the probability that each glyph, a row of `probabilities`, shows its text in `texts`."""
    model = load_shape_model()
    indices = np.array([model.get_index(text) for text in texts])
    values = probabilities[np.arange(len(texts)), indices]
    unmodelled = np.maximum(values * 0.1, UNMODELLED_PROBABILITY * (1 - probabilities.max(axis=1)) * 2)
    return np.where(indices == model.indices[OTHER], unmodelled, values) * [is_known(text) for text in texts]


def compare_readings(images: GlyphImages, first: Encoding, second: Encoding) -> dict[int, float]:
    """Return how many times likelier each code's text in `first` is than that in `second`."""
    probabilities = load_shape_model().predict_labels(list(images.values()), em=1)
    fits = [_get_probabilities(probabilities, [reading[code] for code in images]) for reading in (first, second)]
    return dict(zip(images, (fits[0] / (fits[1] + MIN_PROBABILITY)).tolist(), strict=True))


MIN_CONFIDENCE = 0.55
MIN_LONE_CONFIDENCE = 0.8  # in a font with too few glyphs to tell whether the model can read it
MIN_CONTRADICTING_CONFIDENCE = 0.9
MIN_JUDGED_GLYPH_COUNT = 8
MIN_CONFIDENT_FRACTION = 0.7


def _accept_guesses(guesses: Mapping[int, Guess]) -> dict[int, str]:
    """Return the confident `guesses`, or none for a font in a script or style that the model does not know."""
    if len(guesses) < MIN_JUDGED_GLYPH_COUNT:
        texts = {code: text for code, (text, confidence) in guesses.items() if confidence >= MIN_LONE_CONFIDENCE}
        return texts if 2 * len(texts) >= len(guesses) else {}
    texts = {code: text if confidence >= MIN_CONFIDENCE else "\ufffd" for code, (text, confidence) in guesses.items()}
    return texts if sum(map(is_known, texts.values())) >= MIN_CONFIDENT_FRACTION * len(texts) else {}
