"""A trained model on disk: a folder of JSON, safetensors and ONNX files, with no pickle."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from tidings.model.concepts import TaughtConcept, extend
from tidings.model.errors import ModelError
from tidings.model.ontology import Ontology
from tidings.model.versioned import reading_versioned, write_versioned

FORMAT = 1
SHIPPED = Path(__file__).parent / "shipped"

MANIFEST = "manifest.json"
ENCODER_CONFIG = "encoder.json"
TOKENIZER = "tokenizer.json"
WEIGHTS = "weights.safetensors"
GRAPH = "model.onnx"
INT8_GRAPH = "model.int8.onnx"
READER_MANIFEST = "reader.json"
READER_WEIGHTS = "reader.safetensors"
READER_GRAPH = "reader.onnx"
SCALE = ".scale"  # beside an int8 matrix in WEIGHTS: the factor for each of its rows

SENTENCE_GRAPHS = ("gat", "gcn", "syntactic-gcn", "grn", "s-lstm", "none")

_NEAR_CERTAIN = 1 - 1e-4


@dataclass(frozen=True)
class Architecture:
    preset: str  # stream or thesis
    width: int
    schema_layers: int
    max_pieces: int
    parser: str  # the spaCy pipeline that it was taught by, and that `thesis` also runs on
    sentence_graph: str = "gat"
    graph_steps: int = 3  # of grn and s-lstm
    shared_concepts: bool = True
    zero_shot_classifier: bool = True
    arcs: str = "own"  # where `stream` gets its tree: its own head, or the parser
    exits: int = 0  # how many of the encoder's lowest layers a window can leave after

    def __post_init__(self) -> None:
        for name, choices in (("sentence_graph", SENTENCE_GRAPHS), ("arcs", ("own", "parser"))):
            if getattr(self, name) not in choices:
                raise ModelError(f"{name} must be one of {', '.join(choices)}, not {getattr(self, name)!r}")
        if self.arcs == "parser" and self.preset == "thesis":
            raise ModelError("arcs is for the stream preset only: thesis always runs the parser")
        if self.exits and self.runs_parser:
            raise ModelError("exits are for the stream preset only, with its own arcs")
        if self.arcs == "parser" and not self.reads_tree:
            raise ModelError(f"arcs cannot be parser: sentence_graph {self.sentence_graph} reads no arcs")

    @property
    def reads_tree(self) -> bool:
        return self.sentence_graph not in ("s-lstm", "none")

    @property
    def reads_labels(self) -> bool:
        return self.sentence_graph == "syntactic-gcn"

    @property
    def runs_parser(self) -> bool:
        """If so, it needs torch and spaCy wherever it runs, and has no ONNX graphs."""
        return self.preset == "thesis" or self.arcs == "parser"


@dataclass(frozen=True)
class Calibration:
    """What is fitted on dev after training. `slope` and `intercept` are Platt scaling."""

    slope: float = 1.0
    intercept: float = 0.0
    threshold: float = 0.5
    unseen_bias: float = 0.0
    cutoffs: Sequence[float] = ()  # a logit for the first stage, then one for each exit; none drop nothing

    def score(self, raw: float) -> float:
        return _sigmoid(self.slope * logit(raw) + self.intercept)

    def raw(self, score: float) -> float:
        """The raw probability that `score` stands for."""
        return _sigmoid((logit(score) - self.intercept) / self.slope)


@dataclass(frozen=True)
class ReaderManifest:
    """Describes the concept reader, which a checkpoint needs in order to be taught concepts."""

    encoder: dict[str, Any]
    width: int
    predicate_weights: Sequence[float]  # for `runtimes.reading.LIKENESSES`
    argument_weights: Sequence[float]
    training: dict[str, Any]

    def write(self, folder: Path) -> None:
        write_versioned(folder / READER_MANIFEST, FORMAT, asdict(self))


@dataclass(frozen=True)
class Checkpoint:
    """What a model folder says about itself. Opening one loads no weights."""

    folder: Path
    name: str
    ontology: Ontology = field(repr=False)
    seen_types: tuple[str, ...] = field(repr=False)
    held_out_types: tuple[str, ...] = field(repr=False)
    architecture: Architecture
    calibration: Calibration
    training: dict[str, Any] = field(repr=False)

    @property
    def threshold(self) -> float:
        return self.calibration.threshold

    @classmethod
    def open(cls, folder: str | Path | None = None) -> Self:
        """Open a checkpoint folder, or the shipped model."""
        folder = SHIPPED if folder is None else Path(folder)
        with reading_versioned(_existing(folder, MANIFEST), FORMAT) as manifest:
            return cls(
                folder=folder,
                name=manifest["name"],
                ontology=Ontology.from_dict(manifest["ontology"]),
                seen_types=tuple(manifest["seen_types"]),
                held_out_types=tuple(manifest["held_out_types"]),
                architecture=Architecture(**manifest["architecture"]),
                calibration=Calibration(**manifest["calibration"]),
                training=manifest["training"],
            )

    @property
    def can_be_taught(self) -> bool:
        return (self.folder / READER_MANIFEST).is_file()

    def ontology_with(self, concepts: Sequence[TaughtConcept]) -> Ontology:
        """Its ontology, joined by taught concepts. Raises ModelError if they do not fit."""
        if concepts:
            self.reader()
        return extend(self.ontology, concepts)

    def reader(self) -> ReaderManifest:
        if not self.can_be_taught:
            raise ModelError(f"{self.folder} cannot be taught concepts yet: run `tidings train-reader` on it")
        with reading_versioned(self.folder / READER_MANIFEST, FORMAT) as manifest:
            return ReaderManifest(**manifest)

    def cutoffs(self, *, first_stage: bool) -> list[float]:
        """The least that each guess about a window may be, if the window is to be read on."""
        if first_stage and self.calibration.cutoffs:
            return list(self.calibration.cutoffs)
        return [-math.inf] * (1 + self.architecture.exits)

    def file(self, name: str) -> Path:
        return _existing(self.folder, name)

    def write_manifest(self) -> None:
        manifest = {
            "name": self.name,
            "architecture": asdict(self.architecture),
            "calibration": asdict(self.calibration),
            "training": self.training,
            "ontology": self.ontology.to_dict(),
            "seen_types": self.seen_types,
            "held_out_types": self.held_out_types,
        }
        write_versioned(self.folder / MANIFEST, FORMAT, manifest)


def logit(probability: float) -> float:
    bounded = min(max(probability, 1 - _NEAR_CERTAIN), _NEAR_CERTAIN)
    return math.log(bounded / (1 - bounded))


def _sigmoid(value: float) -> float:
    return (1 + math.tanh(value / 2)) / 2


def _existing(folder: Path, name: str) -> Path:
    if not (folder / name).is_file():
        raise ModelError(f"{folder} is not a complete checkpoint: it has no {name}")
    return folder / name
