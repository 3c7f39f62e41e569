"""Choose the kind of model whose held-out scores judge a corpus, and load its parts once."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from capstext.config import Config
from capstext.data.corpus import Corpus
from capstext.data.splits import Split, make_folds
from capstext.data.summary import summarise
from capstext.errors import CapstextError
from capstext.outputs import output_of
from capstext.training.plan import Plan, Run
from capstext.training.routes import Request
from capstext.training.stages import Stage

if TYPE_CHECKING:
    from capstext.training.trainer import Trainer

FOLDS = 5
TRIAL = Run(is_trial=True)


@dataclass(frozen=True)
class Design:
    plan: Plan  # for the whole corpus
    config: Config  # without the defaults that follow the data
    run: Run  # with the pretrained parts, and any encoder's states

    def folds(self) -> list[Split]:
        """Split the corpus so that each example is scored once, apart from any copy of it."""
        corpus = self.plan.corpus
        if (distinct := len(set(corpus.hashes().tolist()))) < FOLDS:
            raise CapstextError(
                f"The data has {distinct} distinct {corpus.unit.example_name}s, and "
                f"cross-validation needs at least {FOLDS}. Add labelled examples."
            )
        return make_folds(corpus, FOLDS, self.config.seed)

    def trainer(self, splits: list[Split], title: str = "") -> "Trainer":
        """Prepare a fit for each split, with the defaults that suit the first one's size."""
        from capstext.training.trainer import Trainer

        plan, corpus = self.plan, self.plan.corpus
        stages = [
            Stage(f"Fold {number} of {len(splits)}", corpus.select(kept), None, corpus.select(held))
            for number, (kept, held) in enumerate(splits, 1)
        ]
        data = summarise(stages[0].train, plan.manifest.labels, 0)
        # Stopping early would need dev data, and the scored fold may not serve as that.
        config = plan.family.resolve(self.config, data).model_copy(update={"patience": 0})
        manifest = plan.manifest.model_copy(update={"config": config})
        sized = replace(plan, data=data, manifest=manifest, stages=stages)
        return Trainer(sized, replace(self.run, title=title))


def design_for(corpus: Corpus, settings: Mapping[str, Any], run: Run = TRIAL) -> Design:
    """Follow the settings. If they leave it open, take `few-shot` wherever `train` would try it."""
    nothing: Any = dict.fromkeys(("dev", "folds", "teacher", "init_model"))
    request = Request(corpus=corpus, settings=settings, unlabelled=[], **nothing)
    config = request.single_config()
    plan = request.plan(config)
    from capstext.training.auto import MAX_WORDS
    from capstext.training.trainer import Trainer

    suits_an_encoder = (
        output_of(plan.manifest).is_worth_an_encoder and plan.data.words.total() <= MAX_WORDS
    )
    if request.is_auto and suits_an_encoder:
        config = request.config(request.settings_for("few-shot"))
        plan = plan.with_config(config)
    return Design(plan, config, Trainer(plan, run).loaded)
