"""Rewrite an ONNX graph's weight products to int8.

ONNX Runtime's own dynamic quantiser scales activations once a batch, which makes a vector depend on its batch-mates.
Here each token has its own scale, so a text gets the same vector in any company.
"""

from typing import Any

import numpy as np
from onnx import helper, numpy_helper

# Processors without VNNI add two uint8 x int8 products in 16 bits. 2 x 255 x 64 is the most that cannot overflow.
WEIGHT_LIMIT = 64
_CONSTANTS = {
    "int8.one": np.float32(1),
    "int8.limit": np.float32(127),
    "int8.tiny": np.float32(1e-12),
    "int8.zero_point": np.uint8(128),
    "int8.last_axis": np.array([-1]),
}


def quantise(model: Any) -> None:
    """Change the graph in place. Weights get a scale for each output channel."""
    graph = model.graph
    matrices = {tensor.name: tensor for tensor in graph.initializer if len(tensor.dims) == 2}
    nodes, tensors, quantised = [], dict(_CONSTANTS), set()
    for node in graph.node:
        if node.op_type != "MatMul" or node.input[1] not in matrices:
            nodes.append(node)
            continue
        (source, weights), target = node.input, node.output[0]
        if source not in quantised:
            quantised.add(source)
            nodes += _quantise_tokens(source)
        values = numpy_helper.to_array(matrices[weights])
        scales = np.maximum(np.abs(values).max(axis=0), 1e-12) / np.float32(WEIGHT_LIMIT)
        tensors[f"{weights}.int8"] = np.round(values / scales).astype(np.int8)
        tensors[f"{weights}.scale"] = scales
        inputs = [f"{source}.uint8", f"{weights}.int8", "int8.one", f"{weights}.scale", "int8.zero_point"]
        nodes += [
            helper.make_node("MatMulIntegerToFloat", inputs, [f"{target}.unscaled"], domain="com.microsoft"),
            helper.make_node("Mul", [f"{target}.unscaled", f"{source}.scale"], [target]),
        ]
    used = {name for node in nodes for name in node.input}
    for position in reversed(range(len(graph.initializer))):
        if graph.initializer[position].name in matrices.keys() - used:
            del graph.initializer[position]
    graph.initializer.extend(numpy_helper.from_array(np.asarray(value), name) for name, value in tensors.items())
    del graph.node[:]
    graph.node.extend(nodes)
    model.opset_import.append(helper.make_opsetid("com.microsoft", 1))


def _quantise_tokens(source: str) -> list[Any]:
    return [
        helper.make_node("Abs", [source], [f"{source}.size"]),
        helper.make_node("ReduceMax", [f"{source}.size", "int8.last_axis"], [f"{source}.largest"]),
        helper.make_node("Max", [f"{source}.largest", "int8.tiny"], [f"{source}.range"]),
        helper.make_node("Div", [f"{source}.range", "int8.limit"], [f"{source}.scale"]),
        helper.make_node("Div", ["int8.limit", f"{source}.range"], [f"{source}.factor"]),
        helper.make_node("Mul", [source, f"{source}.factor"], [f"{source}.scaled"]),
        helper.make_node("QuantizeLinear", [f"{source}.scaled", "int8.one", "int8.zero_point"], [f"{source}.uint8"]),
    ]
