"""A model's networks, each started once, for the pipelines of all its efforts."""

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING

from capstext.components.labeller import Labeller
from capstext.config.effort import Effort
from capstext.runtime.lazy import lazy
from capstext.scoring.cascade import AnyScorer, Cascade, Part
from capstext.scoring.encoder_session import WordEncoder
from capstext.scoring.scorer import Scorer
from capstext.scoring.stages import part_output
from capstext.storage.bundle import Bundle
from capstext.storage.component_files import SavedComponent
from capstext.storage.network import SavedNetwork

if TYPE_CHECKING:
    from capstext.scoring.explanation.sources import TermSource

# The encoders that have been started, for other networks with the very same weights to share.
Sessions = dict[Hashable, WordEncoder | None]
# What to use in place of each of a model's encoders, such as one with a cache.
Encoders = Sequence[WordEncoder | None]


class LoadedParts:
    def __init__(
        self,
        bundle: Bundle,
        threads: int,
        encoders: Encoders = (),
        sessions: Sessions | None = None,
    ) -> None:
        self.bundle = bundle
        self._threads = threads
        self._encoders = list(encoders)
        self._sessions = {} if sessions is None else sessions
        own_encoder = encoders[0] if encoders and not bundle.manifest.blend else None
        self.first = self._labeller_of(bundle.network, own_encoder)

    def is_first_enough(self, effort: Effort) -> bool:
        return effort == "quick" or not self.bundle.manifest.blend

    def labeller_at(self, effort: Effort) -> Labeller:
        return self.first.decoding_by(self.bundle.manifest.at(effort))

    def scorer_at(self, effort: Effort) -> AnyScorer:
        if self.is_first_enough(effort):
            return self.first.scorer
        manifest = self.bundle.manifest.at(effort)
        return Cascade(manifest, self._parts, self.first.known_words, stops_early=effort != "best")

    def components_at(self, effort: Effort) -> list[SavedComponent]:
        """List what runs. The last part's own components replace the quick part's of their name."""
        by_name = {component.name: component for component in self.bundle.components}
        if not self.is_first_enough(effort):
            by_name.pop("novelty", None)  # it holds the quick part's vectors, and not an encoder's
            by_name |= {each.name: each for each in self.bundle.later_parts[-1].components}
        return list(by_name.values())

    def terms_at(self, effort: Effort, scorer: AnyScorer) -> "TermSource":
        from capstext.scoring.explanation.cascade_terms import CascadeTerms
        from capstext.scoring.explanation.choice import network_terms

        output = self.labeller_at(effort).output
        if isinstance(scorer, Cascade):
            return CascadeTerms(scorer, output, self._threads)
        assert isinstance(scorer, Scorer)
        return network_terms(self.bundle.network, scorer, output, self._threads)

    def of_each_target(self) -> "dict[str, LoadedParts]":
        """Give each target's own, if the model has several."""
        return {}

    def _labeller_of(self, network: SavedNetwork, encoder: WordEncoder | None) -> Labeller:
        key = network.encoder_graph, frozenset(map(id, network.encoder_weights.values()))
        labeller = Labeller(network, self._threads, encoder or self._sessions.get(key))
        self._sessions[key] = labeller.scorer.transformer
        return labeller

    @lazy
    def _parts(self) -> list[Part]:
        labellers = [self.first]
        for number, part in enumerate(self.bundle.later_parts):
            encoder = self._encoders[number] if self._encoders else None
            labellers.append(self._labeller_of(part.network, encoder))
        return [Part(each.saved, each.scorer, part_output(each.manifest)) for each in labellers]
