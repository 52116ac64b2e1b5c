"""Heron as a Docling layout model, through ONNX Runtime. Docling's own ONNX engine imports torch."""

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

import numpy as np
from docling.datamodel.base_models import Cluster, LayoutPrediction, Page
from docling.datamodel.document import ConversionResult
from docling.datamodel.pipeline_options import BaseLayoutOptions
from docling.models.base_layout_model import BaseLayoutModel
from docling_core.types.doc import BoundingBox, DocItemLabel
from PIL import Image

from finepdfs_assets.inference.onnx import load_onnx

INPUT_SIDE_PIXELS = 640
MIN_SCORE = 0.3  # Docling's post-processing then applies a threshold for each label
_LABEL_NAMES = (
    "caption footnote formula list_item page_footer page_header picture section_header table text title "
    "document_index code checkbox_selected checkbox_unselected form key_value_region"
)
LABELS = [DocItemLabel(name) for name in _LABEL_NAMES.split()]


class HeronOptions(BaseLayoutOptions):
    kind: ClassVar[str] = "finepdfs_heron"
    path: Path


class Heron(BaseLayoutModel):
    def __init__(self, *, options: HeronOptions) -> None:
        self._session = load_onnx(options.path)
        self._has_uint8_input = self._session.get_inputs()[0].type == "tensor(uint8)"  # else floats from 0 to 1

    @classmethod
    def get_options_type(cls) -> type[HeronOptions]:
        return HeronOptions

    def predict_layout(self, conv_res: ConversionResult, pages: Sequence[Page]) -> list[LayoutPrediction]:
        return [LayoutPrediction(clusters=self._predict_clusters(page)) for page in pages]

    def _predict_clusters(self, page: Page) -> list[Cluster]:
        assert page.size is not None
        width, height = page.size.as_tuple()
        image = page.get_image(scale=1.0, max_size=4 * INPUT_SIDE_PIXELS)
        assert image is not None
        pixels = np.asarray(image.resize((INPUT_SIDE_PIXELS, INPUT_SIDE_PIXELS), Image.Resampling.BILINEAR)).transpose(
            2, 0, 1
        )[None]
        inputs = {
            "images": pixels if self._has_uint8_input else pixels / np.float32(255),
            "orig_target_sizes": np.array([[round(width), round(height)]], np.int64),
        }
        labels, boxes, scores = (output[0] for output in self._session.run(None, inputs))
        boxes = boxes.clip(0, [width, height, width, height]).tolist()
        return [
            Cluster(
                id=index,
                label=LABELS[labels[index]],
                confidence=float(scores[index]),
                bbox=BoundingBox(**dict(zip("ltrb", boxes[index], strict=True))),
            )
            for index in np.flatnonzero(scores >= MIN_SCORE).tolist()
        ]
