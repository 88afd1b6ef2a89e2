"""A teacher's labels for unlabelled posts, with its probabilities as their weights."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from tidings.model.checkpoint import Checkpoint
from tidings.model.errors import ModelError
from tidings.model.labels import LabelledEvent, LabelledPost
from tidings.model.runtimes.candidates import FAINT
from tidings.model.runtimes.loading import load_runtime
from tidings.model.runtimes.stream import StreamRuntime
from tidings.model.text import blank_links

_POSTS_AT_ONCE = 4096
_NOT_WORDING = re.compile(r"^rt\b|@\w+|\W")
_COMPARED_LETTERS = 80  # collections cut posts off at different lengths


class Teacher:
    """The mean opinion of one or more `stream` models."""

    def __init__(self, checkpoints: Sequence[Checkpoint], device: str, threads: int | None = None) -> None:
        self.ontology = checkpoints[0].ontology
        self._runtimes = []
        for checkpoint in checkpoints:
            runtime = load_runtime(checkpoint, device, threads, first_stage=False, int8=False, cache=False)
            if not isinstance(runtime, StreamRuntime) or checkpoint.ontology != self.ontology:
                raise ModelError(
                    f"{checkpoint.folder}: teachers must be stream models (arcs=own) with one ontology"
                )
            self._runtimes.append(runtime)

    def label(self, posts: Iterable[LabelledPost]) -> Iterator[LabelledPost]:
        remaining = iter(posts)
        while batch := list(islice(remaining, _POSTS_AT_ONCE)):
            opinions = [list(runtime.candidates([post.text for post in batch])) for runtime in self._runtimes]
            for index, post in enumerate(batch):
                weights: dict[LabelledEvent, float] = defaultdict(float)
                for candidate in (candidate for opinion in opinions for candidate in opinion[index]):
                    spans = candidate.spans(post.text)
                    for actual, share in ((True, candidate.actual), (False, 1 - candidate.actual)):
                        weights[LabelledEvent(*spans, actual)] += candidate.chance * share / len(opinions)
                events = (e._replace(weight=min(w, 1.0)) for e, w in weights.items() if w >= FAINT / 2)
                yield LabelledPost(post.id, post.text, tuple(events))


def distinct(posts: Iterable[LabelledPost], excluded: Sequence[LabelledPost]) -> list[LabelledPost]:
    """The posts less copies, and less any that shares its id or its opening words with an excluded one."""
    ids = {post.id for post in excluded}
    wordings = {_wording(post) for post in excluded}
    kept = []
    for post in posts:
        wording = _wording(post)
        if post.id not in ids and wording not in wordings:
            wordings.add(wording)
            kept.append(post)
    return kept


def _wording(post: LabelledPost) -> str:
    return _NOT_WORDING.sub("", blank_links(post.text).casefold())[:_COMPARED_LETTERS]
