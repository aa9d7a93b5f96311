"""Seeded random buildings: a grid of rooms, and a mission through some of them."""

from itertools import pairwise, product

import cv2
import numpy as np

from glass_perception.arrays import Floats
from glass_perception.simulation import looks
from glass_perception.simulation.building import Box, Building, Doorway, Look, between, corners, distance_to
from glass_perception.simulation.floor_plan import FloorPlan, clearance
from glass_perception.simulation.furniture import random_piece
from glass_perception.simulation.walls import THICKNESS, Door, Wall

GRIDS = ((2, 2), (2, 2), (2, 2), (3, 1), (3, 2))
ROOM_SIDE = (3.2, 5.2)
DOORWAY_WIDTH = (0.9, 1.4)
INNER_STYLES = {"framed": 0.4, "frameless": 0.3, "windows": 0.15, "solid": 0.15}
OUTER_STYLES = {"framed": 0.1, "windows": 0.4, "solid": 0.5}
# Furniture leaves a way that is as wide as the narrowest doorway is on the floor plan.
LEAST_CLEARANCE = 0.4

Room = tuple[int, int]


def random_building(seed: int) -> Building:
    rng = np.random.default_rng([seed, 0])
    counts = GRIDS[rng.integers(len(GRIDS))]
    lines = [np.cumsum([0, *rng.uniform(*ROOM_SIDE, count)]) for count in counts]
    rooms = {
        (i, j): np.array([lines[0][i : i + 2], lines[1][j : j + 2]]).T
        for i, j in product(range(counts[0]), range(counts[1]))
    }
    route = _route(rng, list(rooms))
    start, goal = (rng.uniform(rooms[room][0] + 0.9, rooms[room][1] - 0.9) for room in (route[0], route[-1]))
    building = Building((lines[0][-1], lines[1][-1]), np.append(start, rng.uniform(-np.pi, np.pi)), goal)
    height = rng.uniform(2.6, 3.1)
    add_shell(building, rng, list(rooms.values()), height)
    for room, axis, side in product(rooms, (0, 1), (0, 1)):
        step = 2 * side - 1
        neighbour = (room[0] + step * (axis == 0), room[1] + step * (axis == 1))
        if neighbour in rooms and not side:
            continue
        wall = Wall(building, rng, axis, rooms[room][side, axis], height)
        direction = ((room, neighbour) in pairwise(route)) - ((neighbour, room) in pairwise(route))
        _add_wall(wall, rooms[room][:, 1 - axis], neighbour in rooms, direction)
    for bounds in rooms.values():
        _furnish(building, rng, bounds, height)
    return building


def add_shell(building: Building, rng: np.random.Generator, rooms: list[Floats], height: float) -> None:
    """Floors, ceiling and lamps, and the ground and houses outside."""
    width, depth = building.size
    solids, floor = building.solids, looks.flooring(rng)
    building.floor_gloss = rng.uniform(0.1, 0.8) if any(floor.tile) else 0
    for (left, bottom), (right, top) in rooms:
        own = looks.flooring(rng) if rng.random() < 0.25 else floor
        solids.append(Box((left, right), (bottom, top), (-0.1, 0), own))
        for share in (0.28, 0.72):
            x, y = left + share * (right - left), (bottom + top) / 2 + rng.uniform(-0.8, 0.8)
            solids.append(Box((x - 0.15, x + 0.15), (y - 0.6, y + 0.6), (height - 0.02, height), looks.LAMP))
    ceiling = Look((0.8, 0.8, 0.78), 0.01, (0.6, 0.6) if rng.random() < 0.5 else (0, 0))
    solids.append(Box((-0.1, width + 0.1), (-0.1, depth + 0.1), (height, height + 0.2), ceiling))
    solids.append(Box((-30, 40), (-30, 40), (-0.2, -0.02), Look((0.2, 0.22, 0.16), 0.2)))
    for angle in np.arange(0, 2 * np.pi, 0.8):
        x, y = width / 2 + 20 * np.cos(angle), depth / 2 + 20 * np.sin(angle)
        facade = Look(looks.plaster(rng).colour, 0.1, (2.0, 3.0))
        solids.append(Box((x - 4, x + 4), (y - 4, y + 4), (-0.02, rng.uniform(3, 10)), facade))


def _route(rng: np.random.Generator, rooms: list[Room]) -> list[Room]:
    length = min(len(rooms), 3 if rng.random() < 0.7 else 4)
    while True:
        route = [rooms[index] for index in rng.permutation(len(rooms))[:length]]
        if all(np.abs(np.subtract(*pair)).sum() == 1 for pair in pairwise(route)):
            return route


def _add_wall(wall: Wall, span: Floats, is_inner: bool, direction: int) -> None:
    """`direction` is the way in which the mission crosses this wall, or 0."""
    rng, doors = wall.rng, list[Door]()
    for is_open, wanted in ((True, direction != 0), (False, rng.random() < (0.5 if is_inner else 0.15))):
        width = rng.uniform(*DOORWAY_WIDTH) if is_open else rng.uniform(0.85, 1.1)
        for left in rng.uniform(span[0] + 0.25, span[1] - 0.25 - width, 5 * wanted):
            if all(left > door.span[1] + 0.2 or left + width < door.span[0] - 0.2 for door in doors):
                doors.append(Door((left, left + width), is_open))
                break
    if direction:
        wall.building.doorways.append(Doorway(wall.axis, wall.position, doors[0].span, direction))
    styles = INNER_STYLES if is_inner else OUTER_STYLES
    wall.build(rng.choice(list(styles), p=list(styles.values())), (span[0], span[1]), doors)


def _furnish(building: Building, rng: np.random.Generator, room: Floats, height: float) -> None:
    taken = np.empty((0, 2, 3))
    for count in range(rng.integers(1, 5)):
        piece = Building(building.size, building.start, building.goal)
        if count == 0 and rng.random() < 0.2:
            _add_screen(piece, rng, room, height)
        else:
            piece.solids = random_piece(rng, room)
        boxes = corners(piece.solids + piece.panes)
        low, high = boxes[:, 0].min(axis=0), boxes[:, 1].max(axis=0)
        overlaps = ((taken[:, 0] < high) & (taken[:, 1] > low)).all(axis=1).any()
        if not overlaps and _leaves_a_way(building, boxes):
            building.solids += piece.solids
            building.panes += piece.panes
            taken = np.concatenate([taken, [[low, high]]])


def _add_screen(piece: Building, rng: np.random.Generator, room: Floats, height: float) -> None:
    """A glass partition that reaches from a wall into the room."""
    axis, length = int(rng.integers(2)), rng.uniform(0.9, 1.8)
    wall = Wall(piece, rng, axis, rng.uniform(room[0, axis] + 1.2, room[1, axis] - 1.2), height)
    low = rng.choice([room[0, 1 - axis] + THICKNESS / 2, room[1, 1 - axis] - THICKNESS / 2 - length])
    (wall.framed if rng.random() < 0.5 else wall.frameless)((low, low + length))


def _leaves_a_way(building: Building, added: Floats) -> bool:
    kept_clear = [building.start, building.goal, *(door.ends.mean(axis=0) for door in building.doorways)]
    if min(distance_to(added, place) for place in kept_clear) < 0.8:
        return False
    plan = FloorPlan(building.size)
    boxes = between(np.concatenate([corners(building.solids + building.panes), added]), (0.01, 1.9))
    free = clearance(plan.of_boxes(boxes)) > LEAST_CLEARANCE - 0.001
    regions = cv2.connectedComponents(free.view(np.uint8))[1]
    (x, y), (goal_x, goal_y) = plan.cells(building.start), plan.cells(building.goal)
    return bool(regions[y, x] == regions[goal_y, goal_x] != 0)
