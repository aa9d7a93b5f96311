"""The options of `glass detect` that give panes their distances, and the readings of photos and videos."""

import argparse
import math
from contextlib import suppress
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from glass_perception.arrays import Grey, Rgb
from glass_perception.errors import GlassError
from glass_perception.obstacles.settings import ObstacleSettings, usual_band
from glass_perception.sensors.bag_topics import Topics
from glass_perception.sensors.calibration import camera_from_info, read_camera_info, same_shape
from glass_perception.sensors.camera import Camera
from glass_perception.sensors.codec import exif_orientation
from glass_perception.sensors.depth import read_depth
from glass_perception.sensors.masks import read_mask
from glass_perception.sensors.photos import read_file
from glass_perception.sensors.poses import link_pose, mount_pose
from glass_perception.sensors.readings import DepthImage, Readings
from glass_perception.sensors.rig import Rig

_TURNED_ON_A_SIDE = (5, 6, 7, 8)  # EXIF orientations
_TURN_ADVICE = "save the photo, its calibration and its depth the same way up, with no EXIF rotation"


def add_ranging_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("distances").add_argument
    add("--camera", type=Path, metavar="YAML", help="a ROS calibration file; bags may bring their own")
    add("--rectified", action="store_true", help="the pictures' distortion has been removed")
    add("--depth", type=Path, metavar="PNG", help="one photo's aligned depth, in 16-bit millimetres")
    add("--mask", type=Path, metavar="PNG", help="one photo's mask, in place of the network")
    add("--height", type=_number, metavar="METRES", help="of the camera above the floor")
    add("--tilt", type=_number, metavar="DEGREES", help="of the camera below level, with --height")

    add = parser.add_argument_group("the robot").add_argument
    for sensor in ("camera", "depth", "lidar"):
        add(
            f"--{sensor}-mount",
            nargs=6,
            type=_number,
            metavar=("X", "Y", "Z", "ROLL", "PITCH", "YAW"),
            help="on the body, in metres and radians, in place of tf",
        )
    add("--depth-aligned", action="store_true", help="a bag's depth is aligned, whatever its frame is")
    add("--odom-frame", default=Rig.odom_frame, metavar="NAME", help="(default: %(default)s)")
    add("--base-frame", default="", metavar="NAME", help="(default: base_link, or else base_footprint)")
    add("--vehicle", choices=("ground", "drone"), default="ground", help="(default: %(default)s)")
    add("--floor-height", type=_number, default=0.0, metavar="METRES", help="above the body's origin")
    add("--height-band", nargs=2, type=_number, metavar=("BOTTOM", "TOP"), help="of the glass that counts")

    add = parser.add_argument_group("a bag's other topics, where it has several").add_argument
    for role in fields(Topics):
        add(f"--{role.name.replace('_', '-')}-topic", metavar="NAME")


@dataclass(frozen=True)
class Ranging:
    camera_file: Path | None
    camera_info: Any | None
    rectified: bool
    depth_file: Path | None
    mask_file: Path | None
    rig: Rig
    topics: Topics
    flying: bool
    floor_height: float | None  # None leaves it to tf
    height_band: tuple[float, float] | None

    @classmethod
    def from_arguments(cls, args: argparse.Namespace) -> "Ranging":
        info = None if args.camera is None else read_camera_info(args.camera)
        topics = Topics(*(getattr(args, f"{role.name}_topic") for role in fields(Topics)))
        if args.height_band and args.height_band[0] >= args.height_band[1]:
            raise GlassError("--height-band takes the bottom first, and then a higher top")
        # --height has put the camera above this floor, wherever tf has it.
        floor_height = args.floor_height if args.floor_height or args.height else None
        files = args.camera, info, args.rectified, args.depth, args.mask
        return cls(*files, _rig(args), topics, args.vehicle == "drone", floor_height, args.height_band)

    def settings(self, floor_by_tf: float) -> ObstacleSettings:
        floor = floor_by_tf if self.floor_height is None else self.floor_height
        bottom, top = self.height_band or usual_band(self.flying, floor)
        return ObstacleSettings(flying=self.flying, floor_height=floor, band_bottom=bottom, band_top=top)

    @property
    def files(self) -> list[Path]:
        return [path for path in (self.camera_file, self.depth_file, self.mask_file) if path is not None]

    def camera(self, width: int, height: int) -> Camera:
        try:
            return camera_from_info(self.camera_info, width, height, self.rectified)
        except GlassError as error:
            raise GlassError(f"with {self.camera_file}, {error}") from error

    def readings(self, rgb: Rgb) -> Readings | None:
        if self.camera_info is None:
            return None
        camera = self.camera(*_size(rgb))
        return Readings(camera, mount=self.rig.camera_mount, depth=self._depth(camera))

    def photo_readings(self, photo: Path, rgb: Rgb) -> Readings | None:
        """The photo has been turned upright. Only their shapes can tell that its companions have been too."""
        if self.camera_info is None:
            return None
        orientation = read_file(photo, exif_orientation)
        is_told_by_shape = orientation in _TURNED_ON_A_SIDE and not same_shape(_size(rgb), _size(rgb)[::-1])
        if 1 < orientation <= 8 and not (is_told_by_shape and self.camera_info.width):
            raise GlassError(
                f"its EXIF data turns it, and nothing tells if the rest is turned; {_TURN_ADVICE}"
            )
        try:
            return self.readings(rgb)
        except GlassError as error:
            if is_told_by_shape:
                raise GlassError(f"{error}. The photo's EXIF data turns it; {_TURN_ADVICE}") from error
            raise

    def mask(self, rgb: Rgb) -> Grey | None:
        if self.mask_file is None:
            return None
        mask = read_mask(self.mask_file)
        if _size(mask) != _size(rgb):
            raise GlassError(
                "it is {}x{}, but the mask {} is {}x{}".format(*_size(rgb), self.mask_file, *_size(mask))
            )
        return mask

    def _depth(self, camera: Camera) -> DepthImage | None:
        if self.depth_file is None:
            return None
        metres = read_depth(self.depth_file)
        width, height = _size(metres)
        if not same_shape((camera.width, camera.height), (width, height)):
            raise GlassError(
                f"it is {camera.width}x{camera.height}, and the depth {self.depth_file} has another shape, "
                f"{width}x{height}; the depth must be aligned with the photo"
            )
        return DepthImage(metres, camera.resized(width, height))


def _rig(args: argparse.Namespace) -> Rig:
    camera = args.camera_mount
    if args.height is not None:
        if camera or args.vehicle == "drone" or args.height <= 0:
            raise GlassError("--height must be above 0, and goes with neither --camera-mount nor a drone")
        camera = (0, 0, args.floor_height + args.height, 0, math.radians(args.tilt or 0), 0)
    elif args.tilt is not None:
        raise GlassError("--tilt needs --height")
    return Rig(
        args.odom_frame,
        args.base_frame,
        camera_mount=mount_pose(*camera) if camera else None,
        depth_mount=mount_pose(*args.depth_mount) if args.depth_mount else None,
        lidar_mount=link_pose(*args.lidar_mount) if args.lidar_mount else None,
        depth_aligned=args.depth_aligned,
    )


def _size(picture: Any) -> tuple[int, int]:
    return picture.shape[1], picture.shape[0]


def _number(text: str) -> float:
    with suppress(ValueError):
        if math.isfinite(float(text)):
            return float(text)
    raise argparse.ArgumentTypeError(f"{text!r} is not a number")
