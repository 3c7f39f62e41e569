"""The parser's network, and its made-up sentences."""

import random
from itertools import chain

import numpy as np
import torch
import toy_trees

from capstext.nn.parser import ParserInputs, ParserNetwork
from capstext.scoring.sessions import Session
from capstext.text.parsing import word_rows
from capstext.training.components.parser.sentences import Sentence, Swapper


def test_the_graphs_give_what_torch_does():
    torch.manual_seed(0)
    network = ParserNetwork(
        features=60, relations=5, tags=["A x", "B x", "B y"], size=8, state_width=6
    )
    for weight in network.eval().requires_grad_(False).parameters():
        weight.normal_(0, 0.2)
    states, sizes = torch.randn(60, 6) * 3 + 1, np.array([50, 9, 1])
    network.of_states.scale_to(states)
    rows, words = word_rows(sizes, 53), torch.arange(60)
    scores = network(ParserInputs(words, words, states, torch.ones(60, 1), torch.from_numpy(rows)))
    inputs = {
        "spelling": network.feature_table.numpy(),
        "states": states.numpy(),
        "rows": rows[:, :51],
    }
    arcs, ends, tags = Session(network.to_onnx(), 1)(inputs)
    for number, size in enumerate(sizes + 1):
        for found, wanted in (
            (arcs, scores.arcs[..., :size]),
            (ends, scores.ends),
            (tags, scores.tags),
        ):
            own = found[number, 1:size, : wanted.shape[-1]]
            np.testing.assert_allclose(own, wanted[number, 1:size], rtol=1e-4, atol=1e-3)

    heads = torch.randint(51, (3, 53))
    own = heads[0, 1:51].numpy()
    distances = (own - np.arange(1, 51)) * (own > 0)
    inputs = {"dependents": ends[0, 1:], "heads": ends[0, own], "distances": distances}
    (relations,) = Session(network.relations.to_onnx(), 1)(inputs)
    np.testing.assert_allclose(relations, network.relations(scores.ends, heads)[0, 1:51], atol=1e-3)


def test_swapped_subtrees_make_new_trees_of_the_same_kinds_of_arc():
    rows = toy_trees.sentences(toy_trees.treebank(60))
    places = np.split(np.arange(sum(map(len, rows))), np.cumsum(list(map(len, rows)))[:-1])
    sentences = [
        Sentence(own, np.array([int(word[6]) for word in words]))
        for own, words in zip(places, rows, strict=True)
    ]
    cells = np.array(list(chain(*rows)))
    tags, relations = cells[:, 3], cells[:, 7]

    def kinds_of_arc(sentences):
        return {
            (tags[word], relations[word], tags[words[head - 1]] if head else None, head > place)
            for words, heads in sentences
            for place, (word, head) in enumerate(zip(words, heads, strict=True))
        }

    varied = Swapper(sentences, relations, tags, tags).varied(random.Random(0))
    assert all(toy_trees.is_tree(each.heads) for each in varied)
    assert kinds_of_arc(varied) <= kinds_of_arc(sentences)
    assert sum(len(a.words) != len(b.words) for a, b in zip(varied, sentences, strict=True)) > 3
