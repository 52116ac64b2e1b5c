"""Settings of quality scoring and the Edu subset."""

from typing import Any, ClassVar

from pydantic import Field

from finepdfs_assets.settings.base import BUNDLED, Location, Section


class QualitySettings(Section):
    FINEPDFS: ClassVar[dict[str, Any]] = {
        "edu_model": "HuggingFaceFW/finepdfs_edu_classifier_{language}",
        "edu_v2_model": "HuggingFaceFW/finepdfs_edu_classifier_v2_eng_Latn",
        "dclm_model": "HuggingFaceFW/finepdfs_dclm_classifier_eng_Latn",
        "ocr_quality_model": "HuggingFaceFW/finepdfs_ocr_quality_classifier_eng_Latn",
    }

    edu_model: Location = Field(default=BUNDLED, min_length=1)
    """Fills `fw_edu_scores`: `bundled`, a file from `finepdfs train-scorer`, or a transformers classifier (a hub id or
    a directory). `{language}` in the name stands for a label such as `deu_Latn`."""
    edu_v2_model: Location = ""
    """Fills `fw_edu_v2_scores`, for English."""
    dclm_model: Location = ""
    """Fills `dclm_scores`, for English."""
    ocr_quality_model: Location = ""
    """Fills `ocr_quality_scores`, for English."""
    english_min_score: float = Field(default=0.5, ge=-100, le=100)
    """English documents whose best `fw_edu_scores` is lower are dropped. The bundled scorer gives less than 0.5 only to
    spam, and never less than 0."""
    min_extraction_quality: float = Field(default=0.15, ge=0, le=1)
    """Documents whose `extraction_quality` is lower are dropped as `garbled`. 0.15 means half the words are damaged."""
    edu_min_extraction_quality: float = Field(default=0.75, ge=0, le=1)
    """Documents whose `extraction_quality` is lower never enter the Edu subset. At 0.75, one word in 11 is damaged."""
    edu_share: float = Field(default=0.1, gt=0, le=1)
    """The share of each language's documents that makes the Edu subset."""
    edu_min_score: float | None = Field(default=None, ge=-100, le=100)
    """Documents whose best `fw_edu_scores` is lower never enter the Edu subset, which can then be smaller than
    `edu_share`, or empty. With `edu_share = 1`, this threshold alone selects it."""
