"""Makes an OpenVINO graph's products eight-bit: linear layers, convolutions, and queries × keys."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from glass_perception.inference.levels import Channels, Levels, Rounding, Values, ops, parts_of
from glass_perception.inference.quiet_openvino import openvino

_FEWEST_INPUTS, _FEWEST_IN_A_GROUP = 16, 4  # narrower convolutions gain nothing


def quantised(graph: Any, run: Callable[[Any], Iterable[Values]], has_vnni: bool) -> Any:
    """A copy of `graph`. `run` gives another graph's one output for each calibration picture.

    Without VNNI, x86 adds pairs of products in 16 bits, which two 8-bit factors overflow.
    """
    graph = graph.clone()
    nodes = [
        node
        for node in graph.get_ordered_ops()
        if all(i.partial_shape.is_static for i in node.input_values())
    ]
    layers = {node: source for node in nodes if (source := _layer_input(node))}
    attentions = {node: pair for node in nodes if has_vnni and (pair := _queries_and_keys(node))}
    sources = [s for node in nodes for s in ([layers[node]] if node in layers else attentions.get(node, []))]
    sources += [part for source in sources for part in parts_of(source)]
    rounding = Rounding(graph, sources, run)
    means, limit = rounding.means(list(layers.values())), 127 if has_vnni else 63
    # All are made before any is put in, as the rounding knows only the original tensors.
    new = {node: _layer(node, s, rounding.levels(s), *means[s], limit) for node, s in layers.items()}
    new |= {node: _attention(node, q, k, rounding) for node, (q, k) in attentions.items()}
    for node, replacement in new.items():
        node.output(0).replace(replacement.output(0))
    graph.validate_nodes_and_infer_types()
    return graph


def _layer_input(node: Any) -> Channels | None:
    """What the node reads, if it is a layer that is worth eight bits."""
    kind = node.get_type_name()
    if kind not in ("MatMul", "Convolution", "GroupConvolution"):
        return None
    features, weights = node.input_values()
    if weights.get_node().get_type_name() != "Constant":
        return None
    shape = list(weights.shape)
    if kind == "MatMul":
        worth_it = len(shape) == 2 and node.get_transpose_b() and not node.get_transpose_a()
    elif kind == "GroupConvolution":
        worth_it = shape[2] >= _FEWEST_IN_A_GROUP
    else:
        worth_it = shape[1] >= _FEWEST_INPUTS and shape[0] > 1  # one output is the answer itself
    axis = -1 if kind == "MatMul" else 1
    places = np.delete(list(features.shape), axis).prod()  # a gate on averages has only one
    return Channels(features, axis) if worth_it and places > 1 else None


def _layer(
    node: Any, source: Channels, levels: Levels, mean: Values, mean_level: Values, weight_limit: int
) -> Any:
    stored = node.input_value(1).get_node().data
    grouped = node.get_type_name() == "GroupConvolution"
    groups, outputs, inputs, *kernel = stored.shape if grouped else (1, *stored.shape)
    weight = stored.reshape(groups, outputs, inputs, -1)
    scaled = weight * levels.step.reshape(groups, 1, inputs, 1)
    step = np.maximum(np.abs(scaled).max((2, 3), keepdims=True), 1e-20) / weight_limit
    whole = np.rint(scaled / step)
    # The offset restores the mean output, which rounding the inputs and the weights has shifted.
    wanted = weight.sum(3) @ mean.reshape(groups, inputs, 1)
    given = whole.sum(3) @ mean_level.reshape(groups, inputs, 1) * step[..., 0]

    weights = ops.convert(ops.constant(whole.astype(np.int8).reshape(-1, inputs, *kernel)), "f32")
    weights = ops.multiply(weights, step.reshape(-1, 1, *[1] * len(kernel)))
    if grouped:
        weights = ops.reshape(weights, stored.shape, False)
    factory = openvino.utils.node_factory.NodeFactory("opset13")
    product = factory.create(node.get_type_name(), [levels.tensor, weights.output(0)], node.get_attributes())
    product.friendly_name = node.friendly_name  # for OpenVINO's profiler
    return ops.add(product, source.along(wanted - given))


def _queries_and_keys(node: Any) -> list[Channels]:
    """Those of an unmasked attention, from before they are split into heads."""
    if node.get_type_name() != "ScaledDotProductAttention":
        return []
    if node.get_input_size() != 3 or node.get_attributes()["causal"] or len(node.input_value(0).shape) != 4:
        return []
    batch, heads, tokens, width = node.input_value(0).shape
    tensors = node.input_values()[:2]
    for kind, shape in ("Transpose", [tokens, heads, width]), ("Reshape", [tokens, heads * width]):
        makers = [tensor.get_node() for tensor in tensors]
        if any(m.get_type_name() != kind or list(m.input_value(0).shape) != [batch, *shape] for m in makers):
            return []
        tensors = [maker.input_value(0) for maker in makers]
    return [Channels(tensor, axis=-1) for tensor in tensors]


def _attention(node: Any, queries: Channels, keys: Channels, rounding: Rounding) -> Any:
    """The attention's shares stay in floating point, as most are far below 1/255."""
    batch, heads, tokens, width = node.input_value(0).shape
    of_queries, of_keys = rounding.seen[queries], rounding.seen[keys]
    centre = (of_keys.lowest + of_keys.highest) / 2  # softmax ignores what all keys have in common
    reaches = np.maximum([of_queries.reach, of_keys.highest - centre], 1e-6)
    # Within a head, a query's step times a key's must be the same in every channel.
    products = reaches.prod(0).reshape(heads, width)
    largest = products.max(1, keepdims=True)
    steps = reaches * np.sqrt(largest / products).ravel() / 127
    rounded = queries.rounded(steps[0], 0 * centre, signed=True), keys.rounded(steps[1], centre, signed=True)
    split = [
        ops.transpose(ops.reshape(r, [batch, tokens, heads, width], False), [0, 2, 1, 3]) for r in rounded
    ]
    scale = (largest / 127**2 / width**0.5).astype(np.float32).reshape(1, heads, 1, 1)
    shares = ops.softmax(ops.multiply(ops.matmul(*split, False, True), scale), 3)
    return ops.matmul(shares, node.input_value(2), False, False)
