"""A run's saved progress, from which it resumes exactly."""

import json
from dataclasses import dataclass, field
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from tidings.model.errors import ModelError

FORMAT = 1
PROGRESS = "progress.safetensors"


@dataclass
class Progress:
    path: Path
    fingerprint: dict[str, object]  # the settings and data that the run began with
    step: int = 0
    dev_f1: list[float] = field(default_factory=list)
    best_weights: dict[str, Tensor] = field(default_factory=dict)

    def save(self, network: nn.Module, optimizer: torch.optim.Optimizer) -> None:
        tensors = {f"network/{name}": tensor for name, tensor in network.state_dict().items()}
        tensors |= {f"best/{name}": tensor for name, tensor in self.best_weights.items()}
        for number, moments in optimizer.state_dict()["state"].items():
            tensors |= {f"optimizer/{number}/{name}": tensor for name, tensor in moments.items()}
        notes = {"format": FORMAT, "fingerprint": self.fingerprint, "step": self.step, "dev_f1": self.dev_f1}
        partial = self.path.with_suffix(".partial")
        save_file(
            {name: t.contiguous() for name, t in tensors.items()}, partial, {"notes": json.dumps(notes)}
        )
        partial.replace(self.path)

    def restore(self, network: nn.Module, optimizer: torch.optim.Optimizer) -> None:
        if not self.path.exists():
            return
        with safe_open(self.path, "pt") as file:
            notes = json.loads(file.metadata()["notes"])
        if notes["format"] != FORMAT:
            raise ModelError(
                f"{self.path}: format is {notes['format']}, but this version reads format {FORMAT}"
            )
        changed = [
            name for name, value in self.fingerprint.items() if notes["fingerprint"].get(name) != value
        ]
        if changed:
            raise ModelError(
                f"{self.path.parent} holds an unfinished run that differs in {', '.join(changed)}: "
                "repeat its command to resume it, or choose another folder"
            )
        self.step, self.dev_f1 = notes["step"], notes["dev_f1"]
        groups: dict[str, dict[str, Tensor]] = {"network": {}, "best": self.best_weights}
        moments: dict[int, dict[str, Tensor]] = {}
        for key, tensor in load_file(self.path).items():
            group, *number, name = key.split("/")
            (moments.setdefault(int(number[0]), {}) if number else groups[group])[name] = tensor
        network.load_state_dict(groups["network"])
        optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})
