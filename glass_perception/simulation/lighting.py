"""Mitsuba path-traces the light on every surface, once. Surfaces are matt, so it holds for all views."""

from functools import lru_cache
from itertools import product

import cv2
import mitsuba as mi
import numpy as np

from glass_perception.arrays import Floats
from glass_perception.simulation.building import Box, corners
from glass_perception.simulation.shading import SKY, Light, LightMaps

TEXEL = 0.1
MOST_TEXELS = 80  # along one side of a face
SAMPLES, SAMPLES_ON_SMALL_FACES = 16, 64  # for each texel; the sampler needs powers of four
BOUNCES = 4

# The LLVM variants are faster, but end the process where the system's LLVM is too old for them.
mi.set_variant("scalar_rgb")


@lru_cache(maxsize=1)  # each vehicle and sensor set crosses the same building
def trace_light(solids: tuple[Box, ...]) -> LightMaps:
    """Panes are left out: they let nearly all light through."""
    shapes = {f"box{index}": _shape(box) for index, box in enumerate(solids)}
    sky = {"type": "constant", "radiance": {"type": "rgb", "value": SKY}}
    tracer = {"type": "path", "max_depth": BOUNCES + 1}
    scene = mi.load_dict({"type": "scene", "integrator": tracer, "sky": sky, **shapes}, optimize=False)
    faces, maps, count = np.ones((len(shapes), 3, 2, 3), np.int32), [], 0
    for (index, box), axis, side in product(enumerate(solids), range(3), range(2)):
        light = (
            np.ones((1, 1, 3), np.float32) if box.look.glows else _trace_face(scene, box, axis, side, count)
        )
        faces[index, axis, side] = count, light.shape[1], light.shape[0]
        maps.append(light.reshape(-1, 3))
        count += len(maps[-1])
    return LightMaps(faces, np.concatenate(maps))


def _shape(box: Box) -> dict:
    low, high = corners([box])[0]
    placed = mi.ScalarTransform4f().translate((low + high) / 2).scale((high - low) / 2)
    colour = {"type": "rgb", "value": list(map(float, box.look.colour))}
    if box.look.glows:
        underside = placed.translate([0, 0, -1]).rotate([1, 0, 0], 180)
        return {"type": "rectangle", "to_world": underside, "emitter": {"type": "area", "radiance": colour}}
    return {"type": "cube", "to_world": placed, "bsdf": {"type": "diffuse", "reflectance": colour}}


def _trace_face(scene: "mi.Scene", box: Box, axis: int, side: int, seed: int) -> Light:
    """A parallel camera looks at the face from a millimetre away."""
    bounds, along = corners([box])[0], [other for other in range(3) if other != axis]
    size = (bounds[1] - bounds[0])[along]
    columns, rows = np.clip(np.ceil(size / TEXEL), 2, MOST_TEXELS).astype(int).tolist()
    film = {"type": "hdrfilm", "width": columns, "height": rows, "rfilter": {"type": "box"}}
    pose = _facing(bounds, axis, side, along, size * (1, columns / rows))
    camera = {
        "type": "orthographic",
        "to_world": mi.ScalarTransform4f(pose.tolist()),
        "near_clip": 1e-4,
        "film": film,
    }
    camera["sampler"] = {"type": "ldsampler"}
    samples = SAMPLES_ON_SMALL_FACES if columns * rows < 8 else SAMPLES
    radiance = np.array(mi.render(scene, sensor=mi.load_dict(camera), spp=samples, seed=mi.UInt32(seed)))
    # Texels inside another box are black, and must not darken their neighbours.
    lit = (radiance > 0).astype(np.float32)
    blur = [cv2.GaussianBlur(part, (0, 0), 2.2) for part in (radiance, lit)]
    return (blur[0] / np.maximum(blur[1], 1e-6) / box.look.colour).astype(np.float32)


def _facing(bounds: Floats, axis: int, side: int, along: list[int], size: Floats) -> Floats:
    """Mitsuba's x and y run against the columns and rows of its film."""
    outward, pose = 2 * side - 1, np.zeros((4, 4))
    pose[along, [0, 1]], pose[axis, 2] = -size / 2, -outward
    pose[:, 3] = *bounds.mean(axis=0), 1
    pose[axis, 3] = bounds[side, axis] + 0.001 * outward
    return pose
