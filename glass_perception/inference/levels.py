"""Rounds the tensors of an OpenVINO graph to 256 levels, over the ranges that they are seen to have."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from glass_perception.inference.quiet_openvino import openvino

ops = openvino.opset13
Values = NDArray[np.float32]

# One step for all channels would leave the small ones no levels, and a channel's own range would clip it
# in a scene that wakes it. So each gets its own range and this many mean ones.
_SHARED_RANGES = 1.5
# The rest of a token's step goes by its weights: finer where they are large (SmoothQuant, Xiao et al. 2023).
_SMOOTHING = 0.7
_HEADROOM = 1.3  # over the largest value seen, as clipping loses whole panes
# A transformer's first layers see much the same in any scene, and suffer most from coarse steps. So both
# margins grow over this share of its depth.
_EARLY = 0.5


class Channels(NamedTuple):
    """A tensor, and the axis of its channels: 1 in feature maps, -1 in tokens."""

    tensor: Any
    axis: int

    def along(self, values: Values) -> Values:
        shape = [1] * len(self.tensor.shape)
        shape[self.axis] = -1
        return values.astype(np.float32).reshape(shape)

    def rounded(self, step: Values, origin: Values, signed: bool) -> Any:
        """The steps from `origin`, in a form that OpenVINO holds in a byte."""
        first, last = (-128, 127) if signed else (0, 255)
        low, high = self.along(origin + first * step), self.along(origin + last * step)
        return ops.fake_quantize(self.tensor, low, high, np.float32(first), np.float32(last), 256).output(0)


class Seen(NamedTuple):
    """For each channel."""

    lowest: Values
    highest: Values

    @property
    def reach(self) -> Values:
        return np.maximum(-self.lowest, self.highest)


class Levels(NamedTuple):
    """Whole numbers. Each channel's values are near `step * tensor`, plus a constant."""

    tensor: Any
    step: Values


def parts_of(source: Channels) -> list[Channels]:
    """The feature maps that were joined into this one, if any."""
    node = source.tensor.get_node()
    joined = node.get_type_name() == "Concat" and node.get_axis() == source.axis == 1
    return [Channels(tensor, 1) for tensor in node.input_values()] if joined else []


def _weight_sizes(tokens: Channels) -> Values:
    """For each channel, over the linear layers that read it."""
    readers = [port.get_node() for port in tokens.tensor.get_target_inputs()]
    factors = [
        n.input_value(1).get_node() for n in readers if n.get_type_name() == "MatMul" and n.get_transpose_b()
    ]
    # Sorted, as the readers come in no fixed order.
    squares = np.sort([np.square(f.data).mean(0) for f in factors if f.get_type_name() == "Constant"], axis=0)
    return np.sqrt(np.maximum(squares.mean(0), 1e-12))


class Rounding:
    """Rounds each of `sources` once, however many layers read it. They come in the graph's order."""

    def __init__(self, graph: Any, sources: list[Channels], run: Callable[[Any], Iterable[Values]]):
        self._graph, self._run = graph, run
        lowest, highest = self._observe(sources, ops.reduce_min, ops.reduce_max)
        self.seen = {source: Seen(lowest[source].min(0), highest[source].max(0)) for source in sources}
        self._levels: dict[Channels, Levels] = {}
        tokens = [source for source in sources if source.axis == -1]
        self._caution = {source: min(index / len(tokens) / _EARLY, 1) for index, source in enumerate(tokens)}

    def means(self, sources: list[Channels]) -> dict[Channels, tuple[Values, Values]]:
        """Of each channel, before and after rounding. Many small values that round to zero add up."""
        rounded = {source: source._replace(tensor=self.levels(source).tensor) for source in sources}
        (means,) = self._observe([*sources, *rounded.values()], ops.reduce_mean)
        return {source: (means[source].mean(0), means[rounded[source]].mean(0)) for source in sources}

    def levels(self, source: Channels) -> Levels:
        if source not in self._levels:
            self._levels[source] = self._round(source)
        return self._levels[source]

    def _round(self, source: Channels) -> Levels:
        seen, parts = self.seen[source], parts_of(source)
        signed = bool(seen.lowest.min() < 0)
        if parts and not signed and all(part in self.seen for part in parts):
            # The layers that make the parts can round them for nothing.
            tensors, steps = zip(*map(self.levels, parts), strict=True)
            return Levels(ops.concat(list(tensors), 1).output(0), np.concatenate(steps))
        caution = self._caution.get(source, 1)
        headroom = _HEADROOM**caution
        span = np.maximum(seen.reach + _SHARED_RANGES * (1 + 2 * caution) / 3 * seen.reach.mean(), 1e-6)
        if source.axis == -1:
            span = span**_SMOOTHING / _weight_sizes(source) ** (1 - _SMOOTHING)
        below, above = max((-seen.lowest / span).max(), 0), max((seen.highest / span).max(), 1e-3)
        if source.axis == 1:  # convolutions pad with level 0, so that must be zero
            step = span * max(below, above) * headroom / (127 if signed else 255)
            return Levels(source.rounded(step, 0 * step, signed), step)
        step, zero = span * (below + above) * headroom / 255, round(255 * below / (below + above))
        # Straight after a layer norm, OpenVINO 2026.5 would apply limits per channel along the wrong axis.
        steps = ops.multiply(source.tensor, source.along(1 / step))
        limits = -zero, 255 - zero, 0, 255
        return Levels(ops.fake_quantize(steps, *map(np.float32, limits), 256).output(0), step)

    def _observe(self, sources: list[Channels], *reductions: Any) -> list[dict[Channels, Values]]:
        """For each reduction and source, pictures × channels."""
        sources = list(dict.fromkeys(sources))
        probes = [
            reduce(tensor, np.delete(np.arange(len(tensor.shape)), axis))
            for reduce in reductions
            for tensor, axis in sources
        ]
        probing = openvino.Model([ops.concat(probes, 0)], self._graph.get_parameters())
        pictures = np.stack(list(self._run(probing)))
        columns = iter(np.split(pictures, np.cumsum([probe.shape[0] for probe in probes]), axis=1))
        return [{source: next(columns) for source in sources} for _ in reductions]
