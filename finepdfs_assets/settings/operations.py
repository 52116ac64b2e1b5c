"""Settings of asset checks and sensors."""

from typing import Any

from pydantic import Field, field_validator

from finepdfs_assets.settings.base import Location, Section


class ChecksSettings(Section):
    min_documents: int = Field(default=1000, ge=0)
    """In a source with fewer inputs, a share above its limit is a warning and keeps nothing out of the datasets."""
    failure_share: float = Field(default=0.4, ge=0, le=1)
    """The share of a source's inputs that may fail. Above it, the source is kept out."""
    garbled_share: float = Field(default=0.1, ge=0, le=1)
    """The share of a source's documents that may be garbled. Above it, the source is kept out."""
    ocr_share: float = Field(default=0.5, ge=0, le=1)
    """The share of a source's pages that may go to OCR without a warning."""
    unknown_language_share: float = Field(default=0.2, ge=0, le=1)
    """The share of a source's documents that may have no known language without a warning."""
    duplicate_share: float = Field(default=0.01, ge=0, le=1)
    """The share of a language's sample that may be near-copies of each other without a warning."""
    drift: float = Field(default=0.3, ge=0, le=1)
    """How far a source's languages, kept share, OCR share or page length may lie from the other sources' unwarned."""


class WatchSettings(Section):
    sources: tuple[Location, ...] = ()
    """Directories or `s3://` prefixes that are built whenever their files change, while Dagster's daemon runs."""

    @field_validator("sources", mode="before")
    @classmethod
    def _wrap_single_location(cls, value: Any) -> Any:
        return ([value] if value else []) if isinstance(value, str) else value
