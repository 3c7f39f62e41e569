"""Doubt a treebank's arcs, each by a parser that never learned from its sentence."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from capstext.data.checks import blocks, sentence_length
from capstext.data.copy_groups import copy_groups
from capstext.data.corpus import Corpus
from capstext.data.entry import Entry
from capstext.data.splits import make_folds
from capstext.errors import CapstextError
from capstext.families.defaults import round_within
from capstext.families.settings import validated
from capstext.labelling.arc_labels import ARC, KIND, arc_label
from capstext.labelling.auditing.noise import Reals
from capstext.text.bags import starts_of
from capstext.text.parsing import WINDOW_WORDS, Parses, SentenceParser
from capstext.text.trees import NO_HEAD, ROOT, Tree, find_cycle
from capstext.training.job import Job, Settings
from capstext.training.planning.training_data import prepare_data

_FOLDS = 3  # fewer than for tags, as a parser takes far longer to train
_WORDS_TO_READ = 2_000_000  # by all the parsers together
_FEWEST_EPOCHS, _MOST_EPOCHS = 10, 40
# These two were fitted on dev data in which 3% of the arcs had been changed.
_POWER = 1 / 3  # of a parser's odds, which are far too sure as they come
_MISTAKE_ODDS = 0.003  # that an arc is wrong, if the parser finds another just as likely
_CUT = 1 / 3  # as for labels
_LEAST_PROBABILITY = 1e-30
_DECIMALS = 4


class Verdict(NamedTuple):
    """What a parser makes of one sentence."""

    tree: Tree
    chances: Reals  # [words], that the given arc is wrong


class ArcDoubts(NamedTuple):
    entries: list[Entry]
    checked: int
    agreement: float  # the share of the arcs that the parsers give too


def doubt_arcs(corpus: Corpus, settings: Settings) -> ArcDoubts:
    job = Job(corpus=corpus, settings=settings)
    data = prepare_data(job)
    config = validated({name: settings[name] for name in job.chosen_settings})
    corpus = data.corpus.select([n for n, tree in enumerate(data.corpus.trees) if tree.has_arcs])
    if (distinct := len(set(copy_groups(corpus).tolist()))) < _FOLDS:
        raise CapstextError(
            f"The data has {distinct} distinct sentences with a tree, and judging arcs needs at "
            f"least {_FOLDS}. Add trees, or give --tag-column a column of tags."
        )
    from capstext.training.components.parser.trainer import train_plain_parser  # imports torch

    wanted = _WORDS_TO_READ / ((_FOLDS - 1) * corpus.row_counts().sum())
    epochs = config.parser_epochs or round_within(wanted, _FEWEST_EPOCHS, _MOST_EPOCHS)
    manifest = data.draft.changed(config=config)
    verdicts: dict[int, Verdict] = {}
    for number, (kept, held) in enumerate(make_folds(corpus, _FOLDS, config.seed), 1):
        title = f"Parser {number} of {_FOLDS}"
        parser = train_plain_parser(corpus.select(kept), manifest, epochs, title)
        verdicts.update(zip(held, _verdicts(parser, corpus.select(held)), strict=True))

    entries: list[Entry] = []
    checked = agreed = 0
    for example, verdict in sorted(verdicts.items()):
        given = corpus.trees[example]
        checked += sum(head != NO_HEAD for head in given.heads)
        agreed += sum(_are_alike(given, verdict.tree))
        entries += _entries(corpus, example, verdict)
    return ArcDoubts(entries, checked, agreed / checked)


def _verdicts(parser: SentenceParser, corpus: Corpus) -> Iterator[Verdict]:
    # A sentence with several roots is no tree to complete, so those arcs go unjudged.
    given = [tree if tree.heads.count(ROOT) < 2 else _rootless(tree) for tree in corpus.trees]
    done = 0
    for block in blocks(corpus.sentences, sentence_length):
        trees = given[done : done + len(block)]
        done += len(block)
        own = parser.parse(block)
        forced = parser.parse(block, given=trees)
        chances = _mistake_chances(own, forced)
        for start, tree in zip(starts_of(np.array(list(map(len, block)))), trees, strict=True):
            words = slice(start, start + len(tree.heads))
            parsed = Tree(own.heads[words].tolist(), [*own.relations[words]])
            is_judged = (np.array(tree.heads) != NO_HEAD) & ~np.array(_are_alike(tree, parsed))
            if len(tree.heads) > WINDOW_WORDS:  # an arc between its windows is never scored
                is_judged &= forced.head_probabilities[words] > 0
            yield Verdict(parsed, np.where(is_judged, chances[words], 0))


def _rootless(tree: Tree) -> Tree:
    return tree._replace(heads=[NO_HEAD if head == ROOT else head for head in tree.heads])


def _are_alike(given: Tree, parsed: Tree) -> list[bool]:
    return [
        head == other_head and relation in (None, other_relation)
        for head, relation, other_head, other_relation in zip(*given, *parsed, strict=True)
    ]


def _mistake_chances(own: Parses, given: Parses) -> Reals:
    """By Bayes' rule: was the given arc a slip for the parser's own, or is it right though odd?"""
    of_own, of_given = (
        each.head_probabilities.astype(float) * each.relation_probabilities for each in (own, given)
    )
    odds = _MISTAKE_ODDS * (of_own / np.maximum(of_given, _LEAST_PROBABILITY)) ** _POWER
    return np.asarray(odds / (1 + odds))


def _entries(corpus: Corpus, example: int, verdict: Verdict) -> Iterator[Entry]:
    given, (parsed, chances) = corpus.trees[example], verdict
    words = corpus.sentences[example]
    doubted = np.flatnonzero(chances >= _CUT).tolist()
    for token in [*doubted, *_also_to_move(given, verdict, doubted)]:
        old, new = ((tree.heads[token], tree.relations[token]) for tree in (given, parsed))
        reason = (
            f"A parser takes it for {_in_words(*new, words)}, and not {_in_words(*old, words)}."
        )
        if token not in doubted:
            reason += " The sentence's other suggestions leave no tree without this one."
        file, row = corpus.where(example, token)
        yield Entry(
            {"file": file} if file else {},
            row=row,
            text=" ".join(words),
            word=words[token],
            token=token,
            label=arc_label(*old),
            suggested=arc_label(*new),
            score=round(float(chances[token if token in doubted else doubted].max()), _DECIMALS),
            reason=reason,
            words=[],
            index=example,
            **{KIND: ARC},
        )


def _also_to_move(given: Tree, verdict: Verdict, doubted: Sequence[int]) -> list[int]:
    """List the words that must take the parser's head too, if the doubted do, to leave a tree."""
    parsed, heads = verdict.tree.heads, list(given.heads)
    for token in doubted:
        heads[token] = parsed[token]
    has_new_root = any(parsed[token] == ROOT != given.heads[token] for token in doubted)
    moved: list[int] = []
    while True:
        roots = [word for word, head in enumerate(heads, 1) if head == ROOT]
        faulty = roots if has_new_root and len(roots) > 1 else find_cycle(heads)
        if not faulty:
            return moved
        # The parser's own heads make a tree, so one of these words has another.
        differing = [word - 1 for word in faulty if heads[word - 1] != parsed[word - 1]]
        token = max(differing, key=lambda each: verdict.chances[each])
        heads[token] = parsed[token]
        has_new_root |= parsed[token] == ROOT
        moved.append(token)


def _in_words(head: int, relation: str | None, words: Sequence[str]) -> str:
    if head == ROOT:
        return "the root"
    return f"{relation or 'a dependent'} of {words[head - 1]!r} (word {head})"
