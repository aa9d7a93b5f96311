import json
import os
import subprocess
import sys

import cv2
import numpy as np
import pytest
from PIL import Image
from toys import toy_photo

from glass_perception.cli.main import main
from glass_perception.evaluation.baseline import location_statistics
from glass_perception.evaluation.figures import COLOURS, draw_errors
from glass_perception.evaluation.report import worst
from glass_perception.evaluation.saliency import saliency_scores
from glass_perception.sensors.photos import read_photo, write_png

MASKS = {f"{seed}": toy_photo(seed)[1] for seed in range(7)}
HARD = {name: np.roll(mask, 3 * int(name), axis=1) for name, mask in MASKS.items()}
SOFT = {name: cv2.GaussianBlur(each, (0, 0), 6) // 2 + 30 + 9 * int(name) for name, each in HARD.items()}


def save(folder, pictures, pattern="{}.png", convert=Image.fromarray):
    folder.mkdir(exist_ok=True)
    for name, picture in pictures.items():
        convert(picture).save(folder / pattern.format(name))
    return folder


@pytest.fixture
def evaluate(tmp_path, capsys):
    """Runs on tmp_path/found; gives the JSON or the table, or with `fails` the one line of error."""
    masks = save(tmp_path / "mask", MASKS)

    def run(*options, found=tmp_path / "found", fails=False, table=False):
        arguments = [
            "evaluate",
            "--predictions",
            found,
            "--masks",
            masks,
            *options,
            *["--json"] * (not table),
        ]
        assert main(list(map(str, arguments))) == fails
        out, run.errors = capsys.readouterr()
        if fails:
            assert (out, run.errors.count("\n")) == ("", 1)
            return run.errors
        return out if table else json.loads(out)

    return run


@pytest.fixture
def sod():
    return pytest.importorskip("py_sod_metrics", reason="needs PySODMetrics: see docs/evaluation.md")


@pytest.mark.parametrize("stretch", [False, True])
def test_scores_agree_with_pysodmetrics(sod, evaluate, tmp_path, stretch):
    def binary(handler, **options):
        return handler(with_dynamic=False, with_adaptive=False, with_binary=True, **options)

    at_half = sod.FmeasureV2(
        {
            "iou": binary(sod.IOUHandler),
            "pa": binary(sod.OverallAccuracyHandler),
            "ber": binary(sod.BERHandler),
        }
    )
    swept = sod.FmeasureV2({"p": sod.PrecisionHandler(True, False), "r": sod.RecallHandler(True, False)})
    others = [sod.MAE(), sod.Smeasure(), sod.Emeasure(), sod.WeightedFmeasure()]
    for name, predicted in SOFT.items():
        plain = (predicted / 255, MASKS[name] > 0, False)
        at_half.step(*plain)
        for measure in (swept, *others):
            measure.step(*((predicted, MASKS[name]) if stretch else plain))
    mae, structure, alignment, weighted = (measure.get_results() for measure in others)
    precision, recall = (swept.get_results()[key]["dynamic"] for key in "pr")
    expected = {
        **{key: each["binary"] * (1 if key == "pa" else 100) for key, each in at_half.get_results().items()},
        "max_f": (1.3 * precision * recall / (0.3 * precision + recall + 1e-12)).max(),
        "mae": mae["mae"],
        "s_measure": structure["sm"],
        "e_measure": alignment["em"]["adp"],
        "weighted_f": weighted["wfm"],
    }
    save(tmp_path / "found", SOFT)
    scores = evaluate("--saliency", *["--stretch"] * stretch)
    assert {key: scores[key] for key in expected} == pytest.approx(expected)


def test_what_is_predicted_on_unsure_pixels_changes_no_score(sod, evaluate, tmp_path):
    unsure = np.zeros_like(MASKS["0"], bool)
    unsure[30:60, 50:] = True
    save(tmp_path / "mask", {name: np.where(unsure, np.uint8(128), mask) for name, mask in MASKS.items()})
    scores = []
    for value in np.uint8([0, 255]):
        save(tmp_path / "found", {name: np.where(unsure, value, each) for name, each in SOFT.items()})
        scores.append(evaluate("--saliency", "--stretch"))
    assert scores[0] == scores[1]
    assert 0 < scores[0]["s_measure"] < 1


def test_saliency_scores_that_a_picture_does_not_define_are_left_out(sod):
    last_row = np.zeros((8, 8), np.uint8)
    assert saliency_scores(last_row, last_row, False) == {}
    last_row[-1] = 255
    assert saliency_scores(last_row, last_row, False).keys() == {"e_measure", "weighted_f"}


def test_the_grey_masks_of_saliency_sets_are_cut_at_half(sod, evaluate, tmp_path):
    save(tmp_path / "found", SOFT)
    clean = evaluate("--paper", "pascal-s")
    save(tmp_path / "mask", {name: mask // 9 + 100 for name, mask in MASKS.items()})  # 100 and 128
    assert evaluate("--paper", "pascal-s") == clean
    assert evaluate("--soft-masks")["iou"] == clean["iou"]
    assert "not a mask" in evaluate(fails=True)


def test_without_pysodmetrics_the_error_says_how_to_get_it(evaluate, monkeypatch):
    monkeypatch.setitem(sys.modules, "py_sod_metrics", None)
    assert "--no-deps pysodmetrics" in evaluate("--saliency", fails=True)


def test_drfi_reaches_its_published_max_f_on_ecssd(capsys):
    if not (folder := os.environ.get("GLASS_ECSSD")):
        pytest.skip("needs GLASS_ECSSD, a folder with ECSSD's mask/ and DRFI's maps in drfi/")
    assert main(["evaluate", f"--predictions={folder}/drfi", f"--masks={folder}/mask", "--json"]) == 0
    scores = json.loads(capsys.readouterr().out)
    assert (scores["max_f"], scores["mae"]) == pytest.approx((0.785, 0.178), abs=0.0005)


def red_palette(mask):
    picture = Image.fromarray(mask // 255)
    picture.putpalette([0, 0, 0, 128, 0, 0])
    return picture


def turned_by_exif(predicted):
    picture = Image.fromarray(np.rot90(predicted))
    exif = Image.Exif()
    exif[0x0112] = 6
    return type("Turned", (), {"save": lambda path: picture.save(path, exif=exif)})


@pytest.mark.parametrize(
    ("pictures", "pattern", "convert", "tolerance"),
    [
        (HARD, "{}.png", lambda p: Image.fromarray(p // 255), 0),
        (HARD, "{}.png", lambda p: Image.fromarray(p > 0), 0),
        (HARD, "{}.png", red_palette, 0),
        (HARD, "{}.png", lambda p: Image.fromarray(p // 255).resize((256, 192), Image.NEAREST), 0),
        (SOFT, "{}.PNG", lambda p: Image.fromarray(p).convert("RGB"), 0),
        (SOFT, "{}.png", lambda p: Image.fromarray(p).convert("RGBA"), 0),
        (SOFT, "{}.png", lambda p: Image.fromarray(p).convert("P"), 0),
        (SOFT, "{}.png", turned_by_exif, 0),
        (SOFT, "{}_Method.bmp", Image.fromarray, 0),
        (SOFT, "{}.JPG", Image.fromarray, 0.02),
        (SOFT, "{}.webp", Image.fromarray, 0.02),
        (SOFT, "{}.png", lambda p: Image.fromarray(p).resize((64, 64)), 0.02),
    ],
)
def test_predictions_score_the_same_however_they_were_saved(
    evaluate, tmp_path, pictures, pattern, convert, tolerance
):
    clean = evaluate(found=save(tmp_path / "clean", pictures))
    save(tmp_path / "found", pictures, pattern, convert)
    assert 20 < clean["iou"] < 95
    scores = evaluate()
    for key in ("iou", "pa", "max_f", "mae", "ber"):
        assert scores[key] == pytest.approx(clean[key], rel=tolerance)


def test_1_is_glass_among_masks_and_nearly_nothing_among_probabilities(evaluate, tmp_path):
    faint = {"0": HARD["0"] // 255}
    assert evaluate(found=save(tmp_path / "a", HARD | faint)) == evaluate(found=save(tmp_path / "b", HARD))
    blank = evaluate(found=save(tmp_path / "c", SOFT | {"0": 0 * HARD["0"]}))
    assert evaluate(found=save(tmp_path / "d", SOFT | faint))["iou"] == blank["iou"]
    for name, predicted in HARD.items():  # as glass detect --probability writes them
        write_png(tmp_path / f"found/{name}.png", predicted // 255, signed=True)
    assert evaluate()["iou"] == 0


@pytest.mark.parametrize(
    ("pattern", "convert", "message"),
    [
        ("{}.png", lambda p: p.astype(np.uint16), "8 bits"),
        ("{}.tif", lambda p: p / np.float32(255), "floating-point"),
        ("{}.png", lambda p: p // 60, "stop at 3"),
        ("{}.png", lambda p: cv2.applyColorMap(p, cv2.COLORMAP_JET), "0.png"),
        ("{}.png", lambda p: np.dstack([0 * p, p]), "0.png"),
        ("{}.png", np.rot90, "on its side"),
    ],
)
def test_predictions_that_would_be_misread_are_refused(evaluate, tmp_path, pattern, convert, message):
    save(tmp_path / "found", SOFT, pattern, lambda p: Image.fromarray(convert(p)))
    assert message in evaluate(fails=True)


def test_letter_case_stray_files_and_spare_pictures_change_nothing(evaluate, tmp_path):
    found = save(tmp_path / "found", SOFT)
    clean = evaluate()
    (tmp_path / "mask/0.png").rename(tmp_path / "mask/Door.png")
    (found / "0.png").rename(found / "DOOR.png")
    for stray in ("Thumbs.db", "._1.png", "notes.txt", "1_overlay.png"):
        (found / stray).write_text("stray")
    assert evaluate() == pytest.approx(clean)
    assert "1_overlay.png" in evaluate.errors


def test_missing_damaged_and_doubled_predictions_are_named(evaluate, tmp_path):
    found = save(tmp_path / "found", SOFT)
    (found / "3.png").write_bytes((found / "3.png").read_bytes()[:200])
    assert "3.png" in evaluate(fails=True)
    (found / "0.png").unlink()
    (found / "5.png").unlink()
    assert "2 of the 7 masks: 0.png, 5.png" in evaluate(fails=True)
    two_methods = save(save(tmp_path / "two", SOFT, "{}_a.png"), HARD, "{}_b.png")
    assert "could both belong" in evaluate(found=two_methods, fails=True)


def test_the_table_stands_beside_the_papers_rows(evaluate, tmp_path):
    save(tmp_path / "found", MASKS)
    lines = [line.split() for line in evaluate(table=True).splitlines()]
    assert lines[0][:5] == ["IoU", "PA", "maxF", "MAE", "BER"]
    assert lines[1][-6:] == ["100.00", "1.000", "1.000", "0.000", "0.00", "-"]
    assert lines[2][-7:] == ["GDNet-B", "87.83", "0.941", "0.939", "0.061", "5.52", "-"]
    assert "81.70" in evaluate("--paper", "MSD", table=True)
    assert "955 pictures, not 7" in evaluate.errors


def test_only_a_comparison_with_the_papers_stretches(evaluate, tmp_path):
    save(tmp_path / "found", {name: mask // 5 for name, mask in MASKS.items()})
    assert evaluate()["mae"] > 0.1
    scores = evaluate("--paper", "gdd")
    assert (scores["mae"], scores["iou"], scores["paper"]["GDNet-B"]["iou"]) == (0, 0, 87.83)


def test_location_statistics_are_the_mean_of_the_sure_pixels():
    masks = [[[255, 255, 128, 128]], [[255, 0, 255, 128]], [[255, 0, 128, 128]]]
    assert location_statistics(np.uint8(masks))[0, ::104].tolist() == [255, 85, 255, 0]


def test_the_baseline_comes_from_the_training_masks_alone(evaluate, tmp_path):
    save(tmp_path / "found", SOFT)
    left = np.uint8([[255, 0]])
    train = save(tmp_path / "train", {"a": left, "b": left, "c": 255 - left})
    expected = evaluate(found=save(tmp_path / "left", dict.fromkeys(MASKS, left)))
    assert evaluate("--baseline", train)["baseline"]["iou"] == pytest.approx(expected["iou"])
    assert "being scored" in evaluate("--baseline", tmp_path / "mask", fails=True)


def test_the_report_has_the_curves_and_each_picture(evaluate, tmp_path):
    odd = r"$\bad$ 窓"  # neither TeX nor a missing glyph may stop the sheet
    save(tmp_path / "mask", {odd: 0 * MASKS["0"]})
    save(tmp_path / "found", SOFT | {odd: MASKS["0"]})
    photos = save(tmp_path / "image", dict.fromkeys([*MASKS, odd], toy_photo(0)[0]))
    scores = evaluate("--out", tmp_path / "report", "--photos", photos)
    report = json.loads((tmp_path / "report/report.json").read_text())
    assert report.items() >= scores.items()
    assert max(report["curves"]["scored here"]["f"]) == scores["max_f"]
    assert np.mean([report["pictures"][f"{name}.png"]["iou"] for name in MASKS]) == pytest.approx(
        scores["iou"]
    )
    assert report["pictures"][f"{odd}.png"]["false_area"] == pytest.approx(MASKS["0"].mean() / 2.55)
    for name in ("curves.png", "worst.png"):
        assert read_photo(tmp_path / "report" / name).std() > 10


def test_a_report_replaces_only_an_earlier_one(evaluate, tmp_path):
    blank = dict.fromkeys(MASKS, 0 * MASKS["0"])  # also: nothing to draw
    save(tmp_path / "mask", blank)
    found, out = save(tmp_path / "found", blank), tmp_path / "report"
    assert evaluate("--out", out) == evaluate("--out", out)
    assert "being read" in evaluate("--out", found, fails=True)
    (out / "report.json").write_text("mine")
    assert "did not write" in evaluate("--out", out, fails=True)
    assert (out / "report.json").read_text() == "mine"


def test_the_worst_are_the_lowest_ious_and_the_largest_false_areas(tmp_path):
    pictures = {tmp_path / f"g{iou}": {"iou": iou, "false_area": None} for iou in range(20, -1, -1)}
    pictures |= {tmp_path / f"n{area}": {"iou": None, "false_area": area} for area in range(3)}
    assert [path.name for path in worst(pictures)] == [*(f"g{iou}" for iou in range(12)), "n2", "n1"]


def test_errors_are_drawn_in_the_legends_colours():
    predicted, mask = np.uint8([[[255, 0, 255, 255, 0]], [[255, 255, 0, 128, 0]]])
    drawn = draw_errors(predicted, mask, None)[0, 320 + 32 :: 64]
    colours = [COLOURS[name] for name in ("found", "missed", "invented", "unsure")]
    assert drawn == pytest.approx(0.8 * np.array([*colours, (0, 0, 0)]), abs=1)


def test_scoring_predictions_loads_no_heavy_library(tmp_path):
    masks = save(tmp_path / "mask", MASKS)
    program = (
        "import sys; from glass_perception.cli.main import main; assert main() == 0;"
        "assert not {'torch', 'openvino', 'matplotlib', 'py_sod_metrics'} & set(sys.modules)"
    )
    subprocess.run(
        [sys.executable, "-c", program, "evaluate", "--predictions", masks, "--masks", masks], check=True
    )
