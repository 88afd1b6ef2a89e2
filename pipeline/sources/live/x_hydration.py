"""Fetches the posts of files of ids, which is how public collections of tweets are shared."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import msgspec

from tidings.pipeline.forgetting.deletions import Deletion
from tidings.pipeline.records import SetAside
from tidings.pipeline.sources.id_files import IdFile, PostId, open_id_files
from tidings.pipeline.sources.interpreter import as_raw
from tidings.pipeline.sources.limits import Limits
from tidings.pipeline.sources.live.source import SourceError
from tidings.pipeline.sources.live.x_api import FIELDS, XAccess, XSource, describe
from tidings.pipeline.sources.options import ReadOptions
from tidings.pipeline.sources.rows import Row
from tidings.pipeline.sources.shapes.drafts import Record, records_at, string_at
from tidings.pipeline.sources.shapes.x import posts_of_page

_IDS_A_REQUEST = 100


@dataclass(frozen=True)
class HydrationOptions:
    paths: Sequence[str | Path]  # files or folders
    id_column: str | None = None
    max_posts: int | None = None


class XHydration(XSource):
    """Its cursor counts the records done in each file. A file is known by its name and its first record."""

    cursor_name = "x-hydration"

    def __init__(
        self, access: XAccess, options: HydrationOptions, limits: Limits, cursor: str | None = None
    ) -> None:
        super().__init__(access, limits, cursor, options.max_posts)
        self._files = open_id_files(
            options.paths, limits, ReadOptions(id_column=options.id_column), self.report
        )
        try:
            self._done = msgspec.json.decode(cursor or "{}", type=dict[str, int])
        except msgspec.DecodeError as error:
            raise SourceError(f"x: the saved cursor {cursor!r:.40} is not one of a hydration") from error

    def _produce(self) -> None:
        with self._client.session:
            for file in self._files:
                if self._wants_more:
                    self._hydrate(file)

    def _hydrate(self, file: IdFile) -> None:
        records = iter(file)
        if (first := next(records, None)) is None:
            return
        key = f"{Path(file.name).name} {first.id if isinstance(first, PostId) else first.raw[:40]}"
        if done := self._done.get(key, 0):
            self.report.passed_over["ids done in an earlier run"] += done
        remaining = itertools.islice(itertools.chain([first], records), done, None)
        while self._wants_more:
            chunk = list(itertools.islice(remaining, min(self._posts_left or _IDS_A_REQUEST, _IDS_A_REQUEST)))
            if not chunk or not self._look_up({it.id: it for it in chunk if isinstance(it, PostId)}):
                return
            for record in chunk:
                if isinstance(record, SetAside):
                    self._emit(record)
            self._done[key] = self._done.get(key, 0) + len(chunk)
            self._checkpoint(msgspec.json.encode(self._done).decode())

    def _look_up(self, wanted: dict[str, PostId]) -> bool:
        """Accounts for every id. False if stopped before X answered."""
        if not wanted:
            return True
        request = partial(self._client.get_tweets, list(wanted), **FIELDS)
        reply = self._call(request, usable=_answers_for_ids)
        if reply is None:
            return False
        posts = {string_at(post, "id"): post for post in posts_of_page(reply)}
        errors = {_id_of(error): error for error in records_at(reply, "errors")}
        for post_id, place in wanted.items():
            if post := posts.get(post_id):
                for item in self._interpreter.items(Row(place.file, place.line, as_raw(post), post)):
                    self._emit(item)
            else:
                self._account_for(place, errors.get(post_id, {}))
        return True

    def _account_for(self, missing: PostId, error: Record) -> None:
        kind = string_at(error, "type") or ""
        if kind.endswith("resource-not-found") or error.get("title") == "Not Found Error":
            self.report.passed_over["ids of deleted posts"] += 1
            self._emit(Deletion.of_post(missing.id, "x"))
        elif kind.endswith(("not-authorized-for-resource", "resource-unavailable")):
            self.report.passed_over["ids of protected or suspended accounts' posts"] += 1
        else:
            reason = f"X sent no post for this id ({describe(error) or 'and no reason'})"
            self._emit(SetAside(file=missing.file, line=missing.line, reason=reason, raw=missing.id))


def _id_of(error: Record) -> str | None:
    is_about_post = error.get("resource_type", "tweet") in ("tweet", "post")
    return (string_at(error, "resource_id") or string_at(error, "value")) if is_about_post else None


def _answers_for_ids(reply: Record) -> bool:
    return "data" in reply or any(map(_id_of, records_at(reply, "errors")))
