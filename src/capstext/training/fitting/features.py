"""Learn what a fit reads of its words before the network does: their features, and their votes."""

from dataclasses import replace
from typing import NamedTuple

from capstext.data.corpus import Corpus
from capstext.scoring.word_inputs import featuriser_of, new_featuriser
from capstext.storage.arrays import Arrays
from capstext.text.features import FeatureIndex
from capstext.text.featuriser import Featuriser
from capstext.training.augmentation.copies import augmented
from capstext.training.distillation.targets import TeacherTargets
from capstext.training.fitting.context import FitContext
from capstext.training.fitting.examples import Examples
from capstext.training.fitting.ngram_votes import feature_limit, fit_votes
from capstext.training.identifiers import without_identifiers
from capstext.training.objectives import objective_of
from capstext.training.objectives.targets import Targets
from capstext.training.rows.network_texts import network_corpus


class Features(NamedTuple):
    featuriser: Featuriser
    examples: Examples  # all that the network is to learn from
    votes: Arrays  # of the n-grams, if the model has any


def learn_features(
    corpus: Corpus, teacher_targets: TeacherTargets | None, context: FitContext
) -> Features:
    config, labels = context.manifest.config, context.manifest.labels
    earlier = context.init_model.network if context.init_model else None
    featuriser = replace(
        featuriser_of(earlier) if earlier else new_featuriser(context.manifest, None),
        pretrained=context.pretrained.sources.pretrained,
        masks_identifiers=config.mask_identifiers,
    )
    if teacher_targets:
        corpus = network_corpus(teacher_targets.corpus, context.manifest)
        targets = Targets.of_probabilities(teacher_targets.soft_targets)
    else:
        if config.augment != "none":
            corpus = augmented(corpus, config, context.pretrained.sources)
        targets = objective_of(context.manifest).targets(corpus)
    examples = Examples.of(corpus, featuriser, targets)

    listed = examples
    if featuriser.pieces and config.mask_identifiers:
        # An encoder reads identifiers, but the features that the model lists must not.
        listed = Examples.of(without_identifiers(corpus), featuriser, targets)
    # The first word stands for padding.
    word_counts = list(zip(listed.words, listed.word_counts().tolist(), strict=True))[1:]
    featuriser = context.family.learn_features(config, featuriser, word_counts)
    if not config.ngram_votes:
        return Features(featuriser, examples, {})
    limit = feature_limit(len(labels))
    ngrams = FeatureIndex.fit(featuriser.ngrams_of, word_counts, limit, featuriser.ngrams)
    votes = fit_votes(listed, ngrams, len(labels), earlier)
    return Features(replace(featuriser, ngrams=ngrams), examples, votes)
