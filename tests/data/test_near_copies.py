"""Near copies stay on one side of a split, and distinct texts split as they always did."""

import random
from collections import Counter

import numpy as np
import pytest

from capstext.data.corpus import Corpus
from capstext.data.splits import hold_out, make_folds
from capstext.labelling.auditing.leave_one_out import _fit
from capstext.study.parts import fold_splits

NAMES = "Anna Berg", "Tomas Ruiz", "Mei Tanaka", "Omar Haddad"
GREETINGS = "Hi,", "Hello team,", "Dear Sir or Madam,", "Good morning!"
DATES = "3 March 2024", "Monday 12 Jan", "2023-11-05", "Friday"


def word(draw):
    return "".join(draw.choices("bcdfghklpqrvxz", k=5))


def originals(count, words, seed=0):
    draw = random.Random(seed)
    return [" ".join(word(draw) for _ in range(words)) for _ in range(count)]


def with_a_word_changed(text, copy):
    words = text.split()
    words[3 + 7 * copy] = "changed" + "abcd"[copy]
    return " ".join(words)


KINDS = {
    "ticket": (4, lambda text, copy: f"Ticket #{ord(text[0]) + copy}: {text}"),
    "address": (4, lambda text, copy: f"{text} {NAMES[copy].replace(' ', '.')}@example.com"),
    "name": (7, lambda text, copy: f"This is {NAMES[copy]} and {text}"),
    "signature": (4, lambda text, copy: f"{text}.\n{NAMES[copy]}"),
    "greeting": (4, lambda text, copy: f"{GREETINGS[copy]} {text}. Thanks, {NAMES[copy]}"),
    "date": (4, lambda text, copy: f"{text} since {DATES[copy]}"),
    "marks": (4, lambda text, copy: [text, text.upper() + "!", f'"{text}"', text + "..."][copy]),
    "unspaced": (1, lambda text, copy: f"我的卡{text}还没有到工单{4000 + copy}号"),
    "a word": (40, with_a_word_changed),
}


def labelled(texts, copies=1):
    return Corpus("classify", texts, ["ab"[row // copies % 2] for row in range(len(texts))])


@pytest.mark.parametrize("kind", KINDS)
def test_near_copies_stay_on_one_side(kind):
    words, copy_of = KINDS[kind]
    corpus = labelled([copy_of(x, copy) for x in originals(60, words) for copy in range(4)], 4)
    own_folds = fold_splits(corpus, 3, named=False)
    for kept, held in [hold_out(corpus, 0.2, 1), *make_folds(corpus, 5, 1), *own_folds]:
        assert len(held) >= 40
        assert {row // 4 for row in kept}.isdisjoint(row // 4 for row in held)


def test_the_groups_do_not_depend_on_the_order_of_the_rows():
    texts = [with_a_word_changed(x, copy) for x in originals(30, 40) for copy in range(4)]
    corpora = [Corpus("classify", each, ["a"] * 120) for each in (texts, texts[::-1])]
    one, other = (set(each.select(hold_out(each, 0.2, 1)[1]).inputs) for each in corpora)
    assert one == other


def test_data_without_near_copies_splits_as_in_earlier_releases():
    corpus = labelled(originals(20, 5) + originals(20, 40, seed=1))
    assert hold_out(corpus, 0.2, 1)[1] == [2, 9, 16, 18, 19, 23, 30, 31]


@pytest.mark.parametrize("padding", [0, 30])
def test_texts_that_differ_in_a_word_that_matters_do_not_chain(padding):
    verbs, things = originals(20, 1), originals(20, 1, seed=1)
    rest = " ".join(originals(padding, 1, seed=2))
    texts = [f"please {verb} my {thing} now {rest}" for verb in verbs for thing in things]
    corpus = Corpus("classify", texts, [verb for verb in verbs for _ in things])
    for _, held in make_folds(corpus, 5, 1):
        assert set(Counter(corpus.select(held).answers).values()) <= {3, 4, 5}


def test_a_template_for_each_label_is_still_split():
    verbs = originals(12, 1)
    texts = [f"{verb} order {number}" for verb in verbs for number in range(30)]
    corpus = Corpus("classify", texts, [text.split()[0] for text in texts])
    assert Counter(corpus.select(hold_out(corpus, 0.1, 1)[1]).answers) == dict.fromkeys(verbs, 3)


def test_the_audit_scores_a_near_copy_by_its_own_words_and_without_its_original():
    rows = np.random.default_rng(0).normal(size=(12, 5))
    given = np.arange(12)[:, None] % 3 == np.arange(3)
    weights, everyone = np.array([1.0] * 11 + [0]), np.arange(12)
    found, _ = _fit(rows, given, weights, np.array([*range(11), 2]))
    refitted, _ = _fit(rows, given, weights * (everyone != 2), everyone)
    np.testing.assert_allclose(found[11], refitted[11])
