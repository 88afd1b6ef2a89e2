"""Plots, made from records."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from tidings.model.experiments import bootstrap
from tidings.model.experiments.catalogue import SWEEPS
from tidings.model.experiments.tables import Records, sweep_points

_AXES = {"lambda": "λ", "layers": "L, the schema graph's layers", "share": "share of types unseen"}
_COLOURED_PREDICATES = 10


def _sweeps(records: Records) -> Figure | None:
    studies = {sweep: points for sweep in SWEEPS if (points := sweep_points(records, sweep))}
    if not studies:
        return None
    figure = Figure((3.2 * len(studies), 3), layout="constrained")
    panels = figure.subplots(1, len(studies), sharey=True, squeeze=False)[0]
    for panel, (sweep, points) in zip(panels, studies.items(), strict=True):
        values = [value for value, _ in points]
        for kind in ("seen", "unseen"):
            estimates = [bootstrap.accuracy(record.right("conventional", kind)) for _, record in points]
            accuracy, low, high = np.array(estimates).T
            panel.plot(values, accuracy, "o-", label=kind)
            panel.fill_between(values, low, high, alpha=0.2)
        panel.set_xlabel(_AXES[sweep])
    panels[0].set_ylabel("conventional accuracy, %")
    panels[0].legend()
    return figure


def _type_map(records: Records) -> Figure | None:
    record = records.get("cgmn")
    if not record or not record.type_map:
        return None
    predicates = np.array([predicate for predicate, _, _ in record.type_map])
    places = np.array([(x, y) for _, x, y in record.type_map])
    seen = np.arange(len(places)) < record.sizes["seen types"]
    common = [name for name, _ in Counter(predicates.tolist()).most_common(_COLOURED_PREDICATES)]
    groups = {name: (predicates == name, f"C{number}") for number, name in enumerate(common)}
    groups["others"] = (~np.isin(predicates, common), "lightgrey")
    figure = Figure((7.5, 5), layout="constrained")
    panel = figure.subplots()
    for name, (members, colour) in groups.items():
        if members.any():
            panel.plot(*places[members & seen].T, "o", markersize=4, color=colour, label=name)
            panel.plot(*places[members & ~seen].T, "x", markersize=4, color=colour)
    panel.set(xticks=[], yticks=[], title="t-SNE of the composed weights: ● seen types, x unseen")
    figure.legend(loc="outside right center", frameon=False)
    return figure


PLOTS: dict[str, Callable[[Records], Figure | None]] = {"sweeps": _sweeps, "types": _type_map}


def draw(records: Records, prefix: Path) -> list[Path]:
    """Write PREFIX-NAME.svg for each plot that has records. The same records give the same bytes."""
    written = []
    for name, plot in PLOTS.items():
        if figure := plot(records):
            written.append(prefix.with_name(f"{prefix.name}-{name}.svg"))
            with rc_context({"svg.fonttype": "none", "svg.hashsalt": name}):
                figure.savefig(written[-1], metadata={"Date": None})
    return written
