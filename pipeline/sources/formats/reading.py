"""What every format needs to know about the file that it reads."""

from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from tidings.pipeline.errors import InputError
from tidings.pipeline.sources.fields import replace_surrogates
from tidings.pipeline.sources.formats.opening import Input
from tidings.pipeline.sources.limits import MAX_PACKING_DEPTH, Limits
from tidings.pipeline.sources.options import ReadOptions
from tidings.pipeline.sources.report import ReadReport

_ALWAYS_UNPACKED = 16 * 2**20


class OverLimit(InputError):
    """Refuses a whole archive, not only the file in it."""


@dataclass(frozen=True)
class Reading:
    name: str
    limits: Limits
    options: ReadOptions
    report: ReadReport
    input: Input
    named: bool = True
    depth: int = 0

    @property
    def suffixes(self) -> list[str]:
        return PurePosixPath(self.name.lower()).suffixes

    def refusal(self, reason: str) -> InputError:
        return InputError(replace_surrogates(f"{self.name}: {reason}"))

    def warn(self, kind: str, message: str, line: int | None = None) -> None:
        self.report.warn(kind, self.name, line, replace_surrogates(message))

    def unpacked(self, member: str | None = None) -> "Reading":
        """The same, one layer further in."""
        if self.depth >= MAX_PACKING_DEPTH:
            raise OverLimit(f"{self.name}: it is packed more than {MAX_PACKING_DEPTH} layers deep")
        if member is None:
            return replace(self, depth=self.depth + 1)
        return replace(
            self, name=replace_surrogates(f"{self.name}/{member}"), named=False, depth=self.depth + 1
        )

    def count_unpacked(self, size: int) -> None:
        self.input.bytes_unpacked += size
        self.check_expansion(self.input.size or self.input.bytes_read, self.input.bytes_unpacked)

    def check_expansion(self, packed: int, unpacked: int) -> None:
        if unpacked > _ALWAYS_UNPACKED + self.limits.max_expansion * packed:
            raise OverLimit(
                f"{self.name}: it unpacks to over {self.limits.max_expansion:,} times its size, "
                "far more than posts do (--max-expansion)"
            )
