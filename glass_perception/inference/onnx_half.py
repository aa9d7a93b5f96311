"""An ONNX graph in fp16. From version 11, TensorRT has no switch for this and takes the graph's own types."""

import copy

import numpy as np
import onnx
from onnx import NodeProto, TensorProto, helper, numpy_helper

# They add up many values, or their squares, which passes the largest fp16 number: 65504.
_SUMS = ("LayerNormalization", "ReduceMean")


def to_half(exact: onnx.ModelProto) -> onnx.ModelProto:
    """A copy with the same input and output."""
    half = copy.deepcopy(exact)
    graph = half.graph
    kept = _keep_settings_in_fp32(graph)
    attributes = [attribute for node in graph.node for attribute in node.attribute]
    for tensor in [*graph.initializer, *(attribute.t for attribute in attributes)]:
        if tensor.data_type == TensorProto.FLOAT:
            with np.errstate(over="ignore"):  # the check against fp32 finds what this spoils
                rounded = numpy_helper.to_array(tensor).astype(np.float16)
            tensor.CopyFrom(numpy_helper.from_array(rounded, tensor.name))
    for attribute in attributes:
        if attribute.name == "to" and attribute.i == TensorProto.FLOAT:
            attribute.i = TensorProto.FLOAT16
    graph.initializer.extend(kept)
    outputs = {output.name for output in graph.output}
    nodes = [each for node in graph.node for each in _with_casts(copy.deepcopy(node), outputs)]
    del graph.node[:], graph.value_info[:]
    graph.node.extend(nodes)
    return half


def _keep_settings_in_fp32(graph: onnx.GraphProto) -> list[TensorProto]:
    """Points norms and resizes at copies of their constants, since other nodes may share the originals."""
    constants = {tensor.name: tensor for tensor in graph.initializer}
    copies = []
    for node in graph.node:
        if node.op_type == "Constant":
            constants[node.output[0]] = node.attribute[0].t
        elif node.op_type == "Identity" and node.input[0] in constants:
            constants[node.output[0]] = constants[node.input[0]]
        elif node.op_type in (*_SUMS, "Resize"):
            for index, name in enumerate(node.input):
                if index and name in constants:
                    node.input[index] = f"{node.output[0]}/{index}"
                    copies.append(
                        numpy_helper.from_array(numpy_helper.to_array(constants[name]), node.input[index])
                    )
    return copies


def _with_casts(node: NodeProto, outputs: set[str]) -> list[NodeProto]:
    result, is_sum = node.output[0], node.op_type in _SUMS
    nodes = [node]
    if is_sum:
        nodes.insert(0, helper.make_node("Cast", [node.input[0]], [f"{result}/in"], to=TensorProto.FLOAT))
        node.input[0] = f"{result}/in"
    if is_sum or result in outputs:
        node.output[0] = f"{result}/out"
        kind = TensorProto.FLOAT if result in outputs else TensorProto.FLOAT16
        nodes.append(helper.make_node("Cast", [node.output[0]], [result], to=kind))
    return nodes
