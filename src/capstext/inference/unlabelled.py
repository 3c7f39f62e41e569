"""Read inputs that have no labels, guided by labelled data of the same kind."""

import os
from typing import Any

from capstext.data.corpus import Corpus, ReadOptions, TaggedCorpus, label_counts, task_of
from capstext.errors import CapstextError
from capstext.formats.inputs import open_inputs
from capstext.inference.inputs import checked_sentences, checked_texts
from capstext.storage.folder import as_path
from capstext.text.sentences import split_tokens


def read_unlabelled(source: Any, like: Corpus, options: ReadOptions) -> list[Any]:
    """Texts or token lists, from a list or from any file that `predict` reads."""
    sentences = like.sentences if isinstance(like, TaggedCorpus) else []
    words = {word.lower() for sentence in sentences for word in sentence}
    inputs: list[Any]
    if isinstance(source, str | os.PathLike):
        # The other options describe the labelled file. Its columns are still preferred.
        records = open_inputs(
            as_path(source),
            task=task_of(like),
            options=ReadOptions(encoding=options.encoding),
            hints=like.layout,
            pretokenized=False,
            known_labels=label_counts(like),
            known_words=words,
        )
        inputs = [record.tokens if sentences else record.text for record in records]
    elif sentences:
        inputs = checked_sentences(source, lambda sentence: split_tokens(sentence, words))
    else:
        inputs = checked_texts(source)
    if not (inputs := [each for each in inputs if "".join(each).strip()]):
        raise CapstextError("--unlabelled holds no text.")
    return inputs
