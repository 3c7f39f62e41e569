from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from capstext.data.corpus import Corpus
from capstext.data.splits import hold_out, make_folds

ROWS = st.lists(
    st.tuples(st.sampled_from([*"abcdefgh", "A", " b "]), st.sampled_from("xyz")), max_size=40
)


@given(ROWS, st.integers(0, 99))
def test_every_row_is_used_once_and_copies_stay_together(rows, seed):
    corpus = Corpus(
        "classify", *map(list, zip(*rows, ("p", "x"), ("q", "y"), ("r", "y"), strict=True))
    )
    folds = make_folds(corpus, 3, seed)
    assert sorted(row for _, held in folds for row in held) == list(range(len(corpus)))
    for kept, held in [*folds, hold_out(corpus, 0.3, seed)]:
        assert sorted(kept + held) == list(range(len(corpus)))
        sides = [{corpus.inputs[row].strip().lower() for row in side} for side in (kept, held)]
        assert sides[0].isdisjoint(sides[1])


def test_label_shares_are_kept_and_a_lone_example_stays_in_training():
    labels = ["a"] * 800 + ["b"] * 200 + ["lone"]
    corpus = Corpus("classify", [f"text {n}" for n in range(len(labels))], labels)
    for seed in range(5):
        held = Counter(corpus.select(hold_out(corpus, 0.1, seed)[1]).answers)
        assert held == {"a": 80, "b": 20}
    for _, held in make_folds(corpus, 4, seed=0):
        assert Counter(corpus.select(held).answers)["b"] == 50
