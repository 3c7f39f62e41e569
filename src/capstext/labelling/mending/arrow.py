"""Put new values into Parquet or Arrow, with the same schema, metadata and groups of rows."""

import io
from typing import TYPE_CHECKING

from capstext.errors import first_line
from capstext.labelling.mending.changes import CannotMend, Edits, Original

if TYPE_CHECKING:
    import pyarrow

_CODEC_NAMES = {"UNCOMPRESSED": "NONE", "LZ4_RAW": "LZ4"}
_NO_CLASS = -1  # Hugging Face's number for an example without a label.


def rewrite_parquet(original: Original, edits: Edits) -> bytes:
    import pyarrow.parquet

    file = pyarrow.parquet.ParquetFile(io.BytesIO(original.data))
    table = _edited(file.read(), original, edits)
    metadata = file.metadata
    groups = [metadata.row_group(number) for number in range(metadata.num_row_groups)]
    columns = [groups[0].column(number) for number in range(metadata.num_columns)]
    codec = columns[0].compression
    copy = io.BytesIO()
    start = 0
    with pyarrow.parquet.ParquetWriter(
        copy,
        file.schema_arrow,
        compression=_CODEC_NAMES.get(codec, codec),
        use_deprecated_int96_timestamps=any(x.physical_type == "INT96" for x in columns),
        use_compliant_nested_type=not any(".list.item" in x.path_in_schema for x in columns),
    ) as writer:
        notes = (metadata.metadata or {}).items()
        writer.add_key_value_metadata({key: text for key, text in notes if key != b"ARROW:schema"})
        for group in groups:
            writer.write_table(table.slice(start, group.num_rows), max(group.num_rows, 1))
            start += group.num_rows
    return copy.getvalue()


def rewrite_arrow(original: Original, edits: Edits) -> bytes:
    import pyarrow.ipc

    table = _edited(_arrow_table(original.data), original, edits)
    copy = io.BytesIO()
    is_file = original.data.startswith(b"ARROW1")
    with (pyarrow.ipc.new_file if is_file else pyarrow.ipc.new_stream)(copy, table.schema) as out:
        out.write_table(table.unify_dictionaries())
    return copy.getvalue()


def check_bytes(original: Original) -> None:
    """Refuse to convert a table with bytes that are not text, such as pictures."""
    import pyarrow

    table = _arrow_table(original.data)
    for field, column in zip(table.schema, table.columns, strict=True):
        if "binary" in str(field.type):
            try:
                column.cast(pyarrow.large_string())
            except pyarrow.ArrowException:
                raise CannotMend(
                    f"its column {field.name!r} holds bytes, which only its own format can keep"
                ) from None


def _arrow_table(data: bytes) -> "pyarrow.Table":
    import pyarrow.ipc
    import pyarrow.parquet

    if data.startswith(b"PAR1"):
        return pyarrow.parquet.ParquetFile(io.BytesIO(data)).read()
    is_file = data.startswith(b"ARROW1")
    return (pyarrow.ipc.open_file if is_file else pyarrow.ipc.open_stream)(data).read_all()


def _edited(table: "pyarrow.Table", original: Original, edits: Edits) -> "pyarrow.Table":
    """Replace cells. The others never leave Arrow, so no conversion can touch them."""
    import pyarrow

    codes = original.table.label_codes
    for place in {place for cells in edits.values() for place in cells}:
        field, column = table.schema.field(place), table.column(place)
        rows = sorted(row for row, cells in edits.items() if place in cells)
        try:
            values = [_stored(edits[row][place], field.type, codes) for row in rows]
            new = pyarrow.array(values, field.type)
            pieces = []
            done = 0
            for number, row in enumerate(rows):
                pieces += [*column[done : row - 1].chunks, new[number : number + 1]]
                done = row
            column = pyarrow.chunked_array([*pieces, *column[done:].chunks], field.type)
            table = table.set_column(place, field, column.combine_chunks())
        except (pyarrow.ArrowException, OverflowError) as error:
            raise CannotMend(
                f"its column {field.name!r} cannot hold a new label ({first_line(error)})"
            ) from None
    return table


def _stored(value: object, kind: "pyarrow.DataType", codes: dict[str, int]) -> object:
    """Turn the names of classes back into their numbers, wherever a column has numbers."""
    from pyarrow import types

    if codes and types.is_signed_integer(kind) and value is None:
        return _NO_CLASS
    if codes and types.is_integer(kind) and isinstance(value, str):
        if value not in codes:
            raise CannotMend(f"its list of classes does not have {value!r}")
        return codes[value]
    if isinstance(value, list) and hasattr(kind, "value_field"):
        return [_stored(item, kind.value_type, codes) for item in value]
    if isinstance(value, dict) and types.is_struct(kind):
        return {field.name: _stored(value.get(field.name), field.type, codes) for field in kind}
    return value
