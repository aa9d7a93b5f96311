"""Reads the outlines that labelling tools export: COCO, LabelMe's JSON, and CVAT's LabelMe XML."""

import base64
import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias
from xml.etree import ElementTree

import cv2
import numpy as np

from glass_perception.errors import GlassError, first_line
from glass_perception.sensors.codec import decode_picture
from glass_perception.sensors.masks import BACKGROUND, GLASS, UNSURE
from glass_perception.training.polygons import Shape, corners_of

LABEL_NAMES = {GLASS: "glass", BACKGROUND: "not glass", UNSURE: "unsure"}
UNCORRECTED = "model-labelled by glass adapt --pick, and not corrected"
_LABELS = {name: label for label, name in LABEL_NAMES.items()} | {"background": BACKGROUND, "ignore": UNSURE}
_MOST_PAINTED_PIXELS = 1 << 27

_Labeller: TypeAlias = Callable[[str], int | None]  # None for a name that says nothing about glass


class Annotation(NamedTuple):
    file: Path
    photo: str  # as the tool wrote it
    size: tuple[int, int] | None  # the width and height that the tool saw
    shapes: list[Shape]


def read_annotations(file: Path, glass_names: Sequence[str] = ()) -> list[Annotation]:
    """Nothing for a JSON or XML file of another kind. With `glass_names`, unknown labels are passed over."""
    known = _LABELS | {_plain(name): GLASS for name in glass_names}

    def label_of(name: str) -> int | None:
        if _plain(name) not in known and not glass_names:
            raise ValueError(f"it is not clear whether {name!r} is glass: list what is with --glass-labels")
        return known.get(_plain(name))

    try:
        if file.suffix.lower() == ".xml":
            return list(_labelme_xml(file, ElementTree.parse(file).getroot(), label_of))
        content = json.loads(file.read_bytes())
        if isinstance(content, dict) and "shapes" in content:
            return [_labelme_json(file, content, label_of)]
        if isinstance(content, dict) and "annotations" in content and "images" in content:
            return _coco(file, content, label_of)
        return []
    except KeyError as error:
        raise GlassError(f"{file}: {error} is missing") from error
    except (AttributeError, OverflowError, TypeError) as error:
        raise GlassError(f"{file}: a value is not of the kind that the format has ({error})") from error
    except (GlassError, LookupError, RecursionError, SyntaxError, ValueError) as error:
        raise GlassError(f"{file}: {first_line(error)}") from error


def _plain(name: str) -> str:
    return name.replace("_", " ").replace("-", " ").strip().casefold()


def _size(width: Any, height: Any) -> tuple[int, int] | None:
    return (int(width), int(height)) if width and height else None


def _coco(file: Path, content: dict[str, Any], label_of: _Labeller) -> list[Annotation]:
    if (content.get("info") or {}).get("description") == UNCORRECTED:
        return []
    names = {category["id"]: category["name"] for category in content["categories"]}
    photos = {
        image["id"]: Annotation(file, str(image["file_name"]), _size(image["width"], image["height"]), [])
        for image in content["images"]
    }
    for entry in content["annotations"]:
        if (label := label_of(names[entry["category_id"]])) is not None:
            photos[entry["image_id"]].shapes.extend(_coco_shapes(entry, label))
    return list(photos.values())


def _coco_shapes(entry: dict[str, Any], label: int) -> list[Shape]:
    outline = entry.get("segmentation")
    if isinstance(outline, dict):  # a brush: the lengths of runs, down each column in turn
        (height, width), runs = outline["size"], outline["counts"]
        if isinstance(runs, str):
            raise ValueError("compressed RLE masks are not read: export polygons, or image/ and mask/")
        if not sum(runs) == height * width <= _MOST_PAINTED_PIXELS:
            raise ValueError("an RLE mask does not fit its size")
        painted = np.repeat((np.arange(len(runs)) % 2).astype(np.uint8), runs).reshape(width, height).T
        return [Shape(label, np.zeros((1, 2)), painted)]
    if outline and any(outline):
        return [Shape(label, corners_of(polygon)) for polygon in outline]
    left, top, width, height = entry["bbox"]
    degrees = float((entry.get("attributes") or {}).get("rotation", 0))  # CVAT's, about the centre
    box = cv2.boxPoints(((left + width / 2, top + height / 2), (width, height), degrees))
    return [Shape(label, corners_of(box))]


def _labelme_json(file: Path, content: dict[str, Any], label_of: _Labeller) -> Annotation:
    shapes = []
    for entry in content["shapes"]:
        if (label := label_of(entry["label"])) is None:
            continue
        kind, painted = entry.get("shape_type") or "polygon", None
        if kind == "mask":
            png = base64.b64decode(entry["mask"])
            painted = decode_picture(png, apply_exif_rotation=False).max(axis=2)
        elif kind not in ("polygon", "rectangle"):
            raise ValueError(f"a {kind} is not read: draw it as a polygon")
        shapes.append(Shape(label, corners_of(entry["points"]), painted))
    size = _size(content.get("imageWidth"), content.get("imageHeight"))
    return Annotation(file, str(content["imagePath"]), size, shapes)


def _labelme_xml(file: Path, root: ElementTree.Element, label_of: _Labeller) -> Iterator[Annotation]:
    if root.tag != "annotation":
        return
    shapes = []
    for entry in root.findall("object"):
        if entry.findtext("deleted", "").strip() == "1":
            continue
        if (label := label_of(entry.findtext("name", ""))) is None:
            continue
        points = [[float(pt.findtext(axis, "")) for axis in "xy"] for pt in entry.findall("polygon/pt")]
        attributes = dict(
            each.strip().partition("=")[::2] for each in entry.findtext("attributes", "").split(",")
        )
        if not points or float(attributes.get("rotation", 0)):
            raise ValueError("it holds a shape that is no polygon or upright box: export as COCO")
        shapes.append(Shape(label, corners_of(points)))
    size = _size(root.findtext("imagesize/ncols"), root.findtext("imagesize/nrows"))
    yield Annotation(file, root.findtext("filename", "").strip(), size, shapes)
