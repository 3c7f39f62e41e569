"""A vector for each text."""

import numpy as np
import pytest
import toy

import capstext


@pytest.mark.parametrize("name", ["classifier", "few_shot_classifier", "tagger"])
def test_vectors_have_unit_length_and_put_like_texts_together(name, request):
    model = request.getfixturevalue(name)
    texts = ["soup bread", "", "bread soup cheese", "the goal", "goal " * 3000]
    vectors = model.embed(texts)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), [1, 0, 1, 1, 1], atol=1e-5)
    assert vectors[0] @ vectors[2] > vectors[0] @ vectors[3] < vectors[3] @ vectors[4]
    np.testing.assert_allclose(model.embed(texts[2:3])[0], vectors[2], atol=1e-5)
    assert model.embed([]).shape == (0, vectors.shape[1])


def test_the_command_writes_a_row_for_each_input(classifier_folder, tmp_path):
    texts, labels = toy.texts(5000)
    data = toy.write_csv(tmp_path / "data.csv", texts, labels)
    assert not toy.run("embed", classifier_folder, data, "--out", tmp_path / "a.npy").returncode
    expected = capstext.load(classifier_folder).embed(texts)
    np.testing.assert_allclose(np.load(tmp_path / "a.npy"), expected, atol=1e-6)
