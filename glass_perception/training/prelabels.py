"""Writes a model's outlines in the form that each labelling tool opens, for a person to correct."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from glass_perception.training.annotations import LABEL_NAMES, UNCORRECTED, UNSAVED_VERSION
from glass_perception.training.polygons import Shape

PHOTOS = "images"


class Prelabel(NamedTuple):
    name: str  # of its picture, in PHOTOS
    width: int
    height: int
    shapes: list[Shape]


def write_for_cvat(folder: Path, frames: Sequence[Prelabel]) -> None:
    ids = {label: number for number, label in enumerate(LABEL_NAMES, 1)}
    shapes = [(number, shape) for number, frame in enumerate(frames, 1) for shape in frame.shapes]
    coco = {
        "info": {"description": UNCORRECTED},
        "licenses": [],
        "categories": [{"id": ids[label], "name": name} for label, name in LABEL_NAMES.items()],
        "images": [
            {"id": number, "file_name": frame.name, "width": frame.width, "height": frame.height}
            for number, frame in enumerate(frames, 1)
        ],
        "annotations": [
            {
                "id": number,
                "image_id": image,
                "category_id": ids[shape.label],
                "segmentation": [shape.corners.ravel().tolist()],
                "bbox": [],  # Datumaro, CVAT's reader, would add a box to each polygon
                "area": cv2.contourArea(shape.corners.astype(np.float32)),
                "iscrowd": 0,
            }
            for number, (image, shape) in enumerate(shapes, 1)
        ],
    }
    _write(folder / "annotations" / "instances_default.json", coco)


def write_for_label_studio(folder: Path, frames: Sequence[Prelabel]) -> None:
    def region(frame: Prelabel, number: int, shape: Shape) -> dict[str, Any]:
        percent = 100 * shape.corners / (frame.width, frame.height)
        return {
            "id": f"shape{number}",
            "type": "polygonlabels",
            "from_name": "label",
            "to_name": "image",
            "original_width": frame.width,
            "original_height": frame.height,
            "value": {
                "points": percent.tolist(),
                "closed": True,
                "polygonlabels": [LABEL_NAMES[shape.label]],
            },
        }

    tasks = [
        {
            "data": {"image": f"/data/local-files/?d={PHOTOS}/{frame.name}"},
            "predictions": [{"result": [region(frame, *each) for each in enumerate(frame.shapes)]}],
        }
        for frame in frames
    ]
    _write(folder / "tasks.json", tasks)
    labels = "".join(f'<Label value="{name}"/>' for name in LABEL_NAMES.values())
    (folder / "interface.xml").write_text(
        '<View><Image name="image" value="$image" zoom="true"/>'
        f'<PolygonLabels name="label" toName="image">{labels}</PolygonLabels></View>\n'
    )


def write_for_labelme(folder: Path, frames: Sequence[Prelabel]) -> None:
    for frame in frames:
        shapes = [
            {"label": LABEL_NAMES[shape.label], "points": shape.corners.tolist(), "shape_type": "polygon"}
            for shape in frame.shapes
        ]
        content: dict[str, Any] = {
            "version": UNSAVED_VERSION,
            "flags": {},
            "shapes": [shape | {"group_id": None, "flags": {}} for shape in shapes],
            "imagePath": frame.name,
            "imageData": None,
            "imageWidth": frame.width,
            "imageHeight": frame.height,
        }
        _write((folder / PHOTOS / frame.name).with_suffix(".json"), content)


WRITERS = {"cvat": write_for_cvat, "label-studio": write_for_label_studio, "labelme": write_for_labelme}


def _write(path: Path, content: Any) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(content) + "\n")
