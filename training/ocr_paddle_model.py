"""Converts the PP-OCR recognizer in RapidOCR's wheel: `python -m training.ocr_paddle_model`.

The result takes lines of any height, and its large pointwise layers have 8-bit arithmetic. The cost is proportional to
the area of the input, and the network was trained on heights of 32, 48 and 64 pixels.
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import onnx
import onnxruntime
from onnx import helper, numpy_helper
from onnxruntime.quantization import quantize_dynamic

from finepdfs_assets.stages.ocr.paddle import CONVERTED_RECOGNIZER_PATH, locate_model

MIN_QUANTIZED_CHANNELS = 96


def load_simplified_model() -> onnx.ModelProto:
    """Return the recognizer with its constants and normalizations folded into the weights."""
    with tempfile.TemporaryDirectory() as directory:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = str(Path(directory, "model.onnx"))
        onnxruntime.InferenceSession(locate_model("rec"), options)
        return onnx.load(options.optimized_model_filepath)


def convert_node(node: onnx.NodeProto, weights: dict[str, onnx.TensorProto]) -> Iterator[onnx.NodeProto]:
    """Yield the replacement of `node`. ONNX Runtime's fast 8-bit operator is a matrix product, not a convolution."""
    x, y = node.input[0], node.output[0]
    outputs, inputs, *kernel = weights[node.input[1]].dims if node.op_type == "Conv" else (0, 0)
    if node.op_type == "AveragePool":
        yield helper.make_node("ReduceMean", [x], [f"{y}_row"], axes=[2])
        yield helper.make_node("AveragePool", [f"{y}_row"], [y], kernel_shape=(1, 2), strides=(1, 2))
    elif kernel == [1, 1] and min(inputs, outputs) >= MIN_QUANTIZED_CHANNELS and inputs / outputs in (0.5, 1, 2):
        matrix = numpy_helper.to_array(weights[node.input[1]])[:, :, 0, 0].T
        weights[node.input[1]].CopyFrom(numpy_helper.from_array(matrix, node.input[1]))
        yield helper.make_node("Transpose", [x], [f"{y}_pixels"], perm=(0, 2, 3, 1))
        yield helper.make_node("MatMul", [f"{y}_pixels", node.input[1]], [f"{y}_product"])
        yield helper.make_node("Add", [f"{y}_product", node.input[2]], [f"{y}_sum"])
        yield helper.make_node("Transpose", [f"{y}_sum"], [y], perm=(0, 3, 1, 2))
    else:
        yield node


def main() -> None:
    model = load_simplified_model()
    weights = {tensor.name: tensor for tensor in model.graph.initializer}
    nodes = [replacement for node in model.graph.node for replacement in convert_node(node, weights)]
    del model.graph.node[:], model.graph.value_info[:]
    model.graph.node.extend(nodes)
    model.graph.input[0].type.tensor_type.shape.dim[2].dim_param = "height"
    # Weights have 7 bits, because with 8 the sums of AVX2 saturate, and differ from those of other CPUs.
    quantize_dynamic(model, CONVERTED_RECOGNIZER_PATH, ["MatMul"], per_channel=True, reduce_range=True)


if __name__ == "__main__":
    main()
