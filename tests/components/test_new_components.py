"""What any new component may rely on."""

import pytest
import toy

import capstext
from capstext.components.component import Component
from capstext.inference.model import pipeline_of
from capstext.storage.bundle import Bundle
from capstext.storage.component_files import ComponentFiles
from capstext.storage.folder import read_model, write_model


class Withholder(Component):
    def __init__(self, example):
        self.example = example

    def annotate(self, batch):
        batch.withheld.add(self.example)


def with_component(folder, name, files):
    return Bundle((*read_model(folder).components, ComponentFiles(name, files)))


@pytest.mark.parametrize(
    ("folder", "key", "nothing"),
    [
        ("classifier_folder", "label", None),
        ("multi_label_folder", "labels", []),
        ("tagger_folder", "tags", [None, None]),
    ],
)
def test_a_component_withholds_answers_on_every_path(request, folder, key, nothing):
    model = capstext.load(request.getfixturevalue(folder))
    texts = ["the dog", "a goal", "the soup"]
    usual = model.predict(texts)
    assert nothing not in usual
    pipeline_of(model).components |= {"first": Withholder(0), "last": Withholder(2)}
    expected = [nothing, usual[1], nothing]
    assert model.predict(texts) == expected
    assert [fields[key] for fields in model.annotate(texts)] == expected


def test_novelty_keeps_what_an_earlier_component_withheld(classifier_folder):
    model = capstext.load(classifier_folder)
    pipeline = pipeline_of(model)
    pipeline.components = {"first": Withholder(0), **pipeline.components}
    first, second = model.predict(toy.texts(2)[0], max_novelty=1)
    assert first is None
    assert second is not None


@pytest.mark.parametrize("name", ["table.txt", "model.json", "vocabulary.json"])
def test_a_file_that_could_not_be_read_back_is_refused(classifier_folder, tmp_path, name):
    with pytest.raises(ValueError, match=name):
        write_model(with_component(classifier_folder, "extra", {name: b"{}"}), tmp_path / "model")
    assert not (tmp_path / "model").exists()


def test_a_component_of_a_later_release_asks_for_an_upgrade(classifier_folder, tmp_path):
    write_model(with_component(classifier_folder, "from_the_future", {}), tmp_path / "model")
    with pytest.raises(capstext.CapstextError, match=r"from_the_future.*Upgrade"):
        capstext.load(tmp_path / "model")
