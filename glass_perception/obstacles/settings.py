"""What the obstacles depend on besides the sensors: the vehicle, and the user's choices."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ObstacleSettings:
    """Lengths are in metres, and heights are measured up from the origin of the body's frame."""

    flying: bool = False  # a drone knows no floor
    floor_height: float = 0.0  # of a ground robot's floor: -0.1 if the body's origin is 0.1 m above it
    band_bottom: float = 0.05  # only glass between these two heights is an obstacle
    band_top: float = 1.5
    nearest_range: float = 0.5  # from the camera, for glass of which nothing else is known
    max_range: float = 8.0
    grid_resolution: float = 0.05  # the grid reaches `max_range` each way
    # Boxes (x_min, y_min, x_max, y_max) in the odometry frame, inside which glass is no obstacle.
    pass_through: tuple[tuple[float, float, float, float], ...] = ()


def usual_band(flying: bool, floor_height: float = 0.0) -> tuple[float, float]:
    """The bottom and top of a vehicle's height band, unless its user says otherwise."""
    if flying:
        return -0.5, 0.5
    return floor_height + ObstacleSettings.band_bottom, floor_height + ObstacleSettings.band_top
