"""What the commands that use a registry share: which one they mean, and how types are named."""

from collections.abc import Callable, Collection, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import typer

from tidings.config.settings import Settings, SettingsError
from tidings.model import Checkpoint, Detector, ModelError
from tidings.model.ontology import nearest
from tidings.pipeline.patterns import Pattern
from tidings.pipeline.registry.models import checkpoint_in_use
from tidings.pipeline.registry.registry import Log, Registry, Rules
from tidings.pipeline.registry.revisions import Revision
from tidings.pipeline.registry.sqlite_log import SqliteLog
from tidings.pipeline.registry.teaching import COST
from tidings.pipeline.registry.vocabulary import Vocabulary, used_by
from tidings.workers.commands import options
from tidings.workers.terminal import counted, say

if TYPE_CHECKING:
    from tidings.pipeline.redis.server import RedisServer

_MOST_NAMED = 10


@dataclass
class Opened:
    settings: Settings
    own: Checkpoint
    checkpoint: Checkpoint  # the registry's, unless the flag --model names one
    registry: Registry
    server: "RedisServer | None"  # None if the registry is in a folder

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary.of(self.checkpoint, self.registry.peek().concepts)

    @cached_property
    def detector(self) -> Detector:
        from tidings.workers.models import load_detector  # slow to import

        return load_detector(self.checkpoint, self.settings)

    def valid(self, arguments: list[str]) -> list[str]:
        """The types that the arguments name or match."""
        ontology = self.vocabulary.ontology
        return [
            name
            for given in type_names(arguments)
            for name in self._matching(given, ontology.types, "valid") or [ontology.parse_type(given).name]
        ]

    def registered(self, arguments: list[str], rules: Rules | None = None) -> list[str]:
        rules = self.registry.peek().types if rules is None else rules
        names = [
            n
            for given in type_names(arguments)
            for n in self._matching(given, rules, "registered") or [given]
        ]
        for name in names:
            # A registered name is not parsed, so that one left by another model can be removed.
            if name not in rules:
                self.vocabulary.ontology.parse_type(name)
                hint = f"; nearest: {nearest(name, rules)}" if rules else ""
                raise ModelError(f"{name} is not registered{hint}")
        return names

    def edit(self, change: str, apply: Callable[[Rules], Rules]) -> None:
        """Makes the change as one version."""
        self.report(*self.registry.edit(change, apply))

    def report(self, before: Revision, after: Revision) -> None:
        """Says what a change did to each concept and type."""
        for name in before.concepts | after.concepts:
            if verb := _verb(before.concepts.get(name), after.concepts.get(name)):
                say(f"{verb} the concept {name}.")
        verbs = {
            n: _verb(before.types.get(n), after.types.get(n)) for n in sorted(before.types | after.types)
        }
        for verb in ("Added", "Changed", "Removed"):
            names = [name for name in verbs if verbs[name] == verb]
            for name in names if len(names) <= _MOST_NAMED else [counted(len(names), "type")]:
                say(f"{verb} {name}.")
        state = "is at" if after is not before else "was like that already, and stays at"
        say(f"The registry in {self.registry.location} {state} version {after.version}.")
        if _uses_taught(after) and not _uses_taught(before):
            say(COST)

    def _matching(self, given: str, names: Collection[str], adjective: str) -> list[str]:
        """Empty if it is not a pattern."""
        if "*" not in given:
            return []
        if matches := list(filter(Pattern(given).matches, names)):
            return matches
        concepts = self.vocabulary.ontology.concepts
        unknown = [word for word in given.split() if word != "*" and word not in concepts]
        hint = (
            f": unknown concept {unknown[0]!r}; nearest: {nearest(unknown[0], concepts)}" if unknown else ""
        )
        raise ModelError(f"no {adjective} type matches {given}{hint}")


@contextmanager
def open_registry(context: typer.Context) -> Iterator[Opened]:
    """The one in Redis if `redis` is set, unless the flag --state asks for a folder's."""
    settings, flags = options.settings_from(context), options.given_flags(context)
    if "state" in flags and "redis" in flags:
        raise SettingsError("give --state for the registry of `run`, or --redis for the workers', not both")
    own, server = Checkpoint.open(settings.model), None
    log: Log = SqliteLog(settings.state)
    if settings.redis is not None and "state" not in flags:
        from tidings.pipeline.redis.server import RedisServer  # slow to import, and a folder does without
        from tidings.pipeline.registry.redis_log import RedisLog

        log = RedisLog(server := RedisServer.from_settings(settings))
    with closing(Registry(log, own.seen_types)) as registry:
        checkpoint = own if "model" in flags else checkpoint_in_use(registry.peek(), own)
        yield Opened(settings, own, checkpoint, registry, server)


def type_names(arguments: list[str]) -> list[str]:
    """Single words are one type that was not quoted."""
    if all(len(argument.split()) == 1 for argument in arguments):
        arguments = [" ".join(arguments)]
    return list(dict.fromkeys(" ".join(argument.upper().split()) for argument in arguments))


def _verb(old: object, new: object) -> str | None:
    return None if old == new else "Added" if old is None else "Removed" if new is None else "Changed"


def _uses_taught(revision: Revision) -> bool:
    return bool(used_by(revision.snapshot().types or (), revision.concepts))
