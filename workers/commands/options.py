"""The flags that commands share. Each is None unless given, so that other sources of the setting count."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

if TYPE_CHECKING:
    from tidings.config.settings import Settings

FILES_HELP = (
    "Files or folders of posts: JSON, CSV, parquet, xlsx or text, packed or not; - is standard input."
)

Files = Annotated[list[str], Argument(metavar="FILE", help=FILES_HELP)]
Json = Annotated[bool, Option("--json", help="Print JSON Lines.")]

Config = Annotated[
    Path | None, Option(metavar="FILE", help="TOML settings. Default: ./tidings.toml, if any.")
]
State = Annotated[Path | None, Option(metavar="DIR", help="The state folder. Default: ./tidings-state.")]
Model = Annotated[Path | None, Option(metavar="DIR", help="A checkpoint. Default: the shipped model.")]
Threads = Annotated[int | None, Option(metavar="N", help="CPU threads for the model.")]
Device = Annotated[str | None, Option(metavar="auto|cpu|cuda", help="Where the model runs.")]
FirstStage = Annotated[bool | None, Option(help="Skip posts that a cheap first look finds eventless.")]
Int8 = Annotated[bool | None, Option(help="Use 8-bit arithmetic on a CPU.")]
Threshold = Annotated[
    float | None, Option(metavar="P", help="The lowest score to keep, 0 to 1. Default: the model's own.")
]
AllTypes = Annotated[bool | None, Option(help="Detect every valid composition, registered or not.")]
IncludeNotActual = Annotated[bool | None, Option(help="Keep wishes, plans, denials and questions too.")]
DetectLanguages = Annotated[
    str | None, Option(metavar="CODES|all", help="Skip posts marked as another language. Default: en.")
]
BatchSize = Annotated[int | None, Option(metavar="N", help="Posts given to the model at a time.")]
MaxPostChars = Annotated[int | None, Option(metavar="N", help="Set aside a post with a longer text.")]
MaxRecordChars = Annotated[int | None, Option(metavar="N", help="Set aside a longer line or row.")]
EventsPerFile = Annotated[int | None, Option(metavar="N", help="Write a parquet file once this many wait.")]
PublishSeconds = Annotated[
    float | None, Option(metavar="S", help="Write waiting events to parquet at least this often.")
]


def checkpoint_folder(given: Path) -> Path:
    """The word `shipped` names the bundled model, unless a folder here has that name."""
    from tidings.model.checkpoint import SHIPPED

    return SHIPPED if given == Path("shipped") and not given.exists() else given.expanduser()


def given_flags(context: typer.Context) -> dict[str, Any]:
    """A flag that can be repeated is empty, rather than None, when it is not given."""
    return {name: value for name, value in context.params.items() if value not in (None, (), [])}


def settings_from(context: typer.Context) -> "Settings":
    """The command's settings. Any of its parameters that is named like a setting is that setting's flag."""
    from tidings.config.settings import Settings, load_settings

    flags = {name: value for name, value in given_flags(context).items() if name in Settings.model_fields}
    config = context.params.get("config")
    return load_settings(Path(config) if config else None, **flags)
