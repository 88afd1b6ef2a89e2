"""Concepts to teach, as arguments of `tidings concepts`, and copies of the shipped model."""

import json
import shutil
from pathlib import Path

from tidings.model.checkpoint import MANIFEST, SHIPPED


def _arguments(name: str, kind: str, *examples: str) -> tuple[str, ...]:
    return name, "--kind", kind, *(part for example in examples for part in ("--example", example))


EVACUATE = _arguments(
    "evacuate",
    "predicate",
    "Crews [evacuated] the town",
    "Police are [evacuating] residents from the flats",
    "The hospital [evacuated] its patients overnight",
    "Families were [airlifted] from the flood",
    "Thousands [fled] their homes",
)
ANIMAL = _arguments(
    "animal",
    "thing",
    "A [dog] tested positive for the virus",
    "Two [cats] died at the shelter",
    "The zoo's [tiger] has recovered",
    "They rescued the [horses]",
    "The farm lost its [cows]",
)
EVACUATION = "The school evacuated its students this morning"
SICK_DOG = "A dog tested positive for covid today"
DONATION = "Apple donated 10 million masks to hospitals"


def copy_of_shipped(folder: str, name: str) -> Path:
    """The same weights under another name."""
    copy = Path(shutil.copytree(SHIPPED, folder)).absolute()
    manifest = json.loads((copy / MANIFEST).read_text())
    (copy / MANIFEST).write_text(json.dumps(manifest | {"name": name}))
    return copy
