import base64
import json
import runpy
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest

from glass_perception.errors import GlassError
from glass_perception.sensors.masks import BACKGROUND, GLASS, read_mask
from glass_perception.sensors.photos import write_png
from glass_perception.training.polygons import draw_mask, trace
from glass_perception.training.site import read_site

DATA = Path(__file__).parents[1] / "data"
NAMES = ["a", "b", "c", "d"]  # the last has no glass
BOXES = [("not_glass", 20, 12, 24, 16), ("Glass", 10, 5, 40, 25), ("unsure", 35, 20, 55, 35)]
MASK = np.zeros((40, 60), np.uint8)
MASK[20:36, 35:56], MASK[5:26, 10:41], MASK[12:17, 20:25] = 128, 255, 0


def corners(left, top, right, bottom):
    return [[left, top], [right, top], [right, bottom], [left, bottom]]


def photos(folder, pattern="{}.png"):
    for name in NAMES:
        write_png(folder / pattern.format(name), np.zeros((40, 60, 3), np.uint8))


def coco(file, pattern="{}.png", boxes=BOXES, first=None, encoding="utf-8"):
    """`first` takes the place of the first photo's outlines."""
    annotations = [
        {"image_id": image, "category_id": kind, "segmentation": [np.ravel(corners(*box[1:])).tolist()]}
        for image in range(bool(first), 3)
        for kind, box in enumerate(boxes)
    ]
    content = {
        "images": [
            {"id": n, "file_name": pattern.format(name), "width": 60, "height": 40}
            for n, name in enumerate(NAMES)
        ],
        "categories": [{"id": kind, "name": box[0]} for kind, box in enumerate(boxes)],
        "annotations": annotations + ([{"image_id": 0, "category_id": 1} | first] if first else []),
    }
    file.parent.mkdir(exist_ok=True)
    file.write_text(json.dumps(content), encoding)


def labelme(folder, first=None):
    photos(folder)
    for name in NAMES:
        shapes = [{"label": b[0], "points": [b[3:], b[1:3]], "shape_type": "rectangle"} for b in BOXES]
        shapes = [first] if first and name == "a" else shapes * (name != "d")
        content = {"shapes": shapes, "imagePath": f"..\\x\\{name}.png", "imageWidth": 60, "imageHeight": 40}
        (folder / f"{name}.JSON").write_text(json.dumps(content))


def cvat_coco(folder):
    photos(folder / "images" / "default")
    coco(folder / "annotations" / "instances_default.json")


def cvat_labelme(folder):
    photos(folder / "default")
    objects = "".join(
        f"<object><name>{name}</name><deleted>{deleted}</deleted><polygon>"
        + "".join(f"<pt><x>{x:.2f}</x><y>{y:.2f}</y></pt>" for x, y in corners(*box))
        + "</polygon><attributes>rotation=0.0</attributes></object>"
        for deleted, (name, *box) in [(0, box) for box in BOXES] + [(1, ("glass", 0, 0, 9, 9))]
    )
    for name in NAMES:
        (folder / "default" / f"{name}.xml").write_text(
            f"<annotation><filename>{name}.png</filename><imagesize><nrows>40</nrows><ncols>60</ncols>"
            f"</imagesize>{objects * (name != 'd')}</annotation>"
        )


def label_studio(folder):
    photos(folder / "images", "cb0618f6-{}.png")
    coco(folder / "result.json", "..\\..\\media\\upload\\4\\cb0618f6-{}.png")


def label_studio_without_images(folder):
    photos(folder / "image", "{}.PNG")
    coco(folder / "result.json", "images/0a1b2c3d__cb0618f6-{}.png", encoding="utf-8-sig")
    (folder / "notes.json").write_text("[]")
    (folder / "._result.json").write_bytes(b"\0\5")


def masks(folder):
    photos(folder / "image")
    for name in NAMES:
        write_png(folder / "mask" / f"{name}.png", MASK * np.uint8(name != "d"))


def read(folder, names=()):
    return [frame.mask for frame in read_site(folder, names, pytest.fail)]


@pytest.mark.parametrize(
    "export", [masks, labelme, cvat_coco, cvat_labelme, label_studio, label_studio_without_images]
)
def test_every_export_gives_the_same_masks(export, tmp_path):
    export(tmp_path)
    assert np.array_equal(read(tmp_path), [MASK, MASK, MASK, 0 * MASK])


@pytest.mark.parametrize(
    ("entry", "rows", "columns"),
    [
        ({"segmentation": {"size": [40, 60], "counts": [83, 4, 36, 4, 2273]}}, (3, 7), (2, 4)),
        ({"segmentation": [], "bbox": [10, 10, 20, 4]}, (10, 15), (10, 31)),
        ({"segmentation": [], "bbox": [10, 10, 20, 4], "attributes": {"rotation": 90}}, (2, 23), (18, 23)),
        ({"segmentation": [[-5, -5, 9, -5, 9, 9, -5, 9], [5, 0, 20, 0, 20, 9, 5, 9]]}, (0, 10), (0, 21)),
    ],
)
def test_coco_brushes_boxes_and_overlapping_parts(entry, rows, columns, tmp_path):
    photos(tmp_path)
    coco(tmp_path / "coco.json", first=entry)
    expected = 0 * MASK
    expected[slice(*rows), slice(*columns)] = GLASS
    assert np.array_equal(read(tmp_path)[0], expected)


def test_a_labelme_mask_lies_in_its_box(tmp_path):
    png = base64.b64encode(cv2.imencode(".png", np.eye(3, dtype=np.uint8))[1].tobytes()).decode()
    labelme(tmp_path, {"label": "glass", "shape_type": "mask", "points": [[58, 4], [60, 6]], "mask": png})
    assert np.argwhere(read(tmp_path)[0]).tolist() == [[4, 58], [5, 59]]


def test_other_labels_are_not_guessed(tmp_path):
    photos(tmp_path)
    coco(tmp_path / "coco.json", boxes=[("window", 0, 0, 9, 9), ("mirror", 5, 5, 30, 30)])
    with pytest.raises(GlassError, match=r"'window' is glass.*--glass-labels"):
        read(tmp_path)
    assert np.count_nonzero(read(tmp_path, ["Window"])[0]) == 100


def test_a_photo_without_labels_is_not_taken_for_one_without_glass(tmp_path):
    labelme(tmp_path)
    shutil.copy(tmp_path / "a.png", tmp_path / "e.png")
    warnings = []
    assert len(read_site(tmp_path, [], warnings.append)) == 4
    assert "e.png" in warnings[0]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda d: (d / "a.png").unlink(), "not in the data folder"),
        (lambda d: write_png(d / "a.png", MASK.T.copy()), "40×60 when upright"),
        (lambda d: write_png(d / "old" / "a.png", MASK) or coco(d / "coco.json", "x/{}.png"), "not clear"),
        (lambda d: write_png(d / "mask" / "a.png", MASK), "move one away"),
        (lambda d: coco(d / "again.json"), "labelled twice"),
        (lambda d: coco(d / "coco.json", boxes=[]), "would learn to miss"),
        (lambda d: (d / "coco.json").write_text('{"images": ['), "coco.json: Expecting"),
        (
            lambda d: (d / "coco.json").write_text('{"images": [], "annotations": []}'),
            "'categories' is missing",
        ),
        (lambda d: (d / "coco.json").write_text("[]"), "no corrected outlines"),
        (lambda d: (d / "a.xml").write_text('<?xml version="1.0" encoding="ansi"?><a/>'), "unknown encoding"),
        (lambda d: (d / "a.xml").write_text("<annotation>"), "a.xml: no element"),
        (lambda d: coco(d / "coco.json", first={"segmentation": [[0, 0, 1e12, 0, 5, 5]]}), "far outside"),
        (lambda d: coco(d / "coco.json", first={"segmentation": {"size": [4, 4], "counts": [3]}}), "not fit"),
        (lambda d: labelme(d, {"label": "glass", "shape_type": "line"}), "a line is not read"),
    ],
)
def test_a_bad_export_is_refused_with_its_cause(spoil, cause, tmp_path):
    photos(tmp_path)
    coco(tmp_path / "coco.json")
    spoil(tmp_path)
    with pytest.raises(GlassError, match=cause):
        read(tmp_path)


@pytest.mark.parametrize("seed", range(10))
def test_traced_outlines_give_the_mask_back(seed):
    rng = np.random.default_rng(seed)
    glass = (cv2.resize(rng.normal(size=(5, 6)), (640, 480), interpolation=cv2.INTER_CUBIC) > -0.3).view("u1")
    assert (draw_mask(trace(glass), 640, 480) == GLASS * glass).mean() > 0.98


def test_a_hole_is_traced_as_not_glass():
    assert sorted(shape.label for shape in trace((MASK == GLASS).view("u1"))) == [BACKGROUND, GLASS]


def test_every_outline_has_a_source():
    sources = [line.split("\t") for line in (DATA / "sources.tsv").read_text().splitlines()[1:]]
    outlined = [json.loads(line)["id"] for line in (DATA / "outlines.jsonl").read_text().splitlines()]
    assert sorted(outlined) == sorted(
        row[0] for row in sources if row[1] in ("train", "val", "test", "robot")
    )


def test_rebuilt_masks_are_those_that_the_models_learned_from(shared, tmp_path):
    train = shared / "photos" / "train"
    (tmp_path / "image").symlink_to(train / "image")
    assert runpy.run_path(str(DATA / "rebuild_masks.py"))["rebuild"](tmp_path) == 805
    for original in (train / "mask").iterdir():
        assert np.array_equal(read_mask(tmp_path / "mask" / original.name), read_mask(original)), original
