"""The base class of the settings sections."""

from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, ConfigDict

BUNDLED = "bundled"
"""Names the model that ships with the package."""

LOCATION = "location"
Location = Annotated[str, LOCATION]
"""A hub id, a URL or a local path. A path that exists is stored as an absolute one, and never published."""


class Section(BaseModel):
    """One table of the TOML file. Field defaults are the `local` profile's."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)

    FINEPDFS: ClassVar[dict[str, Any]] = {}
    """The defaults that the `finepdfs` profile changes."""
