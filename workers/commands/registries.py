"""What the `types` commands share: which registry they mean, and how types are named."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import NamedTuple

import typer

from tidings.config.settings import Settings, SettingsError
from tidings.model import Checkpoint, ModelError
from tidings.model.ontology import nearest
from tidings.pipeline.registry.registry import Log, Registry, Rules
from tidings.pipeline.registry.sqlite_log import SqliteLog
from tidings.workers.commands import options
from tidings.workers.terminal import say


class Opened(NamedTuple):
    settings: Settings
    checkpoint: Checkpoint
    registry: Registry
    in_redis: bool

    def valid(self, arguments: list[str]) -> list[str]:
        return [self.checkpoint.ontology.parse_type(name).name for name in type_names(arguments)]

    def registered(self, arguments: list[str], rules: Rules | None = None) -> list[str]:
        names, rules = type_names(arguments), self.registry.peek().types if rules is None else rules
        for name in names:
            # A registered name is not parsed, so that one left by another model can be removed.
            if name not in rules:
                self.checkpoint.ontology.parse_type(name)
                hint = f"; nearest: {nearest(name, rules)}" if rules else ""
                raise ModelError(f"{name} is not registered{hint}")
        return names

    def edit(self, change: str, apply: Callable[[Rules], Rules]) -> None:
        """Makes the change as one version, and says what it did to each type."""
        before, after = self.registry.edit(change, apply)
        for name in sorted(before.types | after.types):
            old, new = before.types.get(name), after.types.get(name)
            if old != new:
                say(f"{'Added' if old is None else 'Removed' if new is None else 'Changed'} {name}.")
        state = "is at" if after is not before else "was like that already, and stays at"
        say(f"The registry in {self.registry.location} {state} version {after.version}.")


@contextmanager
def open_registry(context: typer.Context) -> Iterator[Opened]:
    """The one in Redis if `redis` is set, unless the flag --state asks for a folder's."""
    settings = options.settings_from(context)
    if context.params["state"] and context.params["redis"]:
        raise SettingsError("give --state for the registry of `run`, or --redis for the workers', not both")
    checkpoint = Checkpoint.open(settings.model)
    in_redis = settings.redis is not None and not context.params["state"]
    log = _redis_log(settings) if in_redis else SqliteLog(settings.state)
    with closing(Registry(log, checkpoint.seen_types)) as registry:
        yield Opened(settings, checkpoint, registry, in_redis)


def type_names(arguments: list[str]) -> list[str]:
    """Single words are one type that was not quoted."""
    if all(len(argument.split()) == 1 for argument in arguments):
        arguments = [" ".join(arguments)]
    return list(dict.fromkeys(" ".join(argument.upper().split()) for argument in arguments))


def _redis_log(settings: Settings) -> Log:
    from tidings.pipeline.redis.server import RedisServer  # slow to import, and a folder does without
    from tidings.pipeline.registry.redis_log import RedisLog

    return RedisLog(RedisServer.from_settings(settings))
