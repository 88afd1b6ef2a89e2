"""What trends need of each event, in about 25 bytes, so that millions are counted without reading a file."""

from collections import Counter
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tidings.pipeline.queries.filters import Filter

CODED_COLUMNS = ["type", "country", "region", "time_precision"]
COLUMNS = [*CODED_COLUMNS, "created_at", "score"]
UNDATED = -(2**63)
Mask = NDArray[np.bool_]
_EPOCH = datetime.fromtimestamp(0, UTC)


class Coded(NamedTuple):
    """A column of few distinct strings. Null is the empty one."""

    names: list[str]
    codes: NDArray[np.unsignedinteger]

    @classmethod
    def of(cls, column: pa.ChunkedArray) -> Self:
        coded = column.combine_chunks().dictionary_encode()
        names = [*coded.dictionary.to_pylist(), ""]
        codes = coded.indices.fill_null(len(names) - 1).to_numpy()
        return cls(names, codes.astype(np.min_scalar_type(len(names))))

    def where(self, test: Callable[[str], bool]) -> Mask:
        mask: Mask = np.array([test(name) for name in self.names], bool)[self.codes]
        return mask

    def tally(self, mask: Mask) -> Counter[str]:
        counts = np.bincount(self.codes[mask]).tolist()
        return Counter({name: count for name, count in zip(self.names, counts, strict=False) if count})


class Facts(NamedTuple):
    type: Coded
    country: Coded
    region: Coded
    time_precision: Coded
    microseconds: NDArray[np.int64]
    score: NDArray[np.float64]

    @classmethod
    def of(cls, table: pa.Table) -> Self:
        type_, country, region, precision = (Coded.of(table[name]) for name in CODED_COLUMNS)
        times = table["created_at"].cast(pa.int64()).fill_null(UNDATED).to_numpy()
        return cls(type_, country, region, precision, times, table["score"].to_numpy())

    def passing(self, wanted: Filter) -> Mask:
        """By every part of the filter but its words."""
        mask = np.ones(len(self.score), bool)
        if wanted.pattern:
            mask &= self.type.where(wanted.pattern.matches)
        if wanted.since:
            mask &= self.microseconds >= _microseconds(wanted.since)
        if wanted.until:
            mask &= (self.microseconds < _microseconds(wanted.until)) & (self.microseconds != UNDATED)
        if wanted.min_score:
            mask &= self.score >= wanted.min_score
        if place := wanted.place:
            mask &= self.country.where(lambda name: name == place.country)
            mask &= self.region.where(lambda name: place.region in (None, name))
        return mask


def _microseconds(time: datetime) -> int:
    return (time - _EPOCH) // timedelta(microseconds=1)
