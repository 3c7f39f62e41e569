"""Which two labels an explanation sets against each other."""

import numpy as np
import pytest
import toy

import capstext
from capstext.inference.model import pipeline_of


def test_a_multi_label_answer_is_set_against_a_label_that_it_lacks(multi_label_folder):
    model, texts = capstext.load(multi_label_folder), toy.mixed_texts(40, seed=1)[0]
    answers = model.predict(texts)
    assert {len(answer) for answer in answers} >= {1, 2}
    for answer, found in zip(answers, model.explain(texts), strict=True):
        assert found.label == answer[0] != found.against
        assert found.against not in answer or len(answer) == len(model.labels)


@pytest.mark.parametrize(
    ("name", "text", "token"), [("classifier", "soup goal", None), ("tagger", "the dog", 1)]
)
def test_each_input_may_have_a_pair_of_its_own(name, text, token, request):
    model = request.getfixturevalue(name)
    pipeline, pairs = pipeline_of(model), [(0, 2), (2, 0), (None, None)]
    one, reverse, usual = pipeline.explainer.at(pipeline.inputs([text] * 3), [token] * 3, pairs)
    assert (one.label, one.against) == (reverse.against, reverse.label) == (*model.labels[:3:2],)
    contrasts = [-word.contrast for word in reverse.words]
    assert [word.contrast for word in one.words] == pytest.approx(contrasts, abs=1e-5)
    probabilities = np.atleast_2d(model.predict_proba([text])[0])[token or 0]
    assert reverse.confidence == pytest.approx(probabilities[2], rel=1e-3)
    assert usual.label == model.explain([text], token=token)[0].label
