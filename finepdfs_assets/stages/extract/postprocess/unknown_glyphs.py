"""The glyphs that stay unknown. Post-processing removes them, so they are measured before it."""

import re
from collections.abc import Iterable

from finepdfs_assets.layout.scripts import select_special_characters
from finepdfs_assets.stages.extract.glyph_identity.unknown import UNKNOWN_CHARACTERS
from finepdfs_assets.stages.extract.postprocess.characters import PRIVATE_USE_REPLACEMENTS

_UNKNOWN_GLYPH = re.compile(f"[{UNKNOWN_CHARACTERS}]")
HALVING_FRACTION = 0.02  # of a text's characters: about one unknown glyph in eight words


def compute_unknown_glyph_factor(texts: Iterable[str]) -> float:
    """Return the factor by which the unknown glyphs in `texts`, which are not yet post-processed, lower its quality."""
    text = "\n".join(texts)
    glyphs = _UNKNOWN_GLYPH.findall(select_special_characters(text))
    count = sum(ord(glyph) not in PRIVATE_USE_REPLACEMENTS for glyph in glyphs)
    return HALVING_FRACTION / (HALVING_FRACTION + count / max(len(text), 1))
