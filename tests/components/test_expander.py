"""Expanding multiword tokens by their letters and their neighbours."""

import json
import random
from itertools import product
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from toy_treebank import NEW_STEMS, STEMS

from capstext.components.segmenter import files
from capstext.inference.pipeline import Pipeline
from capstext.storage.component_files import ComponentFiles
from capstext.text.readings import Inventory
from capstext.text.segmenter import Segmenter
from capstext.training.components.segmenter.expansions import Token, learn_expander
from capstext.training.components.segmenter.inventory import joints_of

SAVED = Path(__file__).parent.parent / "saved"


def learn(sentences):
    """Learn from texts in which `du=de+le` is a multiword token, and save and read the result."""
    tokens = []
    for sentence in sentences:
        for place, token in enumerate(sentence.split()):
            text, _, meant = token.partition("=")
            words = meant.split("+") if meant else [text]
            tags = ["N" if len(word) > 3 else word for word in words]
            tokens.append(Token(text, words, tags, bool(meant), place == 0))
    return files.read(files.save(Segmenter(expansions=learn_expander(tokens))), ())


def words(segmenter, text):
    return " ".join(segmenter.whole([text])[0].words)


@pytest.fixture(scope="module")
def french():
    phrases = "{} of des=de+les {}", "{} eat des {}", "{} soo=su+nga go {}", "{} soo=su+a be {}"
    draw = random.Random(0)
    return learn(draw.choice(phrases).format(*draw.sample(STEMS, 2)) for _ in range(120))


def test_one_form_is_read_as_its_neighbours_suggest(french):
    assert words(french, "pala of des gino eat des pura") == "pala of de les gino eat des pura"
    assert words(french, "pala soo go gino soo be pura") == "pala su nga go gino su a be pura"


def test_no_sentence_reads_the_next_ones_words(french):
    alone = french.sentences(["des"])
    for before in "pala of", "pala eat":
        assert french.sentences([before, "des"])[1:] == alone


def test_new_tokens_combine_affixes_and_undo_their_changes():
    """Training never shows both affixes on one word, and `-mu` turns the stem's `o` into `e`."""
    draw, sentences = random.Random(0), []
    stems = ["".join(each) + "o" for each in product("bkmst", "aiu", "lnr", "bdt")]
    for stem in stems:
        forms = stem, f"ve{stem}=ve+{stem}", f"{stem[:-1]}emu={stem}+mu"
        sentences.append(" ".join(draw.sample(forms, draw.randint(1, 2))))
    segmenter = learn(sentences)
    assert words(segmenter, "vegilto galdemu vepunbemu purdo") == (
        "ve gilto galdo mu ve punbo mu purdo"
    )
    assert words(segmenter, "Galdemu GALDEMU") == "Galdo mu GALDO MU"


def test_a_known_word_that_only_looks_joined_stays_whole():
    segmenter = learn([*(f"{stem}kin={stem}+kin" for stem in STEMS), *["napkin"] * 6])
    assert words(segmenter, f"napkin {NEW_STEMS[0]}kin") == f"napkin {NEW_STEMS[0]} kin"


def test_a_token_that_is_only_cut_keeps_its_letters():
    segmenter = learn([*(f"{stem}'s={stem}+'s" for stem in STEMS), "İyiyim=İyi+yim"])
    found = segmenter.expansions.expand(["McCoy’s", "İYİYİM"], [True, False])
    assert found == [(["McCoy", "’s"], True), (["İYİ", "YİM"], True)]


LETTERS = st.text("abc", min_size=1, max_size=6)


@given(LETTERS, st.lists(LETTERS, min_size=2, max_size=4))
def test_joints_turn_any_token_into_any_words(token, meant):
    starts, joints = zip(*joints_of(token, meant, is_multiword=True), strict=True)
    reading = tuple(zip(starts, range(len(joints)), strict=True))
    assert Inventory(joints, {}, {}, {}, {}).words(token, reading) == meant


def test_identifiers_are_not_saved():
    segmenter = learn(["du=de+le ann.lee@example.com 4111111111111111 du"] * 10)
    saved = files.save(segmenter).files["segmenter.json"]
    assert b'"du"' in saved and b"example" not in saved and b"4111" not in saved


@pytest.mark.parametrize("damage", [{"joints": []}, {"seen": {"des": []}}])
def test_damaged_tables_are_refused(french, damage):
    saved = files.save(french).files
    facts = json.loads(saved["segmenter.json"])
    facts["expander"] |= damage
    with pytest.raises(ValueError, match=r"joint is missing|at least 1 item"):
        files.read(ComponentFiles("segmenter", saved | {"segmenter.json": json.dumps(facts)}), ())


@pytest.mark.parametrize("folder", ["format-2", "format-3"])
def test_an_older_segmenter_splits_as_it_did_when_saved_again(folder):
    old = Pipeline.open(SAVED / folder / "all-columns").segmenter
    for segmenter in old, files.read(files.save(old), old.known):
        assert words(segmenter, "Del balat pulotkin;") == "De el balat pulot kin ;"
