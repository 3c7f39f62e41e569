"""A model inside someone else's process: forks, memory and global state."""

import gc
import os
import tracemalloc
import weakref
from pathlib import Path

import numpy as np
import pytest
import torch
import toy

import capstext
from capstext.inference.model import pipeline_of
from capstext.scoring.word_cache import WordCache

SAVED = sorted(path.parent for path in Path(__file__).parents[1].glob("saved/*/*/model.json"))

FORKER = """
import gc, itertools, os, signal, sys, threading, warnings
import capstext

warnings.simplefilter("ignore", DeprecationWarning)  # forking beside threads is the subject
for folder in sys.argv[1:]:
    model, is_over = capstext.load(folder, threads=2), threading.Event()
    wanted = model.predict(["we saw the soup"])

    def keep_predicting():
        for number in itertools.takewhile(lambda _: not is_over.is_set(), itertools.count()):
            model.predict([f"new{number} word{n}x{number}" for n in range(40)])

    (thread := threading.Thread(target=keep_predicting)).start()
    for _ in range(4):
        if not os.fork():
            signal.alarm(60)
            is_right = model.predict(["we saw the soup"]) == wanted
            del model
            gc.collect()
            os._exit(not is_right)
        print(os.wait()[1])
    is_over.set()
    thread.join()
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_model_works_in_a_child_forked_while_it_predicts():
    folders = [x for x in SAVED if x.name in ("classifier", "tagger", "accurate", "few-shot")]
    result = toy.python(FORKER, *folders, timeout=300)
    assert result.stdout.split() == ["0"] * 4 * len(folders), result.stderr


FIRST_USE = """
import os, signal, sys, threading, time, warnings
import capstext
from capstext.scoring.explanation import choice

warnings.simplefilter("ignore", DeprecationWarning)
model, has_begun, make = capstext.load(sys.argv[1]), threading.Event(), choice.explainer_of
choice.explainer_of = lambda *given: (has_begun.set(), time.sleep(0.3), make(*given))[-1]
threading.Thread(target=model.explain, args=[["soup"]]).start()
has_begun.wait()
if not os.fork():
    signal.alarm(60)
    os._exit(model.explain(["soup"])[0].label != "food")
print(os.wait()[1])
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_can_use_a_part_that_was_being_made(classifier_folder):
    assert toy.python(FIRST_USE, classifier_folder).stdout == "0\n"


@pytest.mark.parametrize("folder", SAVED, ids=lambda path: "/".join(path.parts[-2:]))
def test_a_model_is_freed_with_its_last_reference(folder):
    gc.freeze()  # what exists already is slow to search
    gc.disable()
    try:
        model = capstext.load(folder)
        model.predict(["we saw the soup"])
        model.explain(["we saw the soup"])
        model.annotate(["we saw the soup"])
        del model
        gc.set_debug(gc.DEBUG_SAVEALL)
        gc.collect()
        assert not {type(x) for x in gc.garbage if str(type(x).__module__).startswith("capstext")}
    finally:
        gc.set_debug(0)
        gc.garbage.clear()
        gc.unfreeze()
        gc.enable()


def test_models_share_a_tokeniser_only_while_one_of_them_lives():
    folder = next(each for each in SAVED if each.name == "accurate")
    lookups = [pipeline_of(capstext.load(folder)).scorer.featuriser.pieces.lookup for _ in "ab"]
    assert lookups[0].tokenizer is lookups[1].tokenizer
    del lookups[1]  # the older one alone is enough
    lookups.append(pipeline_of(capstext.load(folder)).scorer.featuriser.pieces.lookup)
    assert lookups[0].tokenizer is lookups[1].tokenizer
    watched = list(map(weakref.ref, lookups))
    del lookups
    assert [each() for each in watched] == [None, None]


def with_room_for(words, folder):
    model = capstext.load(folder)
    scorer = pipeline_of(model).scorer
    scorer._cache = WordCache(scorer.featuriser.numbers, scorer._rows, words)
    return model


@pytest.mark.parametrize("folder", SAVED, ids=lambda path: "/".join(path.parts[-2:]))
def test_more_words_than_there_is_room_for_give_the_same_scores(folder):
    texts = [" ".join(f"soup{n % 900}" for n in range(2100)), "", "the dog"]
    small, usual = with_room_for(500, folder), capstext.load(folder)
    for call in "predict_proba", "embed":
        found, wanted = (np.vstack(getattr(x, call)(texts)) for x in (small, usual))
        np.testing.assert_allclose(found, wanted, atol=1e-5)


def test_the_rows_of_one_texts_words_are_not_all_held(classifier_folder):
    model, text = with_room_for(2000, classifier_folder), " ".join(f"w{n}" for n in range(40_000))
    tracemalloc.start()
    model.annotate([text], max_novelty=1)
    model.embed([text])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 40_000 * 4 * toy.QUICK["width"] * 4  # the network's rows alone


def test_training_seeds_no_generator_of_the_callers(monkeypatch):
    seeded, before = [], (torch.get_rng_state(), np.random.get_state()[1].copy())
    monkeypatch.setattr(torch.cuda, "manual_seed_all", seeded.append)
    capstext.train(*toy.texts(30), vectors="none", set=toy.QUICK | {"epochs": 1})
    assert not seeded and torch.equal(torch.get_rng_state(), before[0])
    assert (np.random.get_state()[1] == before[1]).all()


def test_the_first_training_draws_nothing_from_pythons_generator():
    script = (
        "import random, capstext; state = random.getstate()\n"
        f"capstext.train(*{toy.texts(9)}, vectors='none', set=dict(epochs=1, holdout=0))\n"
        "print(state == random.getstate())"
    )
    assert toy.python(script).stdout == "True\n"


def test_an_encoder_leaves_the_hubs_progress_bars_as_they_were(encoders):
    from huggingface_hub import utils as hub

    settings = {"encoder": encoders["bert"], "epochs": 1, "holdout": 0}
    hub.disable_progress_bars()
    try:
        capstext.train(*toy.texts(9), preset="accurate", set=settings)
        assert hub.are_progress_bars_disabled()
    finally:
        hub.enable_progress_bars()
