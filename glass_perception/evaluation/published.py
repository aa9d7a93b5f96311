"""The figures of Mei et al. (GDNet-B) and Tan et al. (GBRNet), by test set."""

from dataclasses import dataclass

from glass_perception.training.scores import Scores


@dataclass(frozen=True)
class Benchmark:
    title: str
    pictures: int
    rows: dict[str, Scores]  # by method; the paper's own comes first

    @property
    def is_saliency(self) -> bool:
        return "GDNet-B-S" in self.rows


def _glass(iou: float, pa: float, max_f: float, mae: float, ber: float) -> Scores:
    return {"iou": iou, "pa": pa, "max_f": max_f, "mae": mae, "ber": ber}


def _ablation(iou: float, max_f: float, ber: float) -> Scores:
    return {"iou": iou, "max_f": max_f, "ber": ber}


def _saliency(s_measure: float, e_measure: float, weighted_f: float, mae: float) -> Scores:
    return {"s_measure": s_measure, "e_measure": e_measure, "weighted_f": weighted_f, "mae": mae}


def _f_and_mae(max_f: float, mae: float) -> Scores:
    return {"max_f": max_f, "mae": mae}


BENCHMARKS = {
    "gdd": Benchmark(
        "GDD",
        936,
        {
            "GDNet-B": _glass(87.83, 0.941, 0.939, 0.061, 5.52),
            "GDNet-B on SENet-154": _ablation(88.09, 0.939, 5.48),
            "GDNet-B on ResNet-101": _ablation(86.84, 0.934, 5.95),
            "GDNet": _ablation(87.63, 0.937, 5.62),
            "one path": _ablation(87.31, 0.935, 5.81),
            "sparse": _ablation(87.13, 0.933, 5.88),
            "local": _ablation(86.93, 0.932, 6.36),
            "two scales": _ablation(86.78, 0.932, 6.34),
            "one scale": _ablation(86.22, 0.931, 6.51),
            "base": _ablation(84.89, 0.923, 7.40),
            "location statistics": _ablation(40.75, 0.564, 39.31),
        },
    ),
    "msd": Benchmark("MSD", 955, {"GDNet-B-M": _glass(81.70, 0.952, 0.894, 0.050, 6.17)}),
    "ecssd": Benchmark(
        "ECSSD",
        1000,
        {
            "GDNet-B-S": _saliency(0.927, 0.927, 0.920, 0.031),
            "GBRNet": _f_and_mae(0.909, 0.066),
            "GBRNet without blocks": _f_and_mae(0.902, 0.070),
            "GBRNet without pyramid": _f_and_mae(0.899, 0.067),
            "GBRNet without both": _f_and_mae(0.896, 0.076),
            "DRFI": _f_and_mae(0.786, 0.164),
        },
    ),
    "pascal-s": Benchmark(
        "PASCAL-S",
        850,
        {
            "GDNet-B-S": _saliency(0.864, 0.872, 0.826, 0.058),
            "GBRNet": _f_and_mae(0.824, 0.107),
            "GBRNet without blocks": _f_and_mae(0.818, 0.111),
            "GBRNet without pyramid": _f_and_mae(0.818, 0.110),
            "GBRNet without both": _f_and_mae(0.812, 0.118),
            "DRFI": _f_and_mae(0.690, 0.281),
        },
    ),
    "hku-is": Benchmark(
        "HKU-IS",
        4447,
        {
            "GDNet-B-S": _saliency(0.923, 0.958, 0.911, 0.026),
            "GBRNet": _f_and_mae(0.893, 0.055),
            "DRFI": _f_and_mae(0.783, 0.143),
        },
    ),
    "dut-omron": Benchmark(
        "DUT-OMRON",
        5168,
        {
            "GDNet-B-S": _saliency(0.848, 0.879, 0.769, 0.047),
            "GBRNet": _f_and_mae(0.758, 0.074),
            "DRFI": _f_and_mae(0.664, 0.150),
        },
    ),
    "duts-te": Benchmark("DUTS-TE", 5019, {"GDNet-B-S": _saliency(0.892, 0.913, 0.850, 0.032)}),
}
