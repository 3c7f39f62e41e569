import sys

import pytest

from capstext.cli.app import main


@pytest.fixture
def command(monkeypatch, capsys):
    """Run the whole command in this process, and return its output and its log."""

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["capstext", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            main()
        printed, logged = capsys.readouterr()
        assert ending.value.code == 0, logged
        return printed, logged

    return call
