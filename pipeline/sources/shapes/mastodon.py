"""Mastodon's statuses, whose text is HTML."""

from html.parser import HTMLParser

from tidings.pipeline.errors import BadRecord
from tidings.pipeline.sources.fields import storable
from tidings.pipeline.sources.shapes.drafts import Draft, NotAPost, Record, string_at

_BREAKS = {"br": "\n", "li": "\n", "p": "\n\n", "blockquote": "\n\n", "pre": "\n\n"}


def is_status(record: Record) -> bool:
    return "content" in record and isinstance(record.get("account"), dict)


def read_status(status: Record) -> Draft | NotAPost:
    original = status["reblog"] if isinstance(status.get("reblog"), dict) else status
    parts = (string_at(original, "spoiler_text"), _as_text(string_at(original, "content") or ""))
    if not any(parts):
        return NotAPost("posts without text")
    return Draft(
        text="\n\n".join(filter(None, parts)),
        id=string_at(status, "id"),
        date=string_at(status, "created_at"),
        source="mastodon",
        author=string_at(status, "account", "acct"),
        lang=string_at(original, "language"),
        url=string_at(status, "url") or string_at(status, "uri"),
        repost_of=None if original is status else string_at(original, "id"),
        original_author=None if original is status else string_at(original, "account", "acct"),
        has_entities=False,
        verbatim=True,
    )


def _as_text(html: str) -> str | None:
    parser = _TextOfHtml()
    try:
        parser.feed(html)
        parser.close()
    except (AssertionError, ValueError) as error:  # how html.parser refuses `<![` and endless numbers
        raise BadRecord("its `content` is not valid HTML") from error
    return storable("".join(parser.parts).strip())


class _TextOfHtml(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self.parts.append(_BREAKS.get(tag, ""))

    def handle_data(self, data: str) -> None:
        self.parts.append(data)
