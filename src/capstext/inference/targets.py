"""The networks of a model of several targets, as a pipeline takes them: together, or one by one."""

from typing import TYPE_CHECKING

from capstext.components.labeller import Labeller
from capstext.config.effort import Effort
from capstext.inference.parts import LoadedParts, Sessions
from capstext.outputs.scores import Scores
from capstext.outputs.targets import SeveralTargets
from capstext.scoring.cascade import AnyScorer
from capstext.scoring.targets import OneTargetScorer, TargetsScorer
from capstext.storage.bundle import Bundle, SavedTarget
from capstext.storage.component_files import SavedComponent
from capstext.storage.manifest import Calibration
from capstext.text.bags import Floats

if TYPE_CHECKING:
    from capstext.scoring.explanation.sources import TermSource


class LoadedTargets(LoadedParts):
    def __init__(self, bundle: Bundle, threads: int) -> None:
        sessions: Sessions = {}
        self.bundle = bundle
        self.networks = {
            rule.name: LoadedParts(model, threads, sessions=sessions)
            for rule, model in bundle.targets
            if not rule.link
        }
        self._leader = next(iter(self.networks.values()))
        self.first = self._leader.first

    def output_at(self, effort: Effort) -> SeveralTargets:
        targets = self.bundle.targets
        outputs = {
            rule.name: self.first.decoding_by(model.manifest.at(effort)).output
            for rule, model in targets
        }
        return SeveralTargets(
            self.bundle.manifest.at(effort), [rule for rule, _ in targets], outputs
        )

    def scorers_at(self, effort: Effort) -> dict[str, AnyScorer]:
        return {name: parts.scorer_at(effort) for name, parts in self.networks.items()}

    def labeller_at(self, effort: Effort) -> Labeller:
        labeller = self._leader.labeller_at(effort)
        labeller.output = self.output_at(effort)
        return labeller

    def scorer_at(self, effort: Effort) -> AnyScorer:
        return TargetsScorer(self.output_at(effort), self.scorers_at(effort))

    def components_at(self, effort: Effort) -> list[SavedComponent]:
        return self._leader.components_at(effort)

    def terms_at(self, effort: Effort, scorer: AnyScorer) -> "TermSource":
        raise AssertionError("each target is explained by its own pipeline")

    def of_each_target(self) -> dict[str, LoadedParts]:
        return {
            rule.name: _DependentTarget(SavedTarget(rule, model), self)
            if rule.link or rule.parent
            else self.networks[rule.name]
            for rule, model in self.bundle.targets
        }


class _DependentTarget(LoadedParts):
    """A target that follows from another, or that has a parent. Alone, it answers as among them."""

    def __init__(self, target: SavedTarget, whole: LoadedTargets) -> None:
        self._rule, self.bundle = target
        self._whole = whole
        self._network = whole.networks[
            self._rule.link.source if self._rule.link else self._rule.name
        ]
        self.first = self._network.first

    def labeller_at(self, effort: Effort) -> Labeller:
        manifest = self.bundle.manifest.at(effort)
        of_logits = Calibration(rarity=manifest.calibration.rarity)
        return self.first.decoding_by(manifest.changed(calibration=of_logits, label_weights=()))

    def scorer_at(self, effort: Effort) -> OneTargetScorer:
        whole = self._whole
        return OneTargetScorer(whole.output_at(effort), whole.scorers_at(effort), self._rule.name)

    def components_at(self, effort: Effort) -> list[SavedComponent]:
        return [self.bundle.network]  # novelty is the whole model's

    def terms_at(self, effort: Effort, scorer: AnyScorer) -> "TermSource":
        from capstext.scoring.explanation.linked_terms import ChildTerms, LinkedTerms

        assert isinstance(scorer, OneTargetScorer)
        network, output = self._network, self.labeller_at(effort).output
        terms = network.terms_at(effort, network.scorer_at(effort))
        if not self._rule.link:
            return ChildTerms(terms, scorer, output)

        def source_probabilities(texts: list[str]) -> Floats:
            scores = Scores.join(network.scorer_at(effort).score(texts))
            return network.labeller_at(effort).output.probabilities(scores)

        return LinkedTerms(
            terms, scorer, output, scorer.links[self._rule.name], source_probabilities
        )
