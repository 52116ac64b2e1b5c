"""Settings of deduplication and decontamination."""

from typing import Annotated, Any, ClassVar

from pydantic import Field, field_validator

from finepdfs_assets.settings.base import Location, Section


class DedupSettings(Section):
    """Its dump identifies stored signatures, so it omits `reference`. The dump of `Settings` includes that."""

    ngram: int = Field(default=5, ge=1, le=32)
    """Words in a shingle."""
    bands: int = Field(default=32, ge=1, le=256)
    """MinHash bands. Documents that agree on a whole band are duplicates, so more bands find less similar ones."""
    band_size: int = Field(default=10, ge=1, le=64)
    """Hashes in a band. 32 bands of 10 put the threshold near a Jaccard similarity of 0.71."""
    compare_figures: bool = True
    """Tell apart tables that differ only in their figures. Lone numbers in prose never count."""
    reference: tuple[Annotated[Location, Field(min_length=1)], ...] = Field(default=(), exclude=True)
    """Other corpora: Parquet or JSON Lines files with `text`, directories of them, or `s3://` prefixes. Exact and near
    copies of their documents are dropped, and their text is never stored."""

    FINEPDFS: ClassVar[dict[str, Any]] = {"compare_figures": False}

    @field_validator("reference", mode="before")
    @classmethod
    def _wrap_single_location(cls, value: Any) -> Any:
        return [value] if isinstance(value, str) else value


class DuplicatesSettings(Section):
    """Separate from `DedupSettings`, which identifies the stored MinHash signatures and takedown traces."""

    transitive: bool = False
    """Keep one document per chain of near-duplicates, even if its ends don't match. Off, only direct matches count."""

    FINEPDFS: ClassVar[dict[str, Any]] = {"transitive": True}


class DecontaminateSettings(Section):
    texts: Location | None = None
    """Evaluation texts: a text, JSON, CSV or Parquet file, or a directory. Documents that quote one are dropped."""
    ngram: int = Field(default=13, ge=8, le=64)
    """Consecutive words that a document must share with an evaluation text."""
