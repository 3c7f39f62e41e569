"""What a model remembers of its training data, which guides how new data is read."""

from capstext.data.corpus import ReadOptions
from capstext.storage.bundle import Bundle, Manifest


def reading_hints(manifest: Manifest) -> ReadOptions:
    return ReadOptions(task=manifest.task, **manifest.columns.model_dump())


def known_words(bundle: Bundle) -> frozenset[str]:
    """A tagger's training words, lower-cased."""
    return frozenset(bundle.vocabulary.get("words", ()))
