"""The remembered glass at one moment, in the forms that robots use. Each is computed when it is asked for."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from glass_perception.arrays import Flags, Floats, Indices, Metres, Pose
from glass_perception.obstacles.beams import BEAMS, DIRECTIONS, beams_in_view, nearest_lines, nearest_solids
from glass_perception.obstacles.geometry import (
    length,
    levelled,
    reach,
    spans,
    transform,
)
from glass_perception.obstacles.settings import ObstacleSettings
from glass_perception.obstacles.slats import WIDTH, in_box, is_confirmed, is_proven
from glass_perception.obstacles.view import View

STALE = 1.0  # seconds since its last sighting, after which glass that is not proven counts only nearby
UNPROVEN_RANGE, DOUBTFUL_RANGE = 1.5, 3.0  # metres from the body
LOOK_AHEAD = 2.0  # seconds at the body's speed, if that is further
UNKNOWN, FREE, OCCUPIED = -1, 0, 100
# Nav2's collision monitor looks only below 0.5 m, and wants several points.
POINT_RISES, POINT_SHARES = np.array([0.03, 0.18, 0.33, np.inf]), np.array([0.1, 0.35, 0.6, 0.9])


class Grid(NamedTuple):
    cells: NDArray[np.int8]  # [y, x]
    origin: tuple[float, float]  # the outer corner of cell (0, 0)
    resolution: float


class RememberedPane(NamedTuple):
    id: int
    corners: Floats
    uncertainty: float
    is_obstacle: bool


class _InBand(NamedTuple):
    """The parts of slats that are within range and within the height band, and in no pass-through zone."""

    rows: NDArray[np.intp]
    low: Floats
    high: Floats
    half: Floats


@dataclass(frozen=True)
class Obstacles:
    """Everything is in the odometry frame."""

    slats: np.ndarray
    stamp: float
    body: Pose
    settings: ObstacleSettings
    view: View | None  # what the camera saw; None if it saw nothing
    speed: float = 0.0

    def moved(self, body: Pose) -> "Obstacles":
        return replace(self, body=body)

    def points(self) -> Metres:
        """Points (n, 3) on the glass that is in the vehicle's way."""
        rows, low, high, _ = self._in_band
        marked, (leaning, _, owners) = self._is_marked[rows], self._leaning
        low, rise = low[marked], (high - low)[marked]
        shares = np.minimum(POINT_RISES / np.maximum(rise[:, 2:], 1e-6), POINT_SHARES)
        upright = low[:, None] + shares[..., None] * rise[:, None]
        return np.concatenate([upright.reshape(-1, 3), leaning[self._is_marked[owners]]]).astype(np.float32)

    def scan(self) -> Metres:
        """Level distances from the body, counter-clockwise from behind it. +inf: no glass; NaN: not seen."""
        return self._scan.copy()

    def clearing_scan(self) -> Metres:
        """The beams along which a costmap may drop glass: in view, and ended by what depth or lidar sees."""
        if self.view is None:
            return np.full(BEAMS, np.nan, np.float32)
        ended = np.minimum(self._scan, nearest_solids(self.view, self._frame, self.settings.max_range))
        return np.where(self._beams_in_view, ended, np.nan).astype(np.float32)

    def grid(self) -> Grid:
        """Around the body. A cell is free only if a depth image or a lidar has just seen through it."""
        resolution = self.settings.grid_resolution
        radius = int(np.ceil(self.settings.max_range / resolution))
        origin = (np.floor(self.body[:2, 3] / resolution) - radius) * resolution
        cells = np.full((2 * radius + 1, 2 * radius + 1), UNKNOWN, np.int8)
        if self.view is not None and len(self.view.solids):
            edge = self._edge_of_sight(self.view)
            # OpenCV's whole coordinates are cells' centres.
            cv2.fillPoly(
                cells,
                [np.rint(((edge[:, :2] - origin) / resolution - 0.5) * 16).astype(np.int32)],
                (FREE,),
                shift=4,
            )
        centres, halves, rows = self._footprint
        marked = self._is_marked[rows]
        shares = np.linspace(-1, 1, 2 * int(WIDTH / resolution) + 3)
        points = centres[:, None, :2] + shares[:, None] * halves[:, None, :2]
        indices = np.clip((points - origin) / resolution, 0, 2 * radius).astype(np.intp)
        for chosen, value in ((~marked, UNKNOWN), (marked, OCCUPIED)):
            cells[indices[chosen, :, 1], indices[chosen, :, 0]] = value
        return Grid(cells, (float(origin[0]), float(origin[1])), resolution)

    def panes(self) -> list[RememberedPane]:
        """Those within range, whether or not they are in the vehicle's way."""
        in_way = np.zeros(len(self.slats), bool)
        in_way[self._in_band.rows] = self._is_marked[self._in_band.rows]
        rows = np.flatnonzero(self._in_range & is_confirmed(self.slats))
        if not len(rows):
            return []
        rows = rows[np.argsort(self.slats["pane"][rows], kind="stable")]
        foot, head, half, error, number = (
            self.slats[name][rows] for name in ("foot", "head", "half", "error", "pane")
        )
        is_first = np.diff(number, prepend=-1) != 0
        starts, group = np.flatnonzero(is_first), np.cumsum(is_first) - 1
        along = half[starts] / np.maximum(length(half[starts]), 1e-9)[:, None]
        order = np.lexsort((np.einsum("ij,ij->i", foot, along[group]), group))
        left, right = order[starts], order[np.append(starts[1:], len(rows)) - 1]
        overhang = along * length(half[starts])[:, None]
        corners = np.stack(
            [foot[left] - overhang, foot[right] + overhang, head[right] + overhang, head[left] - overhang], 1
        )
        errors = np.minimum(np.maximum.reduceat(error, starts), reach(foot[starts] - self.body[:3, 3]))
        is_obstacle = np.logical_or.reduceat(in_way[rows], starts)
        return list(
            map(RememberedPane, number[starts].tolist(), corners, errors.tolist(), is_obstacle.tolist())
        )

    @cached_property
    def _distances(self) -> Floats:
        return reach(self.slats["foot"] - self.body[:3, 3])

    def _is_stale_beyond(self, metres: float) -> Flags:
        is_far = self._distances >= max(metres, LOOK_AHEAD * self.speed)
        return is_far & (self.stamp - self.slats["stamp"] > STALE)

    @cached_property
    def _in_range(self) -> Flags:
        # A doubtful sighting of some far room must not close that way before the robot has had a better look.
        is_rumour = (self.slats["trust"] == 0) & self._is_stale_beyond(DOUBTFUL_RANGE)
        return (self._distances < self.settings.max_range - WIDTH) & ~is_rumour

    @cached_property
    def _is_marked(self) -> Flags:
        """For planners, which give up at one false mark. The scan, which only brakes and clears, has more."""
        # With no floor to range by, a drone proves little, and would circle if it let glass go sooner.
        nearby = DOUBTFUL_RANGE if self.settings.flying else UNPROVEN_RANGE
        return is_confirmed(self.slats) & (is_proven(self.slats) | ~self._is_stale_beyond(nearby))

    @cached_property
    def _in_band(self) -> _InBand:
        bottom, top = self.body[2, 3] + self.settings.band_bottom, self.body[2, 3] + self.settings.band_top
        foot, head = self.slats["foot"], self.slats["head"]
        chosen = self._in_range & (head[:, 2] >= bottom) & (foot[:, 2] <= top)
        for zone in self.settings.pass_through:
            chosen &= ~in_box(foot, zone)
        rows = np.flatnonzero(chosen)
        foot, rise = foot[rows], head[rows] - foot[rows]
        height = np.maximum(rise[:, 2:], 1e-9)
        low, high = (foot + rise * np.clip((limit - foot[:, 2:]) / height, 0, 1) for limit in (bottom, top))
        return _InBand(rows, low, high, self.slats["half"][rows])

    @cached_property
    def _leaning(self) -> tuple[Floats, Floats, Indices]:
        """Further points along the slats that lean, such as those of a glass table."""
        rows, low, high, half = self._in_band
        counts = (np.minimum(reach(high - low), self.settings.max_range) / WIDTH).astype(np.intp)
        slat, index = spans(np.ones_like(counts), counts)
        return low[slat] + (high - low)[slat] * (index / counts[slat])[:, None], half[slat], rows[slat]

    @cached_property
    def _footprint(self) -> tuple[Floats, Floats, Indices]:
        """The centres and half-widths of short lines that cover the glass from above; their slats' rows."""
        rows, low, _, half = self._in_band
        centres, halves, more = self._leaning
        return (
            np.concatenate([low, centres]),
            np.concatenate([half, halves]),
            np.concatenate([rows, more]),
        )

    @cached_property
    def _frame(self) -> Pose:
        return levelled(self.body[:3, 3], self.body[:3, 0])

    @cached_property
    def _beams_in_view(self) -> Flags:
        return np.zeros(BEAMS, bool) if self.view is None else beams_in_view(self.view, self._frame)

    @cached_property
    def _scan(self) -> Metres:
        centres, halves, rows = self._footprint
        confirmed = is_confirmed(self.slats)[rows]
        nearest, pending = (
            nearest_lines(centres[each], halves[each], self._frame) for each in (confirmed, ~confirmed)
        )
        without_glass = np.where(self._beams_in_view & np.isinf(pending), np.inf, np.nan)
        return np.where(nearest < self.settings.max_range, nearest, without_glass).astype(np.float32)

    def _edge_of_sight(self, view: View) -> Floats:
        """A polygon from the camera to the nearest glass or solid thing at each bearing in the picture."""
        solid = nearest_solids(view, view.level, np.inf)
        glass = nearest_lines(*self._footprint[:2], view.level)
        clear = (
            np.minimum(np.minimum(solid, glass), self.settings.max_range) - 2 * self.settings.grid_resolution
        )
        clear = np.maximum(clear, 0) * np.isfinite(solid)
        edge = (DIRECTIONS * clear[:, None])[beams_in_view(view, view.level)]
        return transform(view.level, np.vstack([np.zeros(3), edge]))
