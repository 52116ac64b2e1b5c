"""Loads ONNX models."""

from functools import cache
from pathlib import Path

import onnxruntime


@cache
def load_onnx(path: Path) -> onnxruntime.InferenceSession:
    """Return a single-threaded session, because the workers already use every core."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False  # inputs seldom have the same shape
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
