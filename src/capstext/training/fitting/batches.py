"""Cut examples into batches of similar length, as tensors on a device."""

import math
from collections.abc import Iterator

import numpy as np
import torch
from numpy.typing import NDArray

from capstext.data.units import by_sentence
from capstext.nn.embedders import WordInputs
from capstext.nn.transformer import PieceInputs
from capstext.scoring.encoder_session import WordEncoder
from capstext.text.bags import Floats, Integers, spans
from capstext.text.featuriser import Featuriser
from capstext.text.windows import WINDOW_WORDS, padded
from capstext.training.fitting.examples import Examples
from capstext.training.fitting.feature_dropout import Forms, Spellings
from capstext.training.fitting.state_cache import StateCache

# A batch is split at this many positions, so one long text cannot inflate the others.
_MAX_POSITIONS = 8192
_MAX_TRANSFORMER_POSITIONS = WINDOW_WORDS
_WINDOWS_READ_AT_ONCE = 32


class Batches:
    """Computes each distinct word's features once. A batch is an array of windows' numbers."""

    def __init__(
        self,
        examples: Examples,
        featuriser: Featuriser,
        device: torch.device,
        *,
        form_dropout: bool = False,
    ) -> None:
        self.examples = examples
        # An encoder's output for each window, [words, dimensions], once it is kept.
        self.states: list[NDArray[np.floating]] | None = None
        self._device = device
        self._pieces = featuriser.pieces
        self._vectors = None
        if self._pieces:
            self._piece_rows = self._pieces.of_words(examples.words)  # [distinct words, pieces]
            self._piece_rows[0] = self._pieces.blank()
        elif featuriser.pretrained:
            vectors = featuriser.vectors(examples.words)
            vectors[0] = 0
            self._vectors = self._tensor(vectors)
        self._spellings = None
        if featuriser.spellings:
            self._spellings = Spellings(featuriser.spellings, examples, form_dropout=form_dropout)
        self._forms = None
        if featuriser.forms:
            hides_rare = featuriser.pretrained is None
            self._forms = Forms(featuriser.forms, examples, hides_rare=hides_rare)

    def plan(
        self, size: float, random: np.random.Generator | None = None, excerpt: int | None = None
    ) -> list[Integers]:
        """List batches of about `size` windows; with `random`, other ones on each call."""
        lengths = self.examples.windows.sizes.clip(0, excerpt)
        if not len(lengths):  # every text was made of invisible characters
            return []
        order = self._order_by_length(lengths, random)
        # Every batch gets about as many targets, so a tagger's hold more of the short sentences.
        targets = self.examples.targets.sizes[order]
        batch_numbers = (targets.cumsum() - targets) // (size * targets.mean())
        max_positions = _MAX_TRANSFORMER_POSITIONS if self._pieces else _MAX_POSITIONS
        batches: list[Integers] = []
        for batch in np.split(order, np.flatnonzero(np.diff(batch_numbers)) + 1):
            max_windows = max_positions // lengths[batch].max()
            batches += np.array_split(batch, math.ceil(len(batch) / max_windows))
        if random:
            return [batches[number] for number in random.permutation(len(batches))]
        return batches

    def tensors(
        self,
        plan: list[Integers],
        random: np.random.Generator | None = None,
        word_dropout: float = 0.0,
        excerpt: int | None = None,
    ) -> Iterator[tuple[WordInputs, torch.Tensor]]:
        """Yield inputs and targets. With `random`, whole words and single features are dropped."""
        windows = self.examples.windows
        for batch in plan:
            starts, sizes = windows.starts[batch], windows.sizes[batch]
            if random and excerpt and sizes.max() > excerpt:
                starts, sizes = _random_excerpts(starts, sizes, excerpt, random)
            targets = self.examples.targets.take(batch).ids
            inputs = self._inputs(batch, starts, sizes, random, word_dropout)
            if self.examples.soft_targets is None:
                yield inputs, self._tensor(targets)
            else:
                yield inputs, self._tensor(self.examples.soft_targets[targets])

    def keep_states(self, encoder: WordEncoder) -> None:
        """Keep what a frozen encoder makes of each word. It is given all the windows at once."""
        windows = self.examples.windows
        if not len(windows):
            return
        if isinstance(encoder, StateCache):  # a copy of its states would double the memory
            self.states = encoder.of_each(*self.all_pieces())
        else:
            self.states = by_sentence(encoder(*self.all_pieces()), windows.sizes)

    def keep_states_by_batch(self, encoder: WordEncoder) -> None:
        """Do so with an encoder that does not make batches of its own."""
        assert self._pieces
        windows = self.examples.windows
        states = np.empty((len(windows.ids), sum(self._pieces.widths)), np.float16)
        for batch in self.plan(_WINDOWS_READ_AT_ONCE):
            places = spans(windows.starts[batch], windows.sizes[batch])
            pieces = self._piece_rows[windows.ids[places]]
            states[places] = encoder(pieces, windows.sizes[batch])
        self.states = by_sentence(states, windows.sizes)

    def mean_states(self) -> Floats:
        """Return the mean of each window's kept states, [windows, dimensions]."""
        assert self.states is not None
        sums = np.stack([states.sum(0, np.float32) for states in self.states])
        return np.asarray(sums / self.examples.windows.sizes[:, None], np.float32)

    def opening_states(self, words: int) -> Floats:
        """Return the mean of each window's first states, weighted from `words` down to 1."""
        assert self.states is not None
        falling = np.arange(words, 0, -1, dtype=np.float32)
        firsts = (states[:words] for states in self.states)
        return np.stack([falling[: len(x)] @ x / falling[: len(x)].sum() for x in firsts])

    def spaced_states(self, most: int) -> NDArray[np.floating]:
        """Return the kept states of at most so many words, at even distances."""
        assert self.states is not None
        windows = self.examples.windows
        step = 1 + len(windows.ids) // most
        pairs = zip(self.states, windows.starts.tolist(), strict=True)
        return np.concatenate([states[-start % step :: step] for states, start in pairs])

    def all_pieces(self) -> tuple[Integers, Integers]:
        """Return every word's pieces, and the windows' sizes, as an encoder takes them."""
        return self._piece_rows[self.examples.windows.ids], self.examples.windows.sizes

    def piece_inputs(self, pieces: Integers, sizes: Integers) -> PieceInputs:
        """Turn words' pieces, [words, pieces], into what a transformer in torch reads."""
        assert self._pieces
        rows, lengths, words = self._pieces.windows(pieces, sizes)
        mask = np.arange(rows.shape[1]) < lengths[:, None]
        return PieceInputs(
            self._tensor(self._pieces.inputs(rows)),
            self._tensor(mask.astype(np.int64)),
            self._tensor(words.ids.astype(np.int64)),
            self._tensor(words.starts.astype(np.int64)),
        )

    def _order_by_length(self, lengths: Integers, random: np.random.Generator | None) -> Integers:
        """Sort the windows, so that a batch needs little padding. Noise varies the batches."""
        if self._pieces:  # a transformer pads pieces, not words
            windows = self.examples.windows
            piece_counts = np.count_nonzero(self._piece_rows, axis=1)
            keys = np.add.reduceat(piece_counts[windows.ids], windows.starts).astype(float)
        else:
            keys = lengths.astype(float)
            if random:
                keys *= random.uniform(0.85, 1.15, len(keys))
        if random:
            keys += random.uniform(0, 2, len(keys))
        order: Integers = keys.argsort(kind="stable")
        return order

    def _inputs(
        self,
        batch: Integers,
        starts: Integers,
        sizes: Integers,
        random: np.random.Generator | None,
        word_dropout: float,
    ) -> WordInputs:
        words = padded(self.examples.windows.ids, starts, sizes)  # [batch, positions]
        is_word = words > 0
        if random and word_dropout:
            words[random.random(words.shape) < word_dropout] = 0

        pretrained = pieces = None
        if self.states is not None:
            width, dtype = self.states[0].shape[1], self.states[0].dtype
            states = np.empty((*words.shape, width), dtype)  # [batch, positions, dimensions]
            firsts = starts - self.examples.windows.starts[batch]  # of any excerpts
            for row, window, first, size in zip(states, batch, firsts, sizes, strict=True):
                row[:size] = self.states[window][first : first + size]
            states[words == 0] = 0
            pretrained = self._tensor(states).float()
        elif self._pieces:
            pieces = self.piece_inputs(self._piece_rows[words[is_word]], sizes)
        elif self._vectors is not None:
            pretrained = torch.nn.functional.embedding(self._tensor(words), self._vectors)

        spelling_ids = spelling_starts = forms = None
        if self._spellings:
            features, feature_starts = self._spellings.of(words.ravel(), random)
            spelling_ids, spelling_starts = self._tensor(features), self._tensor(feature_starts)
        if self._forms:
            forms = self._tensor(self._forms.of(words, random))
        mask = self._tensor(is_word)
        return WordInputs(mask, pretrained, spelling_ids, spelling_starts, forms, pieces)

    def _tensor(self, array: NDArray[np.generic]) -> torch.Tensor:
        return torch.from_numpy(array).to(self._device)


def _random_excerpts(
    starts: Integers, sizes: Integers, excerpt: int, random: np.random.Generator
) -> tuple[Integers, Integers]:
    """Cut each long window down to a run of `excerpt` words. Return the new starts and sizes."""
    spare = (sizes - excerpt).clip(0)
    # Draws past an end stop at it, or the words there would hardly be read.
    shifts = random.integers(-excerpt // 2, spare + excerpt // 2 + 1).clip(0, spare)
    return starts + shifts, sizes - spare
