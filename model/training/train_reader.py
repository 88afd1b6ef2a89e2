"""Trains the concept reader, and adds it to a checkpoint."""

import copy
import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

import numpy as np
import torch

from tidings.model.checkpoint import Checkpoint, ReaderManifest
from tidings.model.errors import ModelError
from tidings.model.labels import LabelledPost, read_labelled
from tidings.model.network.reader import ConceptReader
from tidings.model.network.storage import build_reader, save_reader
from tidings.model.runtimes.loading import load_splitter
from tidings.model.runtimes.reading import Prototype, mention
from tidings.model.runtimes.torch_engine import TorchReader, choose_device
from tidings.model.text import Splitter, pad, pieces_within
from tidings.model.training.corpus import make_batches
from tidings.model.training.export import export_reader
from tidings.model.training.loop import Objective, Reporter, fit
from tidings.model.training.pretrained import load_pretrained, set_dropout
from tidings.model.training.progress import PROGRESS, Progress
from tidings.model.training.reader_losses import SHOTS, SOMETHING_ELSE, ReaderLosses, ReaderTargetBuilder
from tidings.model.training.settings import Recipe, describe_run

_PULL_BACK = 0.5  # training merges words that share a trained concept; half-way back, they are apart again
_REFIT_PROGRESS = f"refit-{PROGRESS}"
_POSTS_TO_CENTRE_ON = 64
_SHIFTS = np.arange(-6, 8, 0.25)


@dataclass(frozen=True)
class ReaderInputs:
    train: tuple[Path, ...]  # labelled in the checkpoint's ontology
    practice: tuple[Path, ...]  # labelled with any concepts: the more of them, the better
    dev: Path  # concepts that are in neither


def train_reader(
    checkpoint: Checkpoint,
    inputs: ReaderInputs,
    recipe: Recipe,
    leave_out: Sequence[str],
    device: str,
    reporter: Reporter,
) -> None:
    """Posts that hold a concept of `leave_out` are not trained on. A stopped run resumes."""
    folder, ontology = checkpoint.folder, checkpoint.ontology
    if checkpoint.architecture.runs_parser or checkpoint.can_be_taught:
        raise ModelError(f"{folder} must be a stream model with its own arcs and no concept reader yet")
    recipe = replace(recipe, train_embeddings=False)  # they are the detector's
    if unknown := set(leave_out) - set(ontology.concepts):
        raise ModelError(f"cannot leave out {min(unknown)}, which is not a concept of this model")
    labelled, practice = (
        [p for path in paths for p in read_labelled(path, rules) if _concepts([p]).isdisjoint(leave_out)]
        for paths, rules in ((inputs.train, ontology), (inputs.practice, None))
    )
    events = [event for post in labelled + practice for event in post.events]
    predicates = sorted({event.predicate.concept for event in events})
    concepts = predicates + sorted(_concepts(labelled + practice) - {*predicates, SOMETHING_ELSE})
    splitter = load_splitter(checkpoint)
    trial = _Trial(inputs.dev, {*concepts, *ontology.concepts}, splitter)
    reporter.note(
        f"{len(labelled):,} labelled and {len(practice):,} practice posts, {len(concepts)} concepts"
    )

    torch.manual_seed(recipe.seed)
    reader = _new_reader(checkpoint, splitter, recipe, practice).to(choose_device(device))
    random, epochs = Random(recipe.seed), []
    for _ in range(recipe.epochs + 1):  # the ontology's few concepts must not outweigh the many others
        posts = practice + random.sample(labelled, min(len(labelled), len(practice)))
        epochs.append(
            make_batches(posts, splitter.lengths([p.text for p in posts]), recipe.batch_size, random)
        )
    with_object = {event.predicate.concept for event in events if event.object}
    objective = Objective(
        ReaderTargetBuilder(
            splitter, {c: i for i, c in enumerate(concepts)}, ontology.arguments, with_object
        ),
        ReaderLosses(reader, len(predicates), len(concepts)),
        lambda: float(np.mean([f1 for f1, _ in trial.fit(reader)])),
    )
    record = describe_run(recipe, vars(inputs)) | {"leave_out": list(leave_out)}
    pretrained = copy.deepcopy(reader.encoder)
    fit(reader, epochs[:-1], objective, recipe, Progress(folder / PROGRESS, record), reporter)
    reporter.note("Moving the encoder back toward the pretrained one, and refitting the rest")
    with torch.no_grad():
        for tuned, original in zip(reader.encoder.parameters(), pretrained.parameters(), strict=True):
            tuned.lerp_(original, _PULL_BACK)
    refit = replace(recipe, epochs=1, encoder_learning_rate=0)
    fit(reader, epochs[-1:], objective, refit, Progress(folder / _REFIT_PROGRESS, record), reporter)

    save_reader(reader, folder, int8=recipe.int8)
    (predicate_f1, predicate_weights), (argument_f1, argument_weights) = trial.fit(reader)
    record["dev_f1"] = {"predicates": round(predicate_f1, 1), "arguments": round(argument_f1, 1)}
    reporter.note("Exporting to ONNX")
    export_reader(checkpoint, reader)
    encoder = json.loads(reader.encoder.config.to_json_string())
    ReaderManifest(encoder, recipe.width, predicate_weights, argument_weights, record).write(folder)
    for leftover in (PROGRESS, _REFIT_PROGRESS):
        (folder / leftover).unlink(missing_ok=True)


def _concepts(posts: Sequence[LabelledPost]) -> set[str]:
    return {span.concept for post in posts for event in post.events for span in event.spans if span}


def _new_reader(
    checkpoint: Checkpoint, splitter: Splitter, recipe: Recipe, posts: Sequence[LabelledPost]
) -> ConceptReader:
    tokenizer, encoder = load_pretrained(recipe)
    if tokenizer.get_vocab() != splitter.tokenizer.get_vocab():
        raise ModelError(f"the encoder {recipe.encoder} has another vocabulary than {checkpoint.folder}")
    set_dropout(encoder, recipe)
    reader = build_reader(checkpoint, encoder, splitter.marker_ids, recipe.width)
    sample = posts[:: max(1, len(posts) // _POSTS_TO_CENTRE_ON)]
    ids, present = map(torch.from_numpy, pad([splitter.first_window(post.text).ids for post in sample]))
    with torch.no_grad():
        reader.centre.copy_(encoder(input_ids=ids, attention_mask=present).last_hidden_state[present].mean(0))
        reader.spelling_centre.copy_(encoder.get_input_embeddings()(ids[present]).mean(0))
    return reader


class _Trial:
    """Teaches each dev concept from its first five mentions, and looks for it in the other dev posts."""

    def __init__(self, path: Path, trained: set[str], splitter: Splitter) -> None:
        posts = read_labelled(path, None)
        self._windows = [splitter.first_window(post.text) for post in posts]
        self._fillers: list[list[int]] = [[] for _ in posts]
        self._mentions: dict[tuple[str, bool], dict[int, range]] = defaultdict(dict)
        for index, post in enumerate(posts):
            for event in post.events:
                for span in filter(None, event.spans):
                    pieces = pieces_within(self._windows[index], span.start, span.end)
                    self._fillers[index] += () if span is event.predicate else pieces
                    if pieces and span.concept not in trained | {SOMETHING_ELSE}:
                        self._mentions[span.concept, span is event.predicate][index] = pieces
        self._mentions = {key: found for key, found in self._mentions.items() if len(found) > SHOTS}
        if {is_predicate for _, is_predicate in self._mentions} != {True, False}:
            raise ModelError(
                f"{path} needs a predicate, and an actor or thing, that are not trained on, "
                f"each in more than {SHOTS} posts"
            )

    def fit(self, reader: ConceptReader) -> list[tuple[float, tuple[float, ...]]]:
        """For predicates, then for actors and things: the best F1, and the likeness weights that give it."""
        readings = TorchReader(reader).read([window.ids for window in self._windows])
        results = []
        for is_predicate, weights in zip((True, False), reader.likeness_weights.tolist(), strict=True):
            logits, holds = [], []
            for found in (found for key, found in self._mentions.items() if key[1] == is_predicate):
                shown = list(found)[:SHOTS]
                examples = np.stack([mention(readings[index].meanings[found[index]]) for index in shown])
                prototype = Prototype(examples, examples[:0], weights, is_predicate=is_predicate)
                for index in set(range(len(readings))) - set(shown):
                    each = prototype.logits(readings[index])
                    logits.append((each if is_predicate else each[self._fillers[index]]).max(initial=-np.inf))
                    holds.append(index in found)
            claimed = np.array(logits) + _SHIFTS[:, None] > 0
            f1 = 200 * (claimed & holds).sum(1) / (claimed.sum(1) + sum(holds))
            # Concepts that were trained on match their examples more closely than new ones do.
            weights[-1] += float(_SHIFTS[f1.argmax()])
            results.append((float(f1.max()), tuple(round(weight, 3) for weight in weights)))
        return results
