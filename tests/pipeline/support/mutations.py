"""Damages a file at random: its bytes, or the structure of its JSON."""

import json
import random
from contextlib import suppress

_PIECES = [
    *(bytes([byte]) for byte in b'"{}[],;:\t\n\r\0\\ \xff\xe9'),
    *(
        b"\xf0\x9f",
        b"\xed\xa0\xbd",
        b"\xef\xbb\xbf",
        b"\\ud83d",
        b"&#0;",
        b"&#xd800;",
        b"<![",
        b"text",
        b"sep=;\n",
    ),
    *(b"[" * 2000, b"9" * 5000, b'"\n' * 50, b"1e999", "²٣".encode()),
]
_VALUES = [
    *(
        None,
        True,
        -1,
        1.26e18,
        10**30,
        [],
        {},
        [[]],
        [{}],
        {"id": {}},
        {"text": []},
        "",
        "\0",
        "\ud83d",
        "²" * 19,
    ),
    *("03/04/20", "31/12/9999 23:59 -2359", "0001-01-01T00:00+05:00", "Mar 99999999999", "1E+99", "9" * 5000),
]


def mutate(content: bytes, others: list[bytes], chance: random.Random) -> bytes:
    if chance.random() < 0.5:
        with suppress(ValueError, RecursionError):
            return json.dumps(_reshape(json.loads(content), chance), indent=chance.choice([None, 1])).encode()
    for _ in range(chance.randint(1, 4)):
        start = chance.randint(0, len(content))
        end = chance.choice([start, start, start + 1, start + 1, start + chance.randint(2, 40), len(content)])
        other = chance.choice(others)
        piece = chance.choice(
            [b"", chance.randbytes(1), chance.choice(_PIECES), other[chance.randrange(40) :]]
        )
        content = content[:start] + piece + content[end:]
    return content


def _reshape(value: object, chance: random.Random) -> object:
    if chance.random() < 0.08:
        return chance.choice(_VALUES)
    if isinstance(value, dict):
        return {key: _reshape(item, chance) for key, item in value.items() if chance.random() > 0.05}
    if isinstance(value, list):
        return [_reshape(item, chance) for item in value * chance.choice([1, 1, 2])]
    return value
