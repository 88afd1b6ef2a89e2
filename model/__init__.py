"""Text in, events out. The names in `__all__` are public; the rest is internal."""

from tidings.model.checkpoint import Checkpoint
from tidings.model.concepts import TaughtConcept
from tidings.model.detection import Detection, Span
from tidings.model.detector import Detector
from tidings.model.errors import ModelError
from tidings.model.ontology import Ontology

__all__ = ["Checkpoint", "Detection", "Detector", "ModelError", "Ontology", "Span", "TaughtConcept"]
