"""Check a job's data and look it over, once, whichever models are then trained on it."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from capstext.config import Config
from capstext.data.corpus import Corpus
from capstext.data.known_texts import known_texts, warn_of_overlap
from capstext.data.labels import HIGH, LOW, Label
from capstext.data.summary import Summary, count_words, report_data, summarise
from capstext.data.unfilled import as_learned
from capstext.errors import CapstextError
from capstext.families.settings import validated
from capstext.metrics import label_order
from capstext.outputs import output_of, with_output
from capstext.storage.columns import Columns
from capstext.storage.manifest import Described, Manifest
from capstext.storage.rows import RowRule
from capstext.training.job import Job
from capstext.training.planning.described import summarise_described
from capstext.training.planning.warm_start import in_terms_of, inherited
from capstext.training.rows.rule import choose_rule, rule_for


@dataclass(frozen=True, kw_only=True)
class TrainingData:
    corpus: Corpus  # with the answers as the network learns them
    dev: Corpus | None
    summary: Summary
    draft: Manifest  # all that the data decides: the labels, the columns and the kind of answer

    def draft_after(self, earlier: Manifest | None) -> Manifest:
        """Draft the manifest of a part that continues another part than the model's first."""
        return _draft(self.corpus, self.summary, earlier, self.draft.rows)


def prepare_data(job: Job) -> TrainingData:
    """Refuse data that no model can learn, and tell the user what the rest holds."""
    corpus = job.corpus
    earlier = job.init_model.manifest if job.init_model else None
    settings = validated({name: job.settings[name] for name in job.chosen_settings})
    if 0 in corpus.weights:
        corpus = corpus.select(np.flatnonzero(corpus.weights).tolist())
    if earlier:
        corpus = in_terms_of(corpus, earlier, may_fade=settings.fade_labels)
    else:
        corpus = as_learned(corpus)
    if job.pile:
        summary = summarise_described(corpus, job.pile)
    else:
        summary = summarise(corpus, earlier.labels if earlier else ())
        report_data(corpus, summary)

    rows = _rule_of(job, corpus)
    if rows and rows.cleaning:  # what is left out takes no time, and needs no vectors
        read = corpus.unanswered(list(map(rows.reading().joined, corpus.texts())))
        words, lengths = count_words(read)
        summary = replace(summary, words=words, lengths=lengths)
    draft = _draft(corpus, summary, earlier, rows)
    if job.pile:
        draft = draft.changed(described=Described(rows=len(corpus), pile=len(job.pile.texts)))
    dev = None
    if job.dev:
        dev = output_of(draft).to_score(job.dev)
        warn_of_overlap(dev, known_texts(corpus), "dev")
    return TrainingData(corpus=corpus, dev=dev, summary=summary, draft=draft)


def _rule_of(job: Job, corpus: Corpus) -> RowRule | None:
    """Decide how rows are read. With no rule, the model reads their cells as one text."""
    is_taught = bool(job.teacher or job.unlabelled or job.pile)
    earlier = job.init_model.manifest if job.init_model else None
    needs_row_votes = corpus.has_numbers or bool(corpus.read_options.feature_columns)
    if is_taught and (needs_row_votes or (earlier and earlier.has_row_votes)):
        raise CapstextError(
            "--teacher, --unlabelled and --descriptions teach labels from text alone. They cannot "
            "teach numbers or use --feature-column, nor continue a model of several fields."
        )
    if job.teacher and job.teacher.manifest.number:
        raise CapstextError(
            "--teacher takes a model that gives labels, but this one gives numbers."
        )
    if earlier:
        return earlier.rows
    if job.pile or (job.resumed and not job.resumed.chooses_rows):
        return None
    rule = job.rows or choose_rule([corpus])
    if rule and is_taught:  # a teacher also labels variations of the texts, which have no fields
        rule = RowRule(cleaning=rule.cleaning)
    return rule_for(corpus, rule)


def _draft(
    corpus: Corpus, summary: Summary, earlier: Manifest | None, rows: RowRule | None
) -> Manifest:
    # New labels are numbered after those of a model that training continues from.
    counts: Counter[Label] = Counter()
    if earlier:
        counts.update(dict(zip(earlier.labels, earlier.label_counts, strict=True)))
    for label in (LOW, HIGH) if corpus.has_numbers else sorted(summary.labels, key=label_order):
        counts[label] += summary.labels[label]
    draft = Manifest(
        task=corpus.task,
        config=Config(),
        labels=tuple(counts),
        label_counts=tuple(counts.values()),
        columns=Columns.model_validate(corpus.read_options, from_attributes=True),
        rows=rows,
        open_columns=tuple(corpus.open_columns),
    )
    if earlier:
        draft = inherited(draft, earlier)
    return with_output(draft, corpus, earlier)
