"""Settings of language identification."""

from typing import Annotated, Any, ClassVar

from pydantic import Field

from finepdfs_assets.settings.base import Location, Section

PY3LANGID = "py3langid"
Threshold = Annotated[float, Field(ge=0, le=1.001)]  # fastText's probabilities reach 1.00001


class LanguageSettings(Section):
    FINEPDFS: ClassVar[dict[str, Any]] = {"model": "cis-lmu/glotlid"}

    model: Location = Field(default=PY3LANGID, min_length=1)
    """`py3langid` (139 languages, no download), or a fastText model such as GlotLID: a hub id or a local path."""
    min_score: Threshold = 0.25
    """A language needs a page-average score above this, unless it has a threshold of its own."""
    thresholds_file: Location = ""
    """Thresholds per language: a JSON object of label to score, as `finepdfs fit-thresholds` writes it."""
    drop_code_switching: bool = False
    """Drop a document unless more than half of its pages with text are in its language."""
