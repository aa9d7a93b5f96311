"""Many runs: in parallel, kept on disk so that they resume, and summed up."""

import hashlib
import json
import multiprocessing
import signal
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any

import cv2

from glass_perception.files import replacing, sha256_of
from glass_perception.inference.detector import GlassDetector
from glass_perception.networks.model_header import find_model
from glass_perception.sensors.photos import write_png
from glass_perception.simulation import nav2, range_error
from glass_perception.simulation.drawing import from_above
from glass_perception.simulation.range_error import Sample, percentile
from glass_perception.simulation.run import Outcome, Run, Trial

_open_detector = cache(GlassDetector)


@dataclass(frozen=True)
class Batch:
    folder: Path | None = None  # for each run's picture and outcome
    model: str = "default"
    device: str = "auto"
    threads: int = 1

    def outcomes(self, trials: list[Trial], jobs: int = 1) -> Iterator[Outcome]:
        """In the order of `trials`."""
        if jobs == 1:
            yield from map(self._outcome, trials)
            return
        per_seed = sum(trial.seed == trials[0].seed for trial in trials)  # these share their traced light
        with multiprocessing.get_context("spawn").Pool(jobs, _start_worker) as pool:
            yield from pool.imap(self._outcome, trials, per_seed)

    def _outcome(self, trial: Trial) -> Outcome:
        uses_network = trial.masks == "network"
        key = [_code_hash(), _model_hash(self.model) if uses_network else None, asdict(trial)]
        record = self.folder / f"{trial.name}.json" if self.folder else None
        if record and (outcome := _kept(record, key)):
            return outcome
        run = Run(trial, _open_detector(self.model, self.device, self.threads) if uses_network else None)
        outcome = run.finish()
        if record:
            write_png(record.with_suffix(".png"), from_above(run))
            with replacing(record) as scratch:
                scratch.write_text(json.dumps({"key": key, "outcome": vars(outcome)}))
        return outcome


def summarise(results: list[tuple[Trial, Outcome]]) -> dict[str, Any]:
    """The figures of all runs, and under "vehicles" and "sensors" the same for each."""
    summary: dict[str, Any] = _figures(results) | {"vehicles": {}}
    ordered = sorted(results, key=lambda result: (result[0].vehicle, result[0].sensors))
    for vehicle, group in groupby(ordered, lambda result: result[0].vehicle):
        own = list(group)
        sets = {name: _figures(list(part)) for name, part in groupby(own, lambda result: result[0].sensors)}
        summary["vehicles"][vehicle] = _figures(own) | {"sensors": sets}
    return summary


def _figures(results: list[tuple[Trial, Outcome]]) -> dict[str, Any]:
    outcomes = [outcome for _, outcome in results]
    doorways = sum(outcome.doorways for outcome in outcomes)
    times = [time for outcome in outcomes for time in outcome.milliseconds]
    return {
        "runs": len(outcomes),
        "collisions": sum(outcome.has_crashed for outcome in outcomes),
        "doorways": doorways,
        "doorways_passed": sum(outcome.passed for outcome in outcomes) / doorways,
        "doorways_blocked": sum(outcome.is_blocked for outcome in outcomes),
        "ends": dict(Counter(outcome.end for outcome in outcomes)),
        "failed_seeds": sorted({trial.seed for trial, outcome in results if outcome.end != "arrived"}),
        "range_error": range_error.summarise([sample for outcome in outcomes for sample in outcome.samples]),
        "after_mask_ms": {"median": percentile(times, 50), "p95": percentile(times, 95)},
    }


def _kept(record: Path, key: list) -> Outcome | None:
    try:
        saved = json.loads(record.read_text())
        if saved["key"] != key:
            return None
        return Outcome(
            **saved["outcome"] | {"samples": [Sample(*row) for row in saved["outcome"]["samples"]]}
        )
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return None


@cache
def _code_hash() -> str:
    """A kept run counts only if the same code and parameters made it."""
    package = Path(__file__).parents[1]
    parts = ("simulation", "obstacles", "sensors", "inference", "networks")
    files = [package / "pipeline.py", *(file for part in parts for file in (package / part).rglob("*.py"))]
    text = "".join(map(sha256_of, sorted(files))) + repr(nav2.read_parameters())
    return hashlib.sha256(text.encode()).hexdigest()


@cache
def _model_hash(model: str) -> str:
    return sha256_of(find_model(model))


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends the pool
    cv2.setNumThreads(1)
