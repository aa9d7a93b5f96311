import json
import shutil

import numpy as np
import pytest
from PIL import Image
from toys import toy_photo

from glass_perception import GlassError
from glass_perception.cli.main import main
from glass_perception.sensors.masks import read_mask
from glass_perception.training.labels import labelled_photos, read_pair
from glass_perception.training.pseudo_labels import pseudo_label
from glass_perception.training.scores import score, tally

RGB, MASK = toy_photo(1)


def test_scores_equal_their_definitions():
    rng = np.random.default_rng(0)
    masks = rng.choice(np.array([0, 128, 255], np.uint8), (5, 20, 30))
    predictions = np.clip(masks * 0.4 + rng.uniform(0, 160, masks.shape), 0, 255).astype(np.uint8)
    pairs = [(p[m != 128], m[m != 128] == 255) for p, m in zip(predictions, masks, strict=True)]

    def mean(measure):
        return np.mean([measure(predicted, glass) for predicted, glass in pairs])

    def f_measure(level):
        precision = mean(lambda p, g: (g & (p >= level)).sum() / max((p >= level).sum(), 1))
        recall = mean(lambda p, g: (p[g] >= level).mean())
        return 1.3 * precision * recall / (0.3 * precision + recall + 1e-12)

    assert score(list(map(tally, predictions, masks))) == pytest.approx(
        {
            "iou": mean(lambda p, g: 100 * (g & (p > 127)).sum() / (g | (p > 127)).sum()),
            "pa": mean(lambda p, g: (g == (p > 127)).mean()),
            "max_f": max(map(f_measure, range(256))),
            "mae": mean(lambda p, g: np.abs(p / 255 - g).mean()),
            "ber": mean(lambda p, g: 100 - 50 * ((p[g] > 127).mean() + (p[~g] <= 127).mean())),
            "false_area": None,
            "with_glass": 5,
            "without_glass": 0,
        }
    )


def test_glass_free_pictures_count_as_false_area_and_not_in_iou():
    quarter, empty = np.array([[255, 0, 0, 0]], np.uint8), np.zeros((1, 4), np.uint8)
    scores = score([tally(MASK, MASK), tally(quarter, empty), tally(quarter, empty + 128)])
    assert (scores["iou"], scores["false_area"], scores["without_glass"]) == (100, 25, 1)
    assert score([tally(empty, empty)])["iou"] is None


def test_stretching_changes_only_mae_and_max_f():
    mask, flat = np.array([[0, 0, 255, 255]], np.uint8), np.full((1, 4), 51, np.uint8)
    tallies = [tally(mask // 5 + 10, mask), tally(mask // 5 + 100, mask)]
    plain, stretched = score(tallies), score(tallies, stretch=True)
    assert plain["max_f"] < 0.8
    assert stretched == pytest.approx(plain | {"mae": 0, "max_f": 1})
    assert score([tally(flat, 0 * mask)], stretch=True)["mae"] == pytest.approx(0.2)


def with_palette(colour, background=(0, 0, 0)):
    picture = Image.fromarray(MASK // 255)
    picture.putpalette([*background, *colour])
    return picture


@pytest.mark.parametrize(
    ("name", "picture"),
    [
        ("plain.png", Image.fromarray(MASK)),
        ("ones.png", Image.fromarray(MASK // 255)),
        ("bits.png", Image.fromarray(MASK > 0)),
        ("rgb.PNG", Image.fromarray(MASK).convert("RGB")),
        ("lossy.jpg", Image.fromarray(MASK)),
        ("white_palette.png", with_palette([255, 255, 255])),
        ("red_palette.png", with_palette([128, 0, 0])),
    ],
)
def test_a_mask_reads_the_same_however_it_was_saved(tmp_path, name, picture):
    picture.save(tmp_path / name)
    assert np.array_equal(read_mask(tmp_path / name), MASK)


def test_a_palette_mask_may_be_all_glass(tmp_path):
    picture = Image.new("P", (8, 8), 1)
    picture.putpalette([0, 0, 0, 128, 0, 0])
    picture.save(tmp_path / "mask.png")
    assert (read_mask(tmp_path / "mask.png") == 255).all()


def with_corner(mask, value):
    mask = mask.copy()
    mask[-12:, -12:] = value
    return Image.fromarray(mask)


AMBIGUOUS = {
    "photo.jpg": Image.fromarray(RGB),
    "grey_photo.png": Image.fromarray(RGB[..., 1]),
    "class_numbers.png": Image.fromarray(MASK // 100),
    "ones_with_void.png": with_corner(MASK // 255, 255),
    "unsure_as_127.png": with_corner(MASK, 127),
    "unsure.jpg": with_corner(MASK, 128),
    "alpha.png": Image.fromarray(np.dstack([0 * RGB, MASK])),
    "coloured_background.png": with_palette([0, 0, 0], background=[200, 0, 0]),
    "one_colour.png": Image.new("RGB", (8, 8), (68, 1, 84)),
}


@pytest.mark.parametrize("name", AMBIGUOUS)
def test_an_ambiguous_mask_is_refused(tmp_path, name):
    AMBIGUOUS[name].save(tmp_path / name)
    with pytest.raises(GlassError, match=name):
        read_mask(tmp_path / name)


@pytest.fixture
def data(toy_data, tmp_path):
    return shutil.copytree(toy_data / "val", tmp_path / "data")


def test_pairing_ignores_letter_case_and_stray_files(data):
    (data / "image/101.png").rename(data / "image/Door.PNG")
    (data / "mask/101.png").rename(data / "mask/door.png")
    for stray in ("Thumbs.db", "._102.png"):
        (data / "image" / stray).write_text("stray")
    assert len(labelled_photos(data)) == 8


def test_unpaired_doubled_and_mismatched_files_are_named(data):
    Image.fromarray(MASK[:50]).save(data / "mask/101.png")
    with pytest.raises(GlassError, match="128×96, but its mask is 128×50"):
        read_pair(data / "image/101.png", data / "mask/101.png")
    (data / "mask/101.png").unlink()
    with pytest.raises(GlassError, match=r"no partner.*101\.png"):
        labelled_photos(data)
    Image.fromarray(RGB).save(data / "image/102.jpg")
    with pytest.raises(GlassError, match="same name"):
        labelled_photos(data)


def test_evaluate_gives_the_same_for_a_model_and_for_its_saved_predictions(
    data, toy_model, own_cache, capsys
):
    def scores(*arguments):
        capsys.readouterr()
        assert main(["evaluate", "--json", *map(str, arguments)]) == 0
        return json.loads(capsys.readouterr().out)

    detect = ["detect", data / "image", "--model", toy_model, "--probability", "--out", data / "found"]
    assert main(list(map(str, detect))) == 0
    direct = scores("--data", data, "--model", toy_model)
    assert direct["iou"] > 85
    assert scores("--predictions", data / "found", "--masks", data / "mask") == pytest.approx(direct)


def test_label_draws_missing_masks_and_keeps_the_others(data, toy_model, own_cache):
    truth, kept = read_mask(data / "mask/101.png"), (data / "mask/102.png").read_bytes()
    (data / "mask/101.png").unlink()
    assert main(["label", "--data", str(data), "--model", str(toy_model)]) == 0
    assert (read_mask(data / "mask/101.png") == truth).mean() > 0.9
    assert (data / "mask/102.png").read_bytes() == kept


def test_a_doubtful_area_is_unsure_and_a_soft_edge_is_not():
    rgb = np.zeros((320, 320, 3), np.uint8)
    rgb[:, :100], rgb[:, 100], rgb[:, 200:] = 255, 140, 100
    labels = pseudo_label(lambda image: image[..., 0] / np.float32(255), rgb)
    assert labels[0].tolist() == [255] * 101 + [0] * 99 + [128] * 120
