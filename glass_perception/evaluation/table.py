"""Scores as a table in the papers' layout."""

from collections.abc import Mapping

from glass_perception.training.scores import Scores

COLUMNS = {
    "iou": ("IoU", ".2f"),
    "pa": ("PA", ".3f"),
    "max_f": ("maxF", ".3f"),
    "mae": ("MAE", ".3f"),
    "ber": ("BER", ".2f"),
    "s_measure": ("S", ".3f"),
    "e_measure": ("E", ".3f"),
    "weighted_f": ("wF", ".3f"),
    "false_area": ("false %", ".2f"),
}


def format_table(rows: Mapping[str, Scores]) -> str:
    """A line for each row, with the columns that the first one has."""
    keys = [key for key in COLUMNS if key in next(iter(rows.values()))]
    lines = {"": [COLUMNS[key][0] for key in keys]}
    for name, scores in rows.items():
        lines[name] = ["-" if scores.get(key) is None else f"{scores[key]:{COLUMNS[key][1]}}" for key in keys]
    width = max(map(len, lines))
    return "\n".join(
        name.ljust(width) + "".join(cell.rjust(8) for cell in cells) for name, cells in lines.items()
    )
