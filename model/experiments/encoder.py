"""An encoder whose frozen lower layers read each text once, for all runs. Only those above them learn."""

import copy
import hashlib
import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from transformers.modeling_outputs import BaseModelOutput

from tidings.model.errors import ModelError
from tidings.model.network.graphs import MASKED
from tidings.model.text import Splitter, pad
from tidings.model.training.pretrained import load_pretrained
from tidings.model.training.settings import Recipe

FORMAT = 1
_BATCH = 16
_DEPTHS_KEPT = 4  # from the top, so that runs which tune up to three layers share one reading


class Pretrained:
    """The frozen encoder, and a file of the states that it has computed, in half precision."""

    def __init__(self, recipe: Recipe, folder: Path) -> None:
        self._tokenizer, self.model = load_pretrained(recipe)
        if not hasattr(getattr(self.model, "encoder", None), "layer"):
            raise ModelError(f"{recipe.encoder}: experiments need an encoder of BERT's or RoBERTa's shape")
        self.model.eval().requires_grad_(False)
        self.layers: nn.ModuleList = self.model.encoder.layer
        self.width: int = self.model.config.hidden_size
        weights = hashlib.sha256()
        for parameter in self.layers[-1].parameters():
            weights.update(parameter.numpy().tobytes())
        self._file = folder / f"states-{FORMAT}-{weights.hexdigest()[:16]}.sqlite"
        self._known: dict[tuple[int, bytes], Tensor] = {}

    def splitter(self, max_pieces: int) -> Splitter:
        return Splitter(copy.deepcopy(self._tokenizer), max_pieces)

    def states(self, rows: Iterable[Sequence[int]], depth: int) -> list[Tensor]:
        """For each row of word pieces, its (pieces, width) states after `depth` layers."""
        keys = [np.asarray(row, np.int64).tobytes() for row in rows]
        if missing := {key for key in keys if (depth, key) not in self._known}:
            self._fetch(sorted(missing, key=lambda key: (len(key), key)), depth)
        return [self._known[depth, key] for key in keys]

    def _fetch(self, keys: Sequence[bytes], depth: int) -> None:
        find = "SELECT states FROM states WHERE depth = ? AND pieces = ?"
        with closing(sqlite3.connect(self._file, timeout=60)) as file:
            file.execute("CREATE TABLE IF NOT EXISTS states (depth, pieces, states, UNIQUE (depth, pieces))")
            unread = iter([key for key in keys if not file.execute(find, (depth, key)).fetchone()])
            while batch := list(islice(unread, _BATCH)):
                rows = self._read(batch, depth)
                with file:
                    file.executemany("INSERT OR IGNORE INTO states VALUES (?, ?, ?)", rows)
            for key in keys:
                stored = bytearray(file.execute(find, (depth, key)).fetchone()[0])
                self._known[depth, key] = torch.frombuffer(stored, dtype=torch.half).view(-1, self.width)

    @torch.no_grad()
    def _read(self, keys: Sequence[bytes], depth: int) -> list[tuple[int, bytes, bytes]]:
        ids, present = map(torch.from_numpy, pad([np.frombuffer(key, np.int64).tolist() for key in keys]))
        states = self.model(input_ids=ids, attention_mask=present, output_hidden_states=True).hidden_states
        return [
            (kept, key, states[kept][row, present[row]].half().numpy().tobytes())
            for kept in {depth, *range(len(states))[-_DEPTHS_KEPT:]}
            for row, key in enumerate(keys)
        ]


class TopLayers(nn.Module):
    """Stands in for a Hugging Face encoder. It owns copies of the layers that are tuned."""

    def __init__(self, pretrained: Pretrained, count: int) -> None:
        super().__init__()
        if count > len(pretrained.layers):
            raise ModelError(f"tuned_layers is {count}, but the encoder has {len(pretrained.layers)}")
        self.pretrained = pretrained
        self.depth = len(pretrained.layers) - count
        self.layers = copy.deepcopy(pretrained.layers[self.depth :])

    def get_input_embeddings(self) -> Any:
        return self.pretrained.model.get_input_embeddings()

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> BaseModelOutput:
        rows = [ids[present].tolist() for ids, present in zip(input_ids, attention_mask, strict=True)]
        states: Any = pad_sequence(self.pretrained.states(rows, self.depth), batch_first=True).float()
        mask = torch.where(attention_mask, 0.0, MASKED)[:, None, None, :]
        for layer in self.layers:
            states = layer(states, mask)
        return BaseModelOutput(last_hidden_state=states)
