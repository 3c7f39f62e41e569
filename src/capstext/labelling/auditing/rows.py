"""The texts or words that an audit judges."""

from collections.abc import Mapping

import numpy as np

from capstext.data.corpus import Corpus
from capstext.data.entry import Entry
from capstext.data.labels import Answer, Label, members
from capstext.labelling.auditing.label_sets import LabelSetNoise
from capstext.labelling.auditing.noise import Marks, Noise, Reals
from capstext.outputs import output_of
from capstext.storage.manifest import Manifest
from capstext.text.fielded import FieldedText

# By an output's `objective`. Any other has one label for each row.
_NOISE_MODELS: Mapping[str, type[Noise]] = {"sigmoid": LabelSetNoise}


def place_of(corpus: Corpus, example: int, token: int | None = None) -> Entry:
    """Say where a row stands: its file if there are several, its row, its text and its word."""
    file, source_row = corpus.where(example, token)
    (text,) = corpus.unit.texts([corpus.inputs[example]])
    place = Entry(file=file) if file else Entry()
    place.update(row=source_row, text=text)
    if isinstance(text, FieldedText):
        names = *corpus.read_options.text_columns, *corpus.read_options.feature_columns
        if len(names) == len(text.cells):  # a further file may have other columns
            place["columns"] = Entry(zip(names, text.cells, strict=True))
    if token is not None:
        place.update(word=corpus.sentences[example][token], token=token)
    return place


class AuditedRows:
    """Its lists and arrays have a row for each text or word whose labels the model has."""

    def __init__(self, corpus: Corpus, manifest: Manifest, logits: Reals) -> None:
        """Take the logits of all the corpus's rows, [rows, labels]."""
        self.corpus = corpus
        self.labels = manifest.labels
        self.label_numbers = {label: number for number, label in enumerate(manifest.labels)}
        self.noise = _NOISE_MODELS.get(output_of(manifest).objective, Noise)()

        answers = {
            row: answer
            for row, answer in enumerate(corpus.whole_answers())
            if answer is not None and all(label in self.label_numbers for label in members(answer))
        }
        kept = list(answers)
        counts = corpus.row_counts()
        places = corpus.unit.places(counts)
        self.numbers = np.array(kept, np.intp)  # among the corpus's rows
        self.answers: list[Answer] = list(answers.values())
        self.examples: list[int] = np.repeat(np.arange(len(corpus)), counts)[kept].tolist()
        self.tokens = [places[row] for row in kept]  # None for a whole text
        self.logits = logits[kept]  # [rows, labels]
        self.given: Marks = np.zeros(self.logits.shape, bool)
        for marks, answer in zip(self.given, self.answers, strict=True):
            marks[[self.label_numbers[label] for label in members(answer)]] = True

    def __len__(self) -> int:
        return len(self.answers)

    def word(self, row: int) -> str | None:
        token = self.tokens[row]
        return None if token is None else self.corpus.sentences[self.examples[row]][token]

    def place(self, row: int) -> Entry:
        return place_of(self.corpus, self.examples[row], self.tokens[row])

    def labels_in(self, marks: Marks) -> list[Label]:
        """Name the labels that one row's marks, [labels], stand for."""
        return [self.labels[number] for number in np.flatnonzero(marks)]

    def answer_in(self, marks: Marks) -> Label | list[Label]:
        return self.noise.as_answer(self.labels_in(marks))

    def margins(self) -> Reals:
        """Return how far each row's weakest given label is ahead of the strongest other."""
        weakest_given = np.where(self.given, self.logits, np.inf).min(1)
        strongest_other = np.where(self.given, -np.inf, self.logits).max(1)
        return np.asarray(weakest_given - strongest_other)
