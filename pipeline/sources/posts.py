"""Finishes a draft: settles its id, its time and its platform, and warns of what had to be assumed."""

import unicodedata
from collections.abc import Callable
from datetime import datetime, timedelta

from tidings.pipeline.errors import BadRecord
from tidings.pipeline.records import Post, digest
from tidings.pipeline.sources.dates import AmbiguousDate, Time, assumption_in, parse_time
from tidings.pipeline.sources.fields import from_bytes_literal, post_text
from tidings.pipeline.sources.ids import ZeroedIds, exact_id, id_in_link, keeps_its_time, time_in_id
from tidings.pipeline.sources.options import DateOrder
from tidings.pipeline.sources.shapes.drafts import Draft

Warn = Callable[[str, str], None]  # takes the kind of warning, and its message

# Wide enough for a date without its time, in any zone.
_SAME_TIME = timedelta(hours=38)
_LINK = "https://x.com/i/web/status/"


class PostMaker:
    """Serves one file, since the rest of a file tells how to read its ids and dates."""

    def __init__(
        self,
        max_post_chars: int,
        warn: Warn,
        given_order: DateOrder | None,
        find_order: Callable[[], DateOrder | None],
    ) -> None:
        self._max_post_chars = max_post_chars
        self._warn = warn
        self._given_order = given_order
        self._find_order = find_order
        self._zeroed_ids = ZeroedIds()

    def make(self, draft: Draft) -> Post:
        text = self._text(draft)
        post_id, is_exact = (draft.id, True) if draft.verbatim else self._id(draft)
        may_be_of_x = not draft.is_own and draft.source in (None, "x")
        id_time = time_in_id(post_id) if may_be_of_x and (is_exact or keeps_its_time(post_id)) else None
        time = self._time(draft, id_time)
        source = draft.source or "file"
        if not is_exact and source == "x":
            source = "file"  # so that the identity includes the text
        elif is_exact and draft.source is None and may_be_of_x and _shows_x(draft, post_id, id_time, time):
            source = "x"
        if draft.remark:
            self._warn(draft.remark, draft.remark)
        return Post(
            id=post_id or _made_up_id(draft, text, time),
            text=text,
            created_at=time.utc if time else None,
            time_precision="day" if time and "day" in (draft.precision, time.precision) else "second",
            source=source,
            author=draft.author,
            lang=draft.lang,
            url=draft.url or (f"{_LINK}{post_id}" if id_time and source == draft.source else None),
            place=draft.place,
            repost_of=self._original(draft) if draft.repost_of else None,
            original_author=draft.original_author,
        )

    def _text(self, draft: Draft) -> str:
        text = draft.text or ""
        if text.startswith("b") and not draft.verbatim and (decoded := from_bytes_literal(text)):
            self._warn("bytes", "the text was saved as Python's b'...', and has been decoded")
            text = decoded
        return post_text(text, has_entities=draft.has_entities, max_chars=self._max_post_chars)

    def _id(self, draft: Draft) -> tuple[str | None, bool]:
        if draft.id is None:
            return id_in_link(draft.url), True
        post_id = exact_id(draft.id)
        if post_id and not self._zeroed_ids.is_rounded(post_id):
            return post_id, True
        if in_link := id_in_link(draft.url):
            if in_link != post_id:
                self._warn("id from link", f"the id {draft.id} has been rounded, so the link's id was used")
            return in_link, True
        self._warn(
            "rounded id",
            f"the id {draft.id} looks rounded by a spreadsheet, so its post is told apart by its text; "
            "to keep ids whole, import their column as text",
        )
        return post_id, False

    def _original(self, draft: Draft) -> str | None:
        post_id = draft.repost_of if draft.verbatim else exact_id(draft.repost_of or "")
        if post_id is None:
            self._warn(
                "rounded original", f"the original's id {draft.repost_of} is rounded, and was left out"
            )
        return post_id

    def _time(self, draft: Draft, id_time: datetime | None) -> Time | None:
        from_id = Time(id_time, "second") if id_time else None
        if draft.date is None or (draft.local_time and from_id):
            if from_id and draft.source is None:
                self._warn("time from id", "there is no date, so the id was read as X's, which holds one")
            elif not from_id and draft.unused_date:
                self._warn("no date", f"is the date in `{draft.unused_date[:80]}`? (--date-column)")
            return from_id
        try:
            time = parse_time(draft.date, self._given_order)
        except AmbiguousDate as ambiguity:
            return self._settle(ambiguity, draft, from_id)
        except BadRecord as error:
            if from_id and draft.source == "x":
                self._warn("date replaced", f"the time was taken from the id, since {error}")
                return from_id
            if not draft.may_not_be_a_date:
                raise
            self._warn("date dropped", f"the post has no time, since {error}")
            return None
        self._mention_assumption(draft.date)
        return time

    def _settle(self, ambiguity: AmbiguousDate, draft: Draft, from_id: Time | None) -> Time | None:
        for reading in ambiguity.readings.values():
            if from_id and abs(reading.utc - from_id.utc) < _SAME_TIME:
                return reading
        if order := self._find_order():
            self._mention_assumption(draft.date or "")
            return ambiguity.readings[order]
        self._warn("date order", f"{ambiguity}; until then such posts have no time")
        return None

    def _mention_assumption(self, date: str) -> None:
        if assumption := assumption_in(date, self._given_order):
            self._warn("date assumption", assumption)


def _shows_x(draft: Draft, post_id: str | None, id_time: datetime | None, time: Time | None) -> bool:
    """Whether the record's own date or link bears out that its id is X's."""
    if draft.date and id_time and time and abs(time.utc - id_time) < _SAME_TIME:
        return True
    return draft.id is not None and post_id is not None and id_in_link(draft.url) == post_id


def _made_up_id(draft: Draft, text: str, time: Time | None) -> str:
    when = time.utc.isoformat() if time else draft.date or ""
    rounded_id = [draft.id] if draft.id else []
    return "t" + digest(unicodedata.normalize("NFC", text), when, draft.author or "", *rounded_id)[:20]
