"""The one training loop."""

import sys
import time
from contextlib import ExitStack, closing
from pathlib import Path

import timm
import torch

from glass_perception.errors import GlassError
from glass_perception.files import owning, sha256_of
from glass_perception.inference.eager import EagerRuntime
from glass_perception.meter import Meter
from glass_perception.networks.architectures import sketch
from glass_perception.networks.model_file import load_model, save_model
from glass_perception.networks.model_header import find_model, read_header
from glass_perception.networks.pretrained import Pretrained
from glass_perception.training.anchoring import move_towards
from glass_perception.training.calibration import calibrate
from glass_perception.training.checkpoint import Run, load_checkpoint, save_checkpoint
from glass_perception.training.curves import Curves
from glass_perception.training.learner import Learner
from glass_perception.training.recipe import Recipe
from glass_perception.training.samples import Samples
from glass_perception.training.scores import tally_detector
from glass_perception.training.teacher import BACK_AFTER, BACK_BEFORE
from glass_perception.training.team import join_team
from glass_perception.training.usual_tokens import note_usual_tokens

CHECKPOINT, MODEL = "checkpoint.safetensors", "model.safetensors"
CHECKPOINT_SECONDS = 300.0
_REPORT_STEPS = 20


def train(recipe: Recipe, data: Path, out: Path, device: str) -> Path:
    """Train on `data`, or carry on from the checkpoint in `out`, and return the model file."""
    checkpoint, model = out / CHECKPOINT, out / MODEL
    if model.exists() and not checkpoint.exists():
        raise GlassError(f"{model} would be overwritten: choose another --out")
    sketch(recipe.network)  # names a bad backbone before the data is read
    needs_start = recipe.start_from and (recipe.back_to_start or not checkpoint.exists())
    start = _fitting(recipe.start_from, recipe) if needs_start else None
    teacher = _fitting(recipe.teacher, recipe) if recipe.teacher else None
    pulls = {"teacher": (teacher, BACK_AFTER), "start_from": (start, recipe.back_to_start)}
    needed = {key: (path, share) for key, (path, share) in pulls.items() if path and share}
    with join_team(device) as team, ExitStack() as held:
        samples = Samples(data, recipe, team)
        run = Run(recipe, samples.photos.sha256, {key: sha256_of(path) for key, (path, _) in needed.items()})
        # Read now, as their files may be replaced before the run ends.
        anchors = [(load_model(path), share) for path, share in needed.values()]
        if team.leads:
            held.enter_context(owning(out))
        resuming = checkpoint.exists()
        published = _unchanged_backbone(recipe)
        learner = Learner(
            recipe, samples.steps, team, pretrained=recipe.pretrained and not (resuming or start)
        )
        if start and not resuming:
            learner.network.load_state_dict(load_model(start).state_dict())
            if teacher:
                move_towards(learner.network, load_model(teacher), BACK_BEFORE)
        done = load_checkpoint(checkpoint, learner.network, learner.optimiser, run) if resuming else 0
        if not team.agrees(f"{run} {done}"):
            raise GlassError(
                "the processes differ in recipe, data, models or checkpoint: all must see the same --out"
            )
        if done and team.leads:
            print(f"{checkpoint} holds {done} of {samples.steps} steps; carrying on", file=sys.stderr)
        _take_steps(learner, samples, run, done, out)

        if team.leads:
            network = learner.network.eval()
            for anchor, share in anchors:
                move_towards(network, anchor, share)
            if validation := samples.photos.validation:
                calibrate(network, tally_detector(EagerRuntime(network), validation, recipe.soft_masks))
            if recipe.network.token_blocks:
                note_usual_tokens(network, samples.photos)
            save_model(network, model, published, compact=recipe.compact_file)
    return model


def _take_steps(learner: Learner, samples: Samples, run: Run, done: int, out: Path) -> None:
    leads, losses = learner.team.leads, []
    saved_at = reported_at = time.monotonic()
    with (
        Meter(samples.steps, "step", done, hidden=not leads) as meter,
        closing(Curves(out / "tensorboard" if leads else None, done)) as curves,
    ):
        for step, (pixels, masks) in enumerate(samples.batches(done), done + 1):
            losses.append(learner.step(step - 1, pixels, masks))
            saving = leads and (step == samples.steps or time.monotonic() - saved_at >= CHECKPOINT_SECONDS)
            if saving or step == done + 1 or step % _REPORT_STEPS == 0:  # reading the loss stalls a GPU
                loss = torch.stack(losses).mean()
                if not loss.isfinite():
                    raise GlassError(f"the loss is {loss.item()} by step {step}: lower the learning rate")
                meter.note = f"loss {loss:.3f}"
                curves.add_values(
                    step,
                    loss=loss.item(),
                    learning_rate=learner.optimiser.param_groups[0]["lr"],
                    images_per_second=len(losses) * run.recipe.batch_size / (time.monotonic() - reported_at),
                )
                losses, reported_at = [], time.monotonic()
            if saving:
                curves.add_pictures(step, pixels, masks, learner.gradients.answer)
                save_checkpoint(out / CHECKPOINT, learner.network, learner.optimiser, run, step)
                saved_at = time.monotonic()
            meter.advance()


def _fitting(model: str, recipe: Recipe) -> Path:
    path = find_model(model)
    theirs = vars(read_header(path).network)
    if keys := [key for key, value in vars(recipe.network).items() if value != theirs[key]]:
        raise GlassError(
            f"cannot start from {path}: its network differs from the recipe's in {', '.join(keys)}"
        )
    return path


def _unchanged_backbone(recipe: Recipe) -> Pretrained | None:
    """The published weights, where training leaves most of them as they are."""
    if not recipe.pretrained or (recipe.backbone_rate_factor > 0 and not recipe.network.adapter_rank):
        return None
    repository = timm.get_pretrained_cfg_value(recipe.network.backbone, "hf_hub_id")
    return Pretrained.latest(repository) if repository else None
