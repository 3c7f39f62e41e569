"""Copies with words replaced by their neighbours or their synonyms."""

import pytest
import toy

import capstext
from capstext.data.corpus import Corpus
from capstext.data.summary import Summary, count_words
from capstext.families import family_of
from capstext.families.loading import load_sources
from capstext.families.settings import create_config
from capstext.training.augmentation.copies import augmented
from capstext.training.fitting import features
from capstext.vectors.wordnet import read_synonyms

GROUPS = [["film", "movie"], ["happy", "unhappy", "glad"], ["not", "very", "didn"], ["good", "bad"]]


@pytest.fixture
def vectors(tmp_path):
    """The words of a group lie together, and at an obtuse angle to all others."""
    lines = (
        f"{word} {' '.join(str(10 * (axis == n) - 2.5 + 0.1 * k) for axis in range(4))}\n"
        for n, group in enumerate(GROUPS)
        for k, word in enumerate(group)
    )
    (path := tmp_path / "vectors.txt").write_text("".join(lines))
    return str(path)


def augment(corpus, **settings):
    config = create_config(corpus.task, {"augment": "neighbours"} | settings)
    sources = load_sources(
        family_of("fast", corpus.task), config, Summary({}, *count_words(corpus))
    )
    return augmented(corpus, config, sources)


def test_negations_and_protected_words_stay(vectors):
    corpus = Corpus("classify", ["not very happy , good film"] * 20, ["a", "b"] * 10)
    result = augment(corpus, vectors=vectors, augment_share=1, protected_words=["Good"])
    assert result.inputs == corpus.inputs + ["not very glad , good movie"] * 20
    assert result.answers == corpus.answers * 2


def test_a_tenth_of_the_words_change_even_in_short_texts(vectors):
    copies = augment(
        Corpus("classify", ["film film film"] * 1000, ["a"] * 1000), vectors=vectors
    ).inputs
    assert " ".join(copies).count("movie") == pytest.approx(300, abs=45)


def test_a_taggers_copies_keep_their_tags_and_capitals(vectors):
    corpus = Corpus("tag", [["Good", "film", "."]], [["ADJ", "NOUN", None]])
    result = augment(corpus, vectors=vectors, augment_share=1, augment_copies=2)
    assert result.inputs[1:] == [["Bad", "movie", "."]] * 2
    assert result.answers == corpus.answers * 3


def test_only_the_training_part_is_copied(vectors, monkeypatch, tmp_path):
    copied = []
    monkeypatch.setattr(
        features, "augmented", lambda c, *rest: copied.append(c) or augmented(c, *rest)
    )
    texts = [f"{('good', 'bad')[n % 2]} film number {n}" for n in range(50)]
    settings = {"epochs": 1, "holdout": 0.2}
    capstext.train(texts, ["a", "b"] * 25, preset="paper", vectors=vectors, set=settings)
    assert list(map(len, copied)) == [40]


def test_the_preview_shows_replacements(vectors, tmp_path):
    data = toy.write_csv(tmp_path / "data.csv", ["not a good film"] * 30, ["a", "b"] * 15)
    shown = toy.run("augment", data, "--vectors", vectors, "--word", "Good", "--word", "not").stdout
    for part in "[film -> movie]", "good: bad\n", "not: (protected":
        assert part in shown


def test_wordnet_gives_synonyms(wordnet):
    synonyms = read_synonyms(None, {"film", "galore", "zzz"})
    assert synonyms["film"][:2] == ["movie", "picture"] and "abounding" in synonyms["galore"]
    assert "zzz" not in synonyms
    settings = {"augment": "wordnet", "vectors": "none", "augment_share": 1, "augment_choices": 1}
    copies = augment(Corpus("classify", ["i can not do in a film"], ["a"]), **settings).inputs
    assert copies[1] == "i can not do in a movie"


def test_a_missing_wordnet_names_the_fix(tmp_path):
    with pytest.raises(capstext.CapstextError, match="Cannot read WordNet"):
        read_synonyms(str(tmp_path), {"film"})
