"""Find the labels that are probably wrong."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from capstext.data.columns import lemma_place
from capstext.data.corpus import Corpus
from capstext.data.entry import Entry
from capstext.data.labels import members
from capstext.errors import CapstextError
from capstext.families import family_of
from capstext.inference.pipeline import Pipeline
from capstext.inference.word_inputs import new_featuriser
from capstext.labelling.design import TRIAL, design_for
from capstext.labelling.evidence import Evidence, Question, evidence_of
from capstext.labelling.leave_one_out import leave_one_out
from capstext.labelling.noise import JUDGES, Judgement, Marks, cut_of
from capstext.outputs import output_of
from capstext.outputs.scores import HeldOut, Scores
from capstext.storage.bundle import Manifest
from capstext.text.printable import some_of
from capstext.text.words import known_form
from capstext.training.plan import Run

logger = logging.getLogger(__name__)

_MIN_EXAMPLES = 3  # a label with fewer has too few others to be judged by
_CONFLICT_CHANCE = 0.5  # the least for a copy that is outvoted, since one side must be wrong
# Two labels are named if this share of their examples, and this many, score higher for the other.
_CONFUSED_SHARE, _MIN_CONFUSED, _MAX_PAIRS = 0.3, 4, 20


class Audit(list[Entry]):
    """The doubtful examples, worst first.

    `conflicts` lists the texts whose copies have different labels, and `pairs` the labels that the
    data does not tell apart. `checked` counts the texts or words that were judged.
    """

    def __init__(
        self, doubts: Iterable[Entry] = (), checked: int = 0, conflicts: Any = (), pairs: Any = ()
    ) -> None:
        super().__init__(doubts)
        self.checked = checked
        self.conflicts: list[Entry] = list(conflicts)
        self.pairs: list[Entry] = list(pairs)


def audit_corpus(
    corpus: Corpus, settings: Mapping[str, Any] | None = None, run: Run = TRIAL
) -> Audit:
    """Judge each example by a model that was trained without it."""
    if len(names := corpus.layout.tag_columns) == 1 and lemma_place(names) is not None:
        raise CapstextError("Lemmas cannot be audited. Give --tag-column a column of tags.")
    design = design_for(corpus, settings or {}, run)
    plan, folds, sources, states = (
        design.plan,
        design.folds(),
        design.run.sources,
        design.run.states,
    )
    corpus, manifest = plan.corpus, plan.manifest
    if sources and states and manifest.output == "label":
        numbers = {label: number for number, label in enumerate(manifest.labels)}
        targets = np.array([numbers[label] for label in corpus.answers])
        featuriser = new_featuriser(manifest, sources.pretrained)
        return _Auditor(
            corpus, manifest, leave_one_out(corpus, targets, featuriser, states)
        ).audit()
    trainer, scored = design.trainer(folds), list[tuple[Pipeline, list[int], Scores]]()
    calibrated = trainer.score().bundle.manifest
    for (_, held), (bundle, held_out, _) in zip(folds, trainer.score_each(), strict=True):
        assert held_out
        model = Pipeline(replace(bundle, manifest=calibrated))
        model.scorer.transformer = states or model.scorer.transformer
        scored.append((model, held, held_out.scores))
    evidence = evidence_of(corpus, scored, 5 * plan.family.explained_words)
    return _Auditor(corpus, calibrated, evidence).audit()


def audit_scored(model: Pipeline, corpus: Corpus, held_out: HeldOut | None = None) -> Audit:
    """Judge examples that a model was not trained on, with labels that are spelled as its own."""
    manifest, scores = model.manifest, (held_out or model.held_out(corpus)).scores
    most_words = family_of(manifest.config.preset, manifest.task).explained_words
    evidence = evidence_of(corpus, [(model, list(range(len(corpus))), scores)], most_words)
    return _Auditor(corpus, manifest, evidence).audit()


class _Auditor:
    """Its arrays have a row for each text or word whose labels the model has."""

    def __init__(self, corpus: Corpus, manifest: Manifest, evidence: Evidence) -> None:
        self._corpus, self._manifest, self._evidence = corpus, manifest, evidence
        numbers = {label: number for number, label in enumerate(manifest.labels)}
        answers, counts = corpus.row_answers(), corpus.row_counts()
        places = corpus.unit.places(counts)
        rows = [
            row
            for row, answer in enumerate(answers)
            if answer is not None and all(label in numbers for label in members(answer))
        ]
        self._answers = [answers[row] for row in rows]
        self._examples: list[int] = np.repeat(np.arange(len(corpus)), counts)[rows].tolist()
        self._tokens = [places[row] for row in rows]
        self._logits = evidence.logits[rows]
        self._given: Marks = np.zeros(self._logits.shape, bool)
        for marks, answer in zip(self._given, self._answers, strict=True):
            marks[[numbers[label] for label in members(answer)]] = True

    def audit(self) -> Audit:
        if not self._answers:
            return Audit()
        judgement = JUDGES[output_of(self._manifest).objective](self._logits, self._given)
        is_rare = np.array(self._manifest.label_counts) < _MIN_EXAMPLES
        is_checked = ~self._given[:, is_rare].any(1)
        if not is_checked.all():
            logger.info(
                "Labels with under %d examples cannot be checked: %s.",
                _MIN_EXAMPLES,
                some_of(self._labels(is_rare & self._given.any(0))),
            )
        chances, suggested = judgement.chances * is_checked, judgement.suggested
        cut, groups, rivals = cut_of(chances), self._conflicts(judgement), dict[int, int]()
        for best, *others in groups:
            for row in others:
                if self._answers[row] != self._answers[best]:
                    rivals[row], chances[row] = best, max(chances[row], _CONFLICT_CHANCE)
                    if chances[best] < cut:
                        suggested[row] = self._given[best]
        ranked = np.lexsort((self._margins(), -chances.round(4)))
        rows = ranked[chances[ranked] >= cut].tolist()
        words = self._evidence.words_for([self._question(row, suggested[row]) for row in rows])
        doubts = [
            self._doubt(row, suggested[row], chances[row], own, rivals.get(row))
            for row, own in zip(rows, words, strict=True)
        ]
        conflicts = map(self._conflict, groups)
        return Audit(doubts, int(is_checked.sum()), conflicts, self._pairs(is_checked))

    def _margins(self) -> Any:
        """Return how far each row's weakest given label is ahead of the strongest other."""
        weakest = np.where(self._given, self._logits, np.inf).min(1)
        return weakest - np.where(self._given, -np.inf, self._logits).max(1)

    def _conflicts(self, judgement: Judgement) -> list[list[int]]:
        """Group the rows of copies that disagree, with the most credible first."""
        hashes, inputs = self._corpus.hashes().tolist(), self._corpus.inputs
        copies = defaultdict[Any, list[int]](list)
        for row, (example, token) in enumerate(zip(self._examples, self._tokens, strict=True)):
            word = None if token is None else inputs[example][token].lower()
            copies[hashes[example], token, word].append(row)
        groups = []
        for rows in (rows for rows in copies.values() if len(rows) > 1):
            if len(votes := Counter(self._answers[row] for row in rows)) > 1:
                ranks = {row: (-votes[self._answers[row]], judgement.chances[row]) for row in rows}
                groups.append(sorted(rows, key=ranks.__getitem__))
        return groups

    def _conflict(self, group: list[int]) -> Entry:
        rows = sorted(group)
        places = [self._place(row) for row in rows]
        return Entry(
            **{key: places[0][key] for key in ("text", "word") if key in places[0]},
            rows=[place.row for place in places],
            labels=[self._answer(self._given[row]) for row in rows],
        )

    def _pairs(self, is_checked: Any) -> list[Entry]:
        """Find the pairs of labels of which each is often outscored by the other."""
        others = np.where(self._given, -np.inf, self._logits)
        rows, labels = (self._given & is_checked[:, None]).nonzero()
        rivals = others.argmax(1)[rows]
        is_beaten = others[rows, rivals] > self._logits[rows, labels]
        beaten = Counter(zip(labels[is_beaten].tolist(), rivals[is_beaten].tolist(), strict=True))
        counts, found = np.bincount(labels, minlength=self._given.shape[1]).tolist(), []
        for a, b in sorted({(min(pair), max(pair)) for pair in beaten}):
            if counts[a] and counts[b]:
                share = (beaten[a, b] / counts[a] + beaten[b, a] / counts[b]) / 2
                confused = beaten[a, b] + beaten[b, a]
                if share >= _CONFUSED_SHARE and confused >= _MIN_CONFUSED:
                    names = [self._manifest.labels[number] for number in (a, b)]
                    found.append(
                        Entry(labels=names, confused=confused, count=counts[a] + counts[b])
                    )
        return sorted(found, key=lambda pair: -pair.confused)[:_MAX_PAIRS]

    def _question(self, row: int, suggested: Marks) -> Question:
        """Set the likeliest label to add against the least likely to drop, or the nearest such."""
        given, logits = self._given[row], self._logits[row]
        label = np.lexsort((logits, suggested, suggested & ~given))[-1]
        rivals = np.lexsort((-logits, ~suggested, given & ~suggested))
        rival = rivals[-1] if rivals[-1] != label else rivals[0]
        return Question(self._examples[row], self._tokens[row], int(label), int(rival))

    def _doubt(
        self, row: int, suggested: Marks, chance: float, words: list[str], copy: int | None
    ) -> Entry:
        place, given = self._place(row), self._given[row]
        added, dropped = (
            ", ".join(map(str, self._labels(marks)))
            for marks in (suggested & ~given, given & ~suggested)
        )
        change = f"adding {added}" if added else f"leaving out {dropped}"
        change = f"{added}, not {dropped}" if added and dropped else change
        quoted = ", ".join(f"“{word}”" for word in words)
        reasons = [f"{quoted or 'The text as a whole'} point{'s' * (len(words) < 2)} to {change}."]
        if "word" in place and (uses := self._uses[known_form(place.word)]).total() > 1:
            others = uses - Counter([self._answers[row]])
            tags = ", ".join(f"{tag} ({count})" for tag, count in others.most_common(3))
            reasons.append(f"Elsewhere “{place.word}” is {tags}.")
        if copy is not None:
            other, answer = self._place(copy), some_of(members(self._answers[copy])) or "no label"
            where = f"row {other.row}" + (f" of {other.file}" if "file" in other else "")
            reasons.insert(0, f"Its copy in {where} has {answer}.")
        return Entry(
            place,
            label=self._answer(given),
            suggested=self._answer(suggested),
            score=round(float(chance), 4),
            reason=" ".join(reasons),
            words=words,
            index=self._examples[row],
        )

    def _place(self, row: int) -> Entry:
        corpus, example, token = self._corpus, self._examples[row], self._tokens[row]
        file, number = corpus.where(example, token)
        (text,) = corpus.unit.texts([corpus.inputs[example]])
        word = {} if token is None else {"word": corpus.inputs[example][token], "token": token}
        return Entry(**({"file": file} if file else {}), row=number, text=text, **word)

    @cached_property
    def _uses(self) -> Mapping[str, Counter[Any]]:
        """Count each word's tags."""
        uses = defaultdict[str, Counter[Any]](Counter)
        for example, token, tag in zip(self._examples, self._tokens, self._answers, strict=True):
            uses[known_form(self._corpus.inputs[example][token])][tag] += 1
        return uses

    def _labels(self, marks: Marks) -> list[Any]:
        return [self._manifest.labels[number] for number in marks.nonzero()[0]]

    def _answer(self, marks: Marks) -> Any:
        return self._labels(marks) if self._manifest.multi_label else self._labels(marks)[0]
