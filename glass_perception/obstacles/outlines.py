"""Splits a mask into the outlines of panes, each of which may lie in one plane."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from glass_perception.arrays import Flags, Floats, Indices
from glass_perception.obstacles.geometry import bearing, length, reach, spans, vertical_plane
from glass_perception.obstacles.view import View

LOWER, UPPER, LEFT, RIGHT = SIDES = range(4)
SMALLEST_SHARE = 0.0005  # of the picture
MOST_REGIONS = 32
BORDER = 2  # pixels from the picture's edge within which an outline is cut
NARROWEST_PIECE = np.radians(3)
SMALL = (0.3, 0.22)  # radians across and up
STRAIGHT, RAGGED = 0.003, 0.04  # radians by which a true edge, and one that a network drew, stray from a line


class Edge(NamedTuple):
    """A level edge. Its rays rise by z = rise·ray, and `rise` is its height times its pane's plane."""

    rise: Floats
    elevation: float  # the tangent of the mean angle above the horizon
    is_straight: bool


@dataclass(frozen=True)
class Outline:
    """Points a few pixels apart, in order, on the outermost pixels of some glass."""

    pixels: Floats
    outward: Floats  # unit steps in the picture
    rays: Floats  # through the very edge, half a pixel further out
    side: Indices
    cut: Flags  # by the picture's edge, so the glass may go on
    convex: Flags  # a dent is usually something that stands in front
    pieces: tuple[Flags, ...] = ()  # where the lower edge bends or steps: each piece's points, left to right

    def part(self, chosen: Flags) -> "Outline":
        pixels, outward, rays = self.pixels[chosen], self.outward[chosen], self.rays[chosen]
        return Outline(pixels, outward, rays, self.side[chosen], self.cut[chosen], self.convex[chosen])

    def split(self) -> list["Outline"]:
        return [self.part(piece) for piece in self.pieces] or [self]

    def along(self, side: int) -> Flags:
        """The points on that side's real edge."""
        return (self.side == side) & ~self.cut

    def is_cut(self, side: int) -> bool:
        return bool((self.cut & (self.side == side)).any())

    @cached_property
    def bearings(self) -> Floats:
        return bearing(self.rays)

    @cached_property
    def centre(self) -> Floats:
        """A ray through the middle."""
        return self.rays.sum(axis=0) / len(self.rays)

    @cached_property
    def is_small(self) -> bool:
        """Such glass is far away, or is seen through a gap that no vehicle would pass."""
        return bool(np.ptp(self.rays[:, 2]) < SMALL[1] and np.ptp(self.bearings) < SMALL[0])

    @cached_property
    def lower_edge(self) -> Edge | None:
        return self._edge(LOWER)

    @cached_property
    def direction(self) -> Floats | None:
        """The pane's plane at some distance, from the slant of a level edge. None without such an edge."""
        edge = self.lower_edge
        if edge is None or abs(edge.elevation) < 0.05:
            edge = self._edge(UPPER)
        if edge is None or abs(edge.elevation) < 0.05:
            return None
        plane = edge.rise * np.sign(edge.elevation)
        inverse = self.rays @ plane / reach(self.rays)
        # In a narrow gap, a steep edge is more often that of something in front.
        steepest = 1.2 + 20 * np.ptp(self.bearings) ** 2 if self.is_small else 20
        return plane / (plane @ self.centre) if inverse.min() * steepest > inverse.max() > 0 else None

    @cached_property
    def unit_plane(self) -> Floats:
        """The likeliest plane among those that the middle ray meets at a depth of 1."""
        return self.facing if self.direction is None else self.direction

    @cached_property
    def facing(self) -> Floats:
        return vertical_plane(self.centre[None], np.ones(1))

    def _edge(self, side: int) -> Edge | None:
        """The line along the outermost points, past clamps and whatever else dents the edge."""
        rays = kept = self.rays[self.along(side)]
        inward = 1 if side == LOWER else -1
        for _ in range(3):
            if len(kept) < 3:
                return None
            rise = vertical_plane(kept, kept[:, 2])
            dents = inward * (kept[:, 2] - kept @ rise)
            if dents.max() < 1.5 * STRAIGHT:
                break
            kept = kept[dents < max(STRAIGHT, dents.max() / 3)]
        is_straight = bool((np.abs(rays[:, 2] - rays @ rise) < 1.5 * STRAIGHT).sum() > 0.65 * len(rays))
        # Glass beyond the line shows that it is the edge of another pane, or of something in front.
        if (inward * (self.rays[:, 2] - self.rays @ rise)).min() < -RAGGED or (
            side == UPPER and not is_straight
        ):
            return None
        return Edge(rise, float((rays @ rise / reach(rays)).sum() / len(rays)), is_straight)


def find_outlines(view: View) -> list[Outline]:
    """One for each connected region of the mask, largest first."""
    contours, _ = cv2.findContours(view.mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    # The contours of holes run the other way round, so their areas come out negative.
    areas = np.array([-cv2.contourArea(contour, oriented=True) for contour in contours])
    largest = [
        index
        for index in np.argsort(-areas)[:MOST_REGIONS]
        if areas[index] >= SMALLEST_SHARE * view.mask.size
    ]
    return [_trace(contours[index], float(areas[index]), view) for index in largest]


def _trace(contour: np.ndarray, area: float, view: View) -> Outline:
    points = contour[:, 0]
    tolerance = max(1.5, min(view.camera.width / 110, area / len(points) / 2))
    keys = points.view(np.int64)[:, 0]
    simplified = cv2.approxPolyDP(contour, tolerance, closed=True)[:, 0].view(np.int64)
    starts = np.flatnonzero((keys == simplified).any(axis=0))
    step = max(2, min(view.camera.width // 64, len(points) // 48))
    # Every edge gets a point, however short it is; corners belong to two edges, and get none.
    counts = -(-np.diff(starts, append=starts[0] + len(points)) // step)
    edge, place = spans(np.zeros_like(counts), counts - 1)
    ends = np.append(starts[1:], starts[0] + len(points))
    share = (place + 0.5) / counts[edge]
    pixels = points[(starts[edge] + share * (ends - starts)[edge]).astype(np.intp) % len(points)].astype(
        np.float64
    )

    corners = points[starts].astype(np.float64)
    following = np.arange(1, len(starts) + 1) % len(starts)
    along = corners[following] - corners
    outward = (along[:, ::-1] * (-1, 1) / np.maximum(length(along), 1e-9)[:, None])[edge]
    rays = view.rays(np.concatenate([corners, pixels + outward / 2]))
    corner_rays, rays = rays[: len(corners)], rays[len(corners) :]
    bearings, elevations = bearing(corner_rays), np.arctan2(corner_rays[:, 2], reach(corner_rays))
    leftward, upward = bearings[following] - bearings, elevations[following] - elevations
    last = (view.camera.width - 1 - BORDER, view.camera.height - 1 - BORDER)
    at_border = ((pixels <= BORDER) & (outward < -0.5)) | ((pixels >= last) & (outward > 0.5))
    cut = at_border[:, 0] | at_border[:, 1]
    is_cut = np.bincount(edge, cut) > counts / 2
    # A level edge may be steep in the picture. The picture's own edges slant when the camera tilts.
    # Without a mount the camera may be rolled, and then upright edges slant too.
    is_upright = np.abs(leftward) < np.where(is_cut | (not view.knows_up), 1, 0.2) * np.abs(upward)
    sides = np.where(is_upright, np.where(upward < 0, LEFT, RIGHT), np.where(leftward < 0, LOWER, UPPER))
    on_hull = np.ones(len(starts), bool)
    if len(starts) > 4:
        hull = cv2.convexHull(contour)
        halfway = (corners + corners[following]) / 2
        on_hull = np.array(
            [cv2.pointPolygonTest(hull, each, True) < 2 * tolerance for each in halfway.tolist()]
        )
    pieces: tuple[Flags, ...] = ()
    if (sides == LOWER).sum() > 1:
        bounds = _piece_bounds(bearings, elevations, sides == LOWER, is_cut)
        # An upright edge belongs to the piece on its glass side.
        inward = np.array([0, 0, -1, 1])[sides[edge]] * NARROWEST_PIECE / 4
        number = np.searchsorted(bounds, bearing(rays) + inward)
        pieces = tuple(number == each for each in np.unique(number)[::-1]) if len(bounds) else ()
    return Outline(pixels, outward, rays, sides[edge], cut, on_hull[edge], pieces)


def _piece_bounds(bearings: Floats, elevations: Floats, is_lower: Flags, is_cut: Flags) -> Floats:
    """The bearings at which one lowest edge ends and the next begins, in rising order."""
    count = len(bearings)
    edges = []
    for index in np.flatnonzero(is_lower).tolist():
        before, after = index - 1, (index + 1) % count
        # An edge that runs out of the picture goes on below it.
        runs_on = is_cut[index] and any(is_lower[each] and not is_cut[each] for each in (before, after))
        step = max(
            elevations[index] - elevations[before], elevations[after] - elevations[(after + 1) % count]
        )
        narrowest = NARROWEST_PIECE / 3 if step > 2 * NARROWEST_PIECE else NARROWEST_PIECE
        if bearings[index] - bearings[after] >= narrowest or runs_on:
            edges.append(
                (bearings[after], bearings[index], elevations[index] + elevations[after], runs_on, index)
            )
    lowest = sorted(
        edge
        for edge in edges
        if not any(
            right < (edge[0] + edge[1]) / 2 < left and height < edge[2] for right, left, height, *_ in edges
        )
    )
    bounds, joined = [], False
    for right, left in pairwise(lowest):
        # A cut edge joins one of its neighbours only, or two panes would become one.
        joined = (left[3] or (right[3] and not joined)) and (left[4] + 1) % count == right[4]
        if not joined:
            bounds.append((right[1] + left[0]) / 2)
    return np.array(bounds)
