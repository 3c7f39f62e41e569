"""Read inputs that have no labels, guided by labelled data of the same kind."""

import os

from capstext.data.corpus import Corpus
from capstext.data.read_options import ReadOptions
from capstext.data.units import Example
from capstext.errors import CapstextError
from capstext.formats.inputs import given_examples, open_inputs
from capstext.paths import as_path
from capstext.text.segmenter import Segmenter


def read_unlabelled(
    source: object, like: Corpus, options: ReadOptions, segmenter: Segmenter | None
) -> list[Example]:
    """Read texts or token lists, from a list or from any file that `predict` reads."""
    segmenter = segmenter or Segmenter(set(map(str.lower, like.unit.tokens(like.inputs))))
    if isinstance(source, str | os.PathLike):
        # The other options describe the labelled file. Its columns are still preferred.
        records = open_inputs(
            as_path(source),
            task=like.task,
            options=ReadOptions(encoding=options.encoding),
            hints=like.read_options,
            pretokenized=False,
            known_labels=like.label_counts(),
            segmenter=segmenter,
        )
        inputs = list(map(like.unit.example_in, records))
    else:
        inputs = list(like.unit.checked(given_examples(source, like.read_options), segmenter.whole))
    inputs = [each for each in inputs if "".join(each).strip()]
    if not inputs:
        raise CapstextError("--unlabelled holds no text.")
    return inputs
