"""Splitting raw text as a treebank does."""

import logging
import random

import pytest
import toy
import toy_treebank
from hypothesis import given
from hypothesis import strategies as st

from capstext.formats.labelled import read_corpus
from capstext.inference.model import pipeline_of
from capstext.text.gaps import Atoms
from capstext.text.segmenter import Segmenter
from capstext.text.words import visible
from capstext.training.components.segmenter import fitting as learning
from capstext.training.components.segmenter.trainer import learn_segmenter

ODD = ["bala", "del", "trà", "đá", "kin", "好", *" \n\t;.\u2060\u200f\u200d\u0301\u2029\xa0\x1f"]


@pytest.fixture(scope="module")
def segmenter(model):
    return pipeline_of(model).segmenter


def words(segmenter, text, **options):
    return ["|".join(each.words) for each in segmenter.sentences([text], **options)[0]]


def learn(tmp_path, sentences, gap=""):
    """Learn from lists of tokens, which `gap` divides."""
    misc = "_" if gap else "SpaceAfter=No"
    blocks = (
        "".join(f"{n}\t{x}\t_\tX\t_\t_\t0\tdep\t_\t{misc}\n" for n, x in enumerate(tokens, 1))
        for tokens in sentences
    )
    (tmp_path / "a.conllu").write_text("\n".join(blocks))
    return learn_segmenter(read_corpus(tmp_path / "a.conllu"))


def test_words_sentences_and_multiword_tokens_are_learned(segmenter):
    found = words(segmenter, "Del balat trà đá; el kina pulotkin;")
    assert found == ["De|el|balat|trà đá|;", "el|kina|pulot|kin|;"]
    (sentence,) = segmenter.whole([" del bala; el bala"])
    assert sentence.offsets[:3] == [(1, 4), (1, 4), (5, 9)]


def test_what_the_treebank_never_showed_follows_the_rules(segmenter):
    assert words(segmenter, "el (bala), 3.14 a@b.org") == ["el|(|bala|)|,|3.14|a@b.org"]


@pytest.mark.parametrize("address", ["a@b.org", "https://a.org/b", "www.a.org/b"])
@pytest.mark.parametrize("fine", [False, True])
def test_each_kind_of_address_is_one_atom(address, fine):
    atoms = Atoms(f"a {address}", fine=fine)
    assert atoms.ends.tolist() == [1, 2 + len(address)]


def test_a_script_without_spaces(tmp_path):
    draw, first, last = random.Random(0), "北南东西中", "京海山河"
    places = [a + b for a in first for b in last]
    sentences = [[draw.choice("我你他"), "去", *draw.sample(places, 2), "。"] for _ in range(60)]
    learned = learn(tmp_path, sentences)
    expected = ["我|去|北京|南海|。", "他|去|东山|北京|。"]
    for text in "我去北京南海。他去东山北京。", "我去北京南海。 他去东山北京。":
        assert words(learned, text) == expected
    assert words(learned, "我去北\n京南海。他\n去东山北京。", wrapped=True) == expected


@pytest.mark.parametrize("fillers", [1, 30])
def test_cuts_between_letters(tmp_path, fillers):
    """Rare ones are listed, and common ones make every letter a unit."""
    draw = random.Random(0)
    blocks = (
        f"# text = {' '.join([*stems, 'cannot'])}\n"
        + "".join(
            f"{n}\t{word}\t_\tX\t_\t_\t0\tdep\t_\t_\n"
            for n, word in enumerate([*stems, "can", "not"], 1)
        )
        for stems in (draw.sample(toy_treebank.STEMS, fillers) for _ in range(20))
    )
    (tmp_path / "a.conllu").write_text("\n".join(blocks))
    (sentence,) = learn_segmenter(read_corpus(tmp_path / "a.conllu")).whole(["bala cannot"])
    assert sentence[:2] == (["bala", "can", "not"], [(0, 4), (5, 8), (8, 11)])


def test_the_rules_stay_without_raw_text_or_where_they_do_as_well(tmp_path, caplog):
    sentences = toy.sentences(40)[0]
    assert learn(tmp_path, sentences, " ") is None
    blocks = (
        f"# text = {' '.join(tokens[:-1]).capitalize()}.\n"
        + "".join(
            f"{n}\t{word.capitalize() if n == 1 else word}\t_\tX\t_\t_\t0\tdep\t_\t_\n"
            for n, word in enumerate(tokens, 1)
        )
        for tokens in sentences
    )
    (tmp_path / "a.conllu").write_text("\n".join(blocks))
    with caplog.at_level(logging.INFO):
        assert learn_segmenter(read_corpus(tmp_path / "a.conllu")).learned is None
    assert caplog.text.count("by the rules, which stay") == 2


@pytest.mark.parametrize("stop", [[], ["."]])
def test_a_treebank_with_spaces_between_all_tokens_teaches_where_sentences_end(tmp_path, stop):
    draw = random.Random(0)
    blocks = (
        f"# text = {' '.join(tokens)}\n"
        + "".join(f"{n}\t{x}\t_\tX\t_\t_\t0\tdep\t_\t_\n" for n, x in enumerate(tokens, 1))
        for tokens in (["et", *draw.sample(toy_treebank.STEMS, 3), "est", *stop] for _ in range(30))
    )
    (tmp_path / "a.conllu").write_text("\n".join(blocks))
    learned = learn_segmenter(read_corpus(tmp_path / "a.conllu"))
    expected = [["et", stem, "est", *stop] for stem in ("bala", "kina")]
    text = " ".join(map(" ".join, expected))
    for each in text, text.replace(" .", "."):
        assert words(learned, each) == list(map("|".join, expected))
    assert learned.learned.tokens is None  # text with a space at every token teaches none


def test_a_multiword_token_with_a_blank_word_is_passed_over(tmp_path):
    rows = "1-2\tdel", "1\tde", "2\t"
    text = "".join(f"{row}\t_\tX\t_\t_\t0\tdep\t_\t_\n" for row in rows)
    (tmp_path / "a.conllu").write_text(text)
    assert learn_segmenter(read_corpus(tmp_path / "a.conllu")) is None


def test_only_so_many_gaps_are_fitted(tmp_path, monkeypatch):
    sizes, fit = [], learning.fit_gaps
    monkeypatch.setattr(learning, "_MAX_GAPS", 20)
    monkeypatch.setattr(learning, "fit_gaps", lambda *x: sizes.append((x[2] > 0).sum()) or fit(*x))
    learn(tmp_path, [["我", "去", "北京", "。"]] * 10)
    assert max(sizes) == 20


def test_initials_end_no_sentence_in_a_script_without_case(tmp_path):
    """The words before the stops are new, so only their length tells an initial from a verb."""
    draw = random.Random(0)

    def word(letters, size):
        return "".join(draw.choices(letters, k=size))

    def sentence(letters):
        name = [word(letters, 2), ".", word(letters, 5)] * (draw.random() < 0.5)
        return [word(letters, 5), *name, word(letters, draw.randint(3, 6)), "."]

    def text_of(tokens):
        return " ".join(tokens).replace(" .", ".")

    blocks = (
        f"# text = {text_of(tokens)}\n"
        + "".join(f"{n}\t{x}\t_\tX\t_\t_\t0\tdep\t_\t_\n" for n, x in enumerate(tokens, 1))
        for tokens in (sentence("אבגדהוזחטי") for _ in range(80))
    )
    (tmp_path / "a.conllu").write_text("\n".join(blocks))
    learned = learn_segmenter(read_corpus(tmp_path / "a.conllu"))
    new = [sentence("כלמנסעפצקר") for _ in range(20)]
    assert words(learned, " ".join(map(text_of, new))) == list(map("|".join, new))


@pytest.mark.parametrize("end", ["۔ ", '۔" ', "։ ", "።", ".\u200f ", "\u2029"])
def test_the_rules_know_the_stops_of_other_scripts(end):
    (found,) = Segmenter().sentences([f"אני בא{end}הוא הלך"])
    assert [each.words[0] for each in found] == ["אני", "הוא"]


@given(st.lists(st.sampled_from(ODD)).map("".join) | st.text(), st.booleans())
def test_offsets_cover_the_text_whatever_else_is_in_the_call(segmenter, text, wrapped):
    for each in segmenter, Segmenter():
        (alone,) = each.sentences([text], wrapped=wrapped)
        assert each.sentences(["el bala", text, "đá;"], wrapped=wrapped)[1] == alone
        spans = list(dict.fromkeys((s.start + a, s.start + b) for s in alone for a, b in s.offsets))
        edges = [0, *(edge for span in spans for edge in span), len(text)]
        assert edges == sorted(edges)
        assert all(word.strip() == word != "" for s in alone for word in s.words)
        between = (text[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True))
        assert not "".join(map(visible, "".join(between))).strip()


@pytest.mark.parametrize("sign", "\u2060\u200b\u200f\u202c\u2066\ufeff\xad\u200d\ufe0f\u034f")
def test_invisible_characters_change_nothing(model, tagger, classifier, sign):
    clean = "del balat trà đá; the dog saw soup."
    for place in 0, 1, 6, 9, 10, 14, 17, len(clean):
        text = clean[:place] + sign + clean[place:]
        for each in model, tagger:
            ours, theirs = each.annotate([text, clean])
            assert [token.replace(sign, "") for token in ours.tokens] == theirs.tokens
            assert (ours.tags, ours.confidences) == (theirs.tags, theirs.confidences)
        ours, theirs = classifier.predict_proba([text, clean])
        assert ours == pytest.approx(theirs, abs=1e-6)
