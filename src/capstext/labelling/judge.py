"""The kind of model whose held-out scores judge a corpus, with its pretrained parts loaded once."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from capstext.config import Config
from capstext.data.copy_groups import copy_groups
from capstext.data.corpus import Corpus
from capstext.data.splits import Split, make_folds
from capstext.data.summary import summarise
from capstext.errors import CapstextError
from capstext.training.job import Job, RunOptions, Settings
from capstext.training.planning.fits import PlannedFit
from capstext.training.planning.plan import Plan, make_plan
from capstext.training.planning.training_data import prepare_data
from capstext.training.recipes import choose_recipe, configs_of

# These import torch, which a mistake in the data or the settings should not wait for.
if TYPE_CHECKING:
    from capstext.training.fitting.fit import Fitted
    from capstext.training.fitting.pretrained import PretrainedParts
    from capstext.training.steps import Calibrated

FOLDS = 5


@dataclass(frozen=True)
class Judge:
    plan: Plan  # for the whole corpus
    config: Config  # without the defaults that follow the data
    pretrained: "PretrainedParts"

    @property
    def corpus(self) -> Corpus:
        return self.plan.data.corpus

    def folds(self) -> list[Split]:
        """Split the corpus so that each example is scored once, apart from any near copy of it."""
        distinct = len(set(copy_groups(self.corpus).tolist()))
        if distinct < FOLDS:
            raise CapstextError(
                f"The data has {distinct} distinct {self.corpus.unit.example_name}s, and "
                f"cross-validation needs at least {FOLDS}. Add labelled examples."
            )
        return make_folds(self.corpus, FOLDS, self.config.seed)

    def cross_validate(
        self, splits: list[Split], title: str = ""
    ) -> "tuple[Calibrated, list[Fitted]]":
        """Fit a model for each split, with the defaults that suit the first one's size."""
        from capstext.training import steps

        plan = self.plan
        corpus = self.corpus
        fits = [
            PlannedFit(
                f"Fold {number} of {len(splits)}", corpus.select(kept), scored=corpus.select(held)
            )
            for number, (kept, held) in enumerate(splits, 1)
        ]
        summary = summarise(fits[0].train, plan.manifest.labels)
        # Stopping early would need dev data, and the scored fold may not serve as that.
        config = plan.family.resolve(self.config, summary).model_copy(update={"patience": 0})
        plan = replace(
            plan,
            data=replace(plan.data, summary=summary),
            manifest=plan.manifest.changed(config=config),
            fits=fits,
            is_trial=True,
        )
        run = steps.start(plan, self.pretrained, RunOptions(), title)
        results = steps.fit_for_scores(run)
        return steps.calibrate(run, results), results


def judge_for(
    corpus: Corpus, settings: Settings, pretrained: "PretrainedParts | None" = None
) -> Judge:
    """Take the most accurate kind of model that `train` would try with these settings."""
    job = Job(corpus=corpus, settings=settings)
    data = prepare_data(job)
    config = configs_of(choose_recipe(job, data))[-1]
    plan = make_plan(job, data, config)
    from capstext.training import steps

    return Judge(plan, config, pretrained or steps.load(plan))
