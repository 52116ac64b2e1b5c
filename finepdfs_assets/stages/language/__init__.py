"""Language identification, per page and for the whole document."""

from finepdfs_assets.stages.language.identification import UNKNOWN, DocumentLanguages, identify_languages
from finepdfs_assets.stages.language.models import resolve_language_models

__all__ = ["UNKNOWN", "DocumentLanguages", "identify_languages", "resolve_language_models"]
