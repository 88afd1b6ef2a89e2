"""Lets kafka-python use Python's own zstd, which spares the base install a second library of 23 MB."""

import sys
from types import SimpleNamespace

from kafka import codec

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


def provide_zstd() -> None:
    reader = SimpleNamespace(stream_reader=lambda file, read_across_frames: zstd.open(file))
    codec.zstd = SimpleNamespace(ZstdCompressor=lambda: zstd, ZstdDecompressor=lambda: reader)
