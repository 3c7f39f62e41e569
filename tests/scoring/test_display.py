"""Explanations in a terminal and in a notebook."""

import json
import os
import subprocess
import sys
from dataclasses import replace

import pytest
import toy

NASTY = "soup <script>alert(1)</script> [bold]x[/bold] \x1b[2J $x$ 今天 שלום"


def test_the_json_has_the_documented_keys(classifier_folder, tagger_folder):
    result = json.loads(toy.run("explain", classifier_folder, "--text", NASTY, "--json").stdout)
    assert (result["method"], result["label"]) == ("routing", "food")
    total = result["bias"] + sum(word["contribution"] for word in result["words"])
    assert total == pytest.approx(result["score"], abs=1e-3)
    assert all(NASTY[word["start"] : word["end"]] == word["text"] for word in result["words"])

    tagged = toy.run("explain", tagger_folder, "--text", "They walk.", "--token", 1, "--json")
    assert json.loads(tagged.stdout).items() >= {"label": "VERB", "bias": None}.items()


def test_a_terminal_gets_colours_and_none_of_the_texts_codes(classifier_folder):
    plain = toy.run("explain", classifier_folder, "--text", NASTY).stdout
    assert NASTY.replace("\x1b", "\\x1b") in plain and "\x1b" not in plain
    terminal = os.environ | {"FORCE_COLOR": "1", "TERM": "xterm", "COLORTERM": "truecolor"}
    coloured = toy.run("explain", classifier_folder, "--text", NASTY, env=terminal).stdout
    assert "48;2;96;165;250msoup" in coloured and "\x1b[2J" not in coloured


def test_a_notebook_gets_escaped_html(classifier):
    results = classifier.explain([NASTY])
    for html in results._repr_html_(), results[0]._repr_html_():
        assert "&lt;" in html and "<script" not in html and ">soup</span>" in html


def test_tiny_figures_stay_pale_unless_many_words_share_a_score(classifier):
    (found,) = classifier.explain(["soup"])
    full_blue = "#60a5fa"

    def html(count):
        word = found.words[0]._replace(contribution=0.004, contrast=0.004)
        return replace(found, words=[word] * count)._repr_html_()

    assert full_blue in found._repr_html_()
    assert full_blue not in html(5) and full_blue in html(500)


def test_explaining_imports_no_torch(classifier_folder, tagger_folder):
    program = (
        "import sys, capstext\n"
        "for folder in sys.argv[1:]: print(capstext.load(folder).explain(['the soup'])[0].method)\n"
        "print('torch' in sys.modules)"
    )
    command = [sys.executable, "-c", program, classifier_folder, tagger_folder]
    assert subprocess.check_output(command, text=True).split() == ["routing", "occlusion", "False"]
