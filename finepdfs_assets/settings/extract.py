"""Settings of text extraction and routing."""

from typing import Any, ClassVar, Literal

from pydantic import Field

from finepdfs_assets.settings.base import Location, Section


class ExtractSettings(Section):
    engine: Literal["native", "docling"] = "native"
    """`native` is our engine on PyMuPDF. `docling` is the published recipe, and needs the `docling` extra."""
    layout_model: Location = "docling-project/docling-layout-heron-onnx"
    """The Heron layout model of the `docling` engine: a hub id, an ONNX file, or a directory with `model.onnx`."""
    int8: bool = True
    """Quantise the layout model's weights to 8 bits, once, as the published recipe did."""

    FINEPDFS: ClassVar[dict[str, Any]] = {"engine": "docling"}


class RouteSettings(Section):
    ocr_threshold: float = Field(default=0.5, ge=0, le=1)
    """A page goes to OCR when the router finds its text unusable with this probability or more. 0 sends every page
    that isn't blank."""
    model: Location = ""
    """A model file from `finepdfs train-router`. Empty means the bundled model."""
