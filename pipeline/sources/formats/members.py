"""Chooses which files of a folder or an archive to read."""

import re
from collections.abc import Sequence

_CLUTTER = re.compile(r"\.[^.].*|__MACOSX|~\$.*")
_NOT_DATA = re.compile(
    r"(readme|licen[cs]e|copying|changelog|requirements)(\.\w+)?|.*\.(jpe?g|png|gif|webp|svg|mp[34]|mov)",
    re.I,
)
_POSTS_OF_ACCOUNT = re.compile(r"(.*/)?data/tweets?(-part\d+)?\.js")


def is_clutter(name: str) -> bool:
    return bool(_CLUTTER.fullmatch(name))


def may_be_data(path: str) -> bool:
    parts = path.split("/")
    return not any(map(is_clutter, parts)) and not _NOT_DATA.fullmatch(parts[-1])


def worth_reading(paths: Sequence[str]) -> list[str]:
    """Of an X account's archive, only its posts: the rest includes private messages."""
    archives = tuple(match[1] or "" for path in paths if (match := _POSTS_OF_ACCOUNT.fullmatch(path)))
    roots = tuple(root for root in archives if f"{root}data/account.js" in paths)
    inside = tuple(root + folder for root in roots for folder in ("data/", "assets/", "Your archive"))
    return [
        path
        for path in paths
        if may_be_data(path) and (not path.startswith(inside) or _POSTS_OF_ACCOUNT.fullmatch(path))
    ]
