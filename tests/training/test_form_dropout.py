"""A tagger trains on rare words as if they were new, where that helps."""

from collections import Counter

import numpy as np
import pytest
import torch
from toy_treebank import treebank

from capstext.config import Config
from capstext.data.read_options import ReadOptions
from capstext.data.summary import summarise
from capstext.families import family_of
from capstext.formats.labelled import read_corpus
from capstext.text.feature_names import spelling
from capstext.text.features import FeatureIndex
from capstext.text.featuriser import Featuriser
from capstext.training.fitting.batches import Batches
from capstext.training.fitting.examples import Examples


@pytest.mark.parametrize(("is_on", "expected"), [(False, 0), (True, 0.5)])
def test_a_word_seen_once_loses_all_its_own_features_half_the_time(is_on, expected):
    words = [f"{chr(0x4E00 + n)}middle{chr(0x5E00 + n)}" for n in range(1000)]
    index = FeatureIndex.fit(spelling, Counter(words).items(), 20_000)
    featuriser = Featuriser("tokens", spellings=index)
    examples = Examples.of(read_corpus([words], [["X"] * 1000]), featuriser)
    batches = Batches(examples, featuriser, torch.device("cpu"), form_dropout=is_on)
    ((inputs, _),) = batches.tensors([np.arange(1)], np.random.default_rng(0))
    is_own = np.bincount(index.bags(words).ids) == 1
    kept = np.split(inputs.spelling_ids.numpy(), inputs.spelling_starts[1:].tolist())
    assert np.mean([not is_own[ids].any() for ids in kept]) == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize(
    ("sentences", "column", "word", "expected"),
    [
        (2000, "all", "tea", True),
        (2000, "upos", "tea", False),
        (100, "all", "tea", False),
        (100, "upos", "trà đá", True),
    ],
)
def test_it_is_the_default_for_a_treebank_and_for_syllables(
    tmp_path, sentences, column, word, expected
):
    (path := tmp_path / "a.conllu").write_text(treebank(sentences).replace("trà đá", word))
    data = summarise(read_corpus(path, options=ReadOptions(tag_column=column)))
    assert family_of("fast", "tag").resolve(Config(preset="fast"), data).form_dropout is expected
