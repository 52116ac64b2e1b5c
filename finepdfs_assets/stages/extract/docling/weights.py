"""Lookup and quantisation of Heron's ONNX file. This module does not import Docling."""

import os
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from finepdfs_assets.errors import FinepdfsError, create_missing_extra_error
from finepdfs_assets.inference.hub import ModelFiles, find_model
from finepdfs_assets.settings.extract import ExtractSettings

SETTING_KEY = "extract.layout_model"
MODEL_FILENAME = "model.onnx"
INT8_SUFFIX = "+int8"
INPUT_NAMES = ["images", "orig_target_sizes"]


def find_heron(settings: ExtractSettings) -> ModelFiles:
    """Return the model file to run. Raise `FinepdfsError` if it or the `docling` extra is missing."""
    if not all(map(find_spec, ("docling", "rtree", "onnx"))):
        raise create_missing_extra_error("extract.engine=docling", "docling")
    model = find_model(settings.layout_model, SETTING_KEY, (MODEL_FILENAME,))
    if not model.is_downloaded:
        return replace(model, identity=model.identity + INT8_SUFFIX * settings.int8)
    path = model.path / MODEL_FILENAME if model.path.is_dir() else model.path
    if not settings.int8:
        _validate_model(path)
        return ModelFiles(path, model.identity)
    from huggingface_hub import cached_assets_path

    quantized_path = cached_assets_path("finepdfs-assets", "int8", model.identity) / MODEL_FILENAME
    if not quantized_path.exists():
        _validate_model(path)
        _quantize_model(path, quantized_path)
    return ModelFiles(quantized_path, model.identity + INT8_SUFFIX)


def _validate_model(path: Path) -> None:
    import onnx
    from google.protobuf.message import DecodeError

    try:
        graph = onnx.load(path, load_external_data=False).graph
        if [value.name for value in graph.input] != INPUT_NAMES or len(graph.output) != 3:
            raise ValueError(f"expected inputs {' and '.join(INPUT_NAMES)}, and outputs labels, boxes and scores")
    except (OSError, ValueError, DecodeError) as error:
        raise FinepdfsError(
            f"{path} isn't a Heron layout model ({error}). Set {SETTING_KEY} to its ONNX export."
        ) from error


def _quantize_model(source: Path, target: Path) -> None:
    """Quantise only the matrix products. 8-bit convolutions need calibration pages, and are slower without them."""
    import logging

    from onnxruntime.quantization import QuantType, quantize_dynamic

    temporary_path = target.with_suffix(f".{os.getpid()}.onnx")
    logging.disable(logging.WARNING)  # `quantize_dynamic` logs warnings to the root logger
    try:
        quantize_dynamic(
            source,
            temporary_path,
            op_types_to_quantize=["MatMul"],
            per_channel=True,
            reduce_range=True,
            weight_type=QuantType.QInt8,
        )
        temporary_path.replace(target)
    finally:
        logging.disable(logging.NOTSET)
        temporary_path.unlink(missing_ok=True)
