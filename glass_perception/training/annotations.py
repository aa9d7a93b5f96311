"""Reads the outlines that labelling tools export: COCO, LabelMe's JSON, and CVAT's LabelMe XML."""

import base64
import json
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import cv2
import numpy as np

from glass_perception.arrays import Grey
from glass_perception.errors import GlassError, first_line
from glass_perception.sensors.codec import decode_picture
from glass_perception.sensors.masks import BACKGROUND, GLASS, UNSURE
from glass_perception.training.polygons import Shape, circle, corners_of

LABEL_NAMES = {GLASS: "glass", BACKGROUND: "not glass", UNSURE: "unsure"}
UNCORRECTED = "model-labelled by glass adapt --pick, and not corrected"
UNSAVED_VERSION = "5.0.0+uncorrected"  # LabelMe writes its own version in every file that it saves
_LABELS = {name: label for label, name in LABEL_NAMES.items()} | {"background": BACKGROUND, "ignore": UNSURE}
_MOST_PAINTED_PIXELS = 1 << 27


class Annotation(NamedTuple):
    file: Path
    photo: str  # as the tool wrote it
    size: tuple[int, int] | None  # the width and height that the tool gives
    shapes: list[Shape]
    # Label Studio shows a photo upright, but scales its polygons to `size`, which ignores EXIF rotation.
    scaled_shapes: list[Shape] | None = None
    embedded: str | None = None  # the picture itself, in base64
    is_corrected: bool = True


class Labeller:
    """Says what a label's name means. With `glass_names`, unknown ones are passed over, as None."""

    def __init__(self, glass_names: Sequence[str]):
        self._glass_names = glass_names
        self._known = _LABELS | {_plain(name): GLASS for name in glass_names}
        self._seen: set[str] = set()

    def __call__(self, name: str) -> int | None:
        if _plain(name) not in self._known and not self._glass_names:
            raise ValueError(f"it is not clear whether {name!r} is glass: list what is with --glass-labels")
        self._seen.add(_plain(name))
        return self._known.get(_plain(name))

    def check_spelling(self) -> None:
        """The panes of a misspelt name would be learned as not glass."""
        unused = [name for name in self._glass_names if _plain(name) not in {*self._seen, *_LABELS}]
        if unused and (others := ", ".join(map(repr, sorted(self._seen - self._known.keys())))):
            raise GlassError(f"--glass-labels lists {unused[0]!r}, which no outline has; they have {others}")


def read_annotations(file: Path, label_of: Labeller) -> list[Annotation]:
    """Nothing for a JSON or XML file of another kind."""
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


def _coco(file: Path, content: dict[str, Any], label_of: Labeller) -> list[Annotation]:
    info = content.get("info") or {}
    if info.get("description") == UNCORRECTED:
        return []
    names = {category["id"]: category["name"] for category in content["categories"]}
    photos = {
        image["id"]: Annotation(
            file,
            str(image["file_name"]),
            _size(image["width"], image["height"]),
            [],
            [] if info.get("contributor") == "Label Studio" else None,
        )
        for image in content["images"]
    }
    if len(photos) < len(content["images"]) or len(names) < len(content["categories"]):
        raise ValueError("two images or two categories have the same id")
    for entry in content["annotations"]:
        if entry["image_id"] not in photos or entry["category_id"] not in names:
            raise ValueError("an annotation has an image_id or a category_id that is not listed")
        if (label := label_of(names[entry["category_id"]])) is None:
            continue
        photo, outline = photos[entry["image_id"]], entry.get("segmentation")
        if isinstance(outline, dict):
            photo.shapes.append(_brush(label, outline, photo.size))
        elif outline and any(outline):
            polygons = [Shape(label, corners_of(polygon)) for polygon in outline if _encloses(polygon)]
            (photo.shapes if photo.scaled_shapes is None else photo.scaled_shapes).extend(polygons)
        else:
            photo.shapes.append(_box(label, entry))
    return list(photos.values())


def _encloses(polygon: list[Any]) -> bool:
    """Tracing a mask leaves specks of one or two points, which are no boxes."""
    return len(np.reshape(polygon, (-1, 2))) > 2


def _brush(label: int, outline: dict[str, Any], size: tuple[int, int] | None) -> Shape:
    """From the lengths of runs, down each column in turn."""
    if isinstance(outline["counts"], str):
        raise ValueError("compressed RLE masks are not read: export polygons, or image/ and mask/")
    (height, width), runs = map(int, outline["size"]), list(map(int, outline["counts"]))
    fits = size in (None, (width, height)) and sum(runs) == height * width <= _MOST_PAINTED_PIXELS
    if not fits or min(height, width, *runs) < 0:
        raise ValueError("an RLE mask does not fit its size, or its image's")

    def paint() -> Grey:
        return np.repeat((np.arange(len(runs)) % 2).astype(np.uint8), runs).reshape(width, height).T

    return Shape(label, np.zeros((1, 2)), paint)


def _box(label: int, entry: dict[str, Any]) -> Shape:
    left, top, width, height = map(float, entry["bbox"])
    degrees = float((entry.get("attributes") or {}).get("rotation", 0))  # CVAT's, about the centre
    box = cv2.boxPoints(((left + width / 2, top + height / 2), (width, height), degrees))
    return Shape(label, corners_of(box))


def _labelme_json(file: Path, content: dict[str, Any], label_of: Labeller) -> Annotation:
    shapes = []
    for entry in content["shapes"]:
        if (label := label_of(entry["label"])) is None:
            continue
        kind, points = entry.get("shape_type") or "polygon", entry["points"]
        if kind == "mask":
            shapes.append(
                Shape(label, corners_of(points), partial(_painted, base64.b64decode(entry["mask"])))
            )
        elif kind == "circle":
            shapes.append(Shape(label, circle(*np.array(points, np.float64).reshape(2, 2))))
        elif kind not in ("polygon", "rectangle", "oriented_rectangle"):
            raise ValueError(f"a {kind} is not read: draw it as a polygon")
        elif kind == "rectangle" or _encloses(points):
            shapes.append(Shape(label, corners_of(points)))
    return Annotation(
        file,
        str(content["imagePath"]),
        _size(content.get("imageWidth"), content.get("imageHeight")),
        shapes,
        embedded=str(content.get("imageData") or "") or None,
        is_corrected=content.get("version") != UNSAVED_VERSION,
    )


def _painted(png: bytes) -> Grey:
    return decode_picture(png, apply_exif_rotation=False).max(axis=2)


def _labelme_xml(file: Path, root: ElementTree.Element, label_of: Labeller) -> Iterator[Annotation]:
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
