"""glass evaluate: scores a model, or a folder of predictions, against true masks."""

import argparse
import json
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar, cast

import cv2

from glass_perception.arrays import Grey, Rgb
from glass_perception.cli.background import deferred_interrupt, map_ahead
from glass_perception.cli.console import report
from glass_perception.cli.options import add_detector_options, open_detector
from glass_perception.errors import GlassError
from glass_perception.evaluation import saliency
from glass_perception.evaluation.baseline import location_statistics
from glass_perception.evaluation.predictions import PredictionFolder, match_masks
from glass_perception.evaluation.published import BENCHMARKS
from glass_perception.evaluation.results import Result, measure, summarise
from glass_perception.evaluation.table import format_table
from glass_perception.meter import metered
from glass_perception.pipeline import Pipeline
from glass_perception.resizing import resize_like
from glass_perception.sensors.masks import read_mask
from glass_perception.sensors.photos import read_photo
from glass_perception.training.labels import by_stem, labelled_photos, read_pair, read_soft_mask
from glass_perception.training.scores import Scores

Item = TypeVar("Item")
Predictor = Callable[[Path], tuple[Grey, Grey]]  # from a mask's file to the prediction and the mask
MAX_WORKERS = 6  # each holds a picture in memory
SCORED, BASELINE = "scored here", "location baseline"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--data", type=Path, metavar="DIR", help="holds image/ and mask/")
    source.add_argument(
        "--predictions", type=Path, metavar="DIR", help="grey pictures, 255 for certain glass"
    )
    parser.add_argument("--masks", type=Path, metavar="DIR", help="the true masks of --predictions")
    parser.add_argument("--photos", type=Path, metavar="DIR", help="the photos of --predictions, for --out")
    parser.add_argument(
        "--paper",
        type=str.lower,
        choices=BENCHMARKS,
        metavar="SET",
        help=f"score as the papers do, beside their figures for this test set: {', '.join(BENCHMARKS)}",
    )
    parser.add_argument("--stretch", action="store_true", help="spread each prediction over 0..1 first")
    parser.add_argument("--saliency", action="store_true", help="also give S, E and weighted F")
    parser.add_argument("--soft-masks", action="store_true", help="masks are grey levels, cut at half")
    parser.add_argument(
        "--baseline", type=Path, metavar="DIR", help="also score the mean of these training masks"
    )
    parser.add_argument("--json", action="store_true", help="print the scores as JSON")
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="write curves, the worst pictures and each picture's scores"
    )
    add_detector_options(parser)


def run(args: argparse.Namespace) -> None:
    if (args.predictions is None) != (args.masks is None):
        raise GlassError("--predictions and --masks go together")
    if args.photos and args.data:
        raise GlassError("--photos goes with --predictions; --data has its own")
    stretch = args.stretch or bool(args.paper)
    saliency_set = bool(args.paper) and BENCHMARKS[args.paper].is_saliency
    with_saliency, soft = args.saliency or saliency_set, args.soft_masks or saliency_set
    if with_saliency:
        saliency.require_library()
    masks, photos, saved = _find_pictures(args)
    training_masks = _training_masks(args.baseline, masks) if args.baseline else []
    if args.out:
        from glass_perception.evaluation.report import check_folder, write_report

        predictions = saved.files.values() if saved else ()
        check_folder(args.out, [*masks, *photos.values(), *predictions, *training_masks])
    read = read_soft_mask if soft else read_mask
    predict = _from_files(saved, read) if saved else _from_model(args, photos, soft)
    usual = location_statistics(_each(read, training_masks, args.threads)) if training_masks else None

    def measure_methods(path: Path) -> dict[str, Result]:
        predicted, mask = predict(path)
        methods = {SCORED: predicted}
        if usual is not None:
            methods[BASELINE] = cast(Grey, cv2.resize(usual, mask.shape[::-1]))
        return {
            name: measure(path, each, mask, with_saliency=with_saliency, stretch=stretch)
            for name, each in methods.items()
        }

    def pictures_of(path: Path) -> tuple[Grey, Grey, Rgb | None]:
        predicted, mask = predict(path)
        photo = photos.get(path)
        return predicted, mask, resize_like(read_photo(photo), mask, photo, path) if photo else None

    measured = list(_each(measure_methods, masks, args.threads))
    results = {name: [each[name] for each in measured] for name in measured[0]}
    if saved:
        saved.check_scale([result.tally for result in results[SCORED]])
    rows = {name: summarise(each, stretch) for name, each in results.items()}
    summary: dict[str, Any] = {**rows[SCORED], "stretched": stretch}
    if BASELINE in rows:
        summary["baseline"] = rows[BASELINE]
    if args.paper:
        summary["paper"] = BENCHMARKS[args.paper].rows
    print(json.dumps(summary) if args.json else _describe(rows, args.paper, stretch))
    if args.out:
        write_report(args.out, summary, results, pictures_of)


def _find_pictures(args: argparse.Namespace) -> tuple[list[Path], dict[Path, Path], PredictionFolder | None]:
    """The masks, each one's photo where there are photos, and the saved predictions."""
    saved = None
    if args.data:
        photos = {mask: photo for photo, mask in labelled_photos(args.data)}
        masks = list(photos)
    else:
        masks = list(by_stem(args.masks).values())
        photos = match_masks(masks, by_stem(args.photos), f"photo in {args.photos}") if args.photos else {}
        saved = PredictionFolder(args.predictions, masks)
        if saved.spare:
            report(
                "warning", f"pictures with no mask are left out: {len(saved.spare)}, such as {saved.spare[0]}"
            )
    if args.paper and len(masks) != (published := BENCHMARKS[args.paper]).pictures:
        report("warning", f"{published.title} is tested on {published.pictures} pictures, not {len(masks)}")
    return masks, photos, saved


def _training_masks(folder: Path, scored: Sequence[Path]) -> list[Path]:
    masks = list(by_stem(folder).values())
    if {path.resolve() for path in masks} & {path.resolve() for path in scored}:
        raise GlassError(f"--baseline takes the training masks, but {folder} holds those being scored")
    return masks


def _from_files(saved: PredictionFolder, read: Callable[[Path], Grey]) -> Predictor:
    def predict(path: Path) -> tuple[Grey, Grey]:
        mask = read(path)
        return saved.read(path, mask), mask

    return predict


def _from_model(args: argparse.Namespace, photos: Mapping[Path, Path], soft: bool) -> Predictor:
    detector = open_detector(args)

    def predict(path: Path) -> tuple[Grey, Grey]:
        rgb, mask = read_pair(photos[path], path, soft)
        return Pipeline(detector).detect(rgb).probability_image, mask

    return predict


def _each(function: Callable[[Path], Item], paths: Sequence[Path], threads: int) -> Iterator[Item]:
    workers = min(threads or os.cpu_count() or 1, MAX_WORKERS)
    with deferred_interrupt() as stop_if_interrupted:
        for item in metered(map_ahead(function, paths, workers), len(paths), "picture"):
            stop_if_interrupted()
            yield item


def _describe(rows: dict[str, Scores], paper: str | None, stretch: bool) -> str:
    benchmark, ours = BENCHMARKS[paper or "gdd"], rows[SCORED]
    published = list(benchmark.rows.items())[: None if paper else 1]
    table = format_table(rows | {f"published, {benchmark.title}: {name}": row for name, row in published})
    notes = [f"{ours['with_glass']} pictures with glass and {ours['without_glass']} without."]
    if stretch:
        notes.append("Predictions were stretched to 0..1, except for IoU, PA, BER and false area.")
    if not paper:
        notes.append("The paper's row only compares on GDD's own test set, with --paper gdd.")
    return "\n".join([table, "", *notes])
