"""Rewrite an ONNX graph's weight products to int8.

ONNX Runtime's own dynamic quantiser scales activations once a batch, which makes a vector depend on its batch-mates.
Here the scales are fixed by calibration, so a text gets the same vector in any company.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from skillmine.model.vectors import Vectors

# Processors without VNNI add two uint8 x int8 products in 16 bits. 2 x 255 x 64 is the most that cannot overflow.
WEIGHT_LIMIT = 64
_HEADROOM = 1.25  # for values beyond those that calibration saw
# A few channels reach ten times a usual token's largest value. Past the first multiple they would waste the 8 bits,
# so they are damped to the second, and their weights grow to match.
_OUTLYING, _DAMPED = 3.25, 1.25


@dataclass(frozen=True)
class _Range:
    damping: Vectors  # for each channel
    step: float
    zero_point: int

    @classmethod
    def of(cls, tokens: Vectors) -> "_Range":
        tokens = tokens.astype(np.float16).astype(np.float32)  # so that last digits seldom tell processors apart
        largest, usual = np.abs(tokens).max(axis=0), np.median(np.abs(tokens).max(axis=1)) + np.float32(1e-6)
        damping = np.maximum(1, largest / (_DAMPED * usual) * (largest.max() > _OUTLYING * usual))
        low, high = _HEADROOM * (tokens / damping).min(), _HEADROOM * (tokens / damping).max()
        reach = max(-low, high, 1e-6)
        low = min(low, 0) if -low < reach / 10 else -reach  # an activation function's output is hardly ever negative
        step = float(reach - low) / 255
        return cls(damping.astype(np.float32), step, round(-low / step))


def quantise(model: Any, calibration: Sequence[Sequence[int]]) -> None:
    """Change the graph in place. Weights get a scale for each output channel. `calibration` is some texts' tokens."""
    graph = model.graph
    stored = {tensor.name: tensor for tensor in graph.initializer}
    matrices = {name for name, tensor in stored.items() if len(tensor.dims) == 2}
    products = [node for node in graph.node if node.op_type == "MatMul" and node.input[1] in matrices]
    ranges = _calibrate(model, list(dict.fromkeys(node.input[0] for node in products)), calibration)
    users = defaultdict(list)
    for node in graph.node:
        for name in node.input:
            users[name].append(node)
    tensors: dict[str, Any] = {}
    replacements: dict[str, list[Any]] = {}  # by the output of the node that they replace
    for node in products:
        (source, weights), target = node.input, node.output[0]
        nodes = [] if f"{source}.step" in tensors else _to_uint8(source, ranges[source], tensors)
        values = numpy_helper.to_array(stored[weights]) * ranges[source].damping[:, None]
        scales = np.maximum(np.abs(values).max(axis=0), 1e-12) / np.float32(WEIGHT_LIMIT)
        tensors[f"{target}.int8"], tensors[f"{target}.scale"] = np.round(values / scales).astype(np.int8), scales
        inputs = [f"{source}.uint8", f"{target}.int8", f"{source}.step", f"{target}.scale", f"{source}.zero_point"]
        user, *others = users[target] or [node]
        bias = [name for name in user.input if name in stored and list(stored[name].dims) == [len(scales)]]
        if user.op_type == "Add" and bias and not others:
            inputs, target = [*inputs, "", *bias], user.output[0]
            replacements[target] = []
        product = helper.make_node("MatMulIntegerToFloat", inputs, [target], domain="com.microsoft")
        replacements[node.output[0]] = [*nodes, product]
    _replace(graph, [new for node in graph.node for new in replacements.get(node.output[0], [node])], tensors)
    model.opset_import.append(helper.make_opsetid("com.microsoft", 1))


def _calibrate(model: Any, sources: list[str], calibration: Sequence[Sequence[int]]) -> dict[str, _Range]:
    outputs, own = model.graph.output, len(model.graph.output)
    outputs.extend(helper.make_tensor_value_info(source, TensorProto.FLOAT, None) for source in sources)
    session = onnxruntime.InferenceSession(model.SerializeToString(), providers=["CPUExecutionProvider"])
    del outputs[own:]
    seen = zip(*(session.run(sources, {"tokens": np.array([tokens])}) for tokens in calibration), strict=True)
    tokens = (np.concatenate([text.reshape(-1, text.shape[-1]) for text in texts]) for texts in seen)
    return dict(zip(sources, map(_Range.of, tokens), strict=True))


def _to_uint8(source: str, span: _Range, tensors: dict[str, Any]) -> list[Any]:
    tensors[f"{source}.step"], tensors[f"{source}.zero_point"] = np.float32(span.step), np.uint8(span.zero_point)
    nodes, damped = [], source
    if span.damping.max() > 1:
        tensors[f"{source}.factors"], damped = 1 / span.damping, f"{source}.damped"
        nodes.append(helper.make_node("Mul", [source, f"{source}.factors"], [damped]))
    inputs = [damped, f"{source}.step", f"{source}.zero_point"]
    return [*nodes, helper.make_node("QuantizeLinear", inputs, [f"{source}.uint8"])]


def _replace(graph: Any, nodes: list[Any], tensors: dict[str, Any]) -> None:
    used = {name for node in nodes for name in node.input}
    for position in reversed(range(len(graph.initializer))):
        if graph.initializer[position].name not in used:
            del graph.initializer[position]
    graph.initializer.extend(numpy_helper.from_array(np.asarray(value), name) for name, value in tensors.items())
    del graph.node[:]
    graph.node.extend(nodes)
