"""A run that has started, as one step hands it to the next."""

from collections.abc import Mapping
from dataclasses import dataclass

from capstext.outputs.scores import HeldOut
from capstext.storage.bundle import Bundle
from capstext.storage.manifest import Manifest, Validation
from capstext.training.components.context import ComponentContext
from capstext.training.distillation.targets import TeacherTargets
from capstext.training.fitting.context import FitContext
from capstext.training.fitting.pretrained import PretrainedParts
from capstext.training.planning.plan import Plan
from capstext.training.validation import validation_of


@dataclass(frozen=True, kw_only=True)
class TrainingRun:
    """A plan, with all that its fits share."""

    plan: Plan
    context: FitContext
    teacher_targets: Mapping[int, TeacherTargets]  # by the fits' `teacher`
    deadline: float | None

    @property
    def pretrained(self) -> PretrainedParts:
        return self.context.pretrained

    def component_context(self, model: Bundle) -> ComponentContext:
        """Return what a component's trainer is given, once the `model` has its network."""
        return ComponentContext(
            corpus=self.plan.data.corpus,
            network=model.network,
            family=self.plan.family,
            states=self.pretrained.states,
            earlier=self.context.init_model,
            pile=self.context.pile,
        )

    def validation(self, manifest: Manifest, parts: list[HeldOut], *, refitted: bool) -> Validation:
        """Record how good the scores are, of which `parts` has those of each scored fit."""
        scored = [fit.scored for fit in self.plan.fits if fit.scored]
        method, by_folds = self.plan.scoring_method, bool(self.plan.job.folds)
        return validation_of(manifest, parts, scored, method, refitted=refitted, by_folds=by_folds)
