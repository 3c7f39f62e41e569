"""`capstext.themes`. It imports the readers and the clustering only when called."""

import os
from collections.abc import Iterable, Sequence
from contextlib import ExitStack

from capstext.data.checks import checked_texts
from capstext.data.entry import Entry
from capstext.data.inputs import Input
from capstext.data.read_options import ReadOptions, read_options
from capstext.data.user_types import ColumnName, FilePath, Texts
from capstext.display.notices import shown_if_watched
from capstext.errors import naming_missing_packages
from capstext.inference.model import Model, pipeline_of
from capstext.inference.pipeline import Pipeline
from capstext.paths import as_path
from capstext.runtime.keywords import naming_keywords


@naming_keywords
@naming_missing_packages()
def themes(
    texts: Texts | FilePath,
    model: Model | FilePath | None = None,
    *,
    count: int | None = None,
    encoder: FilePath | None = None,
    text_column: ColumnName | Sequence[ColumnName] | None = None,
) -> list[Entry]:
    """Group unlabelled texts by what they are about. A large pile is sampled.

    Args:
        texts: A list, a table or a file's path.
        model: A classifier or its folder. Only the themes that its labels do not cover are listed.
        count: How many themes to form. By default, as many as stand apart best.
        encoder: The sentence encoder, as OWNER/NAME or a folder. By default, one for the language.
        text_column: The column of texts, by name or by number from 1. Several are joined.

    Returns:
        A dictionary for each theme, the largest first, whose keys are also attributes: `theme`
        (its key phrases), `count`, `share`, `examples`, its texts' `rows` as a person counts and
        their `indices` from 0, and whether the texts were `sampled`.

    Examples:
        >>> import capstext
        >>> texts = [f"Vegan soup tasted {how}" for how in ("bland", "salty", "burnt", "sour")]
        >>> (theme,) = capstext.themes(texts, model="messages")
        >>> theme.theme[0], theme.count
        ('vegan soup tasted', 4)
    """
    from capstext.formats.inputs import given_examples
    from capstext.labelling.themes.finding import find_themes, open_pile

    options = read_options(None, text_column, None, None, None, None)
    pipeline = None
    if model is not None:
        pipeline = pipeline_of(model) if isinstance(model, Model) else Pipeline.open(model)
    with shown_if_watched(), ExitStack() as files:
        inputs: Iterable[Input]
        if isinstance(texts, str | os.PathLike):
            inputs = files.enter_context(open_pile(as_path(texts), options, pipeline))
        else:
            hints = pipeline.hints if pipeline else ReadOptions(task="classify")
            inputs = (
                Input(text, []) for text in checked_texts(given_examples(texts, hints, options))
            )
        name = None if encoder is None else os.fspath(encoder)
        return find_themes(inputs, pipeline, count, name).entries
