"""What a model remembers of its training data, which guides how new data is read."""

from collections.abc import Sequence

from capstext.data.corpus import Label, ReadOptions
from capstext.errors import CapstextError
from capstext.storage.bundle import Bundle, Manifest
from capstext.text.printable import some_of
from capstext.text.words import normalise


def reading_hints(manifest: Manifest) -> ReadOptions:
    labels = manifest.labels if manifest.multi_label else ()
    return ReadOptions(task=manifest.task, label_set=labels, **manifest.columns.model_dump())


def label_number(label: object, labels: Sequence[Label]) -> int:
    """The place of a label that a user typed, in its own letter case or else in any."""
    names, name = [normalise(str(known)) for known in labels], normalise(str(label))
    if name not in names:
        names, name = [known.casefold() for known in names], name.casefold()
    if name not in names:
        raise CapstextError(f"The model has no label {label!r}. It has {some_of(labels, 30)}.")
    return names.index(name)


def known_words(bundle: Bundle) -> frozenset[str]:
    """A tagger's training words, lower-cased."""
    return frozenset(bundle.vocabulary.get("words", ()))
