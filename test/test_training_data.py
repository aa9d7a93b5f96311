import multiprocessing
import shutil
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from toys import TOY_RECIPE, toy_photo

from glass_perception import GlassError
from glass_perception.cli.main import main
from glass_perception.sensors.photos import read_photo
from glass_perception.training import photo_set
from glass_perception.training.labels import labelled_photos, read_pair
from glass_perception.training.loop import train
from glass_perception.training.photo_set import PhotoSet
from glass_perception.training.recipe import Augmentation, read_recipe
from glass_perception.training.samples import Samples
from glass_perception.training.team import Team

PLAIN = replace(TOY_RECIPE, calibrate=False)


def save(picture, path, turn=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    exif = Image.Exif()
    if turn:
        exif[0x0112] = turn
    Image.fromarray(picture).save(path, exif=exif)
    return path


@pytest.mark.parametrize(
    ("recipe", "folders", "data"),
    [
        ("paper", [("train/image", "train/mask")], ""),
        ("gdnet-b-m", [("Train/Images", "Train/MASKS")], ""),
        ("paper", [("train/images", "train/ground_truth_mask")], ""),
        ("gdnet-b-s", [("DUTS-TR/DUTS-TR-Image", "DUTS-TR/DUTS-TR-Mask")], ""),
        ("gdnet-b-s", [("DUTS-TR/DUTS-TR-Image", "DUTS-TR/DUTS-TR-Mask")], "DUTS-TR"),
        ("gdnet-b-s", [("DUTS-TR/DUTS-TR/DUTS-TR-Image", "DUTS-TR/DUTS-TR/DUTS-TR-Mask")], ""),
        ("gbrnet", [("MSRA-B", "MSRA-B"), ("MSRA10K_Imgs_GT/Imgs", "MSRA10K_Imgs_GT/Imgs")], ""),
    ],
)
def test_each_set_is_read_as_it_is_shipped(tmp_path, recipe, folders, data):
    expected = []
    for seed, (photos, masks) in enumerate(folders * 2):
        rgb, mask = toy_photo(seed)
        expected.append(
            (save(rgb, tmp_path / photos / f"a{seed}.JPG"), save(mask, tmp_path / masks / f"A{seed}.png"))
        )
        for stray in ("Thumbs.db", "Readme.txt", "._a0.jpg"):
            (tmp_path / photos / stray).write_text("not a picture")
    assert sorted(PhotoSet(tmp_path / data, read_recipe(recipe)).epoch) == sorted(expected)


def test_a_missing_or_doubtful_folder_is_named(toy_data, tmp_path):
    with pytest.raises(GlassError, match="no folder DUTS-TR: it holds train, val"):
        PhotoSet(toy_data, read_recipe("gdnet-b-s"))
    for name in ("images", "masks", "gt"):
        shutil.copytree(toy_data / "train/mask", tmp_path / "train" / name)
    with pytest.raises(GlassError, match=r"not clear whether to read .*gt or .*masks"):
        PhotoSet(tmp_path, PLAIN)


def test_every_bad_file_is_named_before_the_first_step(toy_data, tmp_path, capsys):
    data = shutil.copytree(toy_data, tmp_path / "data")
    (data / "train/mask/1.png").unlink()
    (data / "train/image/2.png").unlink()
    (data / "train/image/3.png").write_bytes((data / "train/image/3.png").read_bytes()[:500])
    save(toy_photo(4)[0], data / "train/image/4.jpg")
    save(toy_photo(5)[1] // 3, data / "train/mask/5.png")
    save(toy_photo(6)[1][:50], data / "train/mask/6.png")
    (data / "val/mask/101.png").write_bytes(b"")
    assert main(["train", "default", "--data", str(data), "--out", str(tmp_path / "run")]) == 1
    *lines, last = [line for line in capsys.readouterr().err.splitlines() if "error" in line]
    for name in ("image/1", "mask/2", "image/3", "image/4", "mask/5", "image/6", "mask/101"):
        assert sum(f"{name}.png" in line for line in lines) == 1
    assert "7 problems" in last
    assert not (tmp_path / "run").exists()


def test_nothing_is_chosen_on_the_test_split(toy_data, tmp_path):
    data = shutil.copytree(toy_data, tmp_path / "data")
    shutil.copytree(data / "val", data / "test")
    with pytest.raises(GlassError, match="also a test photo"):
        PhotoSet(data, TOY_RECIPE)
    shutil.rmtree(data / "val")
    with pytest.raises(GlassError, match="move some training photos to val"):
        PhotoSet(data, TOY_RECIPE)


@pytest.mark.parametrize("turn", [5, 6, 7, 8])
def test_a_mask_fits_a_turned_photo_whichever_way_it_was_drawn(tmp_path, turn):
    rgb, stored = toy_photo(1)
    photo = save(rgb, tmp_path / "photo.png", turn)
    upright = np.where(read_photo(photo)[..., 2] > 110, 255, 0).astype(np.uint8)
    for picture, tag in ((upright, None), (stored, None), (stored, turn)):
        assert np.array_equal(read_pair(photo, save(picture, tmp_path / "mask.png", tag))[1], upright)


def test_an_upside_down_photo_is_doubted_once_other_masks_ignore_rotation(tmp_path):
    def add(name, turn):
        save(toy_photo(1)[0], tmp_path / f"train/image/{name}.jpg", turn)
        save(toy_photo(1)[1], tmp_path / f"train/mask/{name}.png")

    add("inverted", 3)
    assert len(PhotoSet(tmp_path, PLAIN).epoch) == 1
    add("sideways", 6)
    with pytest.raises(GlassError, match=r"inverted\.jpg has an EXIF rotation"):
        PhotoSet(tmp_path, PLAIN)
    with pytest.raises(GlassError, match=r"inverted\.jpg has an EXIF rotation"):
        labelled_photos(tmp_path / "train")  # as glass evaluate finds them


def test_soft_masks_are_cut_at_half_only_where_the_recipe_says_so(tmp_path):
    ramp = np.tile(np.arange(0, 256, 2, dtype=np.uint8), (96, 1))
    photo, mask = save(toy_photo(1)[0], tmp_path / "a.jpg"), save(ramp, tmp_path / "a.png")
    with pytest.raises(GlassError, match="not a mask"):
        read_pair(photo, mask)
    assert np.array_equal(read_pair(photo, mask, soft=True)[1], 255 * (ramp >= 128))
    assert np.array_equal(read_pair(photo, save(ramp // 128, mask), soft=True)[1], 255 * (ramp >= 128))
    assert not read_pair(photo, save(ramp // 3, mask), soft=True)[1].any()


def test_soft_masks_also_calibrate(toy_data, tmp_path):
    data = shutil.copytree(toy_data, tmp_path / "data")
    save(toy_photo(101)[1] // 2 + 60, data / "val/mask/101.png")
    assert train(replace(TOY_RECIPE, epochs=1, soft_masks=True), data, tmp_path / "run", "cpu").exists()


def test_a_threshold_is_not_chosen_on_photos_without_glass(toy_data, tmp_path):
    data = shutil.copytree(toy_data, tmp_path / "data")
    for path in (data / "val/mask").iterdir():
        save(np.zeros((96, 128), np.uint8), path)
    with pytest.raises(GlassError, match="cannot calibrate"):
        PhotoSet(data, TOY_RECIPE)


@pytest.mark.filterwarnings("ignore:.*pin_memory")
def compare_a_share_with_the_whole(toy_data):
    recipe = replace(PLAIN, epochs=2, augmentation=Augmentation(0.3, 0.4, 0.5, 0.3, 0.8))
    whole = Samples(toy_data, recipe).batches(3)
    shares = Samples(toy_data, recipe, Team("cuda:0", rank=1, size=2)).batches(3)
    for batch, share in zip(whole, shares, strict=True):
        assert all(np.array_equal(all_[1::2], own) for all_, own in zip(batch, share, strict=True))


def test_a_gpus_workers_give_each_process_its_share_of_the_same_batches(toy_data):
    # In a process of its own, as `glass train` is: forking this one, with all that it has loaded, can crash.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        fresh.submit(compare_a_share_with_the_whole, toy_data).result()


def test_samples_are_the_same_from_memory_and_from_disk(toy_data, monkeypatch):
    kept = Samples(toy_data, PLAIN)
    monkeypatch.setattr(photo_set, "DECODED_BYTES", 0)
    read = Samples(toy_data, PLAIN)
    for number in range(0, 40, 3):
        assert all(map(np.array_equal, kept[number], read[number]))
