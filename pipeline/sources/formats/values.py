"""Spells the typed values of parquet and xlsx as a text format would."""

import math
from datetime import date, time

_EXACT_IN_A_FLOAT = 10**15


def spelled(value: object) -> object:
    if value is None or isinstance(value, str | bool):
        return value
    if isinstance(value, float):
        if math.isnan(value):
            return None
        # A large float keeps its exponent, which marks an id as rounded.
        if abs(value) >= _EXACT_IN_A_FLOAT:
            return f"{value:.16e}"
        return str(int(value)) if value.is_integer() else repr(value)
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, bytes):
        return value.decode("utf-8", "replace")
    if isinstance(value, dict):
        return {str(key): spelled(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [spelled(item) for item in value]
    return str(value)
