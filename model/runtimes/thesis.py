"""Runs a `thesis` model: spaCy's parse, then exactly one type for each post that has words."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from tidings.model.checkpoint import Checkpoint
from tidings.model.detection import Detection, Span
from tidings.model.network.graphs import MASKED
from tidings.model.network.thesis import Sentences, ThesisNetwork
from tidings.model.parsing import Parser, Word
from tidings.model.text import Splitter

_BATCH = 32


class ThesisRuntime:
    def __init__(
        self, checkpoint: Checkpoint, splitter: Splitter, network: ThesisNetwork, parser: Parser
    ) -> None:
        self._calibration = checkpoint.calibration
        self._splitter = splitter
        self._network = network.eval()
        self._parser = parser

    def detect(self, texts: Sequence[str], threshold: float, *, actual_only: bool) -> list[list[Detection]]:
        """Every event counts as actual: the published model does not judge that."""
        return [
            [found] if found and found.score >= threshold else []
            for start in range(0, len(texts), _BATCH)
            for found in self._detect_batch(texts[start : start + _BATCH])
        ]

    @torch.inference_mode()
    def _detect_batch(self, texts: Sequence[str]) -> Iterator[Detection | None]:
        network = self._network
        windows = [self._splitter.first_window(text) for text in texts]
        read = (text[: max(end for _, end in w.offsets)] for text, w in zip(texts, windows, strict=True))
        parses = list(self._parser.parse(read))
        sentences = Sentences(
            *(part.to(network.concepts.device) for part in Sentences.build(windows, parses))
        )
        concept_logits, readout = network(sentences)
        tags = torch.where(sentences.is_word[..., None], concept_logits.log_softmax(-1), MASKED)
        logits = readout @ network.compose().T + self._calibration.unseen_bias * ~network.seen
        chances, types = logits.softmax(-1).max(-1)
        for post, (text, words) in enumerate(zip(texts, parses, strict=True)):
            if not sentences.is_word[post].any():
                yield None
                continue
            subject, predicate, object_ = event_type = network.indices.types[int(types[post])]
            yield Detection(
                event_type.name,
                self._calibration.score(float(chances[post])),
                True,
                self._likeliest_word(subject, text, words, tags[post]) if subject else None,
                self._likeliest_word(predicate, text, words, tags[post]),
                self._likeliest_word(object_, text, words, tags[post]) if object_ else None,
            )

    def _likeliest_word(self, concept: str, text: str, words: Sequence[Word], tags: Tensor) -> Span:
        word = words[int(tags[:, self._network.indices.concept[concept]].argmax())]
        return Span(concept, text[word.start : word.end], word.start, word.end)
