"""The concept reader: finds concepts by their likeness to examples, with roles for any trigger.

It has an encoder of its own, since the detector's has been trained to ignore words that are no event today.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from tidings.model.network.pointer import Pointer
from tidings.model.runtimes.reading import LIKENESSES, POINTERS

_FIRST_LIKENESS_WEIGHTS = (20.0, 5.0, -5.0, -12.0)
_SPELLING = 0.25  # the word embedding's share of a meaning: in context alone, opposites look alike


class ConceptReader(nn.Module):
    marker_ids: Tensor

    def __init__(self, encoder: Any, arguments: int, marker_ids: Sequence[int], width: int) -> None:
        super().__init__()
        size = encoder.config.hidden_size
        self.encoder = encoder
        self.dropout = nn.Dropout(0.1)
        self.stretch = nn.Parameter(torch.ones(size))
        self.centre = nn.Parameter(torch.zeros(size))
        self.spelling_centre = nn.Parameter(torch.zeros(encoder.get_input_embeddings().embedding_dim))
        self.tag_counts = [1 + arguments, 1, 1, 1]
        self.tagger = nn.Sequential(
            nn.Linear(size, 2 * width), nn.GELU(), nn.Linear(2 * width, sum(self.tag_counts))
        )
        self.pointers = nn.ModuleList(Pointer(size, width // 2) for _ in POINTERS)
        # For predicates, then for actors and things. Kept small, so that they learn at the others' rate.
        self.likeness = nn.Parameter(torch.tensor(_FIRST_LIKENESS_WEIGHTS).expand(2, LIKENESSES) / 10)
        self.register_buffer("marker_ids", torch.tensor(marker_ids, dtype=torch.long), persistent=False)

    @property
    def likeness_weights(self) -> Tensor:
        return self.likeness * 10

    def forward(self, ids: Tensor, present: Tensor | None = None) -> tuple[Tensor, ...]:
        """The fields of `runtimes.reading.Reading`, for a batch."""
        hidden = self.encoder(input_ids=ids, attention_mask=present).last_hidden_state.float()
        content = ~(ids[:, :, None] == self.marker_ids).any(-1)
        if present is not None:
            content = content & present
        in_context = functional.normalize((hidden - self.centre) * self.stretch, dim=-1)
        spelling = functional.normalize(
            self.encoder.get_input_embeddings()(ids) - self.spelling_centre, dim=-1
        )
        meanings = torch.cat([in_context * (1 - _SPELLING) ** 0.5, spelling * _SPELLING**0.5], -1)
        hidden = self.dropout(hidden)
        arguments, *singles = self.tagger(hidden).float().split(self.tag_counts, -1)
        positions = torch.arange(ids.shape[1], device=ids.device)[None]
        pointers = torch.stack([point(hidden, positions, hidden, content) for point in self.pointers], 2)
        return content, meanings, arguments, *(single[..., 0] for single in singles), pointers
