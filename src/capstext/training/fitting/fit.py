"""Fit one model to the rows that a plan gives it, and score it on those that it holds out."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import torch

from capstext.data.corpus import Corpus
from capstext.data.known_texts import known_texts
from capstext.inference.pipeline import Pipeline
from capstext.nn.networks import Network
from capstext.outputs.scores import HeldOut
from capstext.scoring.word_inputs import with_featuriser
from capstext.storage.arrays import Arrays
from capstext.storage.bundle import Bundle
from capstext.storage.manifest import Manifest
from capstext.storage.network import SavedNetwork
from capstext.text.featuriser import Featuriser
from capstext.text.row_votes import RowVotes
from capstext.text.words import known_form
from capstext.training.checkpoints import Checkpoint
from capstext.training.components import WITH_EACH_NETWORK
from capstext.training.components.context import ComponentContext, train_each
from capstext.training.distillation.targets import TeacherTargets
from capstext.training.fitting.batches import Batches
from capstext.training.fitting.context import FitContext
from capstext.training.fitting.examples import Examples
from capstext.training.fitting.features import Features, learn_features
from capstext.training.fitting.loop import Loop
from capstext.training.fitting.networks import new_network, weights_of
from capstext.training.fitting.pretrained import FitInputs
from capstext.training.identifiers import without_identifiers
from capstext.training.objectives import objective_of
from capstext.training.planning.fits import PlannedFit
from capstext.training.progress import Progress
from capstext.training.rows.network_texts import network_corpus
from capstext.training.rows.votes import fit_row_votes
from capstext.training.schedule import Deadline


@dataclass(frozen=True, kw_only=True)
class Fitted:
    manifest: Manifest  # with this fit's history
    model: Bundle | None  # uncalibrated; it is dropped where only the scores are wanted
    held_out: HeldOut | None = None
    seconds_per_word: float = 0.0  # that one core took for those scores


def fit_and_score(
    planned: PlannedFit,
    context: FitContext,
    phase_lengths: Sequence[int],
    teacher_targets: TeacherTargets | None,
    deadline: float | None,
) -> Fitted:
    """Train a network, and the components that are scored with it.

    `phase_lengths` has the most epochs of each phase. A teacher's targets replace the labels.
    """
    if teacher_targets:
        for unseen in filter(None, (planned.dev, planned.scored)):
            teacher_targets = teacher_targets.without(unseen, keeping=planned.train)
    network = fit_network(planned, context, phase_lengths, teacher_targets, deadline)
    states = context.pretrained.states
    component_context = ComponentContext(
        corpus=planned.train,
        network=network,
        family=context.family,
        states=states,
        earlier=context.init_model,
    )
    model = Bundle((network, *train_each(WITH_EACH_NETWORK, component_context)))
    if not planned.scored:
        return Fitted(manifest=model.manifest, model=model)

    # Held-out rows take the path that users' texts will. Only a tuned encoder gains from threads.
    threads = torch.get_num_threads() if context.family.encoder_use == "tuned" else 1
    pipeline = Pipeline(model, threads, states)
    started = time.thread_time()
    held_out = pipeline.held_out(planned.scored)
    seconds = max(time.thread_time() - started, 1e-6)
    return Fitted(
        manifest=model.manifest,
        model=model,
        held_out=held_out,
        seconds_per_word=seconds / max(held_out.scores.sizes.sum(), 1),
    )


@torch.inference_mode(False)  # this also undoes a caller's no_grad
def fit_network(
    planned: PlannedFit,
    context: FitContext,
    phase_lengths: Sequence[int],
    teacher_targets: TeacherTargets | None,
    deadline: float | None,
) -> SavedNetwork:
    manifest, config = context.manifest, context.manifest.config
    is_new = context.init_model is None
    lesson = context.pile.lesson(planned.train) if context.pile else None
    taught = network_corpus(lesson.corpus if lesson else planned.train, manifest)
    features = learn_features(taught, teacher_targets, context)
    inputs = _inputs(features, planned.dev and network_corpus(planned.dev, manifest), context)
    if manifest.has_row_votes:
        features = features._replace(votes=_row_votes(planned.train, features.featuriser, context))
    network = new_network(context, features.featuriser)
    context.pretrained.prepare(
        network,
        inputs,
        config,
        device=context.device,
        label_names=context.label_names,
        is_new=is_new,
        lesson=lesson,
    )

    temperature = teacher_targets.temperature if teacher_targets else 1.0
    loop = Loop(network, manifest, inputs.train, inputs.dev, phase_lengths, temperature)
    if is_new:
        loop.scale_to_data()
    checkpoint = None
    # If the teacher was cut short, a later run has more examples, and cannot resume this fit.
    if context.checkpoints and not (teacher_targets and teacher_targets.is_cut_short):
        checkpoint = Checkpoint(context.checkpoints, planned.name)
    history = loop.run(
        Progress(f"{context.title} {planned.name}".strip(), sum(phase_lengths)),
        checkpoint,
        None if deadline is None else Deadline(deadline),
        context.after_epoch,
    )
    manifest = manifest.changed(history=history, cut_short=loop.is_cut_short)
    del loop  # the optimiser's state is twice the size of the weights
    return _saved(network.cpu(), manifest, features, planned.train, teacher_targets, context)


def _row_votes(corpus: Corpus, featuriser: Featuriser, context: FitContext) -> Arrays:
    manifest, earlier = context.manifest, context.init_model
    assert manifest.rows
    votes = fit_row_votes(
        corpus,
        objective_of(manifest).vote_targets(corpus),
        manifest.rows.reading(),
        featuriser,
        context.pretrained.states,
        RowVotes.from_arrays(earlier.network.arrays) if earlier else None,
    )
    return votes.arrays()


def _inputs(features: Features, dev: Corpus | None, context: FitContext) -> FitInputs:
    featuriser, device = features.featuriser, context.device
    form_dropout = context.manifest.config.form_dropout
    train = Batches(features.examples, featuriser, device, form_dropout=form_dropout)
    if dev is None:
        return FitInputs(featuriser=featuriser, train=train, dev=None)
    dev_targets = objective_of(context.manifest).targets(dev)
    dev_batches = Batches(Examples.of(dev, featuriser, dev_targets), featuriser, device)
    return FitInputs(featuriser=featuriser, train=train, dev=dev_batches)


def _saved(
    network: Network,
    manifest: Manifest,
    features: Features,
    corpus: Corpus,
    teacher_targets: TeacherTargets | None,
    context: FitContext,
) -> SavedNetwork:
    encoder = context.pretrained.sources.encoder
    earlier = context.init_model.network if context.init_model else None
    reach = network.encoder.reach
    if reach is not None and not encoder:  # a transformer reads the whole sentence
        manifest = manifest.changed(runtime=manifest.runtime.model_copy(update={"reach": reach}))
    arrays = {
        **weights_of(network, manifest.config),
        **features.votes,
        **context.pretrained.weights_to_save(),
        **known_texts(
            corpus,
            earlier.arrays if earlier else None,
            teacher_targets.origins if teacher_targets else None,
        ),
    }
    words = _known_words(corpus, manifest, earlier)
    word_graph, graph, terms_graph = network.to_onnx()
    saved = SavedNetwork(
        manifest=manifest,
        arrays=arrays,
        vocabulary={"words": words} if words else {},
        word_graph=word_graph,
        graph=graph,
        terms_graph=terms_graph,
        encoder_graph=encoder.graph if encoder else None,
        encoder_json=encoder.config_json if encoder else None,
    )
    return with_featuriser(saved, features.featuriser)


def _known_words(corpus: Corpus, manifest: Manifest, earlier: SavedNetwork | None) -> list[str]:
    """List the words that a tagger has been trained on. A classifier lists none."""
    if corpus.task == "tag" and manifest.config.mask_identifiers:
        corpus = without_identifiers(corpus)
    words = {known_form(token) or " " for token in set(corpus.unit.tokens(corpus.inputs))}
    return sorted(words.union(earlier.known_words if earlier else ()))
