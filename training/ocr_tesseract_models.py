"""Converts Tesseract's line recognizers to ONNX: `python -m training.ocr_tesseract_models OUT FILE.traineddata...`.

The weights are unchanged. The input is a
line of the network's height, with black at -1 and white at 1. The metadata
`characters` is a JSON list of each character's classes with its text; the last class without text is the CTC blank.
"""

import argparse
import io
import json
import struct
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

NETWORK_INDEX, CHARACTER_SET_INDEX, RECODER_INDEX = 17, 21, 22  # among the components of a traineddata file
RUNTIME_DOMAIN = "com.microsoft"  # of ONNX Runtime's own operators
HAS_LEARNING_RATES, IS_INT8 = 64, 1  # flags of a layer, and of a weight matrix

type Matrix = tuple[np.ndarray, np.ndarray]
"""Integer weights, whose last column is the bias, and the scale of each row."""


class Stream(io.BytesIO):
    def read_values(self, layout: str) -> tuple:
        return struct.unpack("<" + layout, self.read(struct.calcsize("<" + layout)))

    def read_array(self, dtype: str) -> np.ndarray:
        return np.frombuffer(self.read(self.read_values("I")[0] * np.dtype(dtype).itemsize), dtype)

    def read_matrix(self) -> Matrix:
        mode, rows, columns, _ = self.read_values("Biib")
        if not mode & IS_INT8:
            raise ValueError("the network must have integer weights, as in tessdata_fast")
        weights = np.frombuffer(self.read(rows * columns), np.int8).reshape(rows, columns)
        return weights, self.read_array("f8").astype(np.float32)[:, None]


class GraphBuilder:
    """Appends the nodes of each layer. Sequences have the shape [step, batch, channel]."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self.height = self.class_count = 0

    def add_node(self, operator: str, *inputs: str | np.ndarray, output_index: int = 0, **attributes) -> str:
        names = [value if isinstance(value, str) else self._add_constant(value) for value in inputs]
        output = f"node{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [""] * output_index + [output], **attributes))
        return output

    def _add_constant(self, value: np.ndarray) -> str:
        self.constants.append(numpy_helper.from_array(np.ascontiguousarray(value), f"constant{len(self.constants)}"))
        return self.constants[-1].name

    def add_weights(self, weights: np.ndarray, scales: np.ndarray) -> str:
        """Store `weights` as integers. The runtime multiplies them out when it loads the model."""
        return self.add_node("Mul", self.add_node("Cast", weights, to=TensorProto.FLOAT), scales)

    def add_layer(self, stream: Stream, x: str, is_reversed: bool = False) -> str:
        stream.read(1)
        kind = stream.read_array("u1").tobytes().decode()
        _, _, flags, input_count, _, _ = stream.read_values("bbiiii")
        stream.read_array("u1")  # the layer's name
        match kind:
            case "Series" | "XYTranspose" | "RTLReversed":
                for _ in range(stream.read_values("I")[0]):
                    x = self.add_layer(stream, x, kind == "RTLReversed")
                if flags & HAS_LEARNING_RATES:
                    stream.read_array("f4")
                return x
            case "Input":
                self.height = stream.read_values("5i")[1]
                return x
            case "Convolve":  # stacks the 3 × 3 neighbors, column by column, for the Tanh layer that follows
                stream.read_values("ii")
                return x
            case "Tanh":
                weights, scales = stream.read_matrix()
                kernels = weights[:, :-1].reshape(-1, 1, 3, 3).swapaxes(2, 3) * scales[..., None, None]
                x = self.add_node("Pad", x, np.array([0, 0, 1, 1] * 2), mode="edge")
                return self.add_node("Conv", x, kernels, weights[:, -1] * scales[:, 0])
            case "Maxpool":  # tanh is monotonic, so it is applied after pooling, to a ninth of the values
                size = stream.read_values("ii")[::-1]
                return self.add_node("Tanh", self.add_node("MaxPool", x, kernel_shape=size, strides=size))
            case "SummLSTM":  # runs down each column, and keeps the last output
                columns = self.add_node("Transpose", self.add_node("Squeeze", x, np.array([0])), perm=(1, 2, 0))
                return self.add_node(
                    "Transpose", self._add_lstm(stream, columns, input_count, False, 1), perm=(1, 0, 2)
                )
            case "LSTM":
                return self.add_node("Squeeze", self._add_lstm(stream, x, input_count, is_reversed, 0), np.array([1]))
            case "Softmax":
                weights, scales = stream.read_matrix()
                self.class_count, x = len(weights), self.add_node("Squeeze", x, np.array([1]))
                bias = weights[:, -1] * scales[:, 0]
                return self.add_node(
                    "Softmax", self.add_node("Gemm", x, self.add_weights(weights[:, :-1], scales), bias, transB=1)
                )
        raise ValueError(f"unsupported layer {kind!r}")

    def _add_lstm(self, stream: Stream, x: str, input_count: int, is_reversed: bool, output_index: int) -> str:
        stream.read_values("i")
        cell, input_gate, forget_gate, output_gate = (stream.read_matrix() for _ in range(4))
        weights, scales = (
            np.vstack(parts)[None] for parts in zip(input_gate, output_gate, forget_gate, cell, strict=True)
        )
        bias = weights[..., -1] * scales[..., 0]
        # The weights are unsigned, because AVX2's instruction for signed ones saturates.
        weights = (weights[..., :-1].astype(int) + 128).astype(np.uint8).swapaxes(1, 2)
        quantization = scales[..., 0], np.full(scales.shape[:2], 128, np.uint8)
        return self.add_node(
            "DynamicQuantizeLSTM",
            *(x, weights[:, :input_count], weights[:, input_count:], np.hstack([bias, np.zeros_like(bias)])),
            *[""] * 4,  # the optional inputs
            *quantization * 2,
            output_index=output_index,
            domain=RUNTIME_DOMAIN,
            hidden_size=len(cell[0]),
            direction="reverse" if is_reversed else "forward",
        )


def read_component(data: bytes, index: int) -> Stream:
    offsets = np.frombuffer(data, "i8", struct.unpack_from("<i", data)[0], 4)
    return Stream(data[offsets[index] : min(offsets[offsets > offsets[index]], default=len(data))])


def read_characters(data: bytes) -> list[tuple[list[int], str]]:
    """Return the classes and the text of each character. A Hangul syllable or a ligature has several classes."""
    texts = [line.split(" ")[0] for line in read_component(data, CHARACTER_SET_INDEX).read().decode().split("\n")[1:]]
    texts[:3] = " ", "", ""  # the space, and two placeholders
    recoder, characters = read_component(data, RECODER_INDEX), []
    for text in texts[: recoder.read_values("I")[0]]:
        recoder.read(1)
        characters.append((recoder.read_array("i4").tolist(), text))
    return characters


def convert_model(data: bytes) -> onnx.ModelProto:
    builder = GraphBuilder()
    output = builder.add_layer(read_component(data, NETWORK_INDEX), "line")
    line = helper.make_tensor_value_info("line", TensorProto.FLOAT, (1, 1, builder.height, "width"))
    probabilities = helper.make_tensor_value_info(output, TensorProto.FLOAT, ("frames", builder.class_count))
    graph = helper.make_graph(builder.nodes, "recognizer", [line], [probabilities], builder.constants)
    model = helper.make_model(
        graph, opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(RUNTIME_DOMAIN, 1)], ir_version=8
    )
    helper.set_model_props(model, {"characters": json.dumps(read_characters(data), ensure_ascii=False)})
    return model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("files", type=Path, nargs="+")
    args = parser.parse_args()
    for path in args.files:
        onnx.save(convert_model(path.read_bytes()), args.out / f"{path.stem}.onnx")


if __name__ == "__main__":
    main()
