import numpy as np
import pytest
from PIL import Image
from toys import toy_photo

from glass_perception.blending import blend
from glass_perception.cli.main import main
from glass_perception.sensors.photos import read_photo

RGB, MASK = toy_photo(101)
BLACK, WHITE = np.zeros_like(RGB), np.full_like(RGB, 255)


@pytest.mark.parametrize("seed", range(10))
def test_only_glass_changes_and_only_towards_the_edit(seed):
    rng = np.random.default_rng(seed)
    photo, edited = rng.integers(0, 256, (2, 48, 60, 3), np.uint8)
    glass = np.kron(rng.random((8, 10)) < seed / 9, np.ones((6, 6))) > 0
    blended = blend(photo, edited, glass, seed)
    assert np.array_equal(blended[~glass], photo[~glass])
    assert ((np.minimum(photo, edited) <= blended) & (blended <= np.maximum(photo, edited))).all()
    assert np.array_equal(blend(photo, edited, glass, 0), np.where(glass[..., None], edited, photo))


def test_the_edit_fades_in_at_the_glasss_edge_but_not_at_the_photos():
    glass = np.zeros(MASK.shape, bool)
    glass[:, 20:] = True
    blended = blend(BLACK, WHITE, glass, 8).astype(int)
    assert (np.diff(blended[:, 19:29], axis=1) > 0).all()
    assert (blended[:, 28:] == 255).all()
    assert np.array_equal(blend(BLACK, WHITE, np.ones_like(glass)), WHITE)


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(RGB).save("door.png")
    Image.fromarray(MASK // 255).save("mask.png")
    Image.fromarray(WHITE).resize((64, 64)).save("edited.jpg")
    Image.fromarray(np.rot90(WHITE)).save("turned.png")
    return tmp_path


def test_blend_finds_the_glass_and_takes_an_edit_of_another_size(files, toy_model, own_cache):
    assert main(["blend", "door.png", "edited.jpg", "--model", str(toy_model)]) == 0
    changed = (read_photo("door_blended.png") != RGB).any(axis=2)
    assert (changed == (MASK > 0)).mean() > 0.9


def test_a_mask_stands_in_for_the_model_and_a_result_may_be_replaced(files):
    for feather in ("5", "0"):
        assert main(["blend", "door.png", "edited.jpg", "--mask=mask.png", "--feather", feather]) == 0
    assert np.array_equal(read_photo("door_blended.png"), np.where(MASK[..., None], WHITE, RGB))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("edited.jpg --out door.png", "overwrite the input"),
        ("edited.jpg --out turned.png", "did not write"),
        ("edited.jpg --out new.jpg", ".png"),
        ("edited.jpg --feather -1", "--feather"),
        ("edited.jpg --mask turned.png", "96×128"),
        ("turned.png", "on its side"),
        ("absent.png", "absent.png"),
    ],
)
def test_a_refused_blend_writes_nothing(files, capsys, arguments, message):
    before = {path: path.read_bytes() for path in files.iterdir()}
    assert main(["blend", "door.png", *arguments.split()]) == 1
    assert message in capsys.readouterr().err
    assert {path: path.read_bytes() for path in files.iterdir()} == before
