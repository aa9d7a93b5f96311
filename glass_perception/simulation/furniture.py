"""Tables, sofas, shelves and cupboards. Each stands on (0, 0), with its back along the x axis."""

from dataclasses import replace

import numpy as np

from glass_perception.arrays import Floats
from glass_perception.simulation import looks
from glass_perception.simulation.building import Box


def random_piece(rng: np.random.Generator, room: Floats) -> list[Box]:
    """Somewhere in `room`, which is its lowest and highest corner; most pieces have their back to a wall."""
    make = (_table, _sofa, _shelf, _cupboard)[rng.integers(4)]
    width, axis, side = rng.uniform(0.8, 1.6), rng.integers(2), rng.integers(2)
    along = rng.uniform(room[0, 1 - axis] + 0.15, room[1, 1 - axis] - 0.15 - width)
    gap = rng.uniform(0.15, 2) if make is _table else 0.15
    placed = []
    for box in make(rng, width):
        near, far = sorted(room[side, axis] + (1 - 2 * side) * (gap + depth) for depth in box.y)
        spans = (along + box.x[0], along + box.x[1]), (near, far)
        placed.append(replace(box, x=spans[1 - axis], y=spans[axis], is_furniture=True))
    return placed


def _table(rng: np.random.Generator, width: float) -> list[Box]:
    legs = [
        Box((x, x + 0.05), (y, y + 0.05), (0, 0.72), looks.DARK) for x in (0, width - 0.05) for y in (0, 0.7)
    ]
    screen = Box((0.15, 0.65), (0.1, 0.14), (0.76, 1.08), looks.DARK)
    return [Box((0, width), (0, 0.75), (0.72, 0.76), looks.wood(rng)), screen, *legs]


def _sofa(rng: np.random.Generator, width: float) -> list[Box]:
    cloth = looks.dyed(rng)
    arms = [Box((x, x + 0.14), (0.2, 0.8), (0.42, 0.6), cloth) for x in (0, width - 0.14)]
    return [
        Box((0, width), (0.2, 0.8), (0.06, 0.42), cloth),
        Box((0, width), (0, 0.2), (0, 0.85), cloth),
        *arms,
    ]


def _shelf(rng: np.random.Generator, width: float) -> list[Box]:
    wood = looks.wood(rng)
    boxes = [Box((x, x + 0.03), (0, 0.32), (0, 1.85), wood) for x in (0, width - 0.03)]
    for height in np.arange(0.1, 1.6, 0.45):
        boxes.append(Box((0.03, width - 0.03), (0, 0.32), (height - 0.03, height), wood))
        for x in np.arange(0.04, rng.uniform(0.3, width - 0.15), 0.1):
            top = height + rng.uniform(0.2, 0.33)
            boxes.append(Box((x, x + 0.09), (0, 0.26), (height, top), looks.dyed(rng)))
    return boxes


def _cupboard(rng: np.random.Generator, width: float) -> list[Box]:
    height = rng.choice([0.75, 1.0, 1.9])
    doors = replace(looks.wood(rng) if rng.random() < 0.5 else looks.plaster(rng), tile=(0.45, 2.0))
    return [
        Box((0, width), (0, 0.42), (0.08, height), doors),
        Box((0.02, width - 0.02), (0.02, 0.38), (0, 0.08), looks.DARK),
    ]
