"""Makes a Camera from a sensor_msgs/CameraInfo, or from a calibration file."""

import math
import re
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import yaml

from glass_perception.errors import GlassError, first_line
from glass_perception.sensors.camera import Camera

ASPECT_TOLERANCE = 0.01  # lets 848×480 pass for 16:9
MAX_FILE_BYTES = 1 << 16
_FISHEYE_MODELS = ("equidistant", "fisheye", "kannala_brandt")
_POLYNOMIAL_MODELS = ("plumb_bob", "rational_polynomial", "radtan", "")
# Each field's name in a calibration file; `ros2 topic echo` gives the field's own.
_FILE_KEYS = {
    "width": "image_width",
    "height": "image_height",
    "k": "camera_matrix",
    "d": "distortion_coefficients",
    "p": "projection_matrix",
}


def is_rectified(topic: str) -> bool:
    """Whether the topic's name says that the lens's distortion has been removed."""
    return not {"rect", "rectified", "undistorted"}.isdisjoint(re.split(r"[/_]", topic.lower()))


def raw_topic(topic: str) -> str:
    """Without the ending that image_transport gives to compressed pictures."""
    return re.sub(r"(?<=.)/compressed(Depth)?$", "", topic)


def camera_from_info(info: Any, width: int, height: int, rectified: bool) -> Camera:
    """The camera that took an image of this size."""
    full = (info.width, info.height) if info.width and info.height else (width, height)
    # K describes the raw image and P the rectified one, but drivers leave either empty.
    choices = [_pinhole(_numbers(info, "k"), 3, *full), _pinhole(_numbers(info, "p"), 4, *full)]
    camera = next(filter(None, reversed(choices) if rectified else choices), None)
    if camera is None:
        raise GlassError(
            "the camera is not calibrated: neither K nor P holds a focal length and a centre; "
            "calibrate it, for example with camera_calibration"
        )
    if not rectified:
        camera = _with_lens(camera, info.distortion_model, _numbers(info, "d"))
    # Binning is a change of size like any other, so only the region of interest needs its own step.
    if (roi := info.roi).width and roi.height:
        cx, cy = camera.cx - roi.x_offset, camera.cy - roi.y_offset
        camera = replace(camera, width=roi.width, height=roi.height, cx=cx, cy=cy)
    across, down = max(info.binning_x, 1), max(info.binning_y, 1)
    if not same_shape((camera.width / across, camera.height / down), (width, height)):
        raise GlassError(
            f"the calibration is for {camera.width // across}x{camera.height // down} images, "
            f"which have another shape than {width}x{height}; calibrate the camera at this size"
        )
    return _shared(camera.resized(width, height))


def same_shape(size: tuple[float, float], other: tuple[float, float]) -> bool:
    """Whether one size may be the other scaled. If not, the picture was cropped, and nothing says where."""
    return math.isclose(size[0] * other[1], size[1] * other[0], rel_tol=ASPECT_TOLERANCE)


def read_camera_info(path: Path | str) -> Any:
    """A ROS or OpenCV calibration file, or a saved CameraInfo, with the fields of a CameraInfo."""
    try:
        with Path(path).open("rb") as file:
            text = file.read(MAX_FILE_BYTES + 1)
        if len(text) > MAX_FILE_BYTES:
            raise ValueError(f"it is larger than {MAX_FILE_BYTES // 1024} kB")
        # This loader leaves all values as text and ignores tags. OpenCV's first line is not YAML.
        return _info_from(next(yaml.load_all(text.removeprefix(b"%YAML:1.0"), yaml.BaseLoader), None))
    except OSError as error:
        raise GlassError(f"{path}: {error.strerror}") from error
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise GlassError(f"{path}, line {line}: not valid YAML: {error.problem}") from error
    except (yaml.YAMLError, ValueError, TypeError, AttributeError, RecursionError) as error:
        raise GlassError(f"{path} is not a ROS camera calibration file: {first_line(error)}") from error


def _info_from(document: Any) -> Any:
    fields = {key.lower(): value for key, value in document.items()} if isinstance(document, dict) else {}
    fields |= {name: fields[key] for name, key in _FILE_KEYS.items() if key in fields}
    if "k" not in fields and "p" not in fields:
        raise ValueError("it has no camera_matrix")

    matrices = {name: _matrix(fields.get(name) or []) for name in "kdp"}
    for name, count in (("k", 9), ("p", 12)):
        if len(matrices[name]) not in (0, count):
            raise ValueError(f"its {_FILE_KEYS[name]} has {len(matrices[name])} numbers, not {count}")

    def whole(values: dict[str, Any], *names: str) -> dict[str, int]:
        return {name: int(values.get(name, 0)) for name in names}

    return SimpleNamespace(
        **whole(fields, "width", "height", "binning_x", "binning_y"),
        **matrices,
        distortion_model=str(fields.get("distortion_model", "")),
        roi=SimpleNamespace(**whole(fields.get("roi", {}), "x_offset", "y_offset", "width", "height")),
    )


def _matrix(node: Any) -> list[float]:
    values = node.get("data") if isinstance(node, dict) else node
    if not isinstance(values, list):
        raise ValueError("a matrix must have its numbers in a list, as in data: [1, 2, 3]")
    return [math.nan if value == ".nan" else float(value) for value in values]


def _numbers(info: Any, name: str) -> list[float]:
    return [float(value) for value in getattr(info, name if hasattr(info, name) else name.upper())]  # ROS 1


def _pinhole(matrix: list[float], columns: int, width: int, height: int) -> Camera | None:
    if len(matrix) != 3 * columns:
        return None
    fx, cx, fy, cy = matrix[0], matrix[2], matrix[columns + 1], matrix[columns + 2]
    # NaN fails these tests, and so does an identity matrix that stands in for a calibration.
    plausible = (
        all(width / 50 < focal < math.inf for focal in (fx, fy)) and 0 < cx < width and 0 < cy < height
    )
    return Camera(width, height, fx, fy, cx, cy) if plausible else None


def _with_lens(camera: Camera, model: str, coefficients: list[float]) -> Camera:
    if not all(map(math.isfinite, coefficients)):
        raise GlassError("the calibration's distortion holds NaN; calibrate the camera again")
    if model.lower() in _FISHEYE_MODELS:
        return replace(camera, distortion=tuple(coefficients[:4]), fisheye=True)
    if not any(coefficients):
        return camera
    if model.lower() not in _POLYNOMIAL_MODELS:
        raise GlassError(
            f"the distortion model {model!r} is not supported; "
            "use plumb_bob, rational_polynomial or equidistant, or a rectified image"
        )
    # Terms after the eighth describe a prism and a tilted sensor, and are tiny on ordinary lenses.
    return replace(camera, distortion=tuple(coefficients[:8]))


@lru_cache(maxsize=8)
def _shared(camera: Camera) -> Camera:
    """An equal camera from an earlier frame, which has its lens tables ready."""
    return camera
