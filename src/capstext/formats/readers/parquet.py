"""Parquet and Arrow files are read as streams of batches."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from typing import TYPE_CHECKING, Any

from capstext.data.values import plain
from capstext.errors import CapstextError
from capstext.formats.readers.format import Dialect, Format
from capstext.formats.sources.source import Source
from capstext.formats.tables.label_names import features_in, with_label_names
from capstext.formats.tables.table import SAMPLE_SIZE, Cells, Table

_DIGITS_END = len("2000-01-01 00:00:00.000000")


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


def _values(column: Any) -> Iterable[Any]:
    """Convert a column. Python's times have no nanoseconds, so times that use them become text."""
    import pyarrow

    if pyarrow.types.is_timestamp(column.type) and column.type.unit == "ns":
        counts = column.cast(pyarrow.int64()).to_pylist()
        kind = _without_nanoseconds(column.type, as_text=False)
        moments = pyarrow.array([count and count // 1000 for count in counts], kind).to_pylist()
        return map(_with_nanoseconds, moments, counts)
    kind = column.type
    try:
        if "[ns" in str(kind):
            column = column.cast(_without_nanoseconds(kind, as_text=False))
        values: list[Any] = column.to_pylist()
    except pyarrow.ArrowInvalid:
        spelled = column.cast(_without_nanoseconds(kind, as_text=True)).to_pylist()
        values = [_with_durations(value, kind) for value in spelled]
    is_map = pyarrow.types.is_map(column.type)
    return (pairs and dict(pairs) for pairs in values) if is_map else values


def _with_nanoseconds(moment: Any, count: int | None) -> Any:
    if not count or not count % 1000:
        return moment
    text = moment.isoformat(" ", "microseconds")
    return f"{text[:_DIGITS_END]}{count % 1000:03}{text[_DIGITS_END:]}"


def _with_durations(value: Any, kind: Any) -> Any:
    """Spell out the durations in a value, which Arrow turns into text as counts of nanoseconds."""
    from pyarrow import types

    if value is None or "duration[ns" not in str(kind):
        return value
    if types.is_struct(kind):
        return {field.name: _with_durations(value[field.name], field.type) for field in kind}
    if types.is_map(kind):
        return [(key, _with_durations(item, kind.item_type)) for key, item in value]
    if not types.is_duration(kind):
        return [_with_durations(item, kind.value_type) for item in value]
    microseconds, rest = divmod(int(value), 1000)
    length = timedelta(microseconds=microseconds)
    return f"{str(length).partition('.')[0]}.{length.microseconds:06}{rest:03}" if rest else length


def _without_nanoseconds(kind: Any, *, as_text: bool) -> Any:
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
