"""A teacher's labels for unlabelled posts, with its probabilities as their weights."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from tidings.model.checkpoint import Checkpoint
from tidings.model.errors import ModelError
from tidings.model.labels import LabelledEvent, LabelledPost
from tidings.model.runtimes.candidates import FAINT, Candidate
from tidings.model.runtimes.loading import load_runtime
from tidings.model.runtimes.stream import StreamRuntime
from tidings.model.text import blank_links

_POSTS_AT_ONCE = 4096
_NEXT_TO_NOTHING = 0.03
_NOT_WORDING = re.compile(r"^rt\b|@\w+|\W")
_COMPARED_LETTERS = 80  # collections cut posts off at different lengths


class Teacher:
    """The mean opinion of one or more `stream` models.

    If `quick`, they multiply in int8, and the first alone labels the posts in which it finds next to nothing.
    """

    def __init__(
        self,
        checkpoints: Sequence[Checkpoint],
        device: str,
        threads: int | None = None,
        *,
        quick: bool = False,
    ) -> None:
        self._quick = quick
        self.ontology = checkpoints[0].ontology
        self._runtimes = []
        for checkpoint in checkpoints:
            runtime = load_runtime(checkpoint, device, threads, first_stage=False, int8=quick, cache=False)
            if not isinstance(runtime, StreamRuntime) or checkpoint.ontology != self.ontology:
                raise ModelError(
                    f"{checkpoint.folder}: teachers must be stream models (arcs=own) with one ontology"
                )
            self._runtimes.append(runtime)

    def label(self, posts: Iterable[LabelledPost]) -> Iterator[LabelledPost]:
        remaining = iter(posts)
        while batch := list(islice(remaining, _POSTS_AT_ONCE)):
            for post, opinions in zip(batch, self._opinions([post.text for post in batch]), strict=True):
                yield LabelledPost(post.id, post.text, _mean(post.text, opinions))

    def _opinions(self, texts: Sequence[str]) -> list[list[list[Candidate]]]:
        """For each text, the candidates of each model that read it."""
        first, *others = self._runtimes
        opinions = [[candidates] for candidates in first.candidates(texts)]
        asked = [
            place
            for place, (candidates,) in enumerate(opinions)
            if not self._quick or sum(candidate.chance for candidate in candidates) >= _NEXT_TO_NOTHING
        ]
        for runtime in others:
            for place, candidates in zip(asked, runtime.candidates([texts[p] for p in asked]), strict=True):
                opinions[place].append(candidates)
        return opinions


def _mean(text: str, opinions: Sequence[Sequence[Candidate]]) -> tuple[LabelledEvent, ...]:
    weights: dict[LabelledEvent, float] = defaultdict(float)
    for candidate in chain.from_iterable(opinions):
        spans = candidate.spans(text)
        for actual, share in ((True, candidate.actual), (False, 1 - candidate.actual)):
            weights[LabelledEvent(*spans, actual)] += candidate.chance * share / len(opinions)
    return tuple(event._replace(weight=min(w, 1.0)) for event, w in weights.items() if w >= FAINT / 2)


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
