"""A corpus as arrays, with each distinct word's features computed once."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from capstext.data.corpus import Corpus
from capstext.data.labels import Answer, Label, members
from capstext.data.unfilled import choices_of
from capstext.nn.embedders import WordInputs
from capstext.nn.transformer import PieceInputs
from capstext.text.bags import Bags, Floats, Integers, spans
from capstext.text.featuriser import Featuriser
from capstext.text.sums import sum_rows
from capstext.text.windows import WINDOW_WORDS, cut_windows, padded

IGNORED = -100  # the target of a word without a tag, or of a label that the model lacks

# A batch is split at this many positions, so one long text cannot inflate the others.
_BATCH_POSITIONS, _TRANSFORMER_POSITIONS = 8192, WINDOW_WORDS
_READ_AT_ONCE = 32
# Unseen words are rare words' kin, so a feature seen n times is kept with chance 0.85 n / (n + 1).
_KEPT_SHARE = 0.85
# Words seen once train a learned table's row for unknown words, this share of the time.
_UNKNOWN_SHARE = 0.5


def targets_of(given: Sequence[Answer | None], labels: Sequence[Answer | None]) -> Integers:
    numbers: dict[Answer | None, int] = {label: number for number, label in enumerate(labels)}
    return np.array([numbers.get(label, IGNORED) for label in given], np.int64)


def memberships(given: Sequence[Answer | None], labels: Sequence[Label]) -> NDArray[np.bool_]:
    """Mark each answer's labels, [answers, labels], leaving out those that the model lacks."""
    numbers = {label: number for number, label in enumerate(labels)}
    table = np.zeros((len(given), len(labels)), bool)
    for row, answer in enumerate(given):
        table[row, [numbers[label] for label in members(answer) if label in numbers]] = True
    return table


@dataclass(frozen=True)
class Examples:
    """Texts or sentences, the long ones cut into windows."""

    words: list[str]  # distinct; the first stands for padding
    windows: Bags  # of positions in `words`
    targets: Bags  # for each window, its one row's target, or a target for each of its words
    # [kinds, labels]. If there is one, targets are its rows: sets of labels, or probabilities.
    soft_targets: NDArray[Any] | None
    weights: Floats | None  # [windows], with a mean of about 1
    # Of partly annotated tags: each row's kind or -1, laid out as the targets, and each kind's
    # possible labels, [kinds, labels].
    choices: tuple[Bags, NDArray[np.bool_]] | None = None

    @classmethod
    def of(
        cls,
        corpus: Corpus,
        featuriser: Featuriser,
        labels: Sequence[Label],
        soft_targets: Floats | None = None,
    ) -> "Examples":
        """Number a corpus's words and labels. A teacher's `soft_targets` replace the labels."""
        numbers, unit = featuriser.numbers(), corpus.unit
        inputs = numbers.number(unit.chunks(corpus.inputs)).first(featuriser.max_length)
        windows, answers = cut_windows(inputs), corpus.row_answers()
        if soft_targets is not None:
            targets: Integers = np.arange(len(soft_targets))
        elif corpus.is_multi_label:
            distinct = list(dict.fromkeys(answers))
            targets = targets_of(answers, distinct)
            soft_targets = memberships(distinct, labels).astype(np.float32)
        else:
            targets = targets_of(answers, labels)
        weights = np.array(corpus.weights) / max(corpus.weights, default=1)
        rows, counts, choices = unit.rows_of(windows), unit.row_counts(windows.sizes), None
        if corpus.unfilled and soft_targets is None:
            kinds, possible = choices_of(corpus, labels)
            choices = Bags.of(np.where(targets == IGNORED, -1, kinds)[rows], counts), possible
        return cls(
            ["a", *numbers.words[1:]],
            Bags(inputs.ids, windows.sizes, windows.starts),
            Bags.of(targets[rows], counts),
            soft_targets,
            (weights / weights.mean()).astype(np.float32)[windows.owners] if len(weights) else None,
            choices,
        )

    def settled(
        self,
        targets: torch.Tensor,
        windows: Integers,
        scores: torch.Tensor,
        random: np.random.Generator | None = None,
    ) -> torch.Tensor:
        """Give each partial tag the best of its possible labels, or with `random` a likely one.

        Drawing by the model's own probabilities follows the gradient of their sum.
        """
        if self.choices is None:
            return targets
        kinds = self.choices[0].take(windows).ids
        (rows,) = np.nonzero(kinds >= 0)
        own = scores.numpy(force=True)[rows]
        own = own + random.gumbel(size=own.shape) if random else own
        chosen = targets.numpy(force=True).copy()
        chosen[rows] = np.where(self.choices[1][kinds[rows]], own, -np.inf).argmax(1)
        return torch.from_numpy(chosen).to(targets.device)

    def row_weights(self, windows: Any = slice(None)) -> Floats:
        """Return the weight of each row of these windows."""
        weights = np.ones(len(self.windows), np.float32) if self.weights is None else self.weights
        return np.asarray(weights[windows].repeat(self.targets.sizes[windows]))

    def labelled_rows(self) -> int:
        return int((self.targets.ids != IGNORED).sum())

    def word_counts(self) -> Integers:
        return np.bincount(self.windows.ids, minlength=len(self.words))


class Batches:
    """Cuts examples into batches of similar length, as tensors on a device."""

    def __init__(
        self,
        examples: Examples,
        featuriser: Featuriser,
        device: torch.device,
        *,
        form_dropout: bool = False,
    ) -> None:
        self.examples = examples
        self._device, self._drops_forms = device, form_dropout
        self._pretrained = self._spellings = self._forms = None
        self._pieces = featuriser.pieces
        self.contexts: NDArray[np.float16] | None = None
        if self._pieces:
            self._piece_rows = self._pieces.of_words(examples.words)
            self._piece_rows[0] = self._pieces.blank()
        elif featuriser.pretrained:
            vectors = featuriser.vectors(examples.words)
            vectors[0] = 0
            self._pretrained = torch.from_numpy(vectors).to(device)
        if featuriser.spellings:
            self._spellings = spellings = featuriser.spellings.bags(examples.words)
            self._seen = np.bincount(spellings.ids, examples.word_counts()[spellings.owners()])
            self._keep_chance = _KEPT_SHARE * self._seen / (self._seen + 1)
        if featuriser.forms:
            self._forms = featuriser.forms.bags(examples.words).ids.astype(np.int64)
            self._forms[0] = 0
            is_rare = (examples.word_counts() == 1) & (featuriser.pretrained is None)
            self._unknown_chance = _UNKNOWN_SHARE * is_rare

    def plan(
        self, size: float, random: np.random.Generator | None = None, excerpt: int | None = None
    ) -> list[Integers]:
        """List each batch's windows; with `random`, differently mixed and ordered on each call."""
        lengths = self.examples.windows.sizes.clip(0, excerpt)
        if not len(lengths):  # every text was made of invisible characters
            return []
        keys = lengths.astype(float)
        if self._pieces:  # here padding is most of what can be saved
            windows, counts = self.examples.windows, np.count_nonzero(self._piece_rows, axis=1)
            keys = np.add.reduceat(counts[windows.ids], windows.starts).astype(float)
            keys += random.uniform(0, 2, len(keys)) if random else 0
        elif random:
            keys = keys * random.uniform(0.85, 1.15, len(keys)) + random.uniform(0, 2, len(keys))
        order = keys.argsort(kind="stable")
        # Every batch gets about as many targets, so a tagger's hold more of the short sentences.
        targets = self.examples.targets.sizes[order]
        numbers = (targets.cumsum() - targets) // (size * targets.mean())
        batches: list[Integers] = []
        for batch in np.split(order, np.flatnonzero(np.diff(numbers)) + 1):
            most = _TRANSFORMER_POSITIONS if self._pieces else _BATCH_POSITIONS
            fitting = most // lengths[batch].max()
            batches += np.array_split(batch, math.ceil(len(batch) / fitting))
        return [batches[n] for n in random.permutation(len(batches))] if random else batches

    def read_once(self, read: Callable[[Integers, Integers], Floats]) -> None:
        """Keep what a frozen transformer makes of each word, given its pieces and texts' sizes."""
        assert self._pieces
        windows = self.examples.windows
        self.contexts = np.empty((len(windows.ids), sum(self._pieces.widths)), np.float16)
        for batch in self.plan(_READ_AT_ONCE):
            places = spans(windows.starts[batch], windows.sizes[batch])
            self.contexts[places] = read(
                self._piece_rows[windows.ids[places]], windows.sizes[batch]
            )

    def all_pieces(self) -> tuple[Integers, Integers]:
        """Return every word's pieces, and the windows' sizes, as an encoder takes them."""
        return self._piece_rows[self.examples.windows.ids], self.examples.windows.sizes

    def keep_states(self, read: Callable[[Integers, Integers], Any]) -> None:
        """Do as `read_once`, with an encoder that makes its own batches."""
        if len(self.examples.windows):
            self.contexts = read(*self.all_pieces())

    def mean_states(self) -> Floats:
        """Return the mean of each window's kept states, [windows, dimensions]."""
        assert self.contexts is not None
        windows = self.examples.windows
        words = Bags(np.arange(len(self.contexts)), windows.sizes, windows.starts)
        sums = sum_rows(words, self.contexts)
        return np.asarray(sums / windows.sizes[:, None], np.float32)

    def piece_inputs(self, pieces: Integers, sizes: Integers) -> PieceInputs:
        assert self._pieces
        rows, lengths, words = self._pieces.windows(pieces, sizes)
        mask = np.arange(rows.shape[1]) < lengths[:, None]
        numbers = (self._tensor(part.astype(np.int64)) for part in (mask, words.ids, words.starts))
        return PieceInputs(self._tensor(self._pieces.inputs(rows)), *numbers)

    def tensors(
        self,
        plan: list[Integers],
        random: np.random.Generator | None = None,
        word_dropout: float = 0.0,
        excerpt: int | None = None,
    ) -> Iterator[tuple[WordInputs, torch.Tensor]]:
        """Return inputs and targets. With `random`, whole words and single features are dropped."""
        examples, windows = self.examples, self.examples.windows
        for batch in plan:
            starts, sizes = windows.starts[batch], windows.sizes[batch]
            if random and excerpt and sizes.max() > excerpt:
                spare = (sizes - excerpt).clip(0)
                # Draws past an end stop at it, or the words there would hardly be read.
                shifts = random.integers(-excerpt // 2, spare + excerpt // 2 + 1).clip(0, spare)
                starts, sizes = starts + shifts, sizes - spare
            rows = padded(windows.ids, starts, sizes)  # [batch, positions]
            is_word = rows > 0
            if random and word_dropout:
                rows *= random.random(rows.shape) >= word_dropout
            pretrained = pieces = None
            if self.contexts is not None:
                contexts = self.contexts.take(
                    starts[:, None] + range(rows.shape[1]), 0, mode="clip"
                )
                contexts[rows == 0] = 0
                pretrained = self._tensor(contexts).float()
            elif self._pieces:
                pieces = self.piece_inputs(self._piece_rows[rows[is_word]], sizes)
            elif self._pretrained is not None:
                pretrained = torch.nn.functional.embedding(self._tensor(rows), self._pretrained)
            targets = examples.targets.take(batch).ids
            spellings = self._spelling_inputs(rows.ravel(), random)
            forms = self._form_inputs(rows, random)
            inputs = WordInputs(self._tensor(is_word), pretrained, *spellings, forms, pieces)
            if examples.soft_targets is not None:
                targets = examples.soft_targets[targets]
            yield inputs, self._tensor(targets)

    def _form_inputs(
        self, rows: Integers, random: np.random.Generator | None
    ) -> torch.Tensor | None:
        if self._forms is None:
            return None
        forms = self._forms[rows]
        if random:
            forms *= random.random(rows.shape) >= self._unknown_chance[rows]
        return self._tensor(forms)

    def _spelling_inputs(
        self, rows: Integers, random: np.random.Generator | None
    ) -> tuple[torch.Tensor | None, torch.Tensor | None]:
        if self._spellings is None:
            return None, None
        bags = self._spellings.take(rows)
        owners = bags.owners()
        kept = (bags.ids > 0) & (rows[owners] > 0)
        if random:
            kept &= random.random(len(kept)) < self._keep_chance[bags.ids]
        if random and self._drops_forms:
            # A new word lacks all its own features, which dropping them singly seldom shows.
            own = self._seen[bags.ids[bags.starts]]
            is_new = random.random(len(rows)) < 1 / (1 + own)
            kept &= ~is_new[owners] | (self._seen[bags.ids] > own[owners])
        starts = owners[kept].searchsorted(np.arange(len(rows)))
        return self._tensor(bags.ids[kept].astype(np.int64)), self._tensor(starts)

    def _tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array).to(self._device)
