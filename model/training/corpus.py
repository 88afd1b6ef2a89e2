"""The posts of a training run, and the order in which each epoch meets them."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import Self

from tidings.model.errors import ModelError
from tidings.model.labels import LabelledPost, read_labelled, read_type_names, read_unlabelled
from tidings.model.ontology import Ontology
from tidings.model.text import Splitter
from tidings.model.training.settings import Inputs, Recipe
from tidings.model.training.swaps import Swapper

_SUSPECTED = 0.1  # a teacher's probability from which a post counts as holding an event
_BATCHES_SORTED_TOGETHER = 32


@dataclass(frozen=True)
class Corpus:
    labelled: list[LabelledPost]
    taught: list[LabelledPost]
    screening: list[LabelledPost]
    dev: list[LabelledPost]
    ordinary_texts: list[str]
    seen_types: tuple[str, ...]
    withheld_types: tuple[str, ...]

    @classmethod
    def read(cls, inputs: Inputs, ontology: Ontology, *, one_label: bool) -> Self:
        hold_out, tune_on = (
            read_type_names(p, ontology) if p else [] for p in (inputs.hold_out, inputs.tune_on)
        )
        withheld = tuple(dict.fromkeys(hold_out + tune_on))
        labelled, taught, screening = (
            without((post for path in paths for post in read_labelled(path, ontology)), withheld)
            for paths in (inputs.train, inputs.taught, inputs.screening)
        )
        dev = without(read_labelled(inputs.dev, ontology), hold_out)
        if one_label:
            if taught or screening:
                raise ModelError("the thesis preset does not learn from a teacher")
            labelled, dev = (
                [post for post in posts if len(post.actual_types) == 1] for posts in (labelled, dev)
            )
        seen = {e.type for post in labelled for e in post.events if e.actual or not one_label}
        if not seen:
            raise ModelError(
                f"{', '.join(map(str, inputs.train))}: no post with an event is left to train on"
            )
        if not any(post.actual_types for post in dev):
            raise ModelError(f"{inputs.dev}: no post with an actual event is left to tune on")
        ordinary = read_unlabelled(inputs.ordinary_posts) if inputs.ordinary_posts else dev
        seen_types = tuple(name for name in ontology.types if name in seen)
        return cls(labelled, taught, screening, dev, [post.text for post in ordinary], seen_types, withheld)

    def epochs(
        self, recipe: Recipe, ontology: Ontology, splitter: Splitter
    ) -> list[list[list[LabelledPost]]]:
        """Every batch of every epoch. The seed fixes them, so a resumed run meets the same ones."""
        random = Random(recipe.seed)
        swapper = Swapper(self.labelled, ontology)
        eventless = [post for post in self.taught if _is_eventless(post)]
        fixed = self.labelled * recipe.labelled_repeats + [p for p in self.taught if not _is_eventless(p)]
        lengths = splitter.lengths([post.text for post in fixed])
        epochs = []
        for _ in range(recipe.epochs):
            swapped = swapper.sample(round(recipe.swaps * len(self.labelled)), random)
            fresh = without(swapped, self.withheld_types)
            fresh += random.sample(eventless, round(recipe.eventless_share * len(eventless)))
            fresh_lengths = splitter.lengths([post.text for post in fresh])
            epochs.append(make_batches(fixed + fresh, lengths + fresh_lengths, recipe.batch_size, random))
        return epochs


def _is_eventless(post: LabelledPost) -> bool:
    return sum(event.weight for event in post.events) < _SUSPECTED


def without(posts: Iterable[LabelledPost], type_names: Collection[str]) -> list[LabelledPost]:
    """The posts that hold none of these types, actual or not, rid of a teacher's faint guesses too."""
    names = set(type_names)
    if not names:
        return list(posts)
    kept = []
    for post in posts:
        withheld = [event for event in post.events if event.type in names]
        if sum(event.weight for event in withheld) < _SUSPECTED:
            kept.append(replace(post, events=tuple(e for e in post.events if e not in withheld)))
    return kept


def make_batches(
    posts: Sequence[LabelledPost], lengths: Sequence[int], size: int, random: Random
) -> list[list[LabelledPost]]:
    """Random batches of posts with like lengths, which spares most padding."""
    order = random.sample(range(len(posts)), len(posts))
    batches = []
    for start in range(0, len(order), size * _BATCHES_SORTED_TOGETHER):
        group = sorted(order[start : start + size * _BATCHES_SORTED_TOGETHER], key=lengths.__getitem__)
        batches += [[posts[i] for i in group[first : first + size]] for first in range(0, len(group), size)]
    random.shuffle(batches)
    return batches
