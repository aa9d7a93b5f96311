"""One wall: solid, with windows, or of framed or frameless glass, and its doors."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from glass_perception.simulation import looks
from glass_perception.simulation.building import Box, Building, Look, Span

THICKNESS = 0.14
GLASS_THICKNESS = 0.012
DOOR_HEIGHT = 2.08


@dataclass(frozen=True)
class Door:
    span: Span  # clear width
    is_open: bool


class Wall:
    """Adds its boxes to a building. It crosses `axis` at `position`."""

    def __init__(
        self, building: Building, rng: np.random.Generator, axis: int, position: float, height: float
    ):
        self.building, self.rng, self.axis, self.position, self.height = building, rng, axis, position, height
        self.plaster, self.tint = looks.plaster(rng), looks.pick(rng, looks.TINTS)
        self.frame, self.skirting = looks.pick(rng, looks.FRAMES), looks.pick(rng, looks.FRAMES)
        self.skirting_height = rng.choice([0, 0.07, 0.1])
        self.bar = rng.uniform(0.035, 0.07)  # width of the frames
        self.rail = rng.uniform(0.04, 0.12)  # height of their bottom part
        self.top = min(height, rng.uniform(2.4, 3.0))  # of the glazing
        self.sill = rng.uniform(0.7, 1.05)

    def build(self, style: str, span: Span, doors: list[Door]) -> None:
        """`style` is solid, windows, framed or frameless."""
        fill = {
            "solid": self.solid,
            "windows": self.windows,
            "framed": self.framed,
            "frameless": self.frameless,
        }[style]
        jamb = 0 if style == "frameless" else self.bar
        doors = sorted(doors, key=lambda door: door.span)
        gaps = [end for door in doors for end in (door.span[0] - jamb, door.span[1] + jamb)]
        first, last = span + self.rng.choice([THICKNESS / 2, 0.3, 0.6, 1.0], 2) * (1, -1)
        ends = [min([first, *gaps]), *gaps, max([last, *gaps])]
        self.solid((span[0], ends[0]))
        self.solid((ends[-1], span[1]))
        for low, high in zip(ends[::2], ends[1::2], strict=True):
            (fill if high - low > 0.3 else self.solid)((low, high))
        for door in doors:
            (self._frameless_door if style == "frameless" else self._framed_door)(door)

    def solid(self, span: Span, top: float | None = None) -> None:
        self._add(span, (0, top or self.height), THICKNESS, self.plaster)
        self._add(span, (0, self.skirting_height), THICKNESS + 0.024, self.skirting)

    def windows(self, span: Span) -> None:
        if span[1] - span[0] < 1:
            return self.solid(span)
        glazed = (span[0] + 0.15, span[1] - 0.15)
        self.solid((span[0], glazed[0]))
        self.solid((glazed[1], span[1]))
        self.solid(glazed, self.sill)
        self._glaze(glazed, (self.sill, self.top - 0.2), self.bar)

    def framed(self, span: Span) -> None:
        self._glaze(span, (0, self.top), self.rail)

    def frameless(self, span: Span) -> None:
        channel = self.rng.choice([0, 0.025])
        self._add(span, (0, channel), 0.03, looks.STEEL)
        for along in np.arange(span[0] + 0.15, span[1] - 0.1, 0.9):
            for bottom in (0, self.top - 0.05):
                self._add((along, along + 0.05), (bottom, bottom + 0.05), 0.035, looks.STEEL)
        self._pane(span, (channel, self.top))
        self._header(span, self.top)

    def _glaze(self, span: Span, heights: Span, rail: float) -> None:
        bottom, top = heights
        count = max(1, round((span[1] - span[0]) / self.rng.uniform(0.9, 1.6)))
        posts = np.linspace(span[0], span[1] - self.bar, count + 1)
        for post in posts:
            self._add((post, post + self.bar), heights, 0.07, self.frame)
        for left, right in pairwise(posts):
            self._pane((left + self.bar, right), (bottom + rail, top - self.bar))
        for bar in ((bottom, bottom + rail), (top - self.bar, top)):
            self._add(span, bar, 0.066, self.frame)
        self._header(span, top)

    def _framed_door(self, door: Door) -> None:
        left, right = door.span
        outer, lintel = (left - self.bar, right + self.bar), DOOR_HEIGHT + self.bar
        for jamb in ((outer[0], left), (right, outer[1])):
            self._add(jamb, (0, DOOR_HEIGHT), 0.1, self.frame)
        self._add(outer, (DOOR_HEIGHT, lintel), 0.1, self.frame)
        if self.rng.random() < 0.6:
            self._glaze(outer, (lintel, self.top), 0)
        else:
            self._header(outer, lintel)
        if not door.is_open:
            self._add(door.span, (0, 0.12), 0.05, self.frame)
            self._pane(door.span, (0.12, DOOR_HEIGHT))
            self._handle(left + 0.1)

    def _frameless_door(self, door: Door) -> None:
        left, right = door.span
        self._header(door.span, self.top)
        if self.rng.random() < 0.6 or not door.is_open:
            self._pane(door.span, (DOOR_HEIGHT, self.top))
        if not door.is_open:
            self._pane(door.span, (0, DOOR_HEIGHT))
            self._handle(left + 0.1)
            for bottom in (0, DOOR_HEIGHT - 0.06):
                self._add((right - 0.17, right), (bottom, bottom + 0.06), 0.04, looks.STEEL)

    def _handle(self, along: float) -> None:
        for side in (-0.06, 0.06):
            self._add((along, along + 0.03), (0.8, 1.4), 0.03, looks.STEEL, side)
        for height in (0.88, 1.3):
            self._add((along + 0.005, along + 0.025), (height, height + 0.02), 0.1, looks.STEEL)

    def _header(self, span: Span, bottom: float) -> None:
        self._add(span, (bottom, self.height), THICKNESS, self.plaster)

    def _pane(self, span: Span, heights: Span) -> None:
        self.building.panes.append(self._box(span, heights, GLASS_THICKNESS, self.tint))

    def _add(self, span: Span, heights: Span, thickness: float, look: Look, aside: float = 0) -> None:
        if span[1] - span[0] > 1e-4 and heights[1] - heights[0] > 1e-4:
            self.building.solids.append(self._box(span, heights, thickness, look, aside))

    def _box(self, span: Span, heights: Span, thickness: float, look: Look, aside: float = 0) -> Box:
        across = (self.position + aside - thickness / 2, self.position + aside + thickness / 2)
        return Box(span, across, heights, look) if self.axis else Box(across, span, heights, look)
