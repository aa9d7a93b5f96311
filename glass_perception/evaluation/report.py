"""The folder that `glass evaluate --out` writes."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from glass_perception.arrays import Grey, Rgb
from glass_perception.errors import GlassError
from glass_perception.evaluation.figures import draw_curves, draw_errors, draw_sheet
from glass_perception.evaluation.results import Result, summarise
from glass_perception.files import replacing
from glass_perception.sensors.photos import is_signed, write_png
from glass_perception.training.scores import Scores, curves

JSON, CURVES, WORST = "report.json", "curves.png", "worst.png"
WORST_WITH_GLASS, WORST_WITHOUT = 12, 6
_SIGNATURE = {"software": "glass_perception"}


def check_folder(folder: Path, inputs: Iterable[Path]) -> None:
    """Refuse, before any work, to write among the inputs or over anything but an earlier report."""
    if folder.resolve() in {path.parent.resolve() for path in inputs}:
        raise GlassError(f"{folder} holds pictures that are being read; choose another --out")
    for path in (folder / JSON, folder / CURVES, folder / WORST):
        if path.exists() and not (is_signed(path) or _is_our_json(path)):
            raise GlassError(f"glass evaluate did not write {path}; move it, or choose another --out")
    folder.mkdir(parents=True, exist_ok=True)


def write_report(
    folder: Path,
    summary: Mapping[str, Any],
    methods: Mapping[str, Sequence[Result]],
    pictures_of: Callable[[Path], tuple[Grey, Grey, Rgb | None]],
) -> None:
    """The first method is the one under test. `pictures_of` gives a mask's prediction, labels and photo."""
    stretch = summary["stretched"]
    pictures = {result.mask: summarise([result], stretch) for result in next(iter(methods.values()))}
    drawn = {
        name: found
        for name, results in methods.items()
        if (found := curves([result.tally for result in results], stretch=stretch))
    }
    report = {
        **_SIGNATURE,
        **summary,
        "curves": {name: {k: v.tolist() for k, v in each._asdict().items()} for name, each in drawn.items()},
        "pictures": {mask.name: scores for mask, scores in pictures.items()},
    }
    with replacing(folder / JSON) as scratch:
        scratch.write_text(json.dumps(report, allow_nan=False))
    write_png(folder / CURVES, draw_curves(drawn), signed=True)
    tiles = [(caption, draw_errors(*pictures_of(mask))) for mask, caption in worst(pictures).items()]
    write_png(folder / WORST, draw_sheet(tiles), signed=True)


def worst(pictures: Mapping[Path, Scores]) -> dict[Path, str]:
    """With captions: the lowest IoUs, then the glass-free pictures with the most marked."""
    ious = sorted((iou, mask) for mask, scores in pictures.items() if (iou := scores["iou"]) is not None)
    areas = sorted((-area, mask) for mask, scores in pictures.items() if (area := scores["false_area"]))
    return {mask: f"{mask.stem[-40:]}: IoU {iou:.1f}" for iou, mask in ious[:WORST_WITH_GLASS]} | {
        mask: f"{mask.stem[-40:]}: no glass, {-area:.1f}% marked" for area, mask in areas[:WORST_WITHOUT]
    }


def _is_our_json(path: Path) -> bool:
    start = json.dumps(_SIGNATURE)[:-1].encode()
    with path.open("rb") as file:
        return file.read(len(start)) == start
