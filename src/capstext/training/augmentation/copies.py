"""Make the copies."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from capstext.config import Config
from capstext.data.corpus import Corpus
from capstext.families.sources import Sources
from capstext.text.featuriser import Featuriser
from capstext.text.words import is_plain_word
from capstext.training.augmentation.negation import is_negation, negates
from capstext.training.augmentation.neighbours import nearest_words
from capstext.training.identifiers import without_identifiers

# Candidates asked for, per choice wanted, since protection and spelling rules drop some.
_SPARE = 3


def augmented(corpus: Corpus, config: Config, sources: Sources) -> Corpus:
    """Return the corpus followed by its copies, which keep its labels."""
    # A copy has spaces between all its words, after which an address could not be recognised.
    originals = without_identifiers(corpus) if config.mask_identifiers else corpus
    changed = changed_examples(originals, config, sources)
    copies = [corpus.unit.example_of(new) for _, new in changed]
    repeated = corpus.select([*range(len(corpus))] * (1 + config.augment_copies))
    return replace(repeated, inputs=[*corpus.inputs, *copies], source_rows=[])


def changed_examples(
    corpus: Corpus, config: Config, sources: Sources
) -> Iterator[tuple[list[str], list[str]]]:
    """Pair each example's words with its copy's, once for every round of copies."""
    examples = corpus.word_lists(Featuriser("words", sources.pretrained).words_in)
    random = np.random.default_rng(config.seed)
    protected = {word.lower() for word in config.protected_words}
    vocabulary = list(dict.fromkeys(word.lower() for words in examples for word in words))
    replaceable = {word for word in vocabulary if _may_change(word, protected)}
    drawn = []
    for words in examples * config.augment_copies:
        places = [place for place, word in enumerate(words) if word.lower() in replaceable]
        # Rounding at random keeps the share right for texts of a few words.
        count = int(config.augment_share * len(words) + random.random())
        drawn.append((words, random.permutation(places)[:count].tolist()))
    # Finding neighbours is the slow part, so it is done only for the words that were drawn.
    wanted = sorted({words[place].lower() for words, places in drawn for place in places})
    choices = replacements(wanted, vocabulary, config, sources)
    for words, places in drawn:
        copy = list(words)
        for place in places:
            if options := choices[words[place].lower()]:
                new = options[random.integers(len(options))]
                copy[place] = new.capitalize() if words[place].istitle() else new
        yield words, copy


def replacements(
    words: list[str], vocabulary: list[str], config: Config, sources: Sources
) -> dict[str, list[str]]:
    """List what each lower-case word may be replaced by, the closest first."""
    protected = {word.lower() for word in config.protected_words}
    if config.augment == "wordnet":
        found = sources.synonyms
    else:
        assert sources.pretrained
        count = _SPARE * config.augment_choices
        found = nearest_words(words, vocabulary, sources.pretrained, count, config.extra_words)
    choices = {}
    for word in words:
        others = found.get(word, ()) if _may_change(word, protected) else ()
        allowed = [
            other for other in others if _may_change(other, protected) and not negates(word, other)
        ]
        choices[word] = allowed[: config.augment_choices]
    return choices


def _may_change(word: str, protected: set[str]) -> bool:
    return is_plain_word(word) and word not in protected and not is_negation(word)
