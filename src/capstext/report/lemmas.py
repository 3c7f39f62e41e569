"""The words that get a wrong lemma. The network's labels, and so its errors, hold no lemma."""

from collections import defaultdict
from itertools import chain
from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from capstext.data.columns import split_tag
from capstext.report import excerpts
from capstext.report.scored_model import ScoredModel
from capstext.text.bags import starts_of

_MAX_LISTED = 300


class WrongLemma(NamedTuple):
    """One mistake, with the first of the words at which it is made."""

    truth: str
    guess: str
    times: int
    text: Markup
    place: str
    is_unseen: bool
    has_wrong_tag: bool  # from which the lemma may follow


class WrongLemmas(NamedTuple):
    words: int
    distinct: int  # mistakes, each a word with its true and its given lemma
    listed: list[WrongLemma]  # the commonest


def wrong_lemmas(model: ScoredModel) -> WrongLemmas | None:
    """Group the wrong lemmas, unless the model gives none or the data has none."""
    columns = [name for name in model.manifest.open_columns if name in model.held_out.checks]
    if not columns or np.isnan(model.held_out.checks[columns[0]]).all():
        return None
    corpus, unseen = model.corpus, model.held_out.unseen
    starts = starts_of(corpus.row_counts())
    mistakes = _mistakes(model, columns[0])
    # With no other column, the network's labels are only a means to the lemma.
    has_tags = bool(model.manifest.label_columns)
    wrongly_tagged = set(model.corpus_rows[~model.is_right].tolist()) if has_tags else set()
    listed = []
    for word, truth, guess in sorted(mistakes, key=lambda key: -len(mistakes[key]))[:_MAX_LISTED]:
        rows = mistakes[word, truth, guess]
        example = int(starts.searchsorted(rows[0], side="right")) - 1
        token = rows[0] - int(starts[example])
        wrong = WrongLemma(
            truth=excerpts.shortened(truth),
            guess=excerpts.shortened(guess),
            times=len(rows),
            text=excerpts.plain(corpus, example, token),
            place=excerpts.place(corpus, example, token),
            is_unseen=unseen is not None and bool(unseen[rows[0]]),
            has_wrong_tag=rows[0] in wrongly_tagged,
        )
        listed.append(wrong)
    return WrongLemmas(sum(map(len, mistakes.values())), len(mistakes), listed)


def _mistakes(model: ScoredModel, column: str) -> dict[tuple[str, str, str], list[int]]:
    """Return the corpus's rows for each word, true lemma and wrong lemma."""
    corpus, names = model.corpus, model.manifest.columns.tag_columns
    words = list(chain(*corpus.sentences))
    truth = list(chain(*corpus.open_columns[column]))
    tags = [tag for block in model.pipeline.decide(corpus.inputs) for tag in block.answers]
    mistakes = defaultdict(list)
    for row in np.flatnonzero(model.held_out.checks[column] == 0).tolist():
        guess = split_tag(str(tags[row]), names)[names.index(column)]
        mistakes[words[row], str(truth[row]), guess].append(row)
    return mistakes
