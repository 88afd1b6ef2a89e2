"""Reads one JSON message, such as a Kafka record, as leniently as a line of a file."""

from tidings.pipeline.errors import BadRecord
from tidings.pipeline.forgetting.deletions import Deletion
from tidings.pipeline.records import Post
from tidings.pipeline.sources.dates import parse_time
from tidings.pipeline.sources.formats.json_lines import parse_line
from tidings.pipeline.sources.options import ReadOptions
from tidings.pipeline.sources.posts import PostMaker
from tidings.pipeline.sources.shapes.drafts import Draft, NotAPost, Record
from tidings.pipeline.sources.shapes.recognise import read_record, records_in

_OPTIONS = ReadOptions()


def read_message(text: str, max_post_chars: int) -> Post | Deletion:
    """Raises a BadRecord unless the text is exactly one post or deletion."""
    records: list[Record] = []
    for _, content in parse_line(text):
        if isinstance(content, str):
            raise BadRecord(content)
        if content.get("op") not in (None, "delete"):
            raise BadRecord(f"its op is {content['op']!r:.40}, which this version of Tidings does not know")
        if content.get("op") and "schema" not in content:
            raise BadRecord("its op is 'delete', but it lacks the version number that a deletion has")
        records += records_in(content, _OPTIONS)
    if len(records) != 1:
        raise BadRecord(f"it holds {len(records)} JSON objects, not one")
    found = read_record(records[0], _OPTIONS)
    if isinstance(found, NotAPost):
        raise BadRecord(f"it is not a post ({found.kind})")
    if not isinstance(found, Draft):
        return found
    post = PostMaker(max_post_chars, lambda kind, message: None, None, lambda: None).make(found)
    if found.date and post.created_at is None:
        parse_time(found.date)  # raises the reason, since there is nobody here to warn
    return post
