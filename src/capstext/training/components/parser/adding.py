"""Give a finished model its parser, and bring its scores up to date."""

from dataclasses import replace

from capstext.outputs import output_of
from capstext.outputs.scores import HeldOut
from capstext.storage.bundle import Bundle
from capstext.training.components.parser.trainer import ParserRun, has_trees_to_learn, train_parser
from capstext.training.planning.plan import Plan
from capstext.training.run import TrainingRun


def trains_a_parser(plan: Plan) -> bool:
    return not plan.is_trial and has_trees_to_learn(plan.data.corpus, plan.manifest.config)


def with_parser(run: TrainingRun, model: Bundle, held_out: HeldOut | None) -> Bundle:
    """Add a parser, if there are trees to learn or the model that is continued has one."""
    plan, manifest = run.plan, model.manifest
    scored = [fit.scored for fit in plan.fits if fit.scored]
    has_own_epochs = "epochs" in plan.job.chosen_settings
    parser_run = ParserRun(
        fits=plan.fits,
        given_epochs=manifest.config.epochs if has_own_epochs else None,
        are_scores_fresh=plan.are_scores_fresh,
        checkpoints=run.context.checkpoints,
        deadline=run.deadline,
        held_out=held_out.first(len(scored[0])) if held_out and trains_a_parser(plan) else None,
    )
    parser = None if plan.is_trial else train_parser(run.component_context(model), parser_run)
    columns = manifest.columns.model_copy(update={"parses": parser is not None})
    manifest = manifest.changed(columns=columns)
    if parser is None:
        return model.with_manifest(manifest)
    manifest = manifest.changed(cut_short=manifest.cut_short or parser.is_cut_short)
    evaluation = model.evaluation
    if parser.held_out and len(scored) == 1:  # it has no scores for any other folds
        evaluation = output_of(manifest).evaluate(parser.held_out)
        refitted = plan.fits[-1].scored is None
        validation = run.validation(manifest, [parser.held_out], refitted=refitted)
        manifest = manifest.changed(validation=validation)
    if parser.scores and evaluation and manifest.validation:
        evaluation = parser.scores.added_to(evaluation)
        scores = {"uas": evaluation.uas, "las": evaluation.las}
        manifest = manifest.changed(validation=manifest.validation.model_copy(update=scores))
    model = replace(model, components=(parser.files, *model.components), evaluation=evaluation)
    return model.with_manifest(manifest)
