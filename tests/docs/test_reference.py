"""The generated page is current, and the written ones name only what exists."""

import inspect
import re

import pytest
import typer
from manual import PAGES, ROOT, name_of

import capstext
from capstext.cli.app import app
from tools import write_reference

# Options of the other programs that the manual runs, and of the benchmarks.
FOREIGN_OPTIONS = {
    *("--help", "--version", "--index-url", "--no-deps", "--private", "--preload"),
    *("--nworkers", "--nthreads", "--multext", "--seeds", "--sets", "--split", "--systems"),
    *("--seconds", "--first", "--picture", "--csv", "--jsonl"),
    *("--cpu-time", "--repeats", "--earlier", "--work", "--time", "--parts"),
}


def test_the_generated_page_is_current():
    assert write_reference.PAGE.read_text("utf-8") == write_reference.page(), "run `make docs`"


@pytest.mark.parametrize("page", [p for p in PAGES if p.name != "CHANGELOG.md"], ids=name_of)
def test_every_option_on_a_page_exists(page):
    commands = typer.main.get_command(app).commands.values()
    parameters = [parameter for command in commands for parameter in command.params]
    options = {name for each in parameters for name in (*each.opts, *each.secondary_opts)}
    shown = set(re.findall(r"(?<![\w#-])--[a-z][a-z-]*", page.read_text("utf-8")))
    assert shown - options - FOREIGN_OPTIONS == set()


def test_the_python_page_has_every_public_name():
    page = (ROOT / "docs" / "reference" / "python.md").read_text("utf-8")
    members = [name for name, _ in inspect.getmembers(capstext.Model) if not name.startswith("_")]
    assert [name for name in members if f"`{name}" not in page] == []
    assert [name for name in capstext.__all__ if f"`capstext.{name}" not in page] == []
