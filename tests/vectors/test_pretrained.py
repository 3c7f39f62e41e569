"""Models that read pretrained vectors."""

import logging
import os
import re
from collections import Counter

import numpy as np
import pytest
import toy

import capstext
from capstext import CapstextError
from capstext.storage.folder import read_model
from capstext.text.splitting import Splitter
from capstext.vectors.choice import ENGLISH, MULTILINGUAL, load_pretrained


def test_a_word_known_only_from_the_vectors_is_understood(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    texts, labels = toy.texts(300)
    vectors = toy.write_vectors(tmp_path / "vectors.txt")
    model = capstext.train(texts, labels, vectors=vectors, set=toy.QUICK)
    assert "coverage 100.0%" in caplog.text
    assert model.predict_proba(["we saw some PASTA"])[0, 0] > 0.7


def test_vectors_for_another_language_are_refused(tmp_path):
    with pytest.raises(CapstextError, match="none of the training words"):
        capstext.train(["один", "два"], [1, 2], vectors=toy.write_vectors(tmp_path / "v.txt"))


def test_the_default_is_the_english_table_and_the_model_works_offline(need_download, tmp_path):
    need_download(ENGLISH)
    model = capstext.train(*toy.texts(300), set=toy.QUICK | {"refit": False}, out=tmp_path / "m")
    assert re.fullmatch(
        ENGLISH + "@[0-9a-f]{40}", read_model(tmp_path / "m").manifest.config.vectors
    )
    assert sum(map(len, toy.read_files(tmp_path / "m").values())) < 25e6
    assert np.isfinite(model.predict_proba(["😀", "\x00 \ud800", "中文", "x" * 999])).all()
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "empty")}
    assert '"weather"' in toy.run("predict", tmp_path / "m", "--text", "rainy", env=offline).stdout


def test_pieces_are_those_of_the_whole_tokeniser(need_download):
    need_download(ENGLISH)
    lookup = load_pretrained(None, Counter(["the"]), extra=0)[0].lookup
    for word in "unbelievably", "x86", "Paris", "n't", "café", "中":
        expected = lookup.tokenizer.encode(word, add_special_tokens=False).ids
        assert (lookup.bags([word]).ids - 1).tolist() == expected
    assert lookup.bags(["\x00", "the", "\x00"]).ids.astype(bool).tolist() == [False, True, False]


def test_with_no_network_and_no_cache_the_error_names_the_way_out(tmp_path):
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "empty")}
    data = toy.write_csv(tmp_path / "data.csv", *toy.texts(30))
    result = toy.run("train", data, "--out", tmp_path / "model", "--preset", "fast", env=offline)
    assert result.returncode == 1
    assert "--vectors none" in result.stderr and "Traceback" not in result.stderr


def test_other_languages_get_the_multilingual_table_cut_to_their_script(need_download, caplog):
    need_download(MULTILINGUAL)
    caplog.set_level(logging.INFO)
    words = Counter(
        ["погода", "сегодня", "была", "очень", "хорошая", "но", "вечером", "пошёл", "дождь"]
    )
    pretrained, source = load_pretrained(None, words, extra=0)
    assert source.startswith(MULTILINGUAL) and "multilingual" in caplog.text
    assert len(pretrained.table) < 50_000
    assert pretrained.lookup.bags(["собака"]).ids.all()
    assert Splitter("words", pretrained.lookup).words_of("我们今天") == ["我们", "今天"]
