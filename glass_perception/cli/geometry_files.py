"""A frame's panes and obstacles, as `glass detect` saves them: a JSON text and an occupancy picture."""

import json
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from glass_perception.arrays import Rgb
from glass_perception.obstacles.snapshot import Obstacles
from glass_perception.pipeline import Detection

JSON_START = '{"software": "glass_perception", '  # marks the file as ours


def geometry_json(detection: Detection, missing: Sequence[str]) -> str:
    content: dict[str, Any] = {
        "panes": [
            {
                "corners": _rounded(pane.corners),
                "range": _rounded(pane.range),
                "uncertainty": _rounded(pane.uncertainty),
                "method": pane.method,
            }
            for pane in detection.panes
        ],
        "blind": bool(detection.blind),
        "missing": list(missing),
    }
    if detection.obstacles is not None:
        content["obstacles"] = _obstacles(detection.obstacles)
    return JSON_START + json.dumps(content, allow_nan=False).removeprefix("{") + "\n"


def occupancy_picture(obstacles: Obstacles) -> Rgb:
    """In the shades of Nav2's map files, with y up."""
    cells = obstacles.grid().cells[::-1]
    shades = np.select([cells < 0, cells == 0], [205, 254], 0).astype(np.uint8)
    return np.dstack([shades] * 3)


def _obstacles(obstacles: Obstacles) -> dict[str, Any]:
    grid, ranges, range_max = obstacles.grid(), obstacles.scan(), obstacles.settings.max_range
    return {
        "body": np.round(obstacles.body, 6).tolist(),
        "panes": [
            {
                "id": int(pane.id),
                "corners": _rounded(pane.corners),
                "uncertainty": _rounded(pane.uncertainty),
                "is_obstacle": bool(pane.is_obstacle),
            }
            for pane in obstacles.panes()
        ],
        "scan": {
            "angle_min": -math.pi,
            "angle_increment": math.tau / len(ranges),
            "range_max": range_max,
            # JSON has neither NaN nor infinity.
            "ranges": [None if math.isnan(beam) else min(beam, range_max) for beam in _rounded(ranges)],
        },
        "occupancy": {"origin": _rounded(grid.origin), "resolution": grid.resolution},
    }


def _rounded(metres: Any) -> Any:
    return np.round(np.asarray(metres, np.float64), 4).tolist()
