"""Settings of the cleaned derivative."""

from typing import Any, ClassVar

from pydantic import Field

from finepdfs_assets.settings.base import BUNDLED, Location, Section

GEMMA_PROMPT = "title: none | text: "


class CleanSettings(Section):
    embedding_model: Location = BUNDLED
    """`bundled` is static token embeddings, with no torch. Any hub id or directory is run by sentence-transformers."""
    embedding_prompt: str | None = None
    """Put before each text by sentence-transformers. Unset, it is the model's own prompt for documents."""
    coarse_buckets: int = Field(default=64, ge=1, le=1024)
    """Most coarse buckets in a language. Small languages get fewer."""
    fine_buckets: int = Field(default=2048, ge=1, le=16_384)
    """Most fine buckets in a language. Small languages get fewer."""
    templates: bool = True
    """Remove what the ebook-download and market-report templates match."""
    repair_loops: bool = True
    """Repair document-scale loops without review."""
    core_min_score: float = Field(default=0.95, ge=0, le=1)
    """A bucket's core is its unreviewed documents with at least this ad score."""
    core_sample: int = Field(default=128, ge=1, le=2000)
    """Documents drawn at random from a core for review."""
    core_min_purity: float = Field(default=0.9, gt=0, lt=1)
    """A core is cut if the 95% confidence interval of its share of spam lies above this."""
    reviewer_url: str | None = None
    """OpenAI-compatible endpoint for `finepdfs review --model`. Its key is read from FINEPDFS_REVIEWER_API_KEY."""
    reviewer_model: str | None = None
    """The model that this endpoint serves."""

    FINEPDFS: ClassVar[dict[str, Any]] = {"embedding_model": "google/embeddinggemma-2"}

    @property
    def document_prompt(self) -> str | None:
        if self.embedding_prompt is None and "embeddinggemma" in self.embedding_model.lower():
            return GEMMA_PROMPT
        return self.embedding_prompt
