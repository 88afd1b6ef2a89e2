"""A folder in S3, or in a store like it that honours `If-None-Match` and `If-Match`, which pyarrow lacks."""

import copy
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import IO

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from tidings.config.settings import SettingsError
from tidings.pipeline.errors import Overtaken, Unavailable
from tidings.pipeline.sinks.folders import Rewrite


class S3Folder:
    """Credentials, region and endpoint come from the usual AWS_* variables and files."""

    def __init__(self, uri: str) -> None:
        self._bucket, _, path = uri.removeprefix("s3://").partition("/")
        if not self._bucket or set(self._bucket) & set(":@") or "?" in path:
            raise SettingsError(
                "--output must be s3://BUCKET/PREFIX; keys and the endpoint go in AWS_* variables"
            )
        self.location = uri
        self._prefix = f"{path.strip('/')}/" if path.strip("/") else ""
        config = Config(connect_timeout=3, read_timeout=30, retries={"total_max_attempts": 2})
        try:
            self._client = boto3.client("s3", config=config)
        except (BotoCoreError, ValueError) as error:
            raise SettingsError(f"{uri}: {error}") from error

    def listing(self, prefix: str = "") -> dict[str, float]:
        with self._errors():
            pages = self._client.get_paginator("list_objects_v2").paginate(
                Bucket=self._bucket, Prefix=self._prefix + prefix, Delimiter="/"
            )
            return {
                item["Key"].removeprefix(self._prefix): item["LastModified"].timestamp()
                for page in pages
                for item in page.get("Contents", [])
            }

    @contextmanager
    def open(self, name: str) -> Iterator[IO[bytes]]:
        with self._download(name) as (local, _):
            yield local

    def create(self, name: str, write: Callable[[IO[bytes]], None]) -> bool:
        with tempfile.TemporaryFile() as draft:
            write(draft)
            draft.seek(0)
            try:
                with self._errors():
                    self._client.put_object(**self._place(name), Body=draft, IfNoneMatch="*")
            except FileExistsError:
                return False
        return True

    def rewrite(self, name: str, write: Rewrite) -> None:
        with self._download(name) as (old, version), tempfile.TemporaryFile() as draft:
            if write(old, draft):
                draft.seek(0)
                try:
                    with self._errors():
                        self._client.put_object(**self._place(name), Body=draft, IfMatch=version)
                except FileExistsError as error:
                    raise Overtaken(f"another process has replaced {name}") from error

    def rewriting(self, *, wait: bool) -> AbstractContextManager[bool]:
        return nullcontext(True)

    def rename(self, name: str, new_name: str) -> None:
        with suppress(FileNotFoundError), self._errors():
            self._client.copy_object(**self._place(new_name), CopySource=self._place(name))
        self.delete(name)

    def delete(self, name: str) -> None:
        with self._errors():
            self._client.delete_object(**self._place(name))

    def within(self, name: str) -> "S3Folder":
        inner = copy.copy(self)
        inner.location, inner._prefix = f"{self.location.rstrip('/')}/{name}", f"{self._prefix}{name}/"
        return inner

    def local_path(self, name: str) -> None:
        return None

    @contextmanager
    def _download(self, name: str) -> Iterator[tuple[IO[bytes], str]]:
        with tempfile.TemporaryFile() as local:
            with self._errors():
                reply = self._client.get_object(**self._place(name))
                shutil.copyfileobj(reply["Body"], local)
            local.seek(0)
            yield local, reply["ETag"]

    def _place(self, name: str) -> dict[str, str]:
        return {"Bucket": self._bucket, "Key": self._prefix + name}

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (BotoCoreError, ClientError) as error:
            code = error.response.get("Error", {}).get("Code") if isinstance(error, ClientError) else None
            if code == "NoSuchKey":
                raise FileNotFoundError(f"{self.location}: {error}") from error
            if code == "PreconditionFailed":
                raise FileExistsError from error
            raise Unavailable(f"{self.location} is not available: {error}") from error
