"""Turns the node's parameters into a description of the vehicle, or says which one is wrong."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from glass_perception.arrays import Pose
from glass_perception.errors import GlassError
from glass_perception.obstacles.settings import ObstacleSettings, usual_band
from glass_perception.ros.parameters import Parameters
from glass_perception.ros.zones import Box
from glass_perception.sensors.poses import link_pose, mount_pose
from glass_perception.sensors.rig import Rig, frame_name

MOST_CELLS_ACROSS = 2000


class Vehicle(NamedTuple):
    settings: ObstacleSettings  # without the zones, which are yet to be moved into the odometry frame
    rig: Rig
    zones: tuple[Box, ...]
    zone_frame: str


def describe_vehicle(parameters: Parameters) -> Vehicle:
    rig = Rig(
        odom_frame=_frame(parameters, "odom_frame"),
        base_frame=_frame(parameters, "base_frame"),
        camera_mount=_mount(parameters, "camera_mount", mount_pose),
        depth_mount=_mount(parameters, "depth_mount", mount_pose),
        lidar_mount=_mount(parameters, "lidar_mount", link_pose),
        depth_aligned=parameters.depth_aligned,
    )
    return Vehicle(_settings(parameters), rig, _zones(parameters), _frame(parameters, "pass_through_frame"))


def _settings(parameters: Parameters) -> ObstacleSettings:
    if parameters.vehicle not in ("ground", "drone"):
        raise GlassError(f"vehicle must be ground or drone, not {parameters.vehicle!r}")
    if not parameters.nearest_range < parameters.max_range:
        raise GlassError("nearest_range must be less than max_range")
    if parameters.grid_resolution < (finest := 2 * parameters.max_range / MOST_CELLS_ACROSS):
        raise GlassError(f"grid_resolution must be at least {finest:g} for this max_range")
    flying, floor = parameters.vehicle == "drone", parameters.floor_height
    band = _numbers(parameters, "height_band") or usual_band(flying, floor)
    if len(band) != 2 or band[0] >= band[1]:
        raise GlassError(f"height_band must be [bottom, top] with the bottom lower, not {list(band)}")
    if not flying and band[1] <= floor:
        raise GlassError("height_band lies under the floor, so no glass would count; see floor_height")
    return ObstacleSettings(
        flying=flying,
        floor_height=floor,
        band_bottom=band[0],
        band_top=band[1],
        nearest_range=parameters.nearest_range,
        max_range=parameters.max_range,
        grid_resolution=parameters.grid_resolution,
    )


def _zones(parameters: Parameters) -> tuple[Box, ...]:
    numbers = _numbers(parameters, "pass_through")
    zones = tuple(zip(*(numbers[start::4] for start in range(4)), strict=False))
    if len(numbers) % 4 or not all(x_min < x_max and y_min < y_max for x_min, y_min, x_max, y_max in zones):
        raise GlassError(
            f"pass_through must list x_min, y_min, x_max, y_max for each zone, not {list(numbers)}"
        )
    return zones


def _mount(parameters: Parameters, name: str, make: Callable[..., Pose]) -> Pose | None:
    if not (numbers := _numbers(parameters, name)):
        return None
    if len(numbers) != 6:
        raise GlassError(f"{name} must be [x, y, z, roll, pitch, yaw], not {list(numbers)}")
    if max(map(abs, numbers[3:])) > 2 * math.pi:
        raise GlassError(f"{name} takes its angles in radians, not degrees")
    return make(*numbers)


def _frame(parameters: Parameters, name: str) -> str:
    if not (frame := frame_name(getattr(parameters, name))):
        raise GlassError(f"{name} must name a frame")
    return frame


def _numbers(parameters: Parameters, name: str) -> tuple[float, ...]:
    value = getattr(parameters, name)
    is_list = isinstance(value, Sequence) and not isinstance(value, str)
    if not (is_list and all(type(each) in (int, float) and math.isfinite(each) for each in value)):
        raise GlassError(f"{name} must be a list of finite numbers, not {value!r}")
    return tuple(map(float, value))
