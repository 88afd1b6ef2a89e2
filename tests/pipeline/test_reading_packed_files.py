"""Compression, archives, folders and pipes."""

import bz2
import gzip
import json
import lzma
import os
import sys
import threading
import tracemalloc
from contextlib import suppress

import pytest
from exports import POSTS_OF_X, TEXT, as_csv, as_lines, as_tar, as_zip
from reading import LIMITS, read, read_file

from tidings.pipeline.errors import InputError
from tidings.pipeline.sources.files import PostFile
from tidings.pipeline.sources.folders import open_files
from tidings.pipeline.sources.limits import Limits

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

COMPRESSIONS = {"gzip": gzip.compress, "bzip2": bz2.compress, "xz": lzma.compress, "zstd": zstd.compress}
PACKINGS = COMPRESSIONS | {
    "zip": lambda content: as_zip(
        {"folder/posts": content, "__MACOSX/._posts": b"\0\5", "README.txt": b"Hi"}
    ),
    "tar.gz": lambda content: gzip.compress(as_tar({"./posts": content})),
}
KINDS = ["Hydrator", "snscrape", "JSON array", "parquet", "xlsx"]


def read_pipe(folder, content: bytes):
    def write() -> None:
        with suppress(BrokenPipeError):
            (folder / "pipe").write_bytes(content)

    os.mkfifo(folder / "pipe")
    threading.Thread(target=write, daemon=True).start()
    return read_file(PostFile(folder / "pipe", LIMITS))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("packing", PACKINGS)
def test_any_format_in_any_packing_from_a_file_or_a_pipe(packing, kind, tmp_path):
    packed = PACKINGS[packing](POSTS_OF_X[kind])
    assert read(packed).texts == read_pipe(tmp_path, packed).texts == [TEXT]


def test_a_pipe_settles_its_dates_from_the_rows_that_follow(tmp_path):
    found = read_pipe(tmp_path, b"date,text\n03/04/2020,a\n04/04/2020,b\n25/04/2020,c\n")
    assert [(post.created_at.month, post.text) for post in found.posts] == [(4, "a"), (4, "b"), (4, "c")]


@pytest.mark.parametrize("compression", COMPRESSIONS)
def test_joined_parts_are_all_read_and_a_cut_one_is_reported(compression):
    part = COMPRESSIONS[compression](as_lines({"text": "a"}))
    found = read(part + part + part[:12])
    assert found.texts == ["a", "a"]
    assert ["cut short" in record.reason for record in found.set_aside] == [True]


def test_a_bomb_is_refused_and_the_limit_can_be_raised():
    bomb = zstd.compress(b'{"text": "a"}\n' + b"x" * 20 * 2**20)
    for content in (bomb, as_zip({"a": b"text\nfine", "b": bomb}), as_zip({"a": b"\n" * 30 * 2**20})):
        with pytest.raises(InputError, match="--max-expansion"):
            read(content)
    assert read(bomb, limits=Limits(100, 1000, max_expansion=10**6)).texts == ["a"]


def test_endless_packing_is_refused():
    content = b"text\na"
    for _ in range(5):
        content = gzip.compress(content)
    with pytest.raises(InputError, match="layers deep"):
        read(content)


def test_of_an_accounts_archive_only_the_posts_are_read():
    private = b'window.YTD.direct_messages.part0 = [{"text": "private"}]'
    members = {
        "data/account.js": b"",
        "data/direct-messages.js": private,
        "assets/a.json": b'{"text": "Menu"}',
    }
    found = read(as_zip(members | {"data/tweets.js": POSTS_OF_X["account archive"]}))
    assert (found.texts, found.messages) == ([TEXT], "")


def test_an_archive_names_the_files_that_it_skips():
    found = read(as_zip({"b.csv": b'text\nb\n"cut', "a.csv": b"text\na", "sums.csv": b"day,sum\n1,2"}))
    assert found.texts == ["a", "b"]
    assert found.set_aside[0].file.endswith("input/b.csv")
    assert "skipped" in found.messages and "input/sums.csv" in found.messages
    with pytest.raises(InputError, match="no file in this archive holds posts"):
        read(as_zip({"sums.csv": b"day,sum\n1,2"}))


def test_a_folder_gives_its_files_of_posts_in_order(tmp_path):
    contents = {
        "b/2.csv": "text\nb",
        "a.txt": "a",
        "LICENSE.txt": "MIT",
        ".git/x": "text\nx",
        "c/run.py": "pass",
    }
    for name, content in contents.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(content)
    files, (skipped,) = open_files([tmp_path], LIMITS)
    assert [read_file(file).texts for file in files] == [["a"], ["b"]]
    assert "run.py" in skipped
    assert [file.bytes_read for file in files] == [file.size for file in files]
    with pytest.raises(InputError, match=r"no file in this folder holds posts.*run\.py"):
        open_files([tmp_path / "c"], LIMITS)


@pytest.mark.parametrize("save", [as_lines, as_csv, lambda *records: json.dumps(records).encode()])
def test_memory_does_not_grow_with_the_file(save, tmp_path):
    def peak(count: int) -> int:
        (tmp_path / "input").write_bytes(save(*({"id": n, "text": "word " * 400} for n in range(count))))
        tracemalloc.start()
        try:
            assert sum(1 for _ in PostFile(tmp_path / "input", LIMITS)) == count
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(4000) < peak(400) * 1.5
