"""Finds the events that hold a taught concept. It adds to the detector's events, and changes none of them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np
from tokenizers import Encoding

from tidings.model.checkpoint import Calibration, Checkpoint
from tidings.model.concepts import Example, TaughtConcept
from tidings.model.detection import Detection
from tidings.model.errors import ModelError
from tidings.model.ontology import EventType, Frame, Ontology
from tidings.model.runtimes.candidates import Candidate, in_reading_order, merge
from tidings.model.runtimes.reading import (
    POINTERS,
    Floats,
    Prototype,
    ReaderEngine,
    Reading,
    mention,
    sigmoid,
    softmax,
)
from tidings.model.runtimes.stream import StreamRuntime
from tidings.model.text import Splitter, pieces_within

_WORTH_A_LOOK = 0.1
_MOST_TRIGGERS = 3
_PIECES_BETWEEN_TRIGGERS = 4
_TEXTS_A_CHUNK = 256  # a reading takes some 100 kB


class _Filler(NamedTuple):
    concept: str | None
    chance: float  # 1 for a trained concept, which is the best guess and does not lower the score
    pieces: Sequence[int]  # first, anchor and last


_NOBODY = _Filler(None, 1.0, (0, 0, 0))


class TaughtRuntime:
    def __init__(
        self, checkpoint: Checkpoint, splitter: Splitter, engine: ReaderEngine, trained: StreamRuntime
    ) -> None:
        self._manifest, self._arguments = checkpoint.reader(), checkpoint.ontology.arguments
        self._splitter, self._engine, self._trained = splitter, engine, trained
        self._prototype = lru_cache(256)(self._learn)

    def detect(
        self,
        texts: Sequence[str],
        already: Sequence[Sequence[Detection]],
        concepts: Sequence[TaughtConcept],
        ontology: Ontology,
        threshold: float,
        *,
        actual_only: bool,
    ) -> Iterator[list[Detection]]:
        """Each text's events: those found `already`, and the new. `ontology` includes the `concepts`."""
        prototypes = {concept.name: self._prototype(concept) for concept in concepts}
        for start in range(0, len(texts), _TEXTS_A_CHUNK):
            chunk = texts[start : start + _TEXTS_A_CHUNK]
            windows, owners = self._splitter.windows(chunk)
            readings = self._engine.read([window.ids for window in windows])
            scenes = [
                _Scene(window, reading, prototypes, ontology, self._arguments)
                for window, reading in zip(windows, readings, strict=True)
            ]
            found: list[list[Candidate]] = [[] for _ in chunk]
            for owner, scene in zip(owners, scenes, strict=True):
                found[owner] += scene.with_taught_predicates()
            # Past the first stage, which knows nothing of the new actors and things.
            peopled = [index for index, scene in enumerate(scenes) if scene.arguments]
            trained = self._trained.read([windows[index] for index in peopled])
            for index, candidates in zip(peopled, trained, strict=True):
                found[owners[index]] += scenes[index].with_trained_predicates(candidates)
            for index, candidates in enumerate(found, start):
                new = merge(texts[index], candidates, Calibration(), threshold, actual_only=actual_only)
                yield in_reading_order([*already[index], *new])

    def _learn(self, concept: TaughtConcept) -> Prototype:
        is_predicate = concept.kind == "predicate"
        weights = self._manifest.predicate_weights if is_predicate else self._manifest.argument_weights
        examples = np.stack([self._marked(Example.parse(text)) for text in concept.examples])
        plain = Prototype(examples, examples[:0], weights, is_predicate=is_predicate)
        counter_examples = [
            self._marked(example) if example.marks else self._most_misleading(example.text, plain)
            for example in map(Example.parse, concept.counter_examples)
        ]
        return Prototype(examples, np.array(counter_examples, np.float32), weights, is_predicate=is_predicate)

    def _marked(self, example: Example) -> Floats:
        for window in self._splitter.windows([example.text])[0]:
            if pieces := [piece for mark in example.marks for piece in pieces_within(window, *mark)]:
                return mention(self._engine.read([window.ids])[0].meanings[pieces])
        raise ModelError(f"the model does not read the words marked in {example.text!r}")

    def _most_misleading(self, text: str, prototype: Prototype) -> Floats:
        (reading,) = self._engine.read([self._splitter.first_window(text).ids])
        meaning: Floats = reading.meanings[prototype.logits(reading).argmax()]
        return meaning


class _Scene:
    """Composes the taught concepts of one window with those around them."""

    def __init__(
        self,
        window: Encoding,
        reading: Reading,
        prototypes: dict[str, Prototype],
        ontology: Ontology,
        trained_arguments: Sequence[str],
    ) -> None:
        self._window, self._reading, self._frames = window, reading, ontology.frames
        self._trained_arguments = trained_arguments
        chances = {name: sigmoid(prototype.logits(reading)) for name, prototype in prototypes.items()}
        present = {name: each for name, each in chances.items() if each.max(initial=0) >= _WORTH_A_LOOK}
        self._predicates = {name: each for name, each in present.items() if name in self._frames}
        self.arguments = {name: each for name, each in present.items() if name not in self._frames}

    def with_taught_predicates(self) -> Iterator[Candidate]:
        for predicate, chances in self._predicates.items():
            frame = self._frames[predicate]
            for trigger in _peaks(chances):
                subjects, objects = (
                    [self._trained_filler(pointed, allowed), *self._taught_fillers(pointed, allowed)]
                    for pointed, allowed in self._roles(trigger, frame)
                )
                verb = _Filler(predicate, float(chances[trigger]), self._span(trigger))
                actual = float(sigmoid(self._reading.actual_logits)[trigger])
                for subject, object_ in product(subjects, objects):
                    yield self._candidate(subject, verb, object_, actual)

    def with_trained_predicates(self, candidates: Sequence[Candidate]) -> Iterator[Candidate]:
        """Each of the detector's triggers, with a taught concept in place of its best guess for a role."""
        by_trigger = defaultdict(list)
        for candidate in candidates:
            by_trigger[candidate.type.predicate, candidate.pieces[4]].append(candidate)
        for (predicate, trigger), rivals in by_trigger.items():
            best = max(rivals, key=lambda rival: rival.chance)
            verb = _Filler(predicate, min(1.0, sum(rival.chance for rival in rivals)), best.pieces[3:6])
            guesses = (
                _Filler(best.type.subject, 1.0, best.pieces[:3]),
                _Filler(best.type.object, 1.0, best.pieces[6:]),
            )
            frame = self._frames[predicate]
            subjects, objects = (
                [guess, *self._taught_fillers(*role)]
                for guess, role in zip(guesses, self._roles(trigger, frame), strict=True)
            )
            for subject, object_ in product(subjects, objects):
                candidate = self._candidate(subject, verb, object_, best.actual)
                if any(concept in self.arguments for concept in candidate.type) and _fits(candidate, frame):
                    yield candidate

    def _roles(self, trigger: int, frame: Frame) -> list[tuple[Floats, Sequence[str | None]]]:
        """For subject and object: the chance of nobody and of each piece, and the concepts allowed."""
        logits = self._reading.pointer_logits[trigger].copy()
        logits[:, 1 + trigger] = -np.inf
        pointed = dict(zip(POINTERS, softmax(logits), strict=True))
        subject = pointed["subject" if any(frame.object) else "sole"]
        return [(subject, frame.subject), (pointed["object"], frame.object)]

    def _trained_filler(self, pointed: Floats, allowed: Sequence[str | None]) -> _Filler:
        shares = pointed[1:, None] * softmax(self._reading.argument_logits)[:, 1:]
        fits = np.array([name in allowed for name in self._trained_arguments], bool)
        totals = shares.sum(0) * fits
        if totals.max(initial=0) <= 1 - shares.sum():
            return _NOBODY
        best = int(totals.argmax())
        return _Filler(self._trained_arguments[best], 1.0, self._span(int(shares[:, best].argmax())))

    def _taught_fillers(self, pointed: Floats, allowed: Sequence[str | None]) -> Iterator[_Filler]:
        for name, chances in self.arguments.items():
            shares = pointed[1:] * chances
            if name in allowed and shares.sum() >= _WORTH_A_LOOK:
                # A pointer and a match are both unsure of an unfamiliar word: take their geometric mean.
                yield _Filler(name, float(shares.sum()) ** 0.5, self._span(int(shares.argmax())))

    def _span(self, anchor: int) -> tuple[int, int, int]:
        content = self._reading.content
        numbers = np.cumsum(~((self._reading.joined_logits > 0) & content & np.roll(content, 1)))
        (pieces,) = np.nonzero(numbers == numbers[anchor])
        return int(pieces[0]), anchor, int(pieces[-1])

    def _candidate(self, subject: _Filler, verb: _Filler, object_: _Filler, actual: float) -> Candidate:
        if subject.pieces[1] == object_.pieces[1]:  # one word cannot fill both roles
            subject, object_ = (
                (_NOBODY, object_) if subject.chance == 1 > object_.chance else (subject, _NOBODY)
            )
        return Candidate(
            EventType(subject.concept, str(verb.concept), object_.concept),
            subject.chance * verb.chance * object_.chance,
            actual,
            self._window,
            [*subject.pieces, *verb.pieces, *object_.pieces],
        )


def _fits(candidate: Candidate, frame: Frame) -> bool:
    return candidate.type.subject in frame.subject and candidate.type.object in frame.object


def _peaks(chances: Floats) -> list[int]:
    """The likeliest pieces, less those so near a likelier one that they belong to its trigger."""
    peaks: list[int] = []
    for piece in np.argsort(-chances).tolist():
        if chances[piece] < _WORTH_A_LOOK or len(peaks) == _MOST_TRIGGERS:
            break
        if all(abs(piece - peak) > _PIECES_BETWEEN_TRIGGERS for peak in peaks):
            peaks.append(piece)
    return peaks
