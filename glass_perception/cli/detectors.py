"""The detectors of a run of `glass detect`, which cares for frames a second rather than for latency."""

import argparse
import os
import queue
from collections.abc import Sequence

import cv2

from glass_perception.arrays import Probability, Rgb
from glass_perception.cli.options import open_detector
from glass_perception.inference.detector import GlassDetector

PAIR_FROM = 100  # frames; fewer do not repay a second start


def usable_cores(threads: int) -> int:
    return threads or len(os.sched_getaffinity(0))


class Detectors:
    """On the CPU, a long run gets two with half the cores each.

    One detector's threads wait for each other after every layer, and so all stand still while one of them
    gives its core to decoding or writing.
    """

    def __init__(self, args: argparse.Namespace, frame_counts: Sequence[int]) -> None:
        """A count of 0 is an unknown one."""
        cv2.setNumThreads(args.threads or -1)  # the detectors resize with it; -1 is every core
        half, odd = divmod(usable_cores(args.threads), 2)
        is_split = not odd and (sum(frame_counts) >= PAIR_FROM or not all(frame_counts))
        threads = half if is_split else args.threads
        detectors = [first := open_detector(args, threads=threads)]
        if is_split and first.device == "cpu":
            detectors.append(GlassDetector(first.model, "cpu", threads))
        self.count = len(detectors)
        self._idle: queue.SimpleQueue[GlassDetector] = queue.SimpleQueue()
        for detector in detectors:
            self._idle.put(detector)

    def __call__(self, rgb: Rgb) -> Probability:
        detector = self._idle.get()
        try:
            return detector(rgb)
        finally:
            self._idle.put(detector)
