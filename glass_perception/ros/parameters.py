"""The node's parameters. A new one needs only a line in `Parameters`."""

from collections.abc import Iterable, Mapping
from dataclasses import Field, dataclass, field, fields
from typing import Any

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.exceptions import ParameterException
from rclpy.node import Node

from glass_perception.errors import GlassError, first_line
from glass_perception.inference.devices import MOST_THREADS
from glass_perception.obstacles.settings import ObstacleSettings
from glass_perception.pipeline import DEFAULT_THRESHOLD
from glass_perception.sensors.rig import Rig

MOUNT = "[x, y, z, roll, pitch, yaw] in the body's frame, in metres and radians; empty takes it from tf."


def _parameter(
    default: Any, description: str, *, limits: tuple[float, float] | None = None, live: bool = False
) -> Any:
    return field(default=default, metadata={"description": description, "limits": limits, "live": live})


@dataclass(frozen=True)
class Parameters:
    """Live parameters apply from the next frame; the others change only while the node is unconfigured."""

    model: str = _parameter("default", "A model's name, or the path of a model file.")
    device: str = _parameter("auto", "auto, cpu, cuda[:N] or tensorrt[:N].")
    threads: int = _parameter(0, "CPU threads for detection; 0 uses all cores.", limits=(0, MOST_THREADS))
    max_rate: float = _parameter(
        0.0, "The most frames to detect in a second; 0 is no limit.", limits=(0.0, 1000.0), live=True
    )
    threshold: float = _parameter(
        DEFAULT_THRESHOLD, "The probability from which a pixel is glass.", limits=(0.0, 1.0), live=True
    )
    input_timeout: float = _parameter(
        2.0, "Seconds without a frame after which the camera is silent.", limits=(0.1, 3600.0), live=True
    )
    autostart: bool = _parameter(True, "Configure and activate at start-up, without a lifecycle manager.")

    obstacles: bool = _parameter(True, "Range and remember the glass; false gives only pictures.")
    vehicle: str = _parameter("ground", "ground or drone.")
    height_band: tuple[float, ...] = _parameter(
        (), "[bottom, top] of the glass that counts, above the body's origin; empty suits the vehicle."
    )
    floor_height: float = _parameter(
        0.0, "The floor's height above the body's origin; 0 takes base_footprint's.", limits=(-5.0, 5.0)
    )
    nearest_range: float = _parameter(
        ObstacleSettings.nearest_range, "Where glass is put that cannot be ranged.", limits=(0.1, 10.0)
    )
    max_range: float = _parameter(
        ObstacleSettings.max_range, "How far from the body glass is reported.", limits=(1.0, 50.0)
    )
    grid_resolution: float = _parameter(
        ObstacleSettings.grid_resolution, "The side of an occupancy cell.", limits=(0.01, 1.0)
    )
    stop_when_blind: bool = _parameter(
        True, "Hold back points and depth while the camera is blind, which halts Nav2.", live=True
    )
    pass_through: tuple[float, ...] = _parameter(
        (), "[x_min, y_min, x_max, y_max, ...] of each zone where glass is no obstacle.", live=True
    )
    pass_through_frame: str = _parameter("map", "The frame of pass_through.", live=True)

    odom_frame: str = _parameter(Rig.odom_frame, "The continuous frame in which glass is remembered.")
    base_frame: str = _parameter(Rig.base_frame, "The body's frame: x forward, y left, z up.")
    camera_mount: tuple[float, ...] = _parameter((), f"The camera's {MOUNT}")
    depth_mount: tuple[float, ...] = _parameter((), f"The depth camera's {MOUNT}")
    lidar_mount: tuple[float, ...] = _parameter((), f"The lidar's {MOUNT}")
    depth_aligned: bool = _parameter(False, "Depth is aligned with the image, whatever its frame is called.")

    glass_only: bool = _parameter(False, "Tell the autopilot that where there is no glass, there is nothing.")
    autopilot_timeout: float = _parameter(
        0.5, "The age of the last useful frame at which the autopilot's scan stops.", limits=(0.1, 5.0)
    )


def declare_parameters(node: Node) -> None:
    for parameter in fields(Parameters):
        try:
            node.declare_parameter(parameter.name, parameter.default, _descriptor(parameter))
        except ParameterException as error:
            raise GlassError(f"bad parameter {parameter.name}: {first_line(error)}") from error


def read_parameters(node: Node, changes: Mapping[str, Any] | None = None) -> Parameters:
    """The node's parameters, as they would be after the changes."""
    values = {each.name: node.get_parameter_or(each.name).value for each in fields(Parameters)}
    values |= {name: value for name, value in (changes or {}).items() if name in values}
    # An empty list in a YAML file arrives as no value.
    return Parameters(**{name: value for name, value in values.items() if value is not None})


def fixed_once_configured(names: Iterable[str]) -> list[str]:
    """Those of the names that a running node cannot apply."""
    fixed = {parameter.name for parameter in fields(Parameters) if not parameter.metadata["live"]}
    return sorted(fixed.intersection(names))


def _descriptor(parameter: Field) -> ParameterDescriptor:
    # An empty list has no type in ROS, and users write whole numbers in lists too.
    is_list = isinstance(parameter.default, tuple)
    descriptor = ParameterDescriptor(description=parameter.metadata["description"], dynamic_typing=is_list)
    if not parameter.metadata["live"]:
        descriptor.additional_constraints = "Changes only while the node is unconfigured."
    match parameter.metadata["limits"]:
        case (int(low), int(high)):
            descriptor.integer_range = [IntegerRange(from_value=low, to_value=high, step=1)]
        case (float(low), float(high)):
            descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
    return descriptor
