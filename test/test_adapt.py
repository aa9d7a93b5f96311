import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from recordings import write_bag, write_video
from toys import TOY_NETWORK, TOY_RECIPE, toy_photo

from glass_perception import GlassDetector
from glass_perception.cli.adapt import compare
from glass_perception.cli.main import main
from glass_perception.cli.pick import _evenly_spaced
from glass_perception.inference.eager import EagerRuntime
from glass_perception.networks.architectures import create_network
from glass_perception.networks.model_file import load_model, save_model
from glass_perception.networks.model_header import find_model
from glass_perception.sensors.photos import read_photo, write_png
from glass_perception.training import adaptation
from glass_perception.training.frozen import FrozenNetwork, encode_tokens
from glass_perception.training.labels import labelled_photos, read_pair
from glass_perception.training.likeness import coverage, hold_out, most_useful
from glass_perception.training.loop import train
from glass_perception.training.site import SiteFrame, read_site


def site_photo(seed):
    """At this site, glass is dim, which the toy model has never seen."""
    rgb, mask = toy_photo(seed, glass=seed % 4 > 0)
    rgb[mask > 0, 1:] -= 65
    return rgb, mask


def iou(found, mask):
    return 100 * (found & (mask > 0)).sum() / (found | (mask > 0)).sum()


def mean_iou(detector, photos):
    return np.mean([iou(detector(rgb) > 0.5, mask) for rgb, mask in photos if mask.any()])


@pytest.fixture
def site(tmp_path):
    for seed in range(200, 212):
        for kind, picture in zip(("image", "mask"), site_photo(seed), strict=True):
            write_png(tmp_path / "site" / kind / f"{seed}.png", picture)
    return tmp_path / "site"


@pytest.fixture(scope="module")
def glass(toy_model, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patched:
        patched.setenv("GLASS_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield lambda *arguments: main(["adapt", "--model", str(toy_model), *map(str, arguments)])


@pytest.fixture
def token_model(toy_data, tmp_path):
    """Decides by its tokens alone. `toy_model` leans on its stride-4 branch, which never adapts."""
    torch.manual_seed(TOY_RECIPE.seed)
    network, start = create_network(TOY_NETWORK), tmp_path / "blank.safetensors"
    network.backbone.stem[-1][1].weight.data.zero_()  # the ReLU after it passes no gradient, so it stays shut
    save_model(network, start)
    return train(replace(TOY_RECIPE, start_from=str(start), epochs=10), toy_data, tmp_path / "run", "cpu")


def test_the_adapted_file_runs_and_is_better_at_the_site(glass, token_model, site, capsys, monkeypatch):
    monkeypatch.setattr(adaptation, "EXTRA_VIEWS", 40)
    out = site / "site.safetensors"
    assert glass("--model", token_model, "--data", site, "--out", out) == 0
    printed = capsys.readouterr()
    before, after = map(float, printed.out.splitlines()[2].split()[-2:])
    assert after > before
    assert "worse" not in printed.err
    old, new = EagerRuntime(load_model(token_model)), GlassDetector(out, device="cpu")
    unseen = [site_photo(seed) for seed in range(300, 312)]
    assert mean_iou(new, unseen) > mean_iou(old, unseen) + 3


def test_default_learns_a_frosted_pane_and_invents_none_elsewhere(shared, tmp_path, monkeypatch):
    monkeypatch.setattr(adaptation, "EXTRA_VIEWS", 8)
    monkeypatch.setattr(adaptation, "STEPS", 30)
    walk = labelled_photos(shared / "photos" / "robot")
    model, out = find_model("default"), tmp_path / "site.safetensors"
    frames = [SiteFrame(walk[n][0], *read_pair(*walk[n])) for n in (15, 24, 26)]
    fitting = adaptation.Adaptation(model, frames)
    fitting.save(fitting.fit(), out)
    assert out.stat().st_size < 20e6  # the backbone stays out of it
    assert torch.equal(*(load_model(path).backbone.usual_tokens for path in (model, out)))
    old, new = (EagerRuntime(load_model(path)) for path in (model, out))
    unseen = [read_pair(*walk[25])]
    assert 100 - mean_iou(new, unseen) < (100 - mean_iou(old, unseen)) / 2
    assert mean_iou(new, [read_pair(*walk[5])]) > 90
    assert all((new(read_photo(walk[n][0])) > 0.5).mean() < 0.005 for n in (2, 43))


def test_adapting_spares_what_the_training_photos_use(token_model, toy_data, site, monkeypatch):
    monkeypatch.setattr(adaptation, "EXTRA_VIEWS", 10)
    monkeypatch.setattr(adaptation, "STEPS", 40)
    frames, network = read_site(site, [], pytest.fail), load_model(token_model)
    photos = [read_photo(photo) for photo, _ in labelled_photos(toy_data / "train")[:8]]
    tokens = torch.cat([encode_tokens(network, rgb)[0][-1] for rgb in photos]).transpose(0, 1).flatten(1)
    network.backbone.usual_tokens = None
    save_model(network, site / "plain")

    def harm(model):
        fitting = adaptation.Adaptation(model, frames)
        change = (fitting.fit()[-1][0].weight - fitting.shipped[-1][0].weight).flatten(1)
        return (change @ tokens).norm() / change.norm()

    assert harm(token_model) < harm(site / "plain") / 2


def test_the_trial_never_learns_from_held_out_frames(toy_model, site, monkeypatch):
    monkeypatch.setattr(adaptation, "EXTRA_VIEWS", 30)
    monkeypatch.setattr(adaptation, "STEPS", 12)
    fitting = adaptation.Adaptation(toy_model, read_site(site, [], pytest.fail))
    trial = fitting.fit(fitting.held_out)
    for view in fitting._views:
        if view.frame in fitting.held_out:
            view.mask.fill_(255)
    assert all(map(torch.equal, trial.parameters(), fitting.fit(fitting.held_out).parameters()))
    assert not all(map(torch.equal, trial.parameters(), fitting.fit().parameters()))


def test_frames_that_a_model_was_adapted_to_are_never_held_out(toy_model, site, monkeypatch):
    monkeypatch.setattr(adaptation, "EXTRA_VIEWS", 1)
    frames, once, twice = read_site(site, [], pytest.fail), site / "once", site / "twice"
    held = adaptation.Adaptation(toy_model, frames).held_out
    for start, indices, out in ((toy_model, held[:1], once), (once, held[1:], twice)):
        fitting = adaptation.Adaptation(start, [frames[index] for index in indices])
        fitting.save(fitting.shipped, out)
    again = adaptation.Adaptation(twice, frames)
    assert again.learned == held
    assert not set(held) & set(again.held_out)


def test_a_device_that_fails_does_not_lose_the_model(glass, site, capsys, monkeypatch):
    monkeypatch.setattr(adaptation, "EXTRA_VIEWS", 1)
    monkeypatch.setattr(adaptation, "STEPS", 1)
    assert glass("--data", site, "--out", site / "model", "--device", "cuda:99") == 1
    assert "cuda:99" in capsys.readouterr().err
    assert not load_model(site / "model").training


def test_the_split_network_gives_the_whole_one_s_output(toy_model):
    rgb, frozen = toy_photo(1)[0][16:80, 16:112], FrozenNetwork(toy_model)
    split = frozen.decode(frozen.shipped, [frozen.encode(rgb)]).sigmoid()[0, 0].numpy()
    assert np.abs(split - EagerRuntime(load_model(toy_model))(rgb)).max() < 0.01


@pytest.mark.parametrize(
    ("iou_after", "false_area", "warned"),
    [(90, 0.1, False), (69.5, 0.2, False), (65, 0, True), (90, 2, True)],
)
def test_a_worse_result_is_warned_of(iou_after, false_area, warned, capsys):
    counts = {"with_glass": 3, "without_glass": 2}
    compare(counts | {"iou": 70, "false_area": 0.1}, counts | {"iou": iou_after, "false_area": false_area})
    assert ("worse" in capsys.readouterr().err) == warned


def test_a_kind_of_frame_that_was_not_checked_is_warned_of(capsys):
    scores = {"with_glass": 3, "without_glass": 0, "iou": 70, "false_area": None}
    compare(scores, scores)
    assert "no frame without glass was held out" in capsys.readouterr().err


def scenes(numbers, seed):
    """The patches of frames that show these scenes, each with a little noise."""
    torch.manual_seed(seed)
    views = torch.randn(max(numbers) + 1, 12, 64)
    return coverage([views[number] + 0.1 * torch.randn(12, 64) for number in numbers])


@pytest.mark.parametrize("seed", range(10))
def test_neighbouring_frames_are_held_out_together(seed):
    numbers = np.random.default_rng(seed).permutation(np.repeat(range(8), [1, 1, 2, 2, 3, 3, 4, 4]))
    held = hold_out(scenes(numbers, seed), numbers % 2 == 0)
    assert not set(numbers[held]) & set(np.delete(numbers, held))
    assert 3 <= len(held) <= 8
    assert 1 <= (numbers[held] % 2 == 0).sum() <= 5


def test_the_only_view_of_glass_is_not_held_out():
    numbers = np.array([0, 0, 0, 1, 2, 3])
    assert not {0, 1, 2} & set(hold_out(scenes(numbers, 0), numbers == 0))


def test_picking_takes_each_scene_once_and_suspect_ones_first():
    numbers = np.array([0] * 20 + [1, 2, 2, 3])
    covered, weights = scenes(numbers, 0), np.full((24, 12), 0.05)
    assert numbers[most_useful(covered, weights, 4)].tolist() == [0, 1, 2, 3]
    weights[23] = 2
    assert most_useful(covered, weights, 1) == [23]


def test_a_long_recording_is_sampled_from_end_to_end():
    frames = ((None, lambda: np.zeros((4, 4, 3), np.uint8)) for _ in range(1000))
    assert list(_evenly_spaced(frames, 20, (2, 2))) == list(range(0, 1000, 64))


@pytest.mark.parametrize(("recording", "tool"), [("walk.avi", "labelme"), ("walk", "cvat")])
def test_picked_frames_come_back_as_labels(recording, tool, glass, tmp_path, capsys):
    photos = [toy_photo(seed) for seed in [1] * 9 + [2, 3, 5]]
    frames, path, out = [rgb for rgb, _ in photos], tmp_path / recording, tmp_path / "picked"
    write_video(path, frames) if path.suffix else write_bag(path, {"/camera": [*frames, b"damaged"]})
    assert glass("--pick", path, "--out", out, "--frames", 4, "--tool", tool) == 0
    assert ("1 frames cannot be read" in capsys.readouterr().err) == (tool == "cvat")
    assert glass("--data", out, "--out", tmp_path / "model") == 1
    assert "no corrected outlines" in capsys.readouterr().err
    # Saved again, as by the tool; in LabelMe, three frames needed no change.
    file, warnings = min(out.rglob("*.json")), []
    file.write_text(json.dumps(json.loads(file.read_text()) | {"info": {}, "version": "5.5.0"}))
    picked = read_site(out, [], warnings.append)
    assert [each[:14] for each in warnings] == ["3 frames still"] * (tool == "labelme")
    numbers = [int(frame.path.name[:6]) for frame in picked]
    assert numbers[1:] == [9, 10, 11]
    assert all(iou(f.mask > 0, photos[n][1]) > 70 for f, n in zip(picked, numbers, strict=True))


def test_a_recording_that_is_cut_short_gives_its_frames_and_a_broken_one_is_named(glass, tmp_path, capsys):
    video = write_video(tmp_path / "walk.avi", [toy_photo(seed)[0] for seed in range(20)])
    video.write_bytes(video.read_bytes()[: video.stat().st_size // 2])
    assert glass("--pick", video, "--out", tmp_path / "out", "--frames", 4) == 0
    assert capsys.readouterr().err.count("walk.avi: it ends after") == 1
    assert len(list((tmp_path / "out" / "images").iterdir())) == 4
    (tmp_path / "empty.mp4").touch()
    assert glass("--pick", video, tmp_path / "empty.mp4", "--out", tmp_path / "other") == 1
    assert "empty.mp4: not a video" in capsys.readouterr().err


def test_label_studio_s_outlines_are_in_percent(glass, tmp_path):
    rgb, mask = toy_photo(1)
    write_png(tmp_path / "a door.png", rgb)
    assert glass("--pick", tmp_path / "a door.png", "--out", tmp_path / "out", "--tool", "label-studio") == 0
    (task,) = json.loads((tmp_path / "out" / "tasks.json").read_text())
    assert np.array_equal(read_photo(tmp_path / "out" / task["data"]["image"].split("=")[1]), rgb)
    points = np.array(task["predictions"][0]["result"][0]["value"]["points"]) * (1.28, 0.96)
    assert points.max(axis=0) == pytest.approx(np.argwhere(mask).max(axis=0)[::-1], abs=8)


def test_nothing_is_overwritten(glass, toy_model, site, capsys):
    for arguments, cause in [
        (("--data", site, "--out", toy_model), "would replace"),
        (("--data", site, "--out", site / "image" / "200.png"), "not a model file"),
        (("--pick", site / "image", "--out", site), "not an empty folder"),
    ]:
        assert glass(*arguments) == 1
        assert cause in capsys.readouterr().err
