"""A run seen from above."""

import cv2
import numpy as np

from glass_perception.arrays import Floats, Rgb
from glass_perception.simulation.building import between
from glass_perception.simulation.run import Run

PIXELS_PER_METRE = 70
BORDER = 0.8
WALL, GLASS, REMEMBERED, PATH = (60, 60, 60), (0, 150, 255), (255, 140, 0), (40, 40, 160)
AVOIDED, OPEN, CRASH = (255, 215, 160), (0, 170, 70), (230, 0, 0)


def from_above(run: Run) -> Rgb:
    """As far as the run has come."""
    building, vehicle, outcome = run.building, run.vehicle, run.outcome
    width, height = np.rint((np.add(building.size, 2 * BORDER)) * PIXELS_PER_METRE).astype(int)
    picture = np.full((height, width, 3), 255, np.uint8)

    def pixels(places: Floats) -> list:
        scaled = (places[..., :2] + BORDER) * PIXELS_PER_METRE
        return np.rint(scaled * (1, -1) + (0, height)).astype(int).tolist()

    def line(places: Floats, colour: tuple[int, int, int], thickness: int) -> None:
        cv2.polylines(picture, [np.array(pixels(places), np.int32)], False, colour, thickness, cv2.LINE_AA)

    for doorway in building.doorways:
        line(doorway.ends, OPEN, 1)
    avoided = vehicle.plan.places(np.argwhere(vehicle.avoided)[:, ::-1])
    for places, colour in ((avoided, AVOIDED), (run.told.points if run.told else avoided, REMEMBERED)):
        for centre in pixels(places):
            cv2.circle(picture, centre, 3, colour, cv2.FILLED)
    for boxes, colour in ((vehicle.solids, WALL), (between(run.scene.panes, vehicle.heights), GLASS)):
        for low, high in pixels(boxes):
            cv2.rectangle(picture, low, high, colour, cv2.FILLED)
            cv2.rectangle(picture, low, high, colour, 2)
    line(np.array(run.trail), PATH, 2)
    cv2.drawMarker(picture, pixels(building.goal), OPEN, cv2.MARKER_STAR, 18, 2)
    cv2.circle(picture, pixels(run.trail[0]), 5, PATH, cv2.FILLED)
    colour, radius = CRASH if outcome.has_crashed else PATH, round(vehicle.radius * PIXELS_PER_METRE)
    cv2.circle(picture, pixels(vehicle.place), radius, colour, 2, cv2.LINE_AA)
    title = f"{run.trial.name}: {outcome.end}, {outcome.passed}/{outcome.doorways} doorways"
    cv2.putText(picture, title, (10, 22), cv2.FONT_HERSHEY_SIMPLEX, 0.5, colour, 1, cv2.LINE_AA)
    return picture
