"""The optimisation loop, the same for both presets and for the concept reader."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import torch
from torch import Tensor
from torch.utils.data import DataLoader

from tidings.model.labels import LabelledPost
from tidings.model.network.reader import ConceptReader
from tidings.model.network.storage import Network
from tidings.model.training.progress import Progress
from tidings.model.training.ranges import measuring_ranges
from tidings.model.training.settings import Recipe

Trainee = Network | ConceptReader
Batch = Sequence[LabelledPost]
_STEPS_A_REPORT = 10  # reading the loss waits for the GPU


class Reporter(Protocol):
    def note(self, message: str) -> None: ...

    def advance(self, step: int, steps: int, loss: float) -> None: ...


@dataclass(frozen=True)
class Objective:
    targets: Callable[[Batch], Any]  # a named tuple of tensors
    losses: Callable[[Any], dict[str, Tensor]]
    on_dev: Callable[[], float]
    measure: str = "F1"  # what `on_dev` gives


def fit(
    network: Trainee,
    epochs: Sequence[Sequence[Batch]],
    objective: Objective,
    recipe: Recipe,
    progress: Progress,
    reporter: Reporter,
) -> None:
    device = next(network.parameters()).device
    optimizer = _optimizer(network, recipe)
    progress.restore(network, optimizer)
    batches = [batch for epoch in epochs for batch in epoch]
    epoch_ends = {sum(map(len, epochs[: number + 1])) for number in range(len(epochs))}
    if progress.step:
        reporter.note(f"Resuming after step {progress.step:,} of {len(batches):,}")
    remaining: Any = batches[progress.step :]
    loader = DataLoader(
        remaining,
        None,
        collate_fn=objective.targets,
        num_workers=recipe.loaders,
        pin_memory=device.type == "cuda",
    )
    saved_at = time.monotonic()
    network.train()
    plain_attention = recipe.bfloat16 and device.type == "cpu"
    if plain_attention:  # the fused kind's backward pass would take as long as all the rest
        network.encoder.set_attn_implementation("eager")
    for targets in loader:
        torch.manual_seed(
            recipe.seed * 1_000_003 + progress.step
        )  # so that dropout is the same after a resume
        for group in optimizer.param_groups:
            group["lr"] = group["peak"] * _schedule(progress.step / len(batches), 1 / len(batches), recipe)
        targets = type(targets)(*(tensor.to(device, non_blocking=True) for tensor in targets))
        with mixed_precision(device, recipe), measuring_ranges(network, recipe.range_penalty) as penalties:
            loss = torch.stack([*objective.losses(targets).values(), *penalties]).sum()
        loss.backward()  # type: ignore[no-untyped-call]
        if recipe.clip:
            torch.nn.utils.clip_grad_norm_(network.parameters(), recipe.clip)
        optimizer.step()
        optimizer.zero_grad()
        progress.step += 1
        if progress.step % _STEPS_A_REPORT == 0 or progress.step in epoch_ends:
            reporter.advance(progress.step, len(batches), loss.item())
        if progress.step in epoch_ends:
            _close_epoch(network, objective, recipe, progress, reporter)
        if time.monotonic() - saved_at >= recipe.save_seconds:
            progress.save(network, optimizer)
            saved_at = time.monotonic()
    if plain_attention:
        network.encoder.set_attn_implementation(None)
    if progress.best_weights:
        network.load_state_dict(progress.best_weights)
    network.eval()


def mixed_precision(device: torch.device, recipe: Recipe) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=device.type == "cuda" or recipe.bfloat16)


def _close_epoch(
    network: Trainee, objective: Objective, recipe: Recipe, progress: Progress, reporter: Reporter
) -> None:
    network.eval()
    score = objective.on_dev()
    network.train()
    if recipe.keep == "best" and score > max(progress.dev_f1, default=-1):
        progress.best_weights = {name: t.to("cpu", copy=True) for name, t in network.state_dict().items()}
    progress.dev_f1.append(score)
    reporter.note(f"Epoch {len(progress.dev_f1)} of {recipe.epochs}: {objective.measure} on dev {score:.1f}")


def _schedule(done: float, stride: float, recipe: Recipe) -> float:
    if done < recipe.warmup:
        return min(1.0, (done + stride) / recipe.warmup)
    return (1 - done) / (1 - recipe.warmup) if recipe.decay else 1.0


def _optimizer(network: Trainee, recipe: Recipe) -> torch.optim.Optimizer:
    network.encoder.requires_grad_(recipe.encoder_learning_rate > 0)
    if not recipe.train_embeddings:
        network.encoder.get_input_embeddings().requires_grad_(False)
    groups: dict[tuple[float, float], list[Tensor]] = {}
    for name, parameter in network.named_parameters():
        if parameter.requires_grad:
            peak = recipe.encoder_learning_rate if name.startswith("encoder.") else recipe.learning_rate
            groups.setdefault((peak, recipe.weight_decay * (parameter.dim() > 1)), []).append(parameter)
    return torch.optim.AdamW(
        [{"params": params, "peak": peak, "weight_decay": decay} for (peak, decay), params in groups.items()],
        fused=True,
    )
