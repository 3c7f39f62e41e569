"""Settings: their descriptions, and those that would have no effect."""

import re

import pytest
import toy

import capstext
from capstext.config import Config
from capstext.data.corpus import Corpus
from capstext.data.summary import summarise
from capstext.errors import CapstextError
from capstext.families import FAMILIES, family_of
from capstext.families.settings import create_config, unused_settings


@pytest.mark.parametrize(
    ("task", "settings", "name"),
    [
        ("classify", {}, "lstm_size"),
        ("classify", {"arch": "cnn"}, "routing_iterations"),
        ("tag", {"arch": "lstm"}, "dilations"),
        ("tag", {}, "extra_words"),
        ("tag", {}, "window"),
        ("classify", {"preset": "few-shot"}, "width"),
        ("classify", {}, "augment_copies"),
        ("classify", {"augment": "neighbours"}, "wordnet"),
        ("classify", {"vectors": "none"}, "spelling"),
        ("classify", {"preset": "accurate", "freeze_encoder": True}, "encoder_learning_rate"),
        ("classify", {"preset": "paper", "arch": "cnn"}, "depth"),
        ("tag", {"preset": "paper", "arch": "lstm"}, "window"),
    ],
)
def test_what_a_model_never_reads_is_known(task, settings, name):
    assert name in unused_settings(task, create_config(task, settings), None, None)


def test_a_vector_file_whose_name_starts_with_none_is_a_file():
    config = create_config("classify", {"vectors": "nonenglish.vec"})
    assert "extra_words" not in unused_settings("classify", config, None, None)


@pytest.mark.parametrize(("labels", "passes"), [(2, 1), (10, 1), (11, 2), (200, 2), (201, 1)])
def test_a_second_routing_pass_is_made_only_where_it_pays(labels, passes):
    corpus = Corpus("classify", ["a b"] * labels * 3, list(range(labels)) * 3)
    config = create_config("classify", {"preset": "fast", "vectors": "none"})
    resolved = family_of("fast", "classify").resolve(config, summarise(corpus))
    assert resolved.routing_iterations == passes


def test_only_the_unused_settings_are_named(caplog):
    used = {"epochs": 1, "width": 8, "routing_iterations": 1, "dilations": "1", "patience": 1}
    settings = used | {"lstm_size": 5, "holdout": 0.3}
    capstext.train(*toy.texts(9), dev=toy.texts(3, seed=1), vectors="none", set=settings)
    assert re.findall(r"The setting (\w+) has no effect", caplog.text) == ["lstm_size", "holdout"]


@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: type(family).__name__)
def test_a_familys_tables_name_only_real_settings(family):
    names = {*family.defaults, *(family.student_defaults or ()), *family.unread_settings}
    for architecture in family.architectures.values():
        names |= {*architecture.settings, *architecture.defaults}
    assert names <= Config.model_fields.keys()


def test_a_group_of_another_family_is_refused_with_its_owners():
    with pytest.raises(CapstextError, match="fast classifier or accurate classifier"):
        create_config("tag", {"preset": "few-shot", "ngram_votes": True})


def test_each_setting_is_described_in_the_listing():
    shown = " ".join(toy.run("settings").stdout.split())
    for name, field in Config.model_fields.items():
        assert field.description
        assert f"{name}: {field.description}" in shown
