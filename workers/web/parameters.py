"""The parameters that several routes take."""

from typing import Annotated, Literal

from fastapi import Depends, Query
from pydantic import BaseModel, ConfigDict

from tidings.pipeline.queries.filters import Filter

_PAGE_ROWS = 50
_MOST_JSON_ROWS = 1_000
_TIME = "2020-03-16, 2020-03-16T14:30 (UTC), or how long ago: 30m, 24h, 7d."


class Body(BaseModel):
    """A misspelt field is an error, and so is a string that is not valid Unicode."""

    model_config = ConfigDict(extra="forbid", str_max_length=1 << 20)


def _filter(
    pattern: Annotated[str | None, Query(description="Such as `* DONATE *` or `SCHOOL CLOSE`.")] = None,
    since: Annotated[str | None, Query(description=_TIME)] = None,
    until: Annotated[str | None, Query(description=f"{_TIME} A date includes that day.")] = None,
    words: Annotated[str | None, Query(description='All must occur. "A phrase"; -word leaves out.')] = None,
    min_score: Annotated[float | None, Query(description="From 0 to 1.")] = None,
    place: Annotated[str | None, Query(description="A country or region: Italy, IT, Lombardy.")] = None,
) -> Filter:
    return Filter.parse(
        pattern=pattern, since=since, until=until, words=words, min_score=min_score, place=place
    )


class _Paging:
    def __init__(
        self,
        limit: Annotated[
            int | None, Query(ge=1, le=_MOST_JSON_ROWS, description=f"Default: {_PAGE_ROWS}, or all as CSV.")
        ] = None,
        skip: Annotated[int, Query(ge=0, le=10**9)] = 0,
        format: Literal["json", "csv"] = "json",
    ) -> None:
        self.as_csv = format == "csv"
        self.limit = limit or (None if self.as_csv else _PAGE_ROWS)
        self.skip = skip


Wanted = Annotated[Filter, Depends(_filter)]
Paging = Annotated[_Paging, Depends()]
