"""A training run from labelled files to a finished checkpoint."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch

from tidings.model.checkpoint import (
    MANIFEST,
    READER_MANIFEST,
    READER_WEIGHTS,
    TOKENIZER,
    WEIGHTS,
    Calibration,
    Checkpoint,
)
from tidings.model.errors import ModelError
from tidings.model.network.storage import Network, build_network, load_network, load_reader, save_network
from tidings.model.network.thesis import ThesisNetwork
from tidings.model.ontology import Ontology
from tidings.model.parsing import Word
from tidings.model.runtimes.loading import load_splitter
from tidings.model.runtimes.torch_engine import choose_device
from tidings.model.text import Splitter
from tidings.model.training.calibrate import Calibrator
from tidings.model.training.corpus import Corpus
from tidings.model.training.export import export_graphs, export_reader
from tidings.model.training.loop import Objective, Reporter, fit
from tidings.model.training.losses import stream_losses, thesis_losses, thesis_targets
from tidings.model.training.parse_cache import parse_for
from tidings.model.training.pretrained import load_pretrained, set_dropout
from tidings.model.training.progress import PROGRESS, Progress
from tidings.model.training.screening import fit_first_stage
from tidings.model.training.settings import Inputs, Recipe, describe_run, digest
from tidings.model.training.shrink import keep_lowest_layers, narrow_feed_forward
from tidings.model.training.stream_targets import TargetBuilder

_PARSES = "parses.jsonl"
_POSTS_TO_NARROW_ON = 1000


def train(inputs: Inputs, recipe: Recipe, folder: Path, device: str, reporter: Reporter) -> Checkpoint:
    """Train into `folder`, or resume the run that was stopped there. The manifest is written last."""
    if (folder / MANIFEST).exists():
        raise ModelError(f"{folder} already holds a finished model: choose another folder")
    source = Checkpoint.open(inputs.start_from) if inputs.start_from else None
    if source and source.can_be_taught:
        recipe = replace(recipe, train_embeddings=False)  # the reader shares them
    ontology = (
        Ontology.load(inputs.ontology) if inputs.ontology else Checkpoint.open(inputs.start_from).ontology
    )
    corpus = Corpus.read(inputs, ontology, one_label=recipe.preset == "thesis")
    reporter.note(
        f"{len(corpus.labelled):,} labelled posts with {len(corpus.seen_types):,} types, "
        f"{len(corpus.taught):,} taught posts, {len(corpus.dev):,} dev posts"
    )
    if source:  # a few posts more must not make it forget which types it has seen
        seen = {*corpus.seen_types, *source.seen_types}.difference(corpus.withheld_types)
        corpus = replace(corpus, seen_types=tuple(name for name in ontology.types if name in seen))
    architecture = recipe.architecture()
    record = _record(inputs, recipe)
    checkpoint = Checkpoint(
        folder,
        recipe.name,
        ontology,
        corpus.seen_types,
        corpus.withheld_types,
        architecture,
        Calibration(),
        record,
    )
    torch.manual_seed(recipe.seed)
    splitter, network = _continued(checkpoint, source, recipe) if source else _new(checkpoint, recipe)
    if recipe.encoder_feed_forward:
        sample = corpus.labelled[:: max(1, len(corpus.labelled) // _POSTS_TO_NARROW_ON)]
        windows = [splitter.first_window(post.text).ids for post in sample]
        narrow_feed_forward(network.encoder, recipe.encoder_feed_forward, windows)
    set_dropout(network.encoder, recipe)
    network.to(choose_device(device))
    folder.mkdir(parents=True, exist_ok=True)

    calibrator = Calibrator(checkpoint, splitter, network, corpus.dev)
    epochs = corpus.epochs(recipe, ontology, splitter)
    parses = parse_for(architecture, corpus.labelled, epochs, inputs.parse_cache or folder / _PARSES)
    objective = _objective(network, splitter, parses, recipe, calibrator)
    progress = Progress(folder / PROGRESS, record)
    fit(network, epochs, objective, recipe, progress, reporter)
    if recipe.first_stage_epochs and not isinstance(network, ThesisNetwork):
        posts = corpus.labelled + corpus.taught + corpus.screening
        reporter.note(f"Training the first stage on {len(posts):,} posts")
        fit_first_stage(network, splitter, posts, recipe.first_stage_epochs, recipe.seed, reporter)

    save_network(network, folder, int8=recipe.int8)
    splitter.tokenizer.save(str(folder / TOKENIZER), pretty=False)
    checkpoint = replace(
        checkpoint,
        name=f"{recipe.name}-{digest(folder / WEIGHTS)[:8]}",
        calibration=calibrator.with_first_stage(
            calibrator.fit(recipe.unseen_bias), corpus.ordinary_texts, recipe.first_stage_recall
        ),
        training=record | {"dev_f1_by_epoch": [round(f1, 1) for f1 in progress.dev_f1]},
    )
    if recipe.export and architecture.arcs == "parser":
        reporter.note("With arcs=parser there is no export to ONNX: this model runs on torch and spaCy")
    elif recipe.export and not isinstance(network, ThesisNetwork):
        reporter.note("Exporting to ONNX")
        export_graphs(checkpoint, network)
        if source and source.can_be_taught:
            _keep_reader(source, checkpoint, splitter)
    checkpoint.write_manifest()
    for leftover in (PROGRESS, _PARSES):
        (folder / leftover).unlink(missing_ok=True)
    return checkpoint


def _new(checkpoint: Checkpoint, recipe: Recipe) -> tuple[Splitter, Network]:
    tokenizer, encoder = load_pretrained(recipe)
    splitter = Splitter(tokenizer, recipe.max_pieces)
    return splitter, build_network(checkpoint, encoder, splitter.marker_ids, recipe.backend)


def _continued(checkpoint: Checkpoint, source: Checkpoint, recipe: Recipe) -> tuple[Splitter, Network]:
    alike = replace(checkpoint.architecture, exits=source.architecture.exits) == source.architecture
    if source.ontology != checkpoint.ontology or not alike:
        raise ModelError(f"{source.folder} has another ontology or architecture ({source.architecture})")
    splitter = load_splitter(source)
    trained = load_network(source, splitter.marker_ids)
    if recipe.encoder_layers and recipe.encoder_layers != trained.encoder.config.num_hidden_layers:
        keep_lowest_layers(trained.encoder, recipe.encoder_layers)
    network = build_network(checkpoint, trained.encoder, splitter.marker_ids, recipe.backend)
    carried = {name: tensor for name, tensor in trained.state_dict().items() if name != "seen_weights"}
    network.load_state_dict(carried, strict=False)  # it may gain or lose exits
    with torch.no_grad():  # the seen types may differ, so their ordinary weights start from the composed ones
        network.seen_weights.copy_(network.compose()[network.seen])
        if network.schema is None:  # nothing is composed, so they are carried over by name
            known = dict(zip(source.seen_types, trained.seen_weights, strict=True))
            for name, weights in zip(checkpoint.seen_types, network.seen_weights, strict=True):
                weights.copy_(known.get(name, weights))
    return splitter, network


def _objective(
    network: Network,
    splitter: Splitter,
    parses: Mapping[str, Sequence[Word]],
    recipe: Recipe,
    calibrator: Calibrator,
) -> Objective:
    weight = recipe.sentence_loss_weight
    if isinstance(network, ThesisNetwork):
        targets = partial(thesis_targets, splitter, network.indices, parses)
        return Objective(targets, partial(thesis_losses, network, sentence_weight=weight), calibrator.f1)
    builder = TargetBuilder(splitter, network.indices, parses)
    return Objective(builder, partial(stream_losses, network, sentence_weight=weight), calibrator.f1)


def _record(inputs: Inputs, recipe: Recipe) -> dict[str, object]:
    files = {name: given for name, given in vars(inputs).items() if name not in ("start_from", "parse_cache")}
    start_from = Checkpoint.open(inputs.start_from).name if inputs.start_from else None
    return describe_run(recipe, files) | {"start_from": start_from}


def _keep_reader(source: Checkpoint, checkpoint: Checkpoint, splitter: Splitter) -> None:
    for name in (READER_WEIGHTS, READER_MANIFEST):
        shutil.copyfile(source.file(name), checkpoint.folder / name)
    export_reader(checkpoint, load_reader(checkpoint, splitter.marker_ids))
