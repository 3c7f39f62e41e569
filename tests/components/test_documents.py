"""Raw documents in, and CoNLL-U for annotators out."""

import json
import random
import re
import textwrap

import pytest
import toy_treebank
from udtools import Validator

import capstext
from capstext.formats import raw_text
from capstext.text.segmenter import Segmenter
from capstext.text.sentences import split_sentences

TEXT = toy_treebank.raw_text(toy_treebank.treebank(20, 2))
ODD = ["bala", "del", "trà", "đá", "kin", "e\u0301", *" \n\t;.|\\#_\u2060\u200f\u2029\xa0\x1f\x85"]
ESCAPES = {"s": " ", "t": "\t", "n": "\n", "r": "\r", "p": "|", "\\": "\\"}


def rows(conllu):
    return [line.split("\t") for line in conllu.split("\n") if "\t" in line]


def rebuilt(conllu):
    def unescaped(value):
        pattern = r"\\(u\w{4}|U\w{8}|.)"
        return re.sub(pattern, lambda m: ESCAPES.get(m[1]) or chr(int(m[1][1:], 16)), value)

    text, inside = "", 0
    for node, form, *_, misc in rows(conllu):
        if inside:
            inside -= 1
            continue
        first, _, last = node.partition("-")
        inside = int(last) - int(first) + 1 if last else 0
        given = {k: unescaped(v) for k, _, v in (each.partition("=") for each in misc.split("|"))}
        text += given.get("SpacesBefore", "") + given.get("SpacesInToken", form)
        text += given.get("SpacesAfter", "" if "SpaceAfter" in given else " ")
    return text


def assert_valid(path):
    state = Validator(lang="ud", level=1, output=None).validate_files([str(path)])
    assert state.passed(), state


@pytest.mark.parametrize("flags", [[], ["--paragraphs"]])
def test_any_text_can_be_rebuilt_from_valid_output(folder, command, tmp_path, flags):
    draw = random.Random(0)
    odd = ("".join(draw.choices(ODD, k=draw.randrange(12))) for _ in range(400))
    texts = {f"{n:03}.txt": f"{next(odd)}el{next(odd)}" for n in range(200)}
    (source := tmp_path / "texts").mkdir()
    for name, text in texts.items():
        (source / name).write_text(text)
    command("predict", folder, source, *flags, "--out", out := tmp_path / "out.conllu")
    assert list(map(rebuilt, out.read_text().split("# newdoc")[1:])) == list(texts.values())
    assert_valid(out)
    joined = dict.fromkeys(texts, "")
    for found in map(json.loads, command("predict", folder, source, *flags).split("\n")[:-1]):
        assert texts[found["document"]][found["start"] : found["end"]] == found["text"]
        joined[found["document"]] += found["spaces_before"] + found["text"] + found["spaces_after"]
    assert joined == texts


def test_wrapped_lines_are_joined_unless_they_are_to_be_kept(folder, command, tmp_path, caplog):
    (plain := tmp_path / "a.txt").write_text(TEXT)
    wrapped = "\n\n".join(textwrap.fill(paragraph, 40) for paragraph in TEXT.split("\n\n"))
    (path := tmp_path / "b.txt").write_bytes(wrapped.replace("\n", "\r\n").encode())
    expected = command("predict", folder, plain, "--format", "conllu")
    found = command("predict", folder, path, "--format", "conllu", "--paragraphs")
    assert [row[:9] for row in rows(found)] == [row[:9] for row in rows(expected)]
    assert (found.count("# newpar\n"), found.count("# sent_id"), caplog.text) == (2, 20, "")
    assert command("predict", folder, path, "--format", "conllu") == found
    kept = command("predict", folder, path, "--format", "conllu", "--keep-lines")
    lines = [line for line in wrapped.split("\n") if line]
    texts = re.findall("^# text = (.*)", kept, re.MULTILINE)
    assert all(any(text in line for line in lines) for text in texts)


@pytest.mark.parametrize("wrapped", [False, True])
def test_a_long_paragraph_is_split_in_parts_with_the_same_result(monkeypatch, wrapped):
    text = "Mr. Lee saw soup today. It was hot!  好。好。 " * 30
    lines = textwrap.wrap(text, 30) if wrapped else [text]

    def sentences():
        return list(raw_text.raw_inputs([(None, lines)], "", Segmenter(), wrapped=wrapped))

    expected = sentences()
    monkeypatch.setattr(raw_text, "_PIECE", 100)
    assert len(list(raw_text._parts(text))) > 5
    assert sentences() == expected


@pytest.mark.parametrize("wrap", ["\n", " \n", "\n  ", "\t\n\u3000"])
def test_a_wrap_does_not_cut_a_chinese_word(wrap):
    ((found,),) = Segmenter({"问题"}).sentences([f"这问{wrap}题。"], wrapped=True)
    assert found.words == ["这", "问题", "。"]


@pytest.mark.parametrize(
    "sentences",
    [
        ["გამარჯობა მეგობარო.", "როგორ ხარ?", "კარგად ვარ."],
        ["Er sagte: „Ja.“", "Dann ging er.", "»Nein.«", "So war es."],
        ["Il dit « oui. »", "Et il part."],
    ],
)
def test_the_rules_end_sentences_without_capitals_and_after_any_quote(sentences):
    assert split_sentences(" ".join(sentences)) == sentences


def test_a_blank_text_has_the_keys_of_any_other(model):
    blank, other = model.annotate(["", "el bala;"])
    assert blank.keys() == other.keys()


@pytest.mark.parametrize(
    ("first", "ids"),
    [("a2-099", "a2-099 a2-100"), ("é-", "é-1 é-2"), ("9", "9 10"), ("s00", "s00 s01")],
)
def test_sentence_ids_count_on_from_the_one_given(folder, command, tmp_path, first, ids):
    (raw := tmp_path / "a.txt").write_text("el bala;\n\ndel kina;\n")
    word = "1\tel" + "\t_" * 8
    (bank := tmp_path / "a.conllu").write_text(f"# sent_id = x\n{word}\n\n# note\n{word}\n\n")
    for name, source in ("predict", raw), ("predict", bank), ("suggest", raw):
        written = command(name, folder, source, "--sent-id", first)
        assert re.findall(r"^# sent_id = (.*)", written, re.MULTILINE) == ids.split()
    assert re.findall(r"# sent_id = (.*)", command("predict", folder, bank)) == ["x"]


@pytest.mark.parametrize("more", [["a b"], ["a\n1"], ["a/1"], ["a", "--format", "csv"]])
def test_a_sentence_id_that_cannot_be_written_is_refused(folder, command, more):
    with pytest.raises(capstext.CapstextError, match=r"sent.id"):
        command("predict", folder, "--text", "el bala;", "--sent-id", *more)


def test_several_files_or_a_folder_are_documents(folder, command, tmp_path, caplog):
    (texts := tmp_path / "texts").mkdir()
    for name in "a.txt", "b.txt":
        (texts / name).write_text("el bala;\n\ndel kina;\n")
    (texts / "empty.txt").touch()
    command("predict", folder, texts, "--out", out := tmp_path / "out.conllu")
    assert_valid(out)
    marks = re.findall(r"# (new.*|sent_id.*)", out.read_text())
    assert marks[:6] == [
        *("newdoc id = a.txt", "newpar", "sent_id = 1", "newpar", "sent_id = 2"),
        "newdoc id = b.txt",
    ]
    files = sorted(texts.iterdir())
    assert command("predict", folder, *files, "--format", "conllu") == out.read_text()
    assert json.loads(command("predict", folder, *files).split("\n")[2])["document"] == "b.txt"
    named = "--input-format", "text", "--format", "conllu"
    assert command("predict", folder, texts, *named) == out.read_text()
    for name in "out.conllu", "a.txt~", "scan.png":
        (texts / name).write_bytes(out.read_bytes())
    assert command("predict", folder, texts, "--format", "conllu") == out.read_text()
    assert "left out a.txt~, out.conllu" in caplog.text.replace("'", "")
    for more, cause in (["--out", files[0]], "input file"), ([out], "several kinds"):
        with pytest.raises(capstext.CapstextError, match=cause):
            command("predict", folder, *files, *more)


def test_existing_cells_are_kept_and_guide_the_rest(folder, command, tmp_path, caplog):
    (path := tmp_path / "a.conllu").write_text(
        "1\tel\tmine\t_\t\t_\t0\troot\t_\tGloss=a\xa0\n"
        "2\tbala\t_\tVERB\t_\t_\t1\tdep\t_\tConfidence=0.1|A=b\n"
        "3\t;\t_\tNEW\t_\t_\t1\tdep\t_\t_\n"
        "4\tbala\t_\tNOUN\tN4\t_\t1\tdep\t_\t_\n"
        "5\tbala\t_\t_\tN4\tNew=Yes\t1\tdep\t_\t_\n"
        "6\tbala\t_\tNEW\tV\t_\t1\tdep\t_\t_\n\n"
    )
    kept = rows(command("predict", folder, path, "--keep-existing"))
    assert kept[0] == ["1", "el", "mine", "DET", "D", "_", "0", "root", "_", "Gloss=a\xa0"]
    assert (kept[1][3:6], kept[2][3:5]) == (["VERB", "V", "Tense=Past"], ["NEW", "F"])
    assert [row[5] for row in kept[3:]] == ["Case=Ine|Number=Plur", "New=Yes", "Tense=Past"]
    assert "The model has no upos" in caplog.text and "New=Yes" in caplog.text
    replaced = rows(command("predict", folder, path, "--confidence"))
    assert (replaced[0][2], replaced[1][3]) == ("el", "NOUN")
    assert re.fullmatch(r"A=b\|Confidence=(0\.[5-9]\d\d|1\.000)", replaced[1][9])


def test_options_that_do_not_fit_are_refused(folder, treebank, classifier_folder, command):
    for arguments, cause in (
        ((folder, "--text", "el", "--keep-existing"), "CoNLL-U file"),
        ((folder, treebank, "--confidence", "--format", "csv"), "--confidence is for"),
        ((folder, treebank, "--paragraphs"), "read as conllu"),
        ((classifier_folder, "--text", "el", "--paragraphs"), "classifier"),
    ):
        with pytest.raises(capstext.CapstextError, match=cause):
            command("predict", *arguments)


def test_writing_into_another_column_is_said(treebank, command, tmp_path, caplog):
    capstext.train(treebank, set={"epochs": 1, "width": 8, "holdout": 0}, out=tmp_path / "upos")
    for source in [treebank], ["--text", "el", "--format", "conllu"]:
        caplog.clear()
        assert rows(command("predict", tmp_path / "upos", *source, "--tag-column", "xpos"))[0][4]
        assert "tags are upos, but --tag-column writes them in xpos" in caplog.text
