"""Parquet and Arrow files are read as streams of batches."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from capstext.data.values import plain
from capstext.errors import CapstextError
from capstext.formats.readers.format import Dialect, Format
from capstext.formats.sources.source import Source
from capstext.formats.tables.label_names import features_in, with_label_names
from capstext.formats.tables.table import SAMPLE_SIZE, Cells, Table

if TYPE_CHECKING:
    import pyarrow

_Opened = tuple["pyarrow.Schema", Iterable["pyarrow.RecordBatch"]]


def _open_parquet(source: Source) -> _Opened:
    import pyarrow.parquet

    file = pyarrow.parquet.ParquetFile(source.seekable())
    return file.schema_arrow, file.iter_batches(SAMPLE_SIZE)


def _open_arrow(source: Source) -> _Opened:
    import pyarrow.ipc

    if not source.signature.startswith(b"ARROW1"):
        stream = pyarrow.ipc.open_stream(source.seekable())
        return stream.schema, stream
    file = pyarrow.ipc.open_file(source.seekable())
    return file.schema, map(file.get_batch, range(file.num_record_batches))


@dataclass(frozen=True)
class _Batches(Dialect):
    kind: str  # The format's name in messages.
    open_file: Callable[[Source], _Opened]
    names_classes: bool  # Whether Hugging Face's numbers of classes give way to their names.

    def read(self, source: Source) -> Table:
        with self._reading(source):
            schema, batches = self.open_file(source)
            columns = schema.names
        rows = enumerate(self._rows(source, batches), 1)
        table = Table(name=source.name, columns=columns, rows=rows, unit="row")
        if self.names_classes:
            return with_label_names(table, features_in(schema.metadata))
        return table

    def _rows(self, source: Source, batches: Iterable["pyarrow.RecordBatch"]) -> Iterator[Cells]:
        with self._reading(source):
            for batch in batches:
                batch.validate(full=True)  # Arrow trusts a file's offsets unless asked
                columns = (map(plain, _values(column)) for column in batch.columns)
                yield from zip(*columns, strict=True)

    @contextmanager
    def _reading(self, source: Source) -> Iterator[None]:
        import pyarrow

        try:
            yield
        except (pyarrow.ArrowException, OSError, ValueError, OverflowError, MemoryError) as error:
            raise CapstextError(
                f"{source.name} is not a readable {self.kind} file ({error}). "
                "Export or download it again."
            ) from None


def _values(column: "pyarrow.Array") -> Iterable[object]:
    """Convert a column. Python's times have no nanoseconds, so times that use them become text."""
    import pyarrow

    if "[ns" in str(column.type):
        try:
            column = column.cast(_without_nanoseconds(column.type, as_text=False))
        except pyarrow.ArrowInvalid:
            column = column.cast(_without_nanoseconds(column.type, as_text=True))
    values: list[object] = column.to_pylist()
    if pyarrow.types.is_map(column.type):
        return (dict(pairs) if isinstance(pairs, list) and pairs else pairs for pairs in values)
    return values


def _without_nanoseconds(kind: "pyarrow.DataType", *, as_text: bool) -> "pyarrow.DataType":
    """Return a type in which times of nanoseconds, at any depth, are microseconds or text."""
    import pyarrow
    from pyarrow import types

    inner = partial(_without_nanoseconds, as_text=as_text)
    if types.is_struct(kind):
        return pyarrow.struct([field.with_type(inner(field.type)) for field in kind])
    if types.is_map(kind):
        return pyarrow.map_(inner(kind.key_type), inner(kind.item_type))
    if hasattr(kind, "value_field"):
        return pyarrow.large_list(inner(kind.value_type))
    if getattr(kind, "unit", None) != "ns":
        return kind
    if as_text:
        return pyarrow.string()
    if types.is_timestamp(kind):
        return pyarrow.timestamp("us", kind.tz)
    return pyarrow.duration("us") if types.is_duration(kind) else pyarrow.time64("us")


def _format(
    kind: str,
    suffixes: tuple[str, ...],
    signatures: tuple[bytes, ...],
    open_file: Callable[[Source], _Opened],
) -> Format:
    labelled = Format(
        kind.lower(),
        suffixes,
        lambda source: source.signature.startswith(signatures),
        lambda _: _Batches(kind, open_file, names_classes=True),
    )
    # The columns of a file to predict are written back as they are.
    return labelled.with_unlabelled(detect=lambda _: _Batches(kind, open_file, names_classes=False))


PARQUET = _format("Parquet", (".parquet",), (b"PAR1",), _open_parquet)
ARROW = _format("Arrow", (".arrow", ".feather"), (b"ARROW1\0\0", b"\xff\xff\xff\xff"), _open_arrow)
