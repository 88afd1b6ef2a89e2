"""Parquet, a few rows at a time."""

from collections.abc import Iterator

from tidings.pipeline.sources.formats.opening import Peeked
from tidings.pipeline.sources.formats.packing import refusing, seekable
from tidings.pipeline.sources.formats.reading import Reading
from tidings.pipeline.sources.formats.values import spelled
from tidings.pipeline.sources.rows import Row

_ROWS_AT_ONCE = 256
_BUFFER_BYTES = 2**20


def parquet_rows(stream: Peeked, reading: Reading) -> Iterator[Row]:
    import pyarrow.parquet as pq

    with seekable(stream, reading) as file, refusing("parquet", reading):
        table = pq.ParquetFile(file, buffer_size=_BUFFER_BYTES, pre_buffer=False)
        number = 0
        for group in range(table.num_row_groups):
            reading.count_unpacked(table.metadata.row_group(group).total_byte_size)
            for batch in table.iter_batches(_ROWS_AT_ONCE, row_groups=[group], use_threads=False):
                for record in batch.to_pylist():
                    number += 1
                    yield Row(reading.name, number, None, {key: spelled(record[key]) for key in record})
