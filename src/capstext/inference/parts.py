"""A model's networks, each started once, for the pipelines of all its efforts."""

from collections.abc import Sequence

from capstext.components.labeller import Labeller
from capstext.config.effort import Effort
from capstext.runtime.lazy import lazy
from capstext.scoring.cascade import AnyScorer, Cascade, Part
from capstext.scoring.encoder_session import WordEncoder
from capstext.scoring.stages import part_output
from capstext.storage.bundle import Bundle
from capstext.storage.component_files import SavedComponent

# What to use in place of each of a model's encoders, such as one with a cache.
Encoders = Sequence[WordEncoder | None]


class LoadedParts:
    def __init__(self, bundle: Bundle, threads: int, encoders: Encoders = ()) -> None:
        self.bundle = bundle
        self._threads = threads
        self._encoders = list(encoders)
        own_encoder = encoders[0] if encoders and not bundle.manifest.blend else None
        self.first = Labeller(bundle.network, threads, own_encoder)

    def is_first_enough(self, effort: Effort) -> bool:
        return effort == "quick" or not self.bundle.manifest.blend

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

    @lazy
    def _parts(self) -> list[Part]:
        labellers = [self.first]
        for number, part in enumerate(self.bundle.later_parts):
            encoder = self._encoders[number] if self._encoders else None
            labellers.append(Labeller(part.network, self._threads, encoder))
        return [Part(each.saved, each.scorer, part_output(each.manifest)) for each in labellers]
