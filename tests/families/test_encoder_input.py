"""An encoder reads the pieces that its tokeniser gives the whole text."""

import runpy
from string import ascii_lowercase, punctuation

import numpy as np
import pytest
import tiny_encoder
import toy
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

import capstext
from capstext.portable.folder import export

TEXTS = [
    "I can't pay, and they DON'T care",
    "can't can't",
    "'s (soup), \"rain\"... isn't it?!",
    "soup soup,soup e-mail me@soup.org 3.50 $5",
    "İstanbul's soup😀 ½ ok",
    "今天天气很好，我们 soup天气 そばです",
    "\u200b soup\u200b \x07 goal",
    "[SEP] <mask> a\u0301b",
]
SPECIALS = ["<pad>", "<s>", "</s>", "<unk>", "<mask>"]
LETTERS = [*ascii_lowercase, *punctuation, *"0123456789今天气很好，我们そばです"]
WORDS = ["can", "ca", "don", "isn", "soup", "goal", "rain", "they"]


def word_pieces():
    pieces = [*SPECIALS, *LETTERS, *(f"##{letter}" for letter in LETTERS), *WORDS]
    tokenizer = Tokenizer(models.WordPiece(tiny_encoder.numbered(pieces), unk_token="<unk>"))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    return tokenizer


def byte_pairs():
    words = [*WORDS, *(f"Ġ{word}" for word in WORDS), "'t", "'s", "),", '"...', "?!"]
    merges = sorted({(word[:n], word[n]) for word in words for n in range(1, len(word))})
    pieces = [*SPECIALS, *sorted(pre_tokenizers.ByteLevel.alphabet()), *map("".join, merges)]
    tokenizer = Tokenizer(models.BPE(tiny_encoder.numbered(pieces), merges[::-1]))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    return tokenizer


def sentence_pieces():
    longer = [*WORDS, *(f"▁{word}" for word in WORDS), "),", "...", "▁今天", "天气", "，我们"]
    pieces = [(piece, -1.0) for piece in [*SPECIALS, "▁", *LETTERS, *longer]]
    tokenizer = Tokenizer(models.Unigram(pieces, unk_id=3))
    tokenizer.normalizer = normalizers.NFKC()
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    return tokenizer


def train_with(tokenizer, preset, folder):
    tokenizer.add_special_tokens(SPECIALS)
    tokenizer.post_processor = processors.RobertaProcessing(
        ("</s>", 2), ("<s>", 1), add_prefix_space=False
    )
    tiny_encoder.write(folder, "bert", vocab_size=tokenizer.get_vocab_size())
    tokenizer.save(str(folder / "tokenizer.json"))
    settings = {"encoder": str(folder), "epochs": 1, "holdout": 0}
    return capstext.train(*toy.texts(12), preset=preset, set=settings)


@pytest.mark.parametrize(
    ("make_tokenizer", "preset"),
    [
        (word_pieces, "few-shot"),
        (byte_pairs, "few-shot"),
        (sentence_pieces, "few-shot"),
        (byte_pairs, "accurate"),
    ],
)
def test_a_classifier_reads_the_pieces_of_the_whole_text(make_tokenizer, preset, tmp_path):
    tokenizer = make_tokenizer()
    train_with(tokenizer, preset, tmp_path / "encoder").save(tmp_path / "model")
    model = capstext.load(tmp_path / "model")
    cleaned = [*TEXTS[:-2], "soup \x07 goal", "[SEP] <mask> áb"]
    numbered, tables = model._pipeline.scorer.look_up(map(str.split, TEXTS))
    pieces = tables["pieces"][numbered.ids]
    assert pieces[:, 0].all()  # or the encoder would read a blank in that word's place
    for text, own in zip(cleaned, np.split(pieces, numbered.starts[1:]), strict=True):
        assert (own[own > 0] - 1).tolist() == tokenizer.encode(text).ids[1:-1]

    together = model.predict_proba(TEXTS)
    alone = [capstext.load(tmp_path / "model").predict_proba([text])[0] for text in TEXTS[1:3]]
    np.testing.assert_allclose(alone, together[1:3], atol=1e-4)

    explanations = model.explain(TEXTS)
    assert [word.text for word in explanations[0].words[:4]] == ["I", "can't", "pay", ","]
    for each in explanations:
        total = each.bias + sum(word.contribution for word in each.words)
        assert total == pytest.approx(each.score, abs=1e-3)

    export(model._pipeline.bundle, tmp_path / "kit")
    kit = runpy.run_path(str(tmp_path / "kit" / "predict.py"))["Exported"](tmp_path / "kit")
    exported = [kit.probabilities(text.split())[0] for text in TEXTS]
    np.testing.assert_allclose(exported, together, atol=2e-3)
