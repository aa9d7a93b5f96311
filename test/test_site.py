import base64
import json
import runpy
import shutil
import tracemalloc
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from glass_perception.errors import GlassError
from glass_perception.sensors.masks import BACKGROUND, GLASS, read_mask
from glass_perception.sensors.photos import read_photo, write_png
from glass_perception.training.polygons import draw_mask, trace
from glass_perception.training.site import read_site

DATA = Path(__file__).parents[1] / "data"
NAMES = ["a", "b", "c", "d"]  # the last has no glass
BOXES = [("not_glass", 20, 12, 24, 16), ("Glass", 10, 5, 40, 25), ("unsure", 35, 20, 55, 35)]
MASK = np.zeros((40, 60), np.uint8)
MASK[20:36, 35:56], MASK[5:26, 10:41], MASK[12:17, 20:25] = 128, 255, 0


def corners(left, top, right, bottom):
    return [[left, top], [right, top], [right, bottom], [left, bottom]]


def photos(folder, pattern="{}.png", shade=0):
    for number, name in enumerate(NAMES):
        write_png(folder / pattern.format(name), np.full((40, 60, 3), shade + number, np.uint8))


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
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(content), encoding)


def edit(file, change):
    content = json.loads(file.read_text())
    change(content)
    file.write_text(json.dumps(content))


def in_base64(picture):
    return base64.b64encode(cv2.imencode(".png", picture)[1].tobytes()).decode()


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


def label_studio_with_addresses(folder):
    photos(folder, "hall {}.png")
    coco(folder / "result.json", "/data/local-files/?d=hall%20{}.png")


def labelme_with_pictures_within(folder):
    """One is gone, and the others were renamed since."""
    labelme(folder)
    for name in NAMES:
        within = {"imageData": in_base64(read_photo(folder / f"{name}.png")), "imagePath": "0.png"}
        edit(folder / f"{name}.JSON", lambda content, within=within: content.update(within))
    (folder / "a.png").unlink()


def cvat_unpacked_over_its_pictures(folder):
    photos(folder / "images")
    cvat_coco(folder)


def linked_pictures(folder):
    photos(folder / ".elsewhere")
    (folder / "images").symlink_to(folder / ".elsewhere")
    (folder / "latest").symlink_to(folder)
    coco(folder / "coco.json")


def masks_named_gt(folder):
    masks(folder)
    (folder / "mask").rename(folder / "GT")
    (folder / "camera.json").write_text("{}")


def masks(folder):
    photos(folder / "image")
    for name in NAMES:
        write_png(folder / "mask" / f"{name}.png", MASK * np.uint8(name != "d"))


def read(folder, names=()):
    return [frame.mask for frame in read_site(folder, names, pytest.fail)]


@pytest.mark.parametrize(
    "export",
    [
        masks,
        masks_named_gt,
        labelme,
        labelme_with_pictures_within,
        cvat_coco,
        cvat_labelme,
        cvat_unpacked_over_its_pictures,
        label_studio,
        label_studio_without_images,
        label_studio_with_addresses,
        linked_pictures,
    ],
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
        ({"segmentation": [[0, 0, 9, 0, 9, 9, 0, 9], [20, 20, 30, 30], [50, 5]]}, (0, 10), (0, 10)),
    ],
)
def test_coco_brushes_boxes_and_overlapping_parts(entry, rows, columns, tmp_path):
    photos(tmp_path)
    coco(tmp_path / "coco.json", first=entry)
    expected = 0 * MASK
    expected[slice(*rows), slice(*columns)] = GLASS
    assert np.array_equal(read(tmp_path)[0], expected)


def test_a_labelme_mask_lies_in_its_box(tmp_path):
    png = in_base64(np.eye(3, dtype=np.uint8))
    labelme(tmp_path, {"label": "glass", "shape_type": "mask", "points": [[58, 4], [60, 6]], "mask": png})
    assert np.argwhere(read(tmp_path)[0]).tolist() == [[4, 58], [5, 59]]


def test_a_labelme_circle_is_round(tmp_path):
    labelme(tmp_path, {"label": "glass", "shape_type": "circle", "points": [[30, 20], [39, 32]]})
    rows, columns = np.indices(MASK.shape)
    radii, mask = np.hypot(columns - 30, rows - 20), read(tmp_path)[0]
    assert mask[radii < 14.5].all()
    assert not mask[radii > 16].any()


@pytest.mark.parametrize(
    ("pictures", "file"),
    [
        ("{}/images/default", "{}/annotations/instances_default.json"),
        ("images/{}", "annotations/instances_{}.json"),
    ],
)
def test_cvat_s_videos_keep_their_own_frames_of_the_same_names(pictures, file, tmp_path):
    for walk, shade, boxes in (("Hall", 0, BOXES), ("Yard", 100, [])):
        photos(tmp_path / pictures.format(walk), shade=shade)
        coco(tmp_path / file.format(walk), "{}.PNG", boxes)
    frames = read_site(tmp_path, [], pytest.fail)
    assert [frame.rgb.max() for frame in frames if frame.mask.any()] == [0, 1, 2]
    assert len(frames) == 8


def test_label_studio_s_outlines_of_a_turned_photo_lie_where_they_were_drawn(tmp_path):
    """It gives the stored size, 60×40, and scales polygons to that, but boxes to the upright 40×60."""
    tags = Image.Exif()
    tags[0x0112] = 6
    for name in NAMES:
        Image.new("RGB", (60, 40)).save(tmp_path / f"{name}.jpg", exif=tags)
    coco(
        tmp_path / "result.json",
        "{}.jpg",
        [("unsure", 0, 0, 3, 2), ("glass", 15, 10, 45, 30)],
        {"bbox": [10, 15, 20, 30]},
    )
    with pytest.raises(GlassError, match="40×60 when upright"):
        read(tmp_path)
    edit(tmp_path / "result.json", lambda content: content.update(info={"contributor": "Label Studio"}))
    for mask in read(tmp_path)[:2]:
        assert cv2.boundingRect((mask == GLASS).view("u1")) == (10, 15, 21, 31)


def test_an_outline_that_others_hide_is_warned_of(tmp_path):
    photos(tmp_path)
    coco(tmp_path / "coco.json", boxes=[("unsure", 8, 8, 12, 12), ("glass", 5, 5, 30, 30)])
    warnings = []
    read_site(tmp_path, [], warnings.append)
    assert len(warnings) == 3
    assert "'unsure'" in warnings[0]


def test_too_many_frames_are_refused_before_their_masks_are_drawn(tmp_path):
    brush = {"size": [1080, 1920], "counts": [1080 * 1919, 1080]}
    content = {
        "categories": [{"id": 1, "name": "glass"}],
        "images": [{"id": n, "file_name": f"{n}.png", "width": 1920, "height": 1080} for n in range(201)],
        "annotations": [{"image_id": n, "category_id": 1, "segmentation": brush} for n in range(201)],
    }
    (tmp_path / "coco.json").write_text(json.dumps(content))
    tracemalloc.start()
    with pytest.raises(GlassError, match="over 200"):
        read(tmp_path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10e6


def test_other_labels_are_not_guessed(tmp_path):
    photos(tmp_path)
    coco(tmp_path / "coco.json", boxes=[("window", 0, 0, 9, 9), ("mirror", 5, 5, 30, 30)])
    with pytest.raises(GlassError, match=r"'window' is glass.*--glass-labels"):
        read(tmp_path)
    assert np.count_nonzero(read(tmp_path, ["Window"])[0]) == 100
    with pytest.raises(GlassError, match=r"'miror', which no outline has.*'mirror'"):
        read(tmp_path, ["window", "miror"])


def test_a_photo_without_labels_is_not_taken_for_one_without_glass(tmp_path):
    labelme(tmp_path)
    shutil.copy(tmp_path / "a.png", tmp_path / "a copy.png")
    write_png(tmp_path / "e.png", MASK)
    warnings = []
    assert len(read_site(tmp_path, [], warnings.append)) == 4
    assert "e.png" in warnings[0]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda d: (d / "a.png").unlink(), "not in the data folder"),
        (lambda d: write_png(d / "a.png", MASK.T.copy()), "40×60 when upright"),
        (lambda d: (d / "a.png").unlink() or photos(d / "new") or photos(d / "old", shade=9), "not clear"),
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
        (lambda d: coco(d / "coco.json", first={"segmentation": {"size": [2, 2], "counts": [4]}}), "not fit"),
        (lambda d: edit(d / "coco.json", lambda c: c["images"][3].update(id=0)), "the same id"),
        (lambda d: coco(d / "coco.json", first={"image_id": 9}), "not listed"),
    ],
)
def test_a_bad_export_is_refused_with_its_cause(spoil, cause, tmp_path):
    photos(tmp_path)
    coco(tmp_path / "coco.json")
    spoil(tmp_path)
    with pytest.raises(GlassError, match=cause):
        read(tmp_path)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"imageData": "abc"}, "a.JSON: a picture within it is damaged"),
        ({"shapes": [{"label": "glass", "shape_type": "line", "points": []}]}, "a line is not read"),
        (
            {"shapes": [{"label": "glass", "shape_type": "mask", "points": [1, 1, 2, 2], "mask": ""}]},
            "a.JSON: a picture",
        ),
    ],
)
def test_a_bad_labelme_file_is_refused_with_its_cause(change, cause, tmp_path):
    labelme(tmp_path)
    edit(tmp_path / "a.JSON", lambda content: content.update(change))
    with pytest.raises(GlassError, match=cause):
        read(tmp_path)


def test_glass_within_a_hole_survives_tracing():
    glass = np.zeros((480, 640), np.uint8)
    for number, edge in enumerate(range(20, 220, 40)):
        glass[edge:-edge, edge:-edge] = 1 - number % 2
    assert (draw_mask(trace(glass), 640, 480) == GLASS * glass).mean() > 0.98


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


def test_photos_are_fetched_upright_and_small_and_views_are_cut_from_panoramas(tmp_path):
    fetch, site = runpy.run_path(str(DATA / "fetch_photos.py"))["fetch"], tmp_path / "site"
    panorama = np.zeros((400, 800, 3), np.uint8)
    panorama[180:220, 580:620] = 255  # level, a quarter turn to the right
    write_png(site / "r" / "c" / "round.png", panorama)
    tags = Image.Exif()
    tags[0x0112] = 6
    Image.new("RGB", (1000, 500)).save(site / "r" / "c" / "a door.jpg", exif=tags)
    rows = [
        "id,split,repository,commit,path",
        "a,val,r,c,a door.jpg",
        "b,val,r,c,gone.jpg",
        "c,extra,r,c,round.png#yaw=90",
        "d,test,r,c,a door.jpg",
    ]
    fetch.__globals__["SOURCES"] = tmp_path / "sources.tsv"
    (tmp_path / "sources.tsv").write_text("\n".join(rows).replace(",", "\t"))
    (problem,) = fetch(tmp_path, ["val", "extra"], site.as_uri())
    assert problem.startswith("b: ")
    assert read_photo(tmp_path / "val" / "image" / "a.jpg").shape == (768, 384, 3)
    bright = np.argwhere(read_photo(tmp_path / "extra" / "image" / "c.jpg")[..., 0] > 128)
    assert bright.mean(axis=0) == pytest.approx((209.5, 279.5), abs=1)
    assert np.ptp(bright[:, 1]) == pytest.approx(560 * np.tan(np.radians(9)) / np.tan(np.radians(41)), abs=2)
    assert not (tmp_path / "test").exists()


def test_rebuilt_masks_are_those_that_the_models_learned_from(shared, tmp_path):
    train = shared / "photos" / "train"
    (tmp_path / "image").symlink_to(train / "image")
    assert runpy.run_path(str(DATA / "rebuild_masks.py"))["rebuild"](tmp_path) == 805
    for original in (train / "mask").iterdir():
        assert np.array_equal(read_mask(tmp_path / "mask" / original.name), read_mask(original)), original
