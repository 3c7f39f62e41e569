"""Turn held-out scores into a list of doubts that a person can act on."""

import logging
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from capstext.data.corpus import Corpus
from capstext.data.entry import Entry
from capstext.data.labels import members
from capstext.labelling.entities import Entities, Stretch
from capstext.labelling.evidence import Evidence, Question
from capstext.labelling.noise import Array, Marks, cut_of, judge_labels, judge_sets
from capstext.storage.manifest import Manifest
from capstext.text.bags import starts_of
from capstext.text.printable import some_of
from capstext.text.words import known_form

logger = logging.getLogger(__name__)

_MIN_EXAMPLES = 3  # a label with fewer has too few others to be judged by
_CONFLICT_CHANCE = 0.5  # the least for a copy that is outvoted, since one side must be wrong
# Two labels are named if this share of their examples, and this many, score higher for the other.
_CONFUSED_SHARE, _MIN_CONFUSED, _MAX_PAIRS = 0.3, 4, 20


class Audit(list[Entry]):
    """The doubtful examples, worst first.

    `conflicts` lists the texts whose copies have different labels, and `pairs` the labels that the
    data does not tell apart. `checked` counts the texts or words that were judged, and
    `agreement` is the share of them whose answer scored highest.
    """

    checked, agreement = 0, 0.0
    conflicts: Sequence[Entry] = ()
    pairs: Sequence[Entry] = ()


def rows_of(conflict: Entry) -> list[str]:
    """Name the rows of a conflict's copies, each with its file if the data has several."""
    files = [f" of {file}" for file in conflict.get("files", ())] or [""] * len(conflict.rows)
    return [f"{row}{file}" for row, file in zip(conflict.rows, files, strict=True)]


class Auditor:
    """Its arrays have a row for each text or word whose labels the model has."""

    def __init__(self, corpus: Corpus, manifest: Manifest, evidence: Evidence) -> None:
        self._corpus, self._manifest, self._evidence = corpus, manifest, evidence
        numbers = {label: number for number, label in enumerate(manifest.labels)}
        answers, counts = corpus.whole_answers(), corpus.row_counts()
        places = corpus.unit.places(counts)
        rows = [
            row
            for row, answer in enumerate(answers)
            if answer is not None and all(label in numbers for label in members(answer))
        ]
        self._answers = [answers[row] for row in rows]
        self._examples: list[int] = np.repeat(np.arange(len(corpus)), counts)[rows].tolist()
        self._tokens = [places[row] for row in rows]
        logits = evidence.logits
        self._entities = None
        if manifest.scheme and not corpus.layout.more_tag_columns:
            self._entities = Entities(list(map(str, manifest.labels)), manifest.scheme)
            logits = self._entities.logits(logits, counts)
        self._logits, self._all_logits = logits[rows], logits
        self._given: Marks = np.zeros(self._logits.shape, bool)
        for marks, answer in zip(self._given, self._answers, strict=True):
            marks[[numbers[label] for label in members(answer)]] = True

    def audit(self) -> Audit:
        if not self._answers:
            return Audit()
        judge = judge_sets if self._manifest.multi_label else judge_labels
        judgement = judge(self._logits, self._given)
        is_rare = np.array(self._manifest.label_counts) < _MIN_EXAMPLES
        is_checked = ~self._given[:, is_rare].any(1)
        if not is_checked.all():
            logger.info(
                "Labels with under %d examples cannot be checked: %s.",
                _MIN_EXAMPLES,
                some_of(self._labels(is_rare & self._given.any(0))),
            )
        chances, suggested = judgement.chances * is_checked, judgement.suggested
        cut, rivals = cut_of(chances), dict[int, int]()
        groups = self._conflicts(judgement.chances, cut)
        for best, *others in groups:
            for row in others:
                if self._answers[row] != self._answers[best]:
                    rivals[row], chances[row] = best, max(chances[row], _CONFLICT_CHANCE)
                    if chances[best] < cut:
                        suggested[row] = self._given[best]
        ranked = np.lexsort((margins := self._margins(), -chances.round(4)))
        rows = ranked[chances[ranked] >= cut].tolist()
        stretches = self._stretches(rows, suggested)
        if self._entities:
            rows = [row for row in rows if row in stretches]
        for row, stretch in stretches.items():
            suggested[row] = False
            suggested[row, stretch.suggested[(self._tokens[row] or 0) - stretch.start]] = True
        words = self._evidence.words_for([self._question(row, suggested[row]) for row in rows])
        found = Audit()
        for row, own in zip(rows, words, strict=True):
            doubt = self._doubt(row, suggested[row], chances[row], own, rivals.get(row))
            found.append(self._widened(doubt, stretches[row]) if self._entities else doubt)
        found.checked, found.agreement = int(is_checked.sum()), float((margins > 0).mean())
        found.conflicts, found.pairs = self._conflict_entries(groups), self._pairs(is_checked)
        return found

    def _stretches(self, rows: list[int], suggested: Marks) -> dict[int, Stretch]:
        """Find the entities around doubted words, each under the first of its rows in `rows`."""
        if not self._entities:
            return {}
        by_example = defaultdict[int, dict[int, int]](dict)
        for row in rows:
            by_example[self._examples[row]][self._tokens[row] or 0] = row
        numbers = {label: number for number, label in enumerate(self._manifest.labels)}
        starts, stretches = starts_of(self._corpus.row_counts()), {}
        for example, doubted in by_example.items():
            given = [
                None if tag is None else numbers.get(tag) for tag in self._corpus.tag_lists[example]
            ]
            logits = self._all_logits[starts[example] :][: len(given)]
            preferred = {token: int(suggested[row].argmax()) for token, row in doubted.items()}
            for stretch in self._entities.stretches(logits, given, preferred):
                tokens = range(stretch.start, stretch.start + len(stretch.suggested))
                stretches[next(row for token, row in doubted.items() if token in tokens)] = stretch
        return stretches

    def _widened(self, doubt: Entry, stretch: Stretch) -> Entry:
        example, tokens = (
            doubt["index"],
            slice(stretch.start, stretch.start + len(stretch.suggested)),
        )
        tags = self._corpus.answers[example][tokens]
        doubt.update(
            row=self._corpus.where(example, stretch.start)[1],
            word=" ".join(self._corpus.inputs[example][tokens]),
            token=stretch.start,
            label=" ".join("_" if tag is None else str(tag) for tag in tags),
            suggested=" ".join(str(self._manifest.labels[tag]) for tag in stretch.suggested),
        )
        return doubt

    def _conflict_entries(self, groups: list[list[int]]) -> list[Entry]:
        """Describe the conflicts. Those of an entity's words become one."""
        entries: list[Entry] = []
        following: list[tuple[int, int]] = []
        for group in groups:
            entry = self._conflict(group)
            places = [(self._examples[row], self._tokens[row]) for row in sorted(group)]
            if self._entities and places == following:
                last = entries[-1]
                tags = zip(last.labels, entry.labels, strict=True)
                last.update(word=f"{last.word} {entry.word}", labels=list(map(" ".join, tags)))
            else:
                entries.append(entry)
            following = [(example, (token or 0) + 1) for example, token in places]
        return entries

    def _margins(self) -> Any:
        """Return how far each row's weakest given label is ahead of the strongest other."""
        weakest = np.where(self._given, self._logits, np.inf).min(1)
        return weakest - np.where(self._given, -np.inf, self._logits).max(1)

    def _conflicts(self, chances: Array, cut: float) -> list[list[int]]:
        """Group the rows of copies that disagree, with the most credible first."""
        hashes, inputs = self._corpus.hashes().tolist(), self._corpus.inputs
        copies = defaultdict[Any, list[int]](list)
        for row, (example, token) in enumerate(zip(self._examples, self._tokens, strict=True)):
            word = None if token is None else inputs[example][token].lower()
            copies[hashes[example], token, word].append(row)
        groups = []
        for rows in (rows for rows in copies.values() if len(rows) > 1):
            if len(votes := Counter(self._answers[row] for row in rows)) > 1:
                ranks = {n: (chances[n] >= cut, -votes[self._answers[n]], chances[n]) for n in rows}
                groups.append(sorted(rows, key=ranks.__getitem__))
        return groups

    def _conflict(self, group: list[int]) -> Entry:
        rows = sorted(group)
        places = [self._place(row) for row in rows]
        return Entry(
            **{key: places[0][key] for key in ("text", "word") if key in places[0]},
            **({"files": [place.file for place in places]} if "file" in places[0] else {}),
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
        quoted = ", ".join(f"“{word}”" for word in words) or "The text as a whole"
        lead = f"{quoted} point{'s' * (len(words) < 2)} to"
        if added:
            reasons = [f"{lead} {added}, not {dropped}." if dropped else f"{lead} {added} too."]
        else:
            kept = self._manifest.labels[self._question(row, suggested).label]
            rest = f" {lead} {kept}." if words and suggested.any() else ""
            reasons = [f"Little in the text speaks for {dropped}.{rest}"]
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
            uses[known_form(self._corpus.inputs[example][token or 0])][tag] += 1
        return uses

    def _labels(self, marks: Marks) -> list[Any]:
        return [self._manifest.labels[number] for number in marks.nonzero()[0]]

    def _answer(self, marks: Marks) -> Any:
        return self._labels(marks) if self._manifest.multi_label else self._labels(marks)[0]
