import os
from pathlib import Path

import pytest
import toy
from hypothesis import settings

import capstext

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

DEFAULT_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def public_data():
    """The folder of public benchmark files, which the repository does not hold."""
    folder = Path(os.environ.get("CAPSTEXT_DATA", DEFAULT_DATA))
    if not folder.is_dir():
        pytest.skip("the public data sets are absent; set CAPSTEXT_DATA to their folder")
    return folder


@pytest.fixture(scope="session")
def classifier():
    return capstext.train(*toy.texts(150), vectors="none", set=toy.QUICK)


@pytest.fixture(scope="session")
def tagger():
    return capstext.train(*toy.sentences(150), set=toy.QUICK)


@pytest.fixture(scope="session")
def classifier_folder(classifier, tmp_path_factory):
    classifier.save(folder := tmp_path_factory.mktemp("classifier"))
    return folder


@pytest.fixture(scope="session")
def tagger_folder(tagger, tmp_path_factory):
    tagger.save(folder := tmp_path_factory.mktemp("tagger"))
    return folder
