"""Load what a run's settings name."""

from collections import Counter
from dataclasses import replace

from capstext.config import Config
from capstext.data.summary import Summary
from capstext.families.family import Family
from capstext.families.sources import Sources, StoredTransformer
from capstext.scoring.word_inputs import featuriser_of
from capstext.storage.network import SavedNetwork
from capstext.vectors.wordnet import read_synonyms


def load_sources(
    family: Family,
    config: Config,
    data: Summary,
    words: Counter[str] | None = None,
    init_model: SavedNetwork | None = None,
) -> Sources:
    """Load for the training words, or for `words`. A model that is continued keeps its own."""
    words = words or data.words
    synonyms = _synonyms(config.wordnet, words) if config.augment == "wordnet" else {}
    if init_model is None:
        return replace(family.load(config, words, data), synonyms=synonyms)
    return Sources(
        pretrained=featuriser_of(init_model).pretrained,
        name=config.encoder or config.vectors or "none",
        synonyms=synonyms,
        encoder=StoredTransformer.inside(init_model),
    )


def _synonyms(wordnet_folder: str | None, words: Counter[str]) -> dict[str, list[str]]:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS  # slow to import

    # To WordNet, "in" is an inch and "I" is iodine.
    wanted = {word.lower() for word in words if len(word) > 2} - ENGLISH_STOP_WORDS
    return read_synonyms(wordnet_folder, wanted)
