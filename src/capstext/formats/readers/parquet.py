"""A Parquet file is read as a stream of batches."""

from collections.abc import Iterator
from typing import Any

from capstext.errors import CapstextError
from capstext.formats.source import Format, Source
from capstext.formats.table import SAMPLE_SIZE, Table, plain


def _read(source: Source) -> Table:
    import pyarrow
    import pyarrow.parquet

    def header_and_rows() -> Iterator[Any]:
        try:
            file = pyarrow.parquet.ParquetFile(source.seekable())
            yield file.schema_arrow.names
            for batch in file.iter_batches(SAMPLE_SIZE):
                columns = (map(plain, column.to_pylist()) for column in batch.columns)
                yield from zip(*columns, strict=True)
        except (pyarrow.ArrowException, OSError, ValueError) as error:
            raise CapstextError(
                f"{name} is not a readable Parquet file ({error}). Export or download it again."
            ) from None

    name, rows = source.name, header_and_rows()
    return Table(name=name, columns=next(rows), rows=enumerate(rows, 1), unit="row")


PARQUET = Format("parquet", (".parquet",), lambda source: source.signature[:4] == b"PAR1", _read)
