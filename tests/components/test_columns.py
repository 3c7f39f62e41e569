"""All of a treebank's columns in one model, with lemmas."""

import io
import json
import logging
import pickle
import random
import runpy
import sys
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import tiny_encoder
import toy
import toy_treebank
from udtools import udeval

import capstext
from capstext import metrics
from capstext.cli.scores import evaluation_text
from capstext.components.segmenter import raw_scores
from capstext.data.columns import with_open_columns_apart
from capstext.data.read_options import ReadOptions
from capstext.formats.labelled import read_corpus
from capstext.inference.model import pipeline_of
from capstext.portable.folder import export
from capstext.storage.arrays import packed, unpacked
from capstext.storage.bundle import Bundle
from capstext.storage.component_files import ComponentFiles
from capstext.storage.folder import write_model
from capstext.text.lemmas import Lemmatiser
from capstext.training.components.lemmas.trainer import lemma_tables

NEW = toy_treebank.treebank(40, 1, toy_treebank.NEW_STEMS)
BRIEF = toy.QUICK | {"epochs": 3, "holdout": 0}
OFFICIAL = {
    **{name.lower(): name for name in ("Tokens", "Sentences", "Words", "UPOS", "XPOS")},
    **{"feats": "UFeats", "lemma": "Lemmas"},
}


@pytest.fixture
def new(tmp_path):
    (tmp_path / "new.conllu").write_text(NEW)
    return tmp_path / "new.conllu"


def segmenter_files(model):
    return pipeline_of(model).bundle.component("segmenter").files


def test_unseen_words_get_every_column(model, new):
    (found,) = pickle.loads(pickle.dumps(model)).annotate(["del pulossa gegarovat trà đá;"])
    assert found.columns["lemma"] == ["de", "el", "pulo", "garoen", "trà đá", ";"]
    assert found.tags[2] == "NOUN N3 Case=Ine|Number=Sing pulo"
    assert model.predict([found.tokens]) == [found.tags]
    assert model.evaluate([found.tokens], [found.tags]).per_column["lemma"] == 1
    assert model.predict([["el"], []], min_confidence=1) == [[None], []]
    result = model.evaluate(new, shuffle_words=True)
    assert list(result.per_column) == ["upos", "xpos", "feats", "lemma"]
    assert min(result.per_column_unseen.values()) > 0.85
    assert min(result.per_column_known.values()) > 0.98
    assert list(model.validation.per_column) == list(result.per_column)


def test_confusions_of_long_tags_are_listed_by_what_differs():
    noun = "NOUN N Case={}|Gender={}".format
    pairs = [(noun("Nom", gender), noun("Acc", gender)) for gender in range(12)]
    pairs += [(noun("Nom", 0), "VERB V _")] * 2 + [("VERB V _", "VERB W Mood=Imp")]
    scores = metrics.score(*zip(*pairs, strict=True), np.ones(len(pairs)), majority="VERB V _")
    lines = evaluation_text(replace(scores, per_column={"upos": 0.8}), "words").splitlines()
    first = next(n for n, line in enumerate(lines, 1) if line.startswith("Commonest confusions"))
    assert lines[first : first + 3] == [
        "  12  NOUN: Case=Nom -> Case=Acc",
        "   2  NOUN -> VERB",
        "   1  VERB: V _ -> W Mood=Imp",
    ]
    assert "       0.0%    0.0%  0.0%      3  NOUN N Case=Nom|Gender=0" in lines


def test_scores_from_raw_text_are_the_official_ones(folder, command, tmp_path):
    gold = NEW.replace("\tD\t", "\tD2\t", 5).replace("Tense=Past", "Style=Old|Tense=Past", 4)
    gold = gold.replace("\tde\tde\t", "\tdi\tdi\t", 3).replace("\tel\tDET", "\t_\tDET", 3)
    # One sentence that the model divides, with a token that it cuts, and one that it expands.
    gold += "# text = el ba(la; del\n" + "".join(
        f"{n}\t{word}\t{word}\tX\t_\t_\t{int(n > 1)}\tdep\t_\t_\n"
        for n, word in enumerate(["el", "ba(la", ";", "del"], 1)
    )
    paths = [tmp_path / name for name in ("gold.conllu", "raw.txt", "out.conllu")]
    paths[0].write_text(gold + "\n")
    paths[1].write_text(toy_treebank.raw_text(gold))
    command("predict", folder, paths[1], "--out", paths[2])
    paths[2].write_text(toy_treebank.with_flat_trees(paths[2].read_text()))
    official = udeval.evaluate(*(udeval.load_conllu_file(str(path)) for path in paths[::2]))
    ours = json.loads(command("evaluate", folder, paths[0], "--raw", "--json"))["raw"]
    assert ours == pytest.approx({key: official[name].f1 for key, name in OFFICIAL.items()})
    assert 0.8 < min(ours.values()) <= max(ours.values()) < 1
    assert "From raw text" in command("evaluate", folder, paths[0], "--raw")
    with pytest.raises(capstext.CapstextError, match="CoNLL-U"):
        capstext.load(folder).evaluate([["el"]], [["DET D _ el"]], raw=True)


def test_words_are_aligned_as_officially_however_multiword_tokens_overlap():
    draw = random.Random(0)

    def analysis(text):
        offsets, words, lines = [], [], []
        for start, end in pairwise(sorted({0, 9, *draw.choices(range(9), k=5)})):
            own = draw.choices(["a", "b", "ab", "A"], k=2) if draw.random() < 0.4 else []
            lines += [f"{len(words) + 1}-{len(words) + 2}\t{text[start:end]}" + "\t_" * 8] * bool(
                own
            )
            for word in own or [text[start:end]]:
                lines.append(f"{len(words) + 1}\t{word}\t_\tX\t_\t_\t{len(words)}\tdep\t_\t_")
                words.append(word)
                offsets.append((start, end))
        (side := raw_scores._Analysis()).add_sentence(0, offsets, words, words)
        return side, udeval.load_conllu(io.StringIO("\n".join(lines) + "\n\n"), "", {})

    for _ in range(100):
        ours, theirs = zip(*map(analysis, ["".join(draw.choices("ab", k=9))] * 2), strict=True)
        assert len(list(raw_scores._aligned(*ours))) == udeval.evaluate(*theirs)["Words"].correct


def test_having_no_features_is_learned_beside_lemmas(treebank):
    corpus = read_corpus(treebank, options=ReadOptions().with_tag_columns(["feats", "lemma"]))
    assert "_" in with_open_columns_apart(corpus).label_counts()


def test_all_means_the_columns_that_are_filled(tmp_path, treebank, command, caplog):
    rows = [line.split("\t") for line in NEW.split("\n")]
    for name, blank in ("a", {4, 5}), ("b", {2, 3, 4, 5, 6, 7}):
        lines = ("\t".join("_" if n in blank else x for n, x in enumerate(row)) for row in rows)
        (tmp_path / f"{name}.conllu").write_text("\n".join(lines))
    (tmp_path / "c.tsv").write_text("Form\tLemma\tUPOS\ndogs\tdog\tNOUN\nrun\trun\tVERB\n")

    def columns(*files):
        found = json.loads(command("inspect", *files, "--tag-column", "all", "--json"))
        return found["label_columns"], "NOUN" in found["labels"]

    assert columns(tmp_path / "a.conllu", treebank) == (["upos", "lemma"], True)
    assert columns(tmp_path / "c.tsv") == (["UPOS", "Lemma"], True)
    with pytest.raises(capstext.CapstextError, match="fills no column"):
        columns(tmp_path / "b.conllu")
    with caplog.at_level(logging.INFO):
        command("inspect", treebank)
    assert "--tag-column all learns them all" in caplog.text


@pytest.mark.parametrize("own", "'’")
def test_capitals_and_either_apostrophe_give_the_usual_lemma(own):
    seen = (f"d{own}", "ADP", "de"), ("tá", "VERB", "bí"), ("Éire", "PROPN", "Éire")
    lemma = Lemmatiser(**dict(lemma_tables((*entry, False) for entry in seen))).lemma
    assert [lemma(word, "ADP", False) for word in ("d'", "d’", "dʼ")] == ["de"] * 3
    assert [lemma("TÁ", "VERB", True), lemma("ÉIRE", "PROPN", False)] == ["bí", "Éire"]
    assert lemma("TÁ", "PROPN", False) == "TÁ"


def test_lemmas_alone(treebank, new):
    model = capstext.train(treebank, tag_column="lemma", set=BRIEF | {"epochs": 6})
    assert model.predict([["el", "pulossa", "trà đá"]]) == [["el", "pulo", "trà đá"]]
    result = model.evaluate(new)
    assert result.accuracy == result.per_column["lemma"] > 0.9


def test_more_combinations_than_a_classifier_may_have_labels(tmp_path):
    features = (f"A={n % 15}|B={n // 15 % 15}|C={n // 225}" for n in range(2100))
    rows = (
        f"1\tw{n}\tl{n}\t{'XY'[n % 2]}\t_\t{x}\t0\troot\t_\t_\n\n" for n, x in enumerate(features)
    )
    (tmp_path / "a.conllu").write_text("".join(rows) * 2)
    settings = BRIEF | {"epochs": 1, "batch_size": 512}
    model = capstext.train(tmp_path / "a.conllu", tag_column="all", set=settings)
    assert len(model.labels) == 2100
    found = model.annotate([["w7"] * 3] * 700)  # more than one block
    assert {lemma for each in found for lemma in each.columns["lemma"]} == {"l7"}


def test_training_goes_on_with_new_tags_and_keeps_old_lemmas(model, tmp_path):
    (tmp_path / "a.conllu").write_text(NEW.replace("Tense=Past", "Tense=Fut"))
    more = capstext.train(tmp_path / "a.conllu", init=model, set={"epochs": 8, "holdout": 0})
    assert more.labels == [*model.labels, "VERB V Tense=Fut"]
    (found,) = more.annotate(["del gebalavat"])
    assert found.tags[2] == "VERB V Tense=Fut balaen"
    assert segmenter_files(more) == segmenter_files(model)


@pytest.mark.parametrize("preset", ["few-shot", "accurate"])
def test_presets_with_an_encoder(preset, encoders, new):
    settings = {"encoder": encoders["roberta"], "holdout": 0, "epochs": 8, "width": 32}
    settings = (tiny_encoder.SETTINGS if preset == "accurate" else {}) | settings
    model = capstext.train(new, tag_column="all", preset=preset, set=settings)
    assert min(model.evaluate(new, raw=True).raw.values()) > 0.8


def test_the_kit_spacy_explanations_and_the_report_give_the_columns(
    model, folder, new, command, tmp_path, monkeypatch
):
    import spacy

    words = ["El", "pu\u2060lossa", "gegarovat", "trà đá", ";"]
    (expected,) = model.annotate([words])
    export(pipeline_of(model).bundle, tmp_path / "kit")
    with monkeypatch.context() as without_capstext:
        for name in [name for name in sys.modules if name.startswith("capstext")]:
            without_capstext.setitem(sys.modules, name, None)
        kit = runpy.run_path(str(tmp_path / "kit/predict.py"))["Exported"](tmp_path / "kit")
    found = kit.predict(words)
    assert (found["tags"], found["columns"]) == (expected.tags, expected.columns)
    nlp = spacy.blank("xx")
    nlp.add_pipe("capstext_tagger", config={"model": str(folder)})
    doc = nlp(spacy.tokens.Doc(nlp.vocab, words))
    assert [f"{t.pos_} {t.tag_} {str(t.morph) or '_'} {t.lemma_}" for t in doc] == expected.tags
    assert nlp.pipe_labels["capstext_tagger"] == sorted({tag.split()[1] for tag in model.labels})
    (explanation,) = model.explain(["del bala"], token=1)
    assert [word[:3] for word in explanation.words] == [("de", 0, 3), ("el", 0, 3), ("bala", 4, 8)]
    assert "  de el bala;\n" in command("explain", folder, "--text", "del bala;")
    command("report", folder, "--data", new, "--out", tmp_path / "report.html")
    assert "Accuracy of lemma" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    "damage",
    [
        {"sentences": [[["w0"]], "s", 20]},
        {"sentences": [["w0"], "s", "many"]},
        {"sentences": [["z0"], "s", 20]},
        {"tokens": [["w99"], "q", 20]},
        {"expansions": [[], {"del": 3}, {}]},
        {"expansions": [[[1, 2, 3, 4, True]], {"del": 0}, {}]},
    ],
)
def test_a_damaged_segmenter_is_refused_as_the_model_opens(model, damage, tmp_path):
    bundle = pipeline_of(model).bundle
    files = segmenter_files(model)
    arrays = unpacked(files["segmenter.safetensors"])
    own = {name: arrays[f"tokens.{name}"][:0] for name in ("used", "weights")}
    arrays |= {f"{kind}.{name}": own[name] for kind in ("tokens", "sentences") for name in own}
    facts = json.loads(files["segmenter.json"]) | {"sentences": [["w0"], "s", 20]}
    for name, changed in ("sound", facts), ("damaged", facts | damage):
        files = {
            "segmenter.json": json.dumps(changed).encode(),
            "segmenter.safetensors": packed(arrays),
        }
        write_model(
            Bundle((ComponentFiles("segmenter", files), *bundle.components[1:])), tmp_path / name
        )
    assert capstext.load(tmp_path / "sound").labels == model.labels
    with pytest.raises(capstext.CapstextError, match="its parts do not fit"):
        capstext.load(tmp_path / "damaged")
