"""Dependency trees: learning, writing, completing and scoring them."""

import json
import random
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
import toy_treebank
import toy_trees
from toy_trees import SETTINGS, changed, is_tree, sentences
from udtools import Validator, udeval

import capstext
from capstext import CapstextError
from capstext.inference.model import pipeline_of

TRAIN, TEST = toy_trees.treebank(150), toy_trees.treebank(40, 1)
HEAD, DEPREL = 6, 7
BRIEF = SETTINGS | {"epochs": 1, "parser_epochs": 1, "holdout": 0}


def written(folder, text, name="data.conllu"):
    (folder / name).write_text(text)
    return folder / name


def trained(folder, text, settings=BRIEF, **options):
    return capstext.train(written(folder, text), **{"tag_column": "all"} | options, set=settings)


def arcs(conllu):
    return [[word[HEAD : DEPREL + 1] for word in words] for words in sentences(conllu)]


def without_arcs(number, cells):
    cells[HEAD : DEPREL + 1] = "__"


@pytest.fixture(scope="module")
def parser(parser_folder):
    return capstext.load(parser_folder)


def test_raw_text_gets_its_trees_with_their_crossing_arcs(parser_folder, command, tmp_path):
    raw, out = written(tmp_path, toy_treebank.raw_text(TEST), "raw.txt"), tmp_path / "out.conllu"
    command("predict", parser_folder, raw, "--out", out)
    assert ["1", "acl"] in [arc for each in arcs(TEST) for arc in each]  # it crosses the root's
    assert arcs(out.read_text()) == arcs(TEST)
    assert Validator(lang="ud", level=2, output=None).validate_files([str(out)]).passed()


def test_the_parser_is_scored_on_held_out_sentences(parser):
    assert 0.6 < parser.validation.las <= parser.validation.uas


def test_json_has_an_arc_for_each_token_whatever_the_batch(parser):
    tokens = [[word[1] for word in words] for words in sentences(TEST)[:8]] + [[], ["?"], [" "]]
    together = parser.annotate(tokens)
    assert [each["heads"] for each in together[-3:]] == [[], [0], [0]]
    assert together[0]["relations"] == [relation for _, relation in arcs(TEST)[0]]
    for words, fields in zip(tokens, together, strict=True):
        (alone,) = parser.annotate([words])
        assert (alone["heads"], alone["relations"]) == (fields["heads"], fields["relations"])
        assert alone["arc_confidences"] == pytest.approx(fields["arc_confidences"], abs=1e-5)


def test_every_interface_gives_the_tags_that_the_parser_has_a_part_in(parser):
    draw = random.Random(0)
    tokens = [[draw.choice(["el", "xyz", "bala", "q", "kint"]) for _ in range(5)] for _ in range(6)]
    confidences = np.array([each["confidences"] for each in parser.annotate(tokens)])
    assert np.array(parser.predict_proba(tokens)).max(-1) == pytest.approx(confidences, abs=1e-5)
    explained = parser.explain(tokens, token=0)
    assert [each.confidence for each in explained] == pytest.approx(confidences[:, 0], abs=1e-5)
    assert any(each.words[-1].contribution for each in explained)  # out of the network's own reach

    bundle = pipeline_of(parser).bundle
    others = tuple(each for each in bundle.components if each.name != "parser")
    alone = capstext.Model(replace(bundle, components=others)).predict_proba(tokens)
    assert np.abs(np.array(alone).max(-1) - confidences).max() > 0.02


def test_nonsense_gets_a_tree_with_less_confidence(parser):
    draw = random.Random(0)
    tokens = [[word[1] for word in words] for words in sentences(TEST)]
    mixed = parser.annotate([draw.sample(words * 2, len(words)) for words in tokens])
    for fields in mixed:
        assert is_tree(fields["heads"])
        assert [each == "root" for each in fields["relations"]] == [not h for h in fields["heads"]]

    def confidence(predictions):
        return np.mean([each for fields in predictions for each in fields["arc_confidences"]])

    assert confidence(mixed) < confidence(parser.annotate(tokens)) - 0.1


def test_a_very_long_sentence_takes_little_memory(parser):
    words = [word[1] for words in sentences(TRAIN) for word in words] * 4
    tracemalloc.start()
    (fields,) = parser.annotate([words])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(words) > 4000 and peak < len(words) ** 2 * 2  # half of a float for each pair
    assert is_tree(fields["heads"]) and fields["relations"].count("root") == 1


def test_scores_equal_those_of_the_official_scorer(parser_folder, command, tmp_path):
    def with_other_truths(number, cells):
        if cells[DEPREL] == "det" and number % 2:
            cells[HEAD] = str(1 + [arc[1] for arc in arcs(TEST)[number]].index("root"))
        cells[DEPREL] = {"obl:tmod": "obl", "amod": "nmod", "obj": "obj:x"}.get(
            cells[DEPREL], cells[DEPREL]
        )
        if cells[DEPREL] == "punct" and number % 3 == 0:  # the model then joins two sentences
            cells[1] = "a"

    text = "\n".join(x for x in changed(TEST, with_other_truths).split("\n") if "# text" not in x)
    gold, out = written(tmp_path, text), tmp_path / "out.conllu"
    raw = "".join(word[1] + " " * (word[-1] == "_") for words in sentences(text) for word in words)
    ours = json.loads(command("evaluate", parser_folder, gold, "--raw", "--json"))
    for source, scores in (gold, ours), (written(tmp_path, raw, "raw.txt"), ours["raw"]):
        command("predict", parser_folder, source, "--out", out)
        theirs = udeval.evaluate(*(udeval.load_conllu_file(str(each)) for each in (gold, out)))
        assert scores["las"] < scores["uas"] < 1
        assert (scores["uas"], scores["las"]) == pytest.approx((theirs["UAS"].f1, theirs["LAS"].f1))
    assert 0 < ours["raw"]["sentences"] < 1 and ours["raw"]["words"] < 1
    assert ours["per_relation"]["nmod"]["f1"] == 0 and ours["per_relation"]["obj"]["f1"] > 0.9
    assert "nsubj" in command("evaluate", parser_folder, gold)


@pytest.mark.parametrize("copies", [1, 80])
def test_given_arcs_are_kept_and_the_tree_is_completed(parser_folder, command, tmp_path, copies):
    forms = ["el", "bala", "gebalavat", "balat", ";"] * copies
    given = {1: ("0", "_"), 3: (str(len(forms)), "vocative"), 4: ("_", "iobj")}
    rows = [[str(n), x, *"____", *given.get(n, "__"), *"__"] for n, x in enumerate(forms, 1)]
    path = written(tmp_path, "\n".join(map("\t".join, rows)) + "\n\n")
    output = command("predict", parser_folder, path, "--keep-existing", "--confidence")
    (found,) = arcs(output)
    assert is_tree([int(head) for head, _ in found])
    assert (found[0], found[2], found[3][1]) == (
        ["0", "root"],
        [str(len(forms)), "vocative"],
        "iobj",
    )
    assert "ArcConfidence=1.000" in sentences(output)[0][2][-1]
    assert arcs(command("predict", parser_folder, path)) != [found]


@pytest.mark.parametrize(
    ("heads", "message"),
    [
        ("2 3 2", r"line 2: .*cycle \(2 -> 3 -> 2\)"),
        ("0 2 1", "line 2: .*cycle"),
        ("0 1 9", "line 3: .*'9'"),
    ],
)
def test_heads_that_make_no_tree_are_refused(parser_folder, command, tmp_path, heads, message):
    rows = (f"{n}\tbala\t_\tNOUN\t_\t_\t{h}\tobj\t_\t_\n" for n, h in enumerate(heads.split(), 1))
    path = written(tmp_path, "".join(rows) + "\n" + TRAIN)
    with pytest.raises(CapstextError, match=message):
        capstext.train(path, tag_column="all")
    with pytest.raises(CapstextError, match=message):
        command("predict", parser_folder, path, "--keep-existing")
    assert arcs(command("predict", parser_folder, path))[1:] == arcs(TRAIN)


def test_two_given_roots_are_refused(parser_folder, command, tmp_path):
    path = written(tmp_path, "".join(f"{n}\tbala\t_\t_\t_\t_\t0\t_\t_\t_\n" for n in (1, 2)))
    with pytest.raises(CapstextError, match=r"line 2: .*root on line 1"):
        command("predict", parser_folder, path, "--keep-existing")


def test_partly_annotated_files_teach_what_they_have(tmp_path):
    def partly(number, cells):
        if number % 5 == 0:
            cells[3] = "_"
        elif number % 5 == 1 and cells[0] in "12":
            cells[HEAD + number % 2] = "_"

    def with_new_tag(number, cells):
        without_arcs(number, cells)
        if cells[3] == "DET":
            cells[1:4] = "oho", "oho", "INTJ"

    # The first file has no trees at all, and the last has the placeholders of release 0.2.
    bare = changed(toy_trees.treebank(40, 2), with_new_tag)
    flat = toy_treebank.with_flat_trees(changed(toy_trees.treebank(150, 3), without_arcs))
    texts = bare, changed(TRAIN, partly), flat
    paths = [written(tmp_path, text, f"{n}.conllu") for n, text in enumerate(texts)]
    model = capstext.train(
        paths, tag_column="all", set=SETTINGS | {"holdout": 0, "parser_epochs": 10}
    )
    assert model.evaluate(written(tmp_path, TEST)).las > 0.9
    assert model.annotate([["oho", "bala", "gebalavat", ";"]])[0]["columns"]["upos"][0] == "INTJ"
    assert model.evaluate(paths[0]).las is None


@pytest.mark.parametrize(
    "options", [{"tag_column": ["upos", "lemma"]}, {"settings": BRIEF | {"parser_epochs": 0}}]
)
def test_the_parser_can_be_left_out(tmp_path, options):
    model = trained(tmp_path, TEST, **options)
    assert "heads" not in model.annotate([["bala"]])[0]
    assert model.evaluate(tmp_path / "data.conllu").uas is None


@pytest.mark.parametrize("blank", [[2, 3], [DEPREL]])
def test_trees_need_neither_tags_nor_relations(tmp_path, blank):
    def blanked(number, cells):
        for column in blank:
            cells[column] = "_"

    (fields,) = trained(tmp_path, changed(TEST, blanked)).annotate([["bala", "gebalavat", ";"]])
    assert is_tree(fields["heads"]) and fields["relations"].count("root") == 1
    assert ("dep" in fields["relations"]) == (blank == [DEPREL])


def test_init_continues_the_parser_or_keeps_it(parser, tmp_path):
    def renamed(number, cells):
        cells[DEPREL] = cells[DEPREL].replace("amod", "nummod")

    text, settings = changed(TEST, renamed), {"epochs": 1, "parser_epochs": 12, "holdout": 0}
    continued = trained(tmp_path, text, settings, init=parser, tag_column=None)
    scores = continued.evaluate(written(tmp_path, changed(TRAIN, renamed)))
    assert scores.las > 0.95 and scores.per_relation["nummod"].f1 > 0.9

    kept = trained(tmp_path, changed(TEST, without_arcs), settings, init=parser)
    assert kept.evaluate(written(tmp_path, TEST)).las == 1


@pytest.mark.parametrize("preset", ["few-shot", "accurate"])
def test_an_encoder_reads_each_sentence_once_for_tags_and_trees(
    encoders, encoded_texts, tmp_path, preset
):
    settings = SETTINGS | {"encoder": encoders["plain"], "epochs": 1, "parser_epochs": 8}
    model = trained(
        tmp_path, TRAIN, settings, preset=preset, dev=written(tmp_path, TEST, "dev.conllu")
    )
    assert model.validation.las == model.evaluate(tmp_path / "dev.conllu").las > 0.85
    assert model.validation.per_column == model.evaluate(tmp_path / "dev.conllu").per_column
    assert model.explain([["el", "bala"]])[0].words
    encoded_texts.clear()
    predictions = model.annotate([["bala", "gebalavat", ";"], [], ["el", "bala"] * 200])
    assert len(encoded_texts) == 2
    assert is_tree(predictions[0]["heads"]) and is_tree(predictions[2]["heads"])
