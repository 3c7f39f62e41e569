"""A made-up language with dependency trees, in which a clause's arc crosses others."""

import random

from toy_treebank import STEMS

SETTINGS = {"width": 32, "epochs": 8, "parser_size": 32, "parser_epochs": 14}


def _noun_phrase(draw, ending, head, relation):
    """List words as their form, UPOS, a name of their head, their relation and their own name."""
    words = [(draw.choice(STEMS) + ending, "NOUN", head, relation, relation)]
    if draw.random() < 0.4:
        words.append((draw.choice(STEMS) + "ig", "ADJ", relation, "amod", None))
    return [("el", "DET", relation, "det", None)] * (draw.random() < 0.5) + words


def _sentence(draw):
    subject, thing = _noun_phrase(draw, "", "root", "nsubj"), _noun_phrase(draw, "t", "root", "obj")
    verb = [(f"ge{draw.choice(STEMS)}vat", "VERB", None, "root", "root")]
    words = subject + verb + thing if draw.random() < 0.7 else thing + verb + subject
    if draw.random() < 0.4:
        words += [("de", "ADP", "obl:tmod", "case", None)]
        words += _noun_phrase(draw, "ssa", "root", "obl:tmod")
    if draw.random() < 0.3:
        words += [("kin", "SCONJ", "acl", "mark", None)]
        words += [(f"{draw.choice(STEMS)}nut", "VERB", "nsubj", "acl", "acl")]
    return [*words, (";", "PUNCT", "root", "punct", None)]


def treebank(count, seed=0):
    draw, lines = random.Random(seed), []
    for number in range(count):
        words = _sentence(draw)
        places = {word[-1]: place for place, word in enumerate(words, 1)} | {None: 0}
        lines += [f"# sent_id = {number}", f"# text = {' '.join(x[0] for x in words[:-1])};"]
        for place, (form, upos, head, relation, _) in enumerate(words, 1):
            misc = "SpaceAfter=No" if place == len(words) - 1 else "_"
            cells = place, form, form, upos, "_", "_", places[head], relation, "_", misc
            lines.append("\t".join(map(str, cells)))
        lines.append("")
    return "\n".join(lines) + "\n"


def sentences(conllu):
    """List each sentence's words, each as its cells."""
    blocks = (block.split("\n") for block in conllu.strip().split("\n\n"))
    return [
        [line.split("\t") for line in block if line.split("\t")[0].isdecimal()] for block in blocks
    ]


def changed(conllu, change):
    """Call `change(sentence number, cells)` for each word, and write its cells back."""
    lines, number = [], 0
    for line in conllu.split("\n"):
        cells = line.split("\t")
        if cells[0].isdecimal():
            change(number, cells)
        number += not line
        lines.append("\t".join(cells))
    return "\n".join(lines)


def is_tree(heads):
    """Say whether just one word is the root, and every other leads to it."""
    reached = {0}
    while more := {word for word, head in enumerate(heads, 1) if head in reached} - reached:
        reached |= more
    return list(heads).count(0) == 1 and len(reached) == len(heads) + 1
