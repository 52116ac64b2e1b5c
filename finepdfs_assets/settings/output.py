"""Settings of the published rows."""

from typing import Any, ClassVar

from pydantic import Field

from finepdfs_assets.settings.base import Location, Section


class OutputSettings(Section):
    tokenizer: Location = Field(default="openai-community/gpt2", min_length=1)
    """The tokenizer behind `token_count`: a hub id, or a directory with a `tokenizer.json`."""
    test_share: float = Field(default=0.001, ge=0, le=0.5)
    """Share of the documents that go to the `test` split, chosen by a hash of their text."""

    FINEPDFS: ClassVar[dict[str, Any]] = {"tokenizer": "hynky/Llama-3.2-1B-no-bos"}
