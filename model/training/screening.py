"""Trains the first stage alone. It is cheap enough to learn from a teacher's labels for a whole stream."""

from collections.abc import Sequence
from random import Random

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from tidings.model.labels import LabelledPost
from tidings.model.network.first_stage import WIDTH
from tidings.model.network.stream import StreamNetwork
from tidings.model.text import Splitter, pad, pieces_within
from tidings.model.training.corpus import make_batches
from tidings.model.training.loop import Reporter
from tidings.model.training.losses import at_most_one, cross_entropy

_BATCH_SIZE = 128
_LEARNING_RATE = 3e-3
_TAGS = 0.5
_EVENTFUL_WEIGHT = 2.0  # it works at high recall, where a miss costs more than a false pass


def fit_first_stage(
    network: StreamNetwork,
    splitter: Splitter,
    posts: Sequence[LabelledPost],
    epochs: int,
    seed: int,
    reporter: Reporter,
) -> None:
    stage, device = network.first_stage.train(), network.concepts.device
    torch.manual_seed(seed)
    # Where the triggers are says more than one label a post. This layer is for training only.
    tagger = nn.Linear(WIDTH, 1 + 2 * len(network.indices.predicate)).to(device)
    with torch.no_grad():
        tagger.bias[0] = 7
    random, lengths = Random(seed), splitter.lengths([post.text for post in posts])
    batches = [batch for _ in range(epochs) for batch in make_batches(posts, lengths, _BATCH_SIZE, random)]
    optimizer = torch.optim.AdamW([*stage.parameters(), *tagger.parameters()], weight_decay=0.05)
    for step, batch in enumerate(batches):
        done = (step + 1) / len(batches)
        optimizer.param_groups[0]["lr"] = _LEARNING_RATE * min(20 * done, 1 - done)
        ids, present, triggers = (
            torch.from_numpy(array).to(device) for array in _targets(network, splitter, batch)
        )
        with torch.no_grad():
            embeddings = network.encoder.get_input_embeddings()(ids)
        states = stage.read(embeddings, present)
        eventful = 1 - (1 - triggers[..., 1::2].sum(-1)).prod(1)
        tags = torch.cat([present[..., None] * (1 - triggers.sum(-1, keepdim=True)), triggers], -1)
        loss = _TAGS * cross_entropy(tagger(states), tags) / len(batch)
        loss += functional.binary_cross_entropy_with_logits(
            stage.judge(states), eventful.clamp(0, 1), pos_weight=eventful.new_tensor(_EVENTFUL_WEIGHT)
        )
        optimizer.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        nn.utils.clip_grad_norm_(stage.parameters(), 1.0)
        optimizer.step()
        reporter.advance(step + 1, len(batches), loss.item())
    stage.eval()


def _targets(network: StreamNetwork, splitter: Splitter, posts: Sequence[LabelledPost]) -> list[np.ndarray]:
    """The last has two columns for each predicate: a trigger that is not actual, and one that is."""
    windows = [splitter.first_window(post.text) for post in posts]
    ids, present = pad([window.ids for window in windows])
    triggers = np.zeros((*ids.shape, 2 * len(network.indices.predicate)), np.float32)
    for row, (post, window) in enumerate(zip(posts, windows, strict=True)):
        for event in post.events:
            column = 2 * network.indices.predicate[event.predicate.concept] + event.actual
            for first in pieces_within(window, event.predicate.start, event.predicate.end)[:1]:
                triggers[row, first, column] += event.weight
    return [ids, present, at_most_one(torch.from_numpy(triggers)).numpy()]
