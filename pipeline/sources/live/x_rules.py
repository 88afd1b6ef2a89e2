"""Works out how to bring the rules on X's server into step with the settings."""

from collections.abc import Sequence
from typing import NamedTuple

from tidings.pipeline.sources.live.source import SourceError
from tidings.pipeline.sources.live.x_api import describe
from tidings.pipeline.sources.shapes.drafts import Record, records_at, string_at

TAG = "tidings"


class RuleChanges(NamedTuple):
    add: list[str]
    delete: dict[str, str]  # by id
    foreign: list[str]  # another program's, which stay


def rule_changes(on_server: Record, wanted: Sequence[str], remove_foreign: bool) -> RuleChanges:
    rules = records_at(on_server, "data")
    present = {string_at(rule, "value") for rule in rules}
    changes = RuleChanges([value for value in dict.fromkeys(wanted) if value not in present], {}, [])
    for rule in rules:
        value = string_at(rule, "value") or ""
        if value in wanted:
            continue
        if remove_foreign or rule.get("tag") == TAG:
            changes.delete[string_at(rule, "id") or ""] = value
        else:
            changes.foreign.append(value)
    return changes


def check_accepted(reply: Record) -> None:
    """X refuses a rule inside a reply of 200. A duplicate means that an earlier try got through."""
    errors = [error for error in records_at(reply, "errors") if error.get("title") != "DuplicateRule"]
    if errors:
        raise SourceError(f"x: X refused a change to the rules: {describe({'errors': errors})}")
