"""What a user would try instead of training a network."""

import time
from random import Random

import numpy as np

from tidings.model.experiments.keywords import Keywords
from tidings.model.experiments.nli import Entailment
from tidings.model.experiments.task import Task, label
from tidings.model.experiments.trained import Outcome
from tidings.model.network.graphs import MASKED


def keywords(task: Task) -> Outcome:
    lexicon = Keywords(task.train)
    dev, test = (lexicon.scores([post.text for post in posts], task.types) for posts in (task.dev, task.test))
    return Outcome(dev, test)


def nli(task: Task, count: int) -> Outcome:
    """It reads a post once for each type, so it gets only the unseen types, and a sample of their posts."""
    unseen = [place for place, post in enumerate(task.test) if label(post) in task.unseen_types]
    places = sorted(Random(0).sample(unseen, min(count, len(unseen))))
    texts, gold = [task.test[p].text for p in places], task.columns(task.test[p] for p in places)
    seen = len(task.seen_types)
    entailment = Entailment(task.train, task.ontology)
    started = time.process_time()
    scores = np.full((len(places), len(task.types)), MASKED)
    scores[:, seen:] = entailment.scores(texts, task.unseen_types)
    seconds = {"test": round(time.process_time() - started, 3)}
    listed = (seen + entailment.shortlist(texts, task.unseen_types) == gold[:, None]).any(1)
    return Outcome(None, scores, places, {"shortlisted": round(100 * float(listed.mean()), 2)}, seconds)
