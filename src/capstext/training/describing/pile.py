"""Encode the pile and the descriptions once, and tell each fit what they teach."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from capstext.data.corpus import Corpus
from capstext.data.descriptions import ENOUGH_ROWS, DescribedPile
from capstext.data.labels import Label
from capstext.nn.linear_votes import LinearVotes, main_axes
from capstext.nn.states import BareStates, Standardiser
from capstext.scoring.encoder_session import WordEncoder
from capstext.scoring.text_vectors import Words, unit_parts
from capstext.text.featuriser import Featuriser
from capstext.training.describing.self_training import Evidence, Sorter, self_train
from capstext.training.describing.wordings import wordings_of
from capstext.training.objectives.softmax import LINEAR_VOTE_WEIGHT
from capstext.training.objectives.targets import memberships

_SAMPLED_WORDS = 4000
_AXES = 100  # beyond these, the texts vary too little for the scatter to matter
_GUESSED_ROWS = 5  # what a label's share of the pile counts as, in a model that continues this one


@dataclass(frozen=True)
class Lesson:
    """What the descriptions, the pile and one fit's labelled rows teach together."""

    corpus: Corpus  # for the network: those rows, and stand-ins where a label has few
    sorter: Sorter
    standardiser: Standardiser
    centre: Tensor  # [dimensions], of the standardised texts
    row_counts: Tensor  # [labels]

    def teach(self, standardiser: Standardiser, votes: LinearVotes) -> None:
        """Make a new network's votes those of the sorter."""
        standardiser.load_state_dict(self.standardiser.state_dict())
        votes.adopt(
            weight=self.sorter.weight / LINEAR_VOTE_WEIGHT,
            bias=self.sorter.bias / LINEAR_VOTE_WEIGHT,
            centre=self.centre,
            means=self.sorter.means,
            counts=self.row_counts + _GUESSED_ROWS,
            residues=self.sorter.residues,
        )


class EncodedPile:
    """The mean word states of the pile and the labelled rows, and of each label's wordings."""

    def __init__(
        self,
        pile: DescribedPile,
        rows: Corpus,
        labels: tuple[Label, ...],
        featuriser: Featuriser,
        encoder: WordEncoder,
    ) -> None:
        assert featuriser.pieces
        self.texts = pile.texts
        self.widths = featuriser.pieces.widths
        self._labels = labels
        self._featuriser = featuriser
        self._encoder = encoder
        self._wordings = [wordings_of(label, pile.descriptions) for label in labels]

        words = Words.of(map(str.split, [*pile.texts, *rows.texts()]), featuriser)
        states = words.states(featuriser, encoder)
        self._standardiser = Standardiser(sum(self.widths), BareStates.DEVIATION)
        sample = states[:: 1 + len(states) // _SAMPLED_WORDS]
        self._standardiser.fit(torch.from_numpy(sample).float())
        means = torch.from_numpy(words.means(states))
        self.means = means[: len(pile.texts)]  # [texts, dimensions]
        self._centre = self._standardiser(means).mean(0)
        self._axes = normalize(main_axes(self._directions(means))[: min(_AXES, len(means) - 1)])

    def lesson(self, rows: Corpus) -> Lesson:
        """Learn from these labelled rows, and from no others."""
        targets = self.targets_of(rows)
        row_means = self.means_of(rows.texts())
        means = torch.cat([row_means, self.means])
        described = self.described_means(row_means, targets)
        centred = (described - described.mean(0)) * self._standardiser.gain
        evidence = Evidence(
            texts=self._directions(means),
            targets=targets,
            descriptions=self.unit_parts(centred),
            cosines=self.unit_parts(means) @ self.unit_parts(described).T,
            axes=self._axes,
        )
        sorter = self_train(evidence)
        corpus = self._with_stand_ins(rows, sorter.logits(evidence.texts[len(rows) :]))
        return Lesson(corpus, sorter, self._standardiser, self._centre, targets.sum(0))

    def means_of(self, texts: list[str]) -> Tensor:
        if not texts:
            return torch.empty(0, sum(self.widths))
        words = Words.of(map(str.split, texts), self._featuriser)
        return torch.from_numpy(words.means(words.states(self._featuriser, self._encoder)))

    def targets_of(self, rows: Corpus) -> Tensor:
        """Return [rows, labels], with each row's weight under its label."""
        targets = torch.from_numpy(memberships(rows.row_answers(), self._labels)).float()
        if not rows.weights:
            return targets
        weights = np.array(rows.weights) / max(rows.weights)  # so that no sum overflows
        return targets * torch.from_numpy(weights / weights.mean()).float()[:, None]

    def described_means(self, row_means: Tensor, targets: Tensor) -> Tensor:
        """Return [labels, dimensions]. A label that is only a code is described by its rows."""
        sizes = list(map(len, self._wordings))
        of_wordings = self.means_of([text for texts in self._wordings for text in texts])
        described = normalize(targets, p=1, dim=0).T @ row_means
        for number, own in enumerate(torch.split(of_wordings, sizes)):
            if len(own):
                described[number] = own.mean(0)
            elif not targets[:, number].any():  # its rows are all held out
                described[number] = torch.cat([row_means, self.means]).mean(0)
        return described

    def unit_parts(self, rows: Tensor) -> Tensor:
        return torch.from_numpy(unit_parts(rows.numpy(), self.widths)).float()

    def _directions(self, means: Tensor) -> Tensor:
        """Do as the network's standardiser and `LinearVotes.directions` will."""
        return self.unit_parts(self._standardiser(means) - self._centre)

    def _with_stand_ins(self, rows: Corpus, logits: Tensor) -> Corpus:
        """Top up each label that has few rows with its surest texts of the pile.

        One that has no row also gets its description, in case the pile gives it nothing.
        """
        counts = rows.label_counts()
        sureness, answers = logits.log_softmax(1).max(1)
        surest_first = sureness.argsort(descending=True, stable=True)
        texts: list[str] = []
        labels: list[Label] = []
        for number, label in enumerate(self._labels):
            own = [] if counts[label] else self._wordings[number][:1]
            given = surest_first[answers[surest_first] == number][:ENOUGH_ROWS]
            own += [self.texts[place] for place in given.tolist()]
            own = own[: max(ENOUGH_ROWS - counts[label], 0)]
            texts += own
            labels += [label] * len(own)
        weights = rows.weights and rows.weights + [min(rows.weights)] * len(texts)
        corpus = Corpus("classify", [*rows.inputs, *texts], [*rows.answers, *labels])
        return replace(corpus, weights=weights)
