"""What a source passed over, or had to assume, for the command line to print."""

from collections import Counter
from dataclasses import dataclass, field

_MAX_WARNINGS = 200


@dataclass
class ReadWarning:
    file: str
    line: int | None  # of the first case
    message: str
    count: int = 0

    def __str__(self) -> str:
        place = self.file if self.line is None else f"{self.file}:{self.line}"
        return f"{place}: {self.message}" + (f" ({self.count:,} in all)" if self.count > 1 else "")


@dataclass
class ReadReport:
    name: str
    passed_over: Counter[str] = field(default_factory=Counter)  # records that are neither posts nor errors
    warnings: dict[str, ReadWarning] = field(default_factory=dict)  # the first of each kind

    def warn(self, kind: str, file: str, line: int | None, message: str) -> None:
        if kind not in self.warnings and len(self.warnings) >= _MAX_WARNINGS:
            kind, file, line, message = "more", self.name, None, "further warnings are not shown"
        if kind not in self.warnings:
            self.warnings[kind] = ReadWarning(file, line, message)
        self.warnings[kind].count += 1

    def messages(self) -> list[str]:
        """One line each. Safe to call while another thread reads."""
        lines = [str(warning) for warning in list(self.warnings.values())]
        if counts := [f"{kind}: {count:,}" for kind, count in list(self.passed_over.items())]:
            lines.append(f"{self.name}: passed over {'; '.join(counts)}")
        return lines
