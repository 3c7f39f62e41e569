"""Work out all that depends on a word alone, as its rows of the cached tables."""

from collections.abc import Sequence

import numpy as np

from capstext.runtime.lazy import lazy
from capstext.scoring.native_network import NativeNetwork
from capstext.scoring.sessions import Session
from capstext.scoring.votes import NgramVotes
from capstext.scoring.word_cache import Tables
from capstext.storage.network import SavedNetwork
from capstext.text.bags import Floats
from capstext.text.featuriser import Featuriser
from capstext.text.sums import sum_rows


class WordRows:
    def __init__(
        self,
        saved: SavedNetwork,
        featuriser: Featuriser,
        network: NativeNetwork | None,
        threads: int,
    ) -> None:
        self._featuriser = featuriser
        self._network = network
        self._graph = saved.word_graph
        self._threads = threads
        if featuriser.forms:
            self._form_table = saved.arrays["embedder.form_table"]
        if featuriser.spellings:
            self._spelling_table = saved.arrays["embedder.spelling_table"].astype(np.float32)
        ngrams = featuriser.ngrams
        self.votes = NgramVotes.from_arrays(ngrams, saved.arrays) if ngrams else None

    @lazy
    def session(self) -> Session:
        return Session(self._graph, self._threads)

    def __call__(self, words: Sequence[str]) -> Tables:
        featuriser = self._featuriser
        inputs: Tables = {}
        if featuriser.pieces:
            inputs["pieces"] = featuriser.pieces.of_words(words)
        elif featuriser.pretrained:
            inputs["pretrained"] = featuriser.vectors(words)
        if featuriser.spellings:
            inputs["spelling"] = sum_rows(featuriser.spellings.bags(words), self._spelling_table)
        if featuriser.forms:
            inputs["form"] = self._form_table[featuriser.forms.bags(words).ids].astype(np.float32)
        # Under a transformer, the network's rows must wait for each word's context.
        tables = inputs if featuriser.pieces else {"network": self.embedded(inputs)}
        if self.votes:
            tables |= self.votes.describe(words)
        return tables

    def embedded(self, inputs: Tables) -> Floats:
        """Return the network's table, [words, rows per word, width]."""
        return self._network.word_rows(inputs) if self._network else self.session(inputs)[0]

    def blank(self) -> Tables:
        """Return the rows of a tagger's word that has no vector and no features."""
        shapes = self.session.input_shapes
        zeros = {name: np.zeros((1, shape[1]), np.float32) for name, shape in shapes.items()}
        if pieces := self._featuriser.pieces:
            del zeros["pretrained"]
            return {"pieces": pieces.blank(), **zeros}
        return {"network": self.embedded(zeros)}
