import pytest
import toy
import toy_treebank
import toy_trees
from typer.testing import CliRunner

import capstext
from capstext.cli.app import app


@pytest.fixture(scope="session")
def treebank(tmp_path_factory):
    path = tmp_path_factory.mktemp("treebank") / "train.conllu"
    path.write_text(toy_treebank.treebank(250))
    return path


@pytest.fixture(scope="session")
def folder(treebank):
    capstext.train(treebank, tag_column="all", set=toy.QUICK, out=treebank.with_name("model"))
    return treebank.with_name("model")


@pytest.fixture(scope="session")
def model(folder):
    return capstext.load(folder)


@pytest.fixture(scope="session")
def parser_folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("parser") / "train.conllu"
    path.write_text(toy_trees.treebank(150))
    capstext.train(path, tag_column="all", set=toy_trees.SETTINGS, out=path.with_name("model"))
    return path.with_name("model")


@pytest.fixture(scope="session")
def command():
    """Return a function that runs a command in this process, and gives what it printed."""

    def run(*arguments):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    return run
