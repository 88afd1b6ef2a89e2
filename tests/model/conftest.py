"""A toy domain with its own ontology, encoder and spaCy pipeline, so that real training takes seconds."""

import itertools
import json
import random
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from tidings.config.training import load_recipe
from tidings.model.training.settings import Inputs, Recipe

ONTOLOGY = """
format = 1
name = "harbour"
[actors]
CREW = "sailors"
FIRM = "a shipping line"
PORT = "a harbour"
[things]
FISH = "fish"
COAL = "coal"
[predicates.SELL]
subject = ["actors"]
object = ["things"]
required = ["object"]
[predicates.STRIKE]
subject = ["actors"]
"""
WORDS = {
    "CREW": ["sailors", "deck hands"],
    "FIRM": ["Marlow", "Tessel"],
    "PORT": ["Oakhaven", "Brinemouth"],
    "FISH": ["cod", "herring"],
    "COAL": ["coal", "coke"],
    "SELL": ["sold", "traded"],
    "STRIKE": ["struck", "walked out"],
}
FILLER = ["today", "again", "well", "so", "rain", "at", "dawn"]
HELD_OUT = "PORT SELL COAL"


def toy_post(number, chooser):
    text, events = " ".join(chooser.sample(FILLER, chooser.randint(1, 2))), []
    actual = chooser.random() < 0.8

    def add(concept):
        nonlocal text
        words = chooser.choice(WORDS[concept])
        text += f" {words}"
        return {"concept": concept, "start": len(text) - len(words), "end": len(text), "text": words}

    for predicate in chooser.sample(["SELL", "STRIKE"], chooser.choice([0, 1, 1, 1, 2])):
        event = {"actual": actual, "subject": add(chooser.choice(["CREW", "FIRM", "PORT"]))}
        text += "" if event["actual"] else " never"
        event["predicate"] = add(predicate)
        if predicate == "SELL":
            event["object"] = add(chooser.choice(["FISH", "COAL"]))
        events.append(event)
        text += " ."
    return {"id": str(number), "text": text, "stratum": "random", "events": events}


def write_encoder(folder):
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    words = " ".join([*itertools.chain(*WORDS.values()), *FILLER, "never", "."]).lower().split()
    pieces = [
        "[PAD]",
        "[UNK]",
        "[CLS]",
        "[SEP]",
        "[MASK]",
        *sorted(set(words) - {"oakhaven"}),
        "oak",
        "##haven",
    ]
    BertTokenizer(vocab={piece: index for index, piece in enumerate(pieces)}).save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 1, "num_attention_heads": 2}
    BertModel(BertConfig(vocab_size=len(pieces), **sizes)).save_pretrained(folder)


def write_parser(folder):
    """A real spaCy pipeline, with an untrained parser."""
    import spacy

    spacy.util.fix_random_seed(0)
    nlp = spacy.blank("en")
    nlp.add_pipe("parser").add_label("dep")
    nlp.initialize()
    nlp.to_disk(folder)


class Notes:
    def __init__(self):
        self.lines = []

    def note(self, message):
        self.lines.append(message)

    def advance(self, step, steps, loss):
        pass


@pytest.fixture(scope="session")
def toy(tmp_path_factory):
    import torch

    from tidings.model.training.train import train

    torch.set_num_threads(1)
    folder = tmp_path_factory.mktemp("toy")
    (folder / "harbour.toml").write_text(ONTOLOGY)
    (folder / "held-out.txt").write_text(HELD_OUT + "\n")
    chooser = random.Random(0)
    for name, count in (("train", 500), ("dev", 60), ("test", 150), ("few", 48)):
        posts = [toy_post(f"{name}{number}", chooser) for number in range(count)]
        (folder / f"{name}.jsonl").write_text("".join(json.dumps(post) + "\n" for post in posts))
    write_encoder(folder / "encoder")
    write_parser(folder / "parser")
    settings = {
        "encoder": str(folder / "encoder"),
        "parser": str(folder / "parser"),
        "width": 32,
        "max_pieces": 32,
        "batch_size": 16,
        "learning_rate": 5e-3,
        "encoder_learning_rate": 5e-3,
        "first_stage_recall": 0.95,
    }
    inputs = Inputs(
        folder / "harbour.toml",
        (folder / "train.jsonl",),
        folder / "dev.jsonl",
        hold_out=folder / "held-out.txt",
        parse_cache=folder / "parses.jsonl",
    )

    def train_into(out: Path, *, reporter=None, data=None, **changes):
        recipe = load_recipe(Recipe, None, settings | changes)
        return train(replace(inputs, **(data or {})), recipe, out, "cpu", reporter or Notes())

    return SimpleNamespace(
        folder=folder, settings=settings, inputs=inputs, train=train_into, held_out=HELD_OUT, notes=Notes
    )


@pytest.fixture(scope="session")
def toy_stream(toy):
    return toy.train(toy.folder / "stream", epochs=10)


@pytest.fixture(scope="session")
def toy_thesis(toy):
    return toy.train(toy.folder / "thesis", preset="thesis", epochs=25)


@pytest.fixture(scope="session")
def toy_test_posts(toy):
    from tidings.model import Ontology
    from tidings.model.labels import read_labelled

    return read_labelled(toy.folder / "test.jsonl", Ontology.load(toy.inputs.ontology))
