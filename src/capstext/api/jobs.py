"""Read all the data that `train` is given into jobs, which still lack their settings."""

from collections.abc import Iterable
from dataclasses import replace

from capstext.data.corpus import Corpus
from capstext.data.descriptions import DescribedPile
from capstext.data.read_options import ReadOptions
from capstext.data.units import Example
from capstext.data.user_types import FilePath, LabelDescriptions, Labels, TextData, Texts
from capstext.errors import CapstextError, NoLabelsError
from capstext.formats.descriptions import read_descriptions
from capstext.formats.labelled import as_pair, read_corpus
from capstext.formats.partly_labelled import read_partly_labelled
from capstext.formats.targets import read_dev_targets, read_targets
from capstext.formats.unlabelled import read_unlabelled
from capstext.inference.hints import reading_hints
from capstext.storage.bundle import Bundle
from capstext.training.job import Job


def read_job(
    data: TextData,
    labels: Labels | None,
    dev: object,
    weights: Iterable[float] | None,
    options: ReadOptions,
    init_model: Bundle | None,
    descriptions: LabelDescriptions | None,
    unlabelled: FilePath | Texts | None,
) -> Job:
    hints = reading_hints(init_model.manifest) if init_model else None
    corpus, pile = _read_data(data, labels, descriptions, options, hints, weights)
    more_texts = _read_unlabelled(unlabelled, corpus, options)
    if pile:
        pile = replace(pile, texts=[*pile.texts, *corpus.unit.texts(more_texts)])
    return Job(
        corpus=corpus,
        settings={},
        pile=pile,
        unlabelled=[] if pile else more_texts,
        dev=_read_dev(dev, corpus, options),
        init_model=init_model,
    )


def read_jobs_of_targets(
    data: TextData,
    labels: Labels | None,
    dev: object,
    weights: Iterable[float] | None,
    options: ReadOptions,
    init_model: Bundle | None,
) -> dict[str, Job]:
    """Read each target's rows."""
    if init_model and not init_model.targets:
        raise CapstextError("The --init model has one target. Give --label-column once.")
    earlier = init_model.targets if init_model else ()
    hints = {rule.name: reading_hints(model.manifest) for rule, model in earlier}
    corpora = read_targets(data, labels, options, hints, weights)
    if len(corpora) < len(hints):
        raise CapstextError(
            "--init continues all of the model's targets. Leave out --label-column."
        )
    of_dev = {}
    if dev is not None:
        as_read = {name: corpus.read_options for name, corpus in corpora.items()}
        of_dev = read_dev_targets(*as_pair(dev), replace(options, weight_column=None), as_read)
    networks = {rule.name: model for rule, model in earlier if not rule.link}
    return {
        name: Job(corpus=corpus, settings={}, dev=of_dev.get(name), init_model=networks.get(name))
        for name, corpus in corpora.items()
    }


def _read_data(
    data: TextData,
    labels: Labels | None,
    descriptions: LabelDescriptions | None,
    options: ReadOptions,
    hints: ReadOptions | None,
    weights: Iterable[float] | None,
) -> tuple[Corpus, DescribedPile | None]:
    if descriptions is not None:
        described = read_descriptions(descriptions)
        return read_partly_labelled(data, labels, described, options=options, weights=weights)
    try:
        return read_corpus(data, labels, options=options, hints=hints, weights=weights), None
    except NoLabelsError as error:
        if "tag" in (options.task, hints and hints.task):
            raise
        raise NoLabelsError(
            f"{error} If the texts have no labels yet, say what each label means with "
            "--descriptions. capstext themes finds what they are about."
        ) from None


def _read_unlabelled(
    source: FilePath | Texts | None, corpus: Corpus, options: ReadOptions
) -> list[Example]:
    if source is None:
        return []
    # It imports torch, which a mistake in the plan must not wait for.
    from capstext.training.components.segmenter.trainer import learn_segmenter

    return read_unlabelled(source, corpus, options, learn_segmenter(corpus))


def _read_dev(dev: object, corpus: Corpus, options: ReadOptions) -> Corpus | None:
    if dev is None:
        return None
    data, labels = as_pair(dev)
    unweighted = replace(options, weight_column=None)
    return read_corpus(data, labels, options=unweighted, hints=corpus.read_options)
