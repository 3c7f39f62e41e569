"""`capstext embed`."""

from pathlib import Path
from typing import Annotated

import typer
from numpy.lib.format import write_array_header_1_0

from capstext.cli.options import (
    EffortOption,
    ModelFolder,
    Paragraphs,
    Pretokenized,
    Reading,
    check_outside,
    reads_data,
)
from capstext.config.effort import DEFAULT_EFFORT
from capstext.data.inputs import input_blocks
from capstext.data.read_options import read_options
from capstext.errors import CapstextError
from capstext.inference.pipeline import Pipeline
from capstext.storage.atomic_write import atomic_write
from capstext.text.printable import printable


@reads_data
def embed(
    folder: ModelFolder,
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="The inputs, or - for standard input.")
    ],
    out: Annotated[Path, typer.Option(metavar="FILE.npy", help="The NumPy array to write.")],
    pretokenized: Pretokenized = False,
    paragraphs: Paragraphs = None,
    effort: EffortOption = DEFAULT_EFFORT,
    *,
    reading: Reading,
) -> None:
    """Write a vector for each text, for search and clustering."""
    check_outside(out, folder)
    model = Pipeline.open(folder, effort=effort)
    inputs = model.open_inputs(file, read_options(**reading), pretokenized, paragraphs)
    header = {"descr": "<f4", "fortran_order": False}
    width = model.scorer.embedding_width
    count = 0
    with inputs, atomic_write(out, inputs.path) as stream:
        if not stream.seekable():
            raise CapstextError(f"{out} is a pipe. Give --out a file.")
        # NumPy leaves room in a header for the number of rows to grow.
        write_array_header_1_0(stream, header | {"shape": (count, width)})
        for block in input_blocks(inputs):
            stream.write(model.embed(map(model.unit.example_in, block)).astype("<f4").tobytes())
            count += len(block)
        stream.seek(0)
        write_array_header_1_0(stream, header | {"shape": (count, width)})
    print(f"Wrote {count:,} vectors of {width} numbers to {printable(str(out))}.")
