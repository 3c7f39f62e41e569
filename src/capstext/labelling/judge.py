"""The kinds of model whose held-out scores judge a corpus, with pretrained parts loaded once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from capstext.config import Config
from capstext.data.copy_groups import copy_groups
from capstext.data.corpus import Corpus
from capstext.data.splits import Split, make_folds
from capstext.data.summary import summarise
from capstext.errors import CapstextError
from capstext.storage.rows import RowRule
from capstext.training.blending.allowance import Allowance
from capstext.training.job import Job, RunOptions, Settings
from capstext.training.planning.fits import PlannedFit
from capstext.training.planning.plan import Plan, make_plan, plan_later_part, with_one_kind_of_votes
from capstext.training.planning.training_data import prepare_data
from capstext.training.recipes import SeveralParts, choose_recipe, configs_of

# These import torch, which a mistake in the data or the settings should not wait for.
if TYPE_CHECKING:
    from capstext.training.fitting.fit import Fitted
    from capstext.training.fitting.pretrained import PretrainedParts
    from capstext.training.steps import Calibrated

FOLDS = 5
_MIN_PIECES = 10  # that a text counts as, since it takes memory of its own, however short it is


@dataclass(frozen=True)
class Judge:
    plan: Plan  # for the whole corpus
    config: Config  # without the defaults that follow the data
    pretrained: "PretrainedParts"

    @property
    def corpus(self) -> Corpus:
        return self.plan.data.corpus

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
        config = plan.family.resolve(with_one_kind_of_votes(self.config, plan.manifest), summary)
        config = config.model_copy(update={"patience": 0})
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


@dataclass(frozen=True)
class Panel:
    """The first and the last part of `auto`. The encoder can afford to read only so many texts."""

    plan: Plan  # the quick part's, for the whole corpus
    recipe: SeveralParts
    pretrained: "PretrainedParts"  # the encoder

    @property
    def corpus(self) -> Corpus:
        return self.plan.data.corpus

    def allowance(self) -> Allowance[int]:
        """Return the usual budget, to spend on the corpus's examples by their numbers."""
        from capstext.training.blending.budget import piece_budget, piece_counter

        budget = piece_budget([self.pretrained], self.corpus, None)
        pieces_in = piece_counter(self.pretrained.sources)
        rule = self.plan.manifest.rows
        as_read = rule.reading().joined if rule else str
        texts = dict(enumerate(self.corpus.texts()))
        return Allowance(budget, texts, lambda text: max(pieces_in(as_read(text)), _MIN_PIECES))

    def quick(self) -> Judge:
        from capstext.training import steps

        return Judge(self.plan, self.recipe.fast, steps.load(self.plan))

    def encoder_of(self, examples: Sequence[int]) -> Judge:
        """Return a judge whose corpus is just these examples. `among` gives its splits."""
        fits = [PlannedFit("Training", self.corpus.select(examples))]
        plan = plan_later_part(self.plan, self.recipe.few_shot, fits, None)
        return Judge(plan, self.recipe.few_shot, self.pretrained)


def judge_for(
    corpus: Corpus,
    settings: Settings,
    pretrained: "PretrainedParts | None" = None,
    rows: RowRule | None = None,
) -> Judge | Panel:
    """Take the kind of model that `train` would make with these settings.

    `pretrained` stands in for what it would load: for `auto`, its last encoder. `rows` is the
    rule that several targets share.
    """
    job = Job(corpus=corpus, settings=settings, rows=rows)
    data = prepare_data(job)
    recipe = choose_recipe(job, data)
    config = configs_of(recipe)[0]
    plan = make_plan(job, data, config)
    from capstext.training import steps
    from capstext.training.blending.later_parts import load_last_encoder

    if isinstance(recipe, SeveralParts):
        return Panel(plan, recipe, pretrained or load_last_encoder(plan, recipe.few_shot))
    return Judge(plan, config, pretrained or steps.load(plan))


def folds_of(judge: Judge | Panel) -> list[Split]:
    """Split the corpus so that each example is scored once, apart from any near copy of it."""
    corpus = judge.corpus
    distinct = len(set(copy_groups(corpus).tolist()))
    if distinct < FOLDS:
        raise CapstextError(
            f"The data has {distinct} distinct {corpus.unit.example_name}s, and "
            f"cross-validation needs at least {FOLDS}. Add labelled examples."
        )
    return make_folds(corpus, FOLDS, judge.plan.manifest.config.seed)


def among(splits: Sequence[Split], examples: Sequence[int]) -> list[Split]:
    """Keep only these examples in the splits, and number them by their places."""
    places = {example: place for place, example in enumerate(examples)}

    def placed(side: list[int]) -> list[int]:
        return [places[example] for example in side if example in places]

    return [(placed(kept), placed(held)) for kept, held in splits]
