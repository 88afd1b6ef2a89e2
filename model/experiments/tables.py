"""Markdown tables, made from records. A table leaves out the experiments that have not been run."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from tidings.model.experiments import bootstrap
from tidings.model.experiments.catalogue import BASELINES, EXPERIMENTS, PRESETS, SWEEPS
from tidings.model.experiments.published import PUBLISHED
from tidings.model.experiments.records import Record

Records = Mapping[str, Record]
Rows = Iterator[Sequence[str]]  # the first is the header

_CELLS = {
    "Conventional: unseen": ("conventional", "unseen"),
    "seen": ("conventional", "seen"),
    "Generalised: unseen": ("generalised", "unseen"),
    "seen ": ("generalised", "seen"),  # the space only keeps the keys apart
    "overall": ("generalised", "overall"),
}
_CONVENTIONAL = dict(list(_CELLS.items())[:2])


def _sizes(records: Records) -> Rows:
    whole = [r for r in records.values() if r.dev and not r.settings["withheld_share"]]
    if whole:
        yield list(whole[0].sizes)
        yield [f"{count:,}" for count in whole[0].sizes.values()]


def _comparison(records: Records) -> Rows:
    yield ["System", *_CELLS]
    for record in _compared(records):
        yield [f"`{record.name}`", *(_accuracy(record.right(*cell)) for cell in _CELLS.values())]


def _margins(records: Records) -> Rows:
    """Each column's rival is the best there on test, which can only understate a margin."""
    yield ["Over the best baseline", *_CELLS]
    rivals = _named(records, [*BASELINES, "keywords"])
    for record in _named(records, PRESETS) if rivals else ():
        row = [f"`{record.name}`"]
        for cell in _CELLS.values():
            rival = max(rivals, key=lambda r: r.right(*cell).mean())
            row.append(f"{_margin(record, rival, cell)} `{rival.name}`")
        yield row


def _macro(records: Records) -> Rows:
    yield ["Macro precision / recall / F1", *_CELLS]
    for record in _compared(records):
        yield [f"`{record.name}`", *(_macro_cell(record, " ".join(cell)) for cell in _CELLS.values())]


def _errors(records: Records) -> Rows:
    yield [
        "System",
        "Generalised macro P / R / F1",
        "Detection errors",
        "Selection errors",
        "Tagger P / R / F1",
    ]
    for record in _compared(records):
        counts = (str(record.test[f"{kind} errors"]) for kind in ("detection", "selection"))
        tagger = _macro_cell(record, "tagger") if "tagger F1" in record.test else ""
        yield [f"`{record.name}`", _macro_cell(record, "generalised overall"), *counts, tagger]


def _frozen(records: Records) -> Rows:
    yield ["Frozen encoder", "Rate chosen", "Dev", *_CONVENTIONAL]
    for record in _group(records, "frozen"):
        system, rate = record.settings["system"], record.settings["learning_rate"]
        yield [f"`{system}`", str(rate), _dev(record), *_conventional(record)]


def _variants(system: str, records: Records) -> Rows:
    """The whole system, and then each variant's margin over it."""
    yield ["Variant", "Dev", *_CONVENTIONAL, "ms a post"]
    if whole := records.get(f"frozen/{system}"):
        yield [f"`{whole.name}`", _dev(whole), *_conventional(whole), _cost(whole)]
        for record in _named(records, (name for name in EXPERIMENTS if name.startswith(f"{system}/"))):
            on_dev = _signed(bootstrap.margin(record.dev_merits(), whole.dev_merits()))
            on_test = (_margin(record, whole, cell) for cell in _CONVENTIONAL.values())
            yield [f"`{record.name}`", on_dev, *on_test, _cost(record)]


def _sweeps(records: Records) -> Rows:
    yield ["Study", "Value", "Dev", *_CONVENTIONAL]
    for sweep in SWEEPS:
        for value, record in sweep_points(records, sweep):
            yield [f"`{sweep}`", f"{value:.2g}", _dev(record), *_conventional(record)]


def _sample(records: Records) -> Rows:
    """Other systems on the posts that `nli` had time for."""
    if nli := records.get("nli"):
        places, systems = nli.answers["place"], _named(records, ["nli", "keywords", *PRESETS])
        yield ["Posts", "Type on the shortlist", *(f"`{record.name}`" for record in systems)]
        accuracies = (_accuracy(record.right("conventional", "unseen", places)) for record in systems)
        yield [str(len(places)), f"{nli.test['shortlisted']:.1f}", *accuracies]


TABLES: dict[str, Callable[[Records], Rows]] = {
    "sizes": _sizes,
    "comparison": _comparison,
    "margins": _margins,
    "macro": _macro,
    "errors": _errors,
    "nli": _sample,
    "frozen": _frozen,
    **{f"{system}-variants": partial(_variants, system) for system in PRESETS},
    "sweeps": _sweeps,
}


def render(name: str, records: Records, beside: str | None = None) -> str:
    """Empty if it has no rows. `beside` adds the figures published on that data set."""
    rows = [list(row) for row in TABLES[name](records)]
    if len(rows) < 2:
        return ""
    if beside:
        rows[0].append(f"*Published, on other data ({beside})*")
        cells = sum(title in _CELLS for title in rows[0])
        for row in rows[1:]:
            published = PUBLISHED[beside].get(row[0].strip("`").removeprefix("frozen/"), ())[:cells]
            row.append(f"*{' / '.join(f'{value:.1f}' for value in published)}*" if published else "")
    lines = ["| " + " | ".join(cell.strip() for cell in row) + " |" for row in rows]
    return "\n".join([lines[0], "|---" * len(rows[0]) + "|", *lines[1:]]) + "\n"


def sweep_points(records: Records, sweep: str) -> list[tuple[float, Record]]:
    """A study's runs, by the value studied. The share is of all the types that a run scores."""
    setting, values = SWEEPS[sweep]
    runs = _named(records, (f"{sweep}/{value}" for value in values))
    runs += _named(records, ["frozen/cgmn"]) if runs else []
    points = [
        (r.sizes["unseen types"] / len(r.types) if sweep == "share" else r.settings[setting], r) for r in runs
    ]
    return sorted(points, key=lambda point: point[0])


def _named(records: Records, names: Iterable[str]) -> list[Record]:
    return [records[name] for name in names if name in records]


def _group(records: Records, group: str) -> list[Record]:
    return _named(records, (name for name, experiment in EXPERIMENTS.items() if experiment.group == group))


def _compared(records: Records) -> list[Record]:
    return _group(records, "comparison") + _named(records, ["bert-base"])


def _conventional(record: Record) -> list[str]:
    return [_accuracy(record.right(*cell)) for cell in _CONVENTIONAL.values()]


def _accuracy(right: NDArray[np.bool_]) -> str:
    return "{:.1f} ({:.0f} to {:.0f})".format(*bootstrap.accuracy(right))


def _margin(record: Record, rival: Record, cell: tuple[str, str]) -> str:
    return _signed(bootstrap.margin(record.right(*cell), rival.right(*cell)))


def _signed(estimate: bootstrap.Estimate) -> str:
    return "{:+.1f} ({:+.1f} to {:+.1f})".format(*estimate)


def _macro_cell(record: Record, prefix: str) -> str:
    return " / ".join(f"{record.test[f'{prefix} {name}']:.1f}" for name in ("precision", "recall", "F1"))


def _dev(record: Record) -> str:
    return f"{record.dev['merit']:.1f}"


def _cost(record: Record) -> str:
    return f"{1000 * record.cpu_seconds['test'] / len(record.answers['gold']):.1f}"
