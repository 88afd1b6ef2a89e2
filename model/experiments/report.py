"""Gathers the records of finished runs, and puts their tables into a page."""

import re
from collections.abc import Mapping
from dataclasses import fields
from itertools import pairwise
from pathlib import Path

from tidings.model.errors import ModelError
from tidings.model.experiments.catalogue import EXPERIMENTS
from tidings.model.experiments.published import PUBLISHED
from tidings.model.experiments.records import Record
from tidings.model.experiments.settings import Sampling
from tidings.model.experiments.tables import TABLES, Records, render

_SLOT = re.compile(r"(<!-- table: (\S+) (\S+)(?: beside (\S+))? -->\n)(?:\|.*\n)*")


def gather(folder: Path) -> dict[str, Record]:
    records = {name: record for name in EXPERIMENTS if (record := Record.find(folder, name))}
    if not records:
        raise ModelError(f"{folder} holds no finished experiment")
    compared = [record for record in records.values() if not record.settings["withheld_share"]]
    for one, other in pairwise(compared):
        if _posts_met(one) != _posts_met(other):
            raise ModelError(
                f"{folder}: {one.name} and {other.name} met different posts, so they do not compare"
            )
    return records


def all_tables(title: str, records: Records) -> str:
    tables = {name: render(name, records) for name in TABLES}
    return "\n".join(f"## {title}: {name}\n\n{table}" for name, table in tables.items() if table)


def fill_page(page: Path, folders: Mapping[str, Records]) -> None:
    """Rewrite the table under each `<!-- table: FOLDER NAME -->` that names one of these folders."""
    text = page.read_text("utf-8")

    def filled(slot: re.Match[str]) -> str:
        marker, folder, name, beside = slot.groups()
        for given, known in ((name, TABLES), (beside, PUBLISHED)):
            if given and given not in known:
                line = text.count("\n", 0, slot.start()) + 1
                raise ModelError(f"{page}, line {line}: {given!r} is not one of {', '.join(known)}")
        table = render(name, folders.get(folder, {}), beside)
        return marker + table if table else slot[0]

    page.write_text(_SLOT.sub(filled, text), "utf-8")


def _posts_met(record: Record) -> tuple[object, ...]:
    return record.data, *(record.settings[field.name] for field in fields(Sampling))
