"""Tells which platform or tool wrote a record."""

from collections.abc import Iterable
from itertools import zip_longest

import msgspec

from tidings.pipeline.errors import BadRecord
from tidings.pipeline.forgetting.deletions import Deletion, WrittenDeletion
from tidings.pipeline.records import SCHEMA
from tidings.pipeline.sources.fields import storable
from tidings.pipeline.sources.options import ReadOptions
from tidings.pipeline.sources.shapes import bluesky, mastodon, x
from tidings.pipeline.sources.shapes.columns import columns_of
from tidings.pipeline.sources.shapes.drafts import Draft, NotAPost, NoText, Record, records_at

_KEYS_OF_OTHER_SHAPES = frozenset(("schema", "time_us", "referenced_tweets", "__twarc", "account", "record"))
_LISTS_OF_POSTS = ("tweets", "posts", "statuses", "data", "results", "items", "records", "messages")
_FIELDS_OF_A_DELETION = ("mark", "id", "author", "source", "deleted_at")
_WRAPPERS = ("tweet", "post", "data", "_source")


def records_in(record: Record, options: ReadOptions) -> Iterable[Record]:
    """The record itself, or those that it holds if it is a page, a wrapper or a whole table."""
    if isinstance(record.get("text"), str):
        return (record,)
    if x.is_page(record):
        return x.posts_of_page(record)
    return (_unwrapped(item, options) for item in _held(record, options) or [record])


def read_record(record: Record, options: ReadOptions) -> Draft | Deletion | NotAPost:
    if not _KEYS_OF_OTHER_SHAPES.isdisjoint(record) and (found := _read_other_shape(record, options)):
        return found
    columns = columns_of(tuple(record), options)
    if not columns.text and (notice := x.read_notice(record)):
        return notice
    return columns.draft(record)


def _read_other_shape(record: Record, options: ReadOptions) -> Draft | Deletion | NotAPost | None:
    if isinstance(record.get("schema"), str) and record["schema"].strip().isdigit():
        return _read_own(record)
    if bluesky.is_event(record):
        return bluesky.read_event(record)
    if options.text_column:
        return None
    if x.is_v2_post(record):
        return x.read_v2_post(record)
    if mastodon.is_status(record):
        return mastodon.read_status(record)
    return bluesky.read_post_view(record) if bluesky.is_post_view(record) else None


def _has_text(record: Record, options: ReadOptions) -> bool:
    text = columns_of(tuple(record), options).text
    if text and (len(text[0]) > 1 or not isinstance(record[text[0][0]], dict | list)):
        return True
    return bluesky.is_post_view(record) or bluesky.is_event(record)


def _unwrapped(record: Record, options: ReadOptions) -> Record:
    if not _has_text(record, options):
        for key in _WRAPPERS:
            if isinstance(inner := record.get(key), dict) and _has_text(inner, options):
                return inner
    return record


def _held(record: Record, options: ReadOptions) -> list[Record]:
    if not record or _has_text(record, options) or _unwrapped(record, options) is not record:
        return []
    # A post without its text can still have a list of hashtags, each with a `text`.
    columns = columns_of(tuple(record), options)
    keys = [key for key in record if key in _LISTS_OF_POSTS or not (columns.id or columns.date)]
    held = [
        item
        for key in keys
        if (items := records_at(record, key))
        and any(_has_text(_unwrapped(i, options), options) for i in items)
        for item in items
    ]
    return held or _rows_of_data_frame(record, options)


def _rows_of_data_frame(frame: Record, options: ReadOptions) -> list[Record]:
    """The layouts of pandas' `to_json` and `to_dict`: split, by index, and by column."""
    names, rows, values = frame.get("columns"), frame.get("data"), list(frame.values())
    if isinstance(names, list) and isinstance(rows, list) and all(isinstance(row, list) for row in rows):
        return [dict(zip(map(str, names), row, strict=False)) for row in rows]
    has_text_column = bool(columns_of(tuple(frame), options).text)
    if all(isinstance(value, dict) for value in values):
        if has_text_column and all(value.keys() == values[0].keys() for value in values):
            return [{name: column[index] for name, column in frame.items()} for index in values[0]]
        if all(key.isdigit() for key in frame):
            return values
    if has_text_column and len(values) > 1 and all(isinstance(value, list) for value in values):
        return [dict(zip(frame, row, strict=True)) for row in zip_longest(*values)]
    return []


def _read_own(record: Record) -> Draft | Deletion:
    if record["schema"].strip() != str(SCHEMA):
        raise BadRecord(
            f"its schema is {record['schema'][:20]!r}; this version of Tidings reads schema {SCHEMA}"
        )
    if record.get("op") == "delete":
        try:
            fields = {name: storable(record.get(name)) for name in _FIELDS_OF_A_DELETION}
            requested = record.get("requested") in (True, "true")
            return msgspec.convert(fields | {"requested": requested}, WrittenDeletion).checked()
        except msgspec.ValidationError as error:
            raise BadRecord(f"it is not a valid deletion: {error}") from error
    if "text" not in record:
        raise NoText("it has no `text` field")
    return Draft(
        text=storable(record["text"]),
        date=storable(record.get("created_at")),
        precision=storable(record.get("time_precision")),
        has_entities=False,
        verbatim=True,
        is_own=True,
        id=storable(record.get("id")),
        source=storable(record.get("source")),
        author=storable(record.get("author")),
        lang=storable(record.get("lang")),
        url=storable(record.get("url")),
        place=storable(record.get("place")),
        repost_of=storable(record.get("repost_of")),
        original_author=storable(record.get("original_author")),
    )
