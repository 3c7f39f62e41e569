"""A parser's trees on the pages, in spaCy and in an export."""

import json
import runpy

import pytest
import spacy
import toy
import toy_trees
from browsing import ask, cells, opened, visiting, written
from spacy.training import Example
from toy_trees import changed, sentences

import capstext
from capstext.inference.model import pipeline_of
from capstext.portable.folder import export

TEST = toy_trees.treebank(12, 1)
HEAD, DEPREL = 6, 7
MARKUP = "<img/src=x>'\""

# For each arrow: the words under its start and under its tip, and its class.
ARROWS = """box => {
  const centre = (part) => { const { x, width } = part.getBBox(); return x + width / 2; };
  const words = [...box.querySelectorAll(".word")].map(centre);
  const nearest = (x) => {
    const distances = words.map((each) => Math.abs(each - x));
    return 1 + distances.indexOf(Math.min(...distances));
  };
  return [...box.querySelectorAll(".arc")].map(({ children: [line, tip], classList }) =>
    [nearest(line.getPointAtLength(0).x), nearest(centre(tip)), classList[1] ?? ""]);
}"""
OVERLAPS = """box => {
  const areas = [...box.querySelectorAll(".word, .relation")].map((each) => each.getBBox());
  const meet = (a, b) =>
    a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;
  return areas.filter((a) => areas.some((b) => a !== b && meet(a, b))).length;
}"""


@pytest.fixture(scope="module")
def parser(parser_folder):
    return capstext.load(parser_folder)


def texts(box, kind):
    return box.locator(kind).all_text_contents()


def test_the_servers_page_draws_the_tree(browser, parser_folder, parser):
    with visiting(browser, parser_folder) as page:
        tree = page.locator("#tree")
        for text in "el bala gekinavat el salot kin tilanut;", "ספר <b> גדול אני בא;":
            ask(page, text)
            (found,) = parser.annotate([text])
            assert texts(tree, ".word") == found.tokens
            assert texts(tree, ".relation") == found.relations
            assert tree.evaluate(ARROWS) == [
                [head or word, word, "unsure" if confidence < 0.5 else ""]
                for word, (head, confidence) in enumerate(
                    zip(found.heads, found.arc_confidences, strict=True), 1
                )
            ]
            assert tree.evaluate(OVERLAPS) == 0
        first, second = (tree.locator(".word").nth(n).bounding_box()["x"] for n in (0, 1))
        assert first > second  # as Hebrew is read

        ask(page, text := "el bala gekinavat " * 20)
        page.get_by_role("button", name="Later words").click()
        (found,) = parser.annotate([text])
        assert texts(tree, ".relation") == [
            f"{relation} of word {head}" if 0 < head <= 20 else relation
            for head, relation in zip(found.heads[20:], found.relations[20:], strict=True)
        ]


def test_a_model_without_a_parser_gets_no_tree(chromium, folder):
    with visiting(chromium, folder) as page:
        ask(page, "el bala;")
        assert page.is_visible("#choices") and page.is_hidden("#parse")


def test_the_report_sets_wrong_arcs_against_the_true(chromium, parser_folder, parser, tmp_path):
    def spoil(number, cells):
        if number == 3 and cells[DEPREL] == "punct":
            cells[1], cells[HEAD], cells[DEPREL] = MARKUP, "1", "<i>odd"

    (data := tmp_path / "test.conllu").write_text(text := changed(TEST, spoil))
    scores, words = parser.evaluate(data), sentences(text)[3]
    with opened(chromium, written([parser_folder], data).as_uri()) as page:
        assert f"LAS\n{scores.las:.1%}" in page.inner_text(".headline")
        rows = {row[0]: row[1] for row in cells(page.locator(".relations"))}
        assert rows == {name: f"{each.f1:.1%}" for name, each in scores.per_relation.items()}
        tree = page.locator(".tree", has_text=MARKUP)
        assert texts(tree, ".word") == [word[1] for word in words]
        assert texts(tree, ".relation.right")[-1] == "<i>odd"
        arrows = tree.evaluate(ARROWS)
        assert arrows[len(words) - 1][2] == "wrong" and arrows[-1] == [1, len(words), "right"]


def test_the_report_draws_trees_for_data_that_has_none(chromium, parser_folder, tmp_path):
    def blank(number, cells):
        cells[HEAD : DEPREL + 1] = "__"

    (data := tmp_path / "test.conllu").write_text(changed(TEST, blank))
    with opened(chromium, written([parser_folder], data).as_uri()) as page:
        assert page.locator(".tree svg").count() == 12
        assert page.locator(".tree .wrong, .relations").count() == 0


@pytest.mark.parametrize("has_sentencizer", [False, True])
def test_spacy_gets_the_models_trees(parser_folder, parser, has_sentencizer):
    nlp = spacy.blank("en")
    if has_sentencizer:
        nlp.add_pipe("sentencizer", config={"punct_chars": [";"]})
    nlp.add_pipe("capstext_tagger", config={"model": str(parser_folder)})
    lines = [line[9:] for line in TEST.split("\n") if line.startswith("# text")]
    doc, empty, blank = nlp.pipe(["  " + "  \n".join(lines), "", " \n "])
    assert (len(empty), blank.has_annotation("DEP")) == (0, False)
    for sentence, found in zip(doc.sents, parser.annotate(lines), strict=True):
        words = [token for token in sentence if not token.is_space]
        assert [0 if x.head == x else words.index(x.head) + 1 for x in words] == found.heads
        assert [x.dep_ for x in words] == [x.replace("root", "ROOT") for x in found.relations]
        assert sentence.root.pos_ == "VERB"

    truth = nlp(lines[0])
    assert nlp.evaluate([Example(nlp.make_doc(lines[0]), truth)])["dep_las"] == 1
    truth[0].dep_ = "other"
    assert nlp.evaluate([Example(nlp.make_doc(lines[0]), truth)])["dep_las"] < 1


def assert_the_export_agrees(model, kit):
    export(pipeline_of(model).bundle, kit)
    exported = runpy.run_path(str(kit / "predict.py"))["Exported"](kit)
    usual = [[word[1] for word in words] for words in sentences(TEST)]
    odd = [[], ["El", "a@b.example", "\u200b", "trà đá"], [x for each in usual for x in each] * 3]
    assert len(odd[-1]) > 256
    for tokens, own in zip(usual + odd, model.annotate(usual + odd), strict=True):
        found = exported.predict(tokens)
        for key in "tags", "heads", "relations":
            assert found[key] == own[key]
        for key in "confidences", "arc_confidences":
            assert found[key] == pytest.approx(own[key], abs=2e-3)


def test_an_export_gives_the_models_trees_without_capstext(parser, tmp_path):
    assert_the_export_agrees(parser, kit := tmp_path / "kit")
    assert json.loads((kit / "parsing.json").read_text())["tag_weights"]
    script = "import runpy, sys; sys.modules.update(capstext=None, torch=None)\n"
    script += "print(runpy.run_path('predict.py')['Exported'](Path()).predict('el bala')['heads'])"
    result = toy.python("from pathlib import Path; " + script, cwd=kit)
    assert result.stdout == f"{parser.annotate([['el', 'bala']])[0].heads}\n", result.stderr
    export(pipeline_of(parser).bundle, kit)  # it knows all its files, and so can replace them


def test_an_exported_parser_reads_the_encoders_states(encoders, tmp_path):
    (data := tmp_path / "train.conllu").write_text(toy_trees.treebank(60))
    brief = {"encoder": encoders["plain"], "epochs": 1, "parser_epochs": 5, "parser_size": 32}
    model = capstext.train(data, tag_column="all", preset="few-shot", dev=data, set=brief)
    assert_the_export_agrees(model, tmp_path / "kit")
