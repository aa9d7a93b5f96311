"""The paints, floors and metals that buildings draw from."""

import numpy as np

from glass_perception.simulation.building import Colour, Look

STEEL = Look((0.55, 0.56, 0.58))
DARK = Look((0.04, 0.04, 0.05))
LAMP = Look((22.0, 21.0, 19.0), glows=True)
FRAMES = (
    Look((0.03, 0.03, 0.035)),
    Look((0.4, 0.41, 0.43)),
    Look((0.8, 0.8, 0.78)),
    Look((0.25, 0.13, 0.06)),
)
TINTS = (Look((0.78, 0.9, 0.87)), Look((0.9, 0.95, 0.93)), Look((0.8, 0.87, 0.93)), Look((0.75, 0.77, 0.77)))


def pick(rng: np.random.Generator, looks: tuple[Look, ...]) -> Look:
    return looks[rng.integers(len(looks))]


def plaster(rng: np.random.Generator) -> Look:
    return Look(_near(rng, (0.72, 0.7, 0.66), 0.2 if rng.random() < 0.3 else 0.03), grain=0.02)


def wood(rng: np.random.Generator) -> Look:
    return Look(_near(rng, (0.42, 0.25, 0.12), 0.06), grain=0.1)


def dyed(rng: np.random.Generator) -> Look:
    red, green, blue = rng.uniform(0.15, 0.75, 3) ** 2
    return Look((red, green, blue), grain=0.12)


def flooring(rng: np.random.Generator) -> Look:
    side = rng.uniform(0.3, 0.8)
    tiles = Look(_near(rng, (0.42, 0.39, 0.35), 0.04), 0.05, (side, side))
    planks = Look(wood(rng).colour, 0.1, (1.4, 0.16))
    carpet = Look(_near(rng, (0.18, 0.19, 0.22), 0.1), 0.2)
    return pick(rng, (tiles, tiles, planks, carpet))


def _near(rng: np.random.Generator, colour: Colour, spread: float) -> Colour:
    red, green, blue = np.clip(colour * rng.normal(1, spread, 3) * rng.uniform(0.7, 1.1), 0.02, 0.85)
    return red, green, blue
