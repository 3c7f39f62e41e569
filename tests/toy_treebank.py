"""A made-up language with cases, a clitic, a contraction, and a word with a space in it."""

import random
import re
from itertools import product

STEMS = ["".join(letters) for letters in product("bkmst", "aiu", "lnr", "ao")]
NEW_STEMS = ["".join(letters) for letters in product("pg", "aiu", "lnr", "ao")]
ENDINGS = {
    "": "Case=Nom|Number=Sing",
    "ssa": "Case=Ine|Number=Sing",
    "t": "Case=Nom|Number=Plur",
    "issa": "Case=Ine|Number=Plur",
}
THE = "el", "el", "DET", "D", "_"
OF = "de", "de", "ADP", "P", "_"
TOO = "kin", "kin", "PART", "Q", "_"
TEA = "trà đá", "trà đá", "NOUN", "Nx", "Foreign=Yes"


def _phrase(draw, stems):
    """List tokens, each as its form and its words: form, lemma, UPOS, XPOS and FEATS."""
    stem, ending, kind = draw.choice(stems), draw.choice(list(ENDINGS)), draw.random()
    noun = stem + ending, stem, "NOUN", f"N{len(ending)}", ENDINGS[ending]
    if kind < 0.3:
        return [(f"ge{stem}vat", [(f"ge{stem}vat", f"{stem}en", "VERB", "V", "Tense=Past")])]
    if kind < 0.4:
        return [(TEA[0], [TEA])]
    if kind < 0.55:
        return [(noun[0] + "kin", [noun, TOO])]
    return [("del", [OF, THE]) if kind < 0.7 else ("el", [THE]), (noun[0], [noun])]


def treebank(count, seed=0, stems=STEMS):
    """Return CoNLL-U. Its sentences end in `;` and start in lower case, unlike the rules' own."""
    draw, lines = random.Random(seed), []
    for number in range(count):
        tokens = [token for _ in range(draw.randint(2, 4)) for token in _phrase(draw, stems)]
        lines += ["# newpar"] * (number % 10 == 0)
        lines += [f"# sent_id = {number}", f"# text = {' '.join(form for form, _ in tokens)};"]
        tokens.append((";", [(";", ";", "PUNCT", "F", "_")]))
        place = 1
        for index, (form, words) in enumerate(tokens):
            misc = "SpaceAfter=No" if index == len(tokens) - 2 else "_"
            if len(words) > 1:
                lines.append("\t".join([f"{place}-{place + 1}", form, *"_______", misc]))
            for word in words:
                tree = ("0", "root") if place == 1 else ("1", "dep")
                lines.append("\t".join([str(place), *word, *tree, "_", "_" if words[1:] else misc]))
                place += 1
        lines.append("")
    return "\n".join(lines) + "\n"


def with_flat_trees(conllu):
    """Hang headless words on their sentence's first, for UD's tools, which need a tree."""
    word = re.compile(r"^((\d+)(?:\t[^\t]*){5})\t_\t_", re.MULTILINE)
    return word.sub(lambda m: m[1] + ("\t0\troot" if m[2] == "1" else "\t1\tdep"), conllu)


def raw_text(conllu):
    """Join the `# text` lines by spaces, with a blank line before each new paragraph."""
    paragraphs = (
        " ".join(line[9:] for line in part.split("\n") if line.startswith("# text = "))
        for part in conllu.split("# newpar")
    )
    return "\n\n".join(filter(None, paragraphs)) + "\n"
