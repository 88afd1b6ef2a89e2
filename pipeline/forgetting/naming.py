"""From what a user types to the post or author that is meant."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

import pyarrow.compute as pc

from tidings.pipeline.errors import InputError
from tidings.pipeline.forgetting.marks import MARKED_FIELDS, marks_from
from tidings.pipeline.parquet import open_events
from tidings.pipeline.sinks.folders import Folder, LocalFolder
from tidings.pipeline.sinks.series import current_files
from tidings.pipeline.sources.ids import exact_id, id_in_link
from tidings.pipeline.state.store import Store

_BLUESKY_LINK = re.compile(r"https?://bsky\.app/profile/([^/?#]+)(?:/post/([^/?#]+))?/?(?:[?#].*)?")
_X_PROFILE = re.compile(r"https?://(?:\w+\.)?(?:twitter|x)\.com/(\w+)/?(?:[?#].*)?")
_MASTODON_LINK = re.compile(r"https?://[^/]+/@[^/]+/([0-9]+)/?")
_NEEDS_DID = (
    "Tidings knows a Bluesky account by its DID, such as did:plc:abc, as in an event's `author` and `url`"
)


def named_post(given: str) -> str:
    """The id, from an id or a link."""
    given = given.strip()
    if (link := _BLUESKY_LINK.fullmatch(given)) and link[2]:
        if not link[1].startswith("did:"):
            raise InputError(f"--post is {given}, but {_NEEDS_DID}")
        return f"at://{link[1]}/app.bsky.feed.post/{link[2]}"
    if link := _MASTODON_LINK.fullmatch(given):
        return link[1]
    if not (post_id := id_in_link(given) or exact_id(given)):
        raise InputError(f"--post is {given!r}, which is empty, or an id that a spreadsheet has rounded")
    return post_id


def named_author(given: str) -> str:
    """The name, from a name or a link to a profile."""
    name = given.strip()
    bluesky = _BLUESKY_LINK.fullmatch(name)
    if link := bluesky or _X_PROFILE.fullmatch(name):
        name = link[1]
    if (bluesky and not name.startswith("did:")) or name.endswith(".bsky.social"):
        raise InputError(f"--author is {given}, but {_NEEDS_DID}")
    if not name.removeprefix("@"):
        raise InputError("--author is empty")
    return name


def stored_identities(post_id: str, store: Store | None, folders: Sequence[Folder]) -> dict[str, str]:
    """The identity and text of each stored post that has this id."""
    found = {}
    if store:
        found = {e.post_identity: e.text for e in store.ledger.unpublished() if e.post_id == post_id}
        folders = [*folders, LocalFolder(store.events_folder)]
    for folder in folders:
        found.update(_in_files(post_id, folder))
    return found


def _in_files(post_id: str, folder: Folder) -> Iterator[tuple[str, str]]:
    for name in current_files(folder.listing()):
        with suppress(FileNotFoundError), folder.open(name) as source, open_events(source, name) as file:
            for rows in file.iter_batches(columns=list(MARKED_FIELDS)):
                for row in rows.filter(pc.equal(rows["post_id"], post_id)).to_pylist():
                    yield marks_from(*(row[field] for field in MARKED_FIELDS))[0], row["text"]
