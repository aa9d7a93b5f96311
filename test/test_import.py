from pathlib import Path

import numpy as np
import pytest
import torch
from made_up_weights import made_up

from glass_perception.cli.main import main
from glass_perception.networks.model_file import load_model

pytestmark = pytest.mark.skipif(torch.__version__ < "2.10", reason="older torch cannot open a pickle safely")


def test_the_imported_checkpoint_gives_the_authors_maps(shared, tmp_path):
    rows = (line.split("\t") for line in (shared / "gdnet-checkpoint.tsv").read_text().splitlines())
    checkpoint, model = tmp_path / "200.pth", tmp_path / "gdnet.safetensors"
    torch.save(
        {key: made_up(key, [int(n) for n in shape.split("x") if n]) for key, shape in rows}, checkpoint
    )
    assert main(["import", str(checkpoint), "--out", str(model)]) == 0

    image = np.random.RandomState(0).uniform(-2, 2, (1, 3, 13, 13)).repeat(32, 2).repeat(32, 3)
    with torch.no_grad():
        logits = load_model(model).all_logits(torch.from_numpy(image).float())
    for large_file in (checkpoint, model):
        large_file.unlink()
    reference = np.load(shared / "gdnet-reference.npz")
    for name, level in zip(("high", "low", "final"), logits.masks, strict=True):
        ours = torch.sigmoid(level)[0, 0, ::8, ::8].numpy()
        assert np.abs(ours - reference[name].squeeze()).max() < 1e-4


def test_a_checkpoint_cannot_run_code(tmp_path, capsys):
    class Toucher:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    torch.save({"weight": Toucher()}, tmp_path / "bad.pth")
    assert main(["import", str(tmp_path / "bad.pth"), "--out", str(tmp_path / "model")]) == 1
    assert "not a plain PyTorch state dict" in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["bad.pth"]


def test_another_networks_checkpoint_is_refused(tmp_path, capsys):
    torch.save({"fc.weight": torch.zeros(2, 2)}, tmp_path / "other.pth")
    assert main(["import", str(tmp_path / "other.pth"), "--out", str(tmp_path / "model")]) == 1
    assert "tensors missing" in capsys.readouterr().err


def test_the_checkpoint_is_never_overwritten(tmp_path, capsys):
    checkpoint = tmp_path / "200.pth"
    checkpoint.write_bytes(b"the only copy")
    assert main(["import", str(checkpoint), "--out", str(checkpoint)]) == 1
    assert "not a model file" in capsys.readouterr().err
    assert checkpoint.read_bytes() == b"the only copy"
