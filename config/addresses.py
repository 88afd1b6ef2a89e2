"""Checks the addresses of services, and shows them without their secrets."""

import re
from urllib.parse import urlsplit

_HOST_AND_PORT = re.compile(r"(\[[0-9A-Fa-f:.]+\]|[A-Za-z0-9._-]+):([0-9]{1,5})")


def split_address(address: str) -> tuple[str, int]:
    match = _HOST_AND_PORT.fullmatch(address)
    if not match or int(match[2]) > 65535:
        raise ValueError("it must be HOST:PORT")
    return match[1].strip("[]"), int(match[2])


def check_address(address: str) -> str:
    split_address(address)
    return address


def check_addresses(addresses: str) -> str:
    return ",".join(check_address(address.strip()) for address in addresses.split(","))


def redis_location(url: str) -> str:
    """Where a Redis URL points, without its user, password or options. No error quotes the URL."""
    problem = ValueError(
        "it must be redis://[USER:PASSWORD@]HOST[:PORT][/DB], or rediss:// for TLS; "
        "in a password, write / ? # @ as %2f %3f %23 %40"
    )
    try:
        parts = urlsplit(url)
        _ = parts.port
    except ValueError:
        raise problem from None
    if parts.scheme == "unix" and parts.path and not parts.hostname:
        return f"unix://{parts.path}"
    is_database = re.fullmatch(r"(/[0-9]*)?", parts.path) and "@" not in parts.query + parts.fragment
    if parts.scheme not in ("redis", "rediss") or not parts.hostname or not is_database:
        raise problem
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def webhook_location(url: str) -> str:
    """A webhook's scheme and host. The rest of its URL is its secret, so no error quotes it."""
    problem = ValueError("it must be a URL that starts with https:// or http://, and has no spaces")
    try:
        parts = urlsplit(url)
        _ = parts.port
    except ValueError:
        raise problem from None
    if parts.scheme not in ("http", "https") or not parts.hostname or re.search(r"\s", url):
        raise problem
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
