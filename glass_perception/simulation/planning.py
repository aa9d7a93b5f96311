"""Paths as Nav2's NavFn planner finds them on an inflated costmap, and the point to steer at."""

import heapq

import numpy as np

from glass_perception.arrays import Flags, Floats, Indices, Metres
from glass_perception.simulation.floor_plan import CELL, FloorPlan, clearance
from glass_perception.simulation.raycast import compiled

INFLATION_RADIUS, COST_SCALING = 0.7, 3.0  # of Nav2's sample parameters
GOAL_TOLERANCE = 0.25
LOOKAHEAD = 0.6


def find_path(plan: FloorPlan, occupied: Flags, radius: float, start: Floats, goal: Floats) -> Floats | None:
    """Places (n, 2). A vehicle that is too close to something already may move away from it."""
    room = clearance(occupied)
    room[[0, -1]] = room[:, [0, -1]] = -1
    inflated = 252 * np.exp(COST_SCALING * np.minimum(radius - room, 0)) * (room <= INFLATION_RADIUS)
    (x, y), (goal_x, goal_y) = plan.cells(start), plan.cells(goal)
    cells = _search(1 + inflated * (0.8 / 50), room, radius, x, y, goal_x, goal_y)
    return plan.places(cells[::-1]) if len(cells) else None


def bearing_along(path: Floats, place: Floats, heading: float) -> float:
    """From the heading to the point of the path that lies a little ahead."""
    distances = np.hypot(*(path - place).T)
    nearest = int(distances.argmin())
    far = np.flatnonzero(distances[nearest:] >= LOOKAHEAD)
    x, y = path[nearest + far[0] if len(far) else -1] - place
    return float((np.arctan2(y, x) - heading + np.pi) % (2 * np.pi) - np.pi)


@compiled
def _search(cost: Metres, room: Metres, radius: float, x: int, y: int, goal_x: int, goal_y: int) -> Indices:
    """A*. The cells run from the goal back to the start."""
    spent, done = np.full(cost.shape, 1e9), np.zeros(cost.shape, np.bool_)
    came_by = np.zeros((*cost.shape, 2), np.int8)
    spent[y, x], queue = 0, [(0.0, x, y)]
    while queue:
        _, x, y = heapq.heappop(queue)
        if done[y, x] or room[y, x] < 0:
            continue
        done[y, x] = True
        if np.hypot(x - goal_x, y - goal_y) * CELL < GOAL_TOLERANCE / 2:
            cells = [(x, y)]
            while spent[y, x]:
                x, y = x - came_by[y, x, 0], y - came_by[y, x, 1]
                cells.append((x, y))
            return np.array(cells)
        for across in range(-1, 2):
            for up in range(-1, 2):
                u, v = x + across, y + up
                total = spent[y, x] + cost[v, u] * (1.4142 if across and up else 1)
                if total < spent[v, u] and (room[v, u] > radius or room[v, u] > room[y, x]):
                    spent[v, u], came_by[v, u, 0], came_by[v, u, 1] = total, across, up
                    heapq.heappush(queue, (total + np.sqrt((u - goal_x) ** 2 + (v - goal_y) ** 2), u, v))
    return np.empty((0, 2), np.intp)
