"""Models of Nav2's obstacle layer and collision monitor, set by the parameter file that we ship."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import yaml

from glass_perception.arrays import Flags, Floats, Indices, Metres, Pose
from glass_perception.config_folder import find_config
from glass_perception.errors import GlassError
from glass_perception.sensors.poses import heading_of
from glass_perception.simulation.building import Span
from glass_perception.simulation.floor_plan import CELL, FloorPlan
from glass_perception.simulation.raycast import compiled


@dataclass(frozen=True)
class LayerParameters:
    heights: Span
    obstacle_max_range: float
    raytrace_max_range: float
    inf_is_valid: bool


@dataclass(frozen=True)
class MonitorParameters:
    heights: Span
    min_points: int
    time_before_collision: float


@dataclass(frozen=True)
class Parameters:
    local_layer: LayerParameters
    global_layer: LayerParameters
    monitor: MonitorParameters


@cache
def read_parameters() -> Parameters:
    if (path := find_config("nav2.yaml")) is None:
        raise GlassError("config/nav2.yaml is not installed")
    file = yaml.safe_load(path.read_text())
    local_layer, global_layer = (
        _layer(file[name][name]["ros__parameters"]["glass_layer"])
        for name in ("local_costmap", "global_costmap")
    )
    monitor = file["collision_monitor"]["ros__parameters"]
    source, polygon = monitor["glass_points"], monitor["FootprintApproach"]
    heights = source.get("min_height", 0.05), source.get("max_height", 0.5)
    approach = MonitorParameters(heights, polygon.get("min_points", 4), polygon["time_before_collision"])
    return Parameters(local_layer, global_layer, approach)


def _layer(layer: dict) -> LayerParameters:
    """What the file leaves out has Nav2's default."""
    points, scan = layer["glass_points"], layer["glass_scan"]
    heights = (
        max(layer.get("min_obstacle_height", 0), points.get("min_obstacle_height", 0)),
        min(layer.get("max_obstacle_height", 2), points.get("max_obstacle_height", 0)),
    )
    clears = scan.get("clearing") and scan.get("min_obstacle_height", 0) <= 0 <= scan.get(
        "max_obstacle_height", 0
    )
    reach = scan.get("raytrace_max_range", 3.0) if clears else 0
    return LayerParameters(
        heights, points.get("obstacle_max_range", 2.5), reach, scan.get("inf_is_valid", False)
    )


class ObstacleLayer:
    """Points mark and the scan clears. A mark never ages: only a beam, the footprint or a reset ends it."""

    def __init__(self, plan: FloorPlan, parameters: LayerParameters):
        self._plan, self._parameters, self.marked = plan, parameters, plan.empty()

    def update(self, points: Floats, scan: Metres, sensor: Pose) -> None:
        """All in the building's frame; `sensor` is the body when the messages were made."""
        p, origin = self._parameters, sensor[:3, 3]
        valid = np.flatnonzero(np.isfinite(scan) | (np.isposinf(scan) & p.inf_is_valid))
        headings = heading_of(sensor) - np.pi + valid * 2 * np.pi / len(scan)
        reach = np.minimum(scan[valid], p.raytrace_max_range)[:, None]
        ends = origin[:2] + reach * np.column_stack([np.cos(headings), np.sin(headings)])
        _clear_lines(self.marked, self._plan.cells(origin), self._plan.cells(ends))
        points = _within(points, p.heights)
        self.marked |= self._plan.of_points(
            points[np.linalg.norm(points - origin, axis=1) < p.obstacle_max_range]
        )

    def clear_footprint(self, place: Floats, radius: float) -> None:
        (x, y), reach = self._plan.cells(place), int(radius / CELL)
        rows, columns = np.ogrid[-reach : reach + 1, -reach : reach + 1]
        self.marked[y - reach : y + reach + 1, x - reach : x + reach + 1] &= np.hypot(rows, columns) > reach


def allowed_share(monitor: MonitorParameters, points: Floats, ahead: Floats, radius: float) -> float:
    """The share of its speed that the `approach` action leaves a robot.

    `ahead` is where the robot would be at even times from now until `time_before_collision`.
    """
    points = _within(points, monitor.heights)[:, :2]
    points = points[np.hypot(*(points - ahead[0]).T) < radius + np.hypot(*(ahead[-1] - ahead[0]))]
    inside = (np.linalg.norm(points[:, None] - ahead, axis=2) < radius).sum(axis=0) >= monitor.min_points
    return max(int(inside.argmax()) - 1, 0) / (len(ahead) - 1) if inside.any() else 1.0


def _within(points: Floats, heights: Span) -> Floats:
    return points[(points[:, 2] >= heights[0]) & (points[:, 2] <= heights[1])]


@compiled
def _clear_lines(marked: Flags, start: Indices, ends: Indices) -> None:
    for index in range(len(ends)):
        across, up = ends[index, 0] - start[0], ends[index, 1] - start[1]
        steps = max(abs(across), abs(up), 1)
        for step in range(steps + 1):
            x, y = start[0] + round(across * step / steps), start[1] + round(up * step / steps)
            if 0 <= x < marked.shape[1] and 0 <= y < marked.shape[0]:
                marked[y, x] = False
