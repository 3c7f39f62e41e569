"""Follow a page of the manual as its reader would, with small networks and no download."""

import json
import re
import shlex
import subprocess
import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from unittest.mock import patch

import httpx
import toy
from commands import run
from manual import ROOT, tokens_of
from processes import running

import capstext

SMALL = toy.QUICK | {"preset": "fast", "vectors": "none", "epochs": 3}
SMALL_PAPER = {"width": 8, "epochs": 1}
ILLUSTRATIONS = ("csv", "json")  # blocks that only show what a file holds


class PageRunner:
    """Runs a page's blocks in order, in the current folder.

    `edits` has a function for each file that the reader changes after a command has written it.
    `printed` has the last output of each capstext command, or of curl or python.
    """

    def __init__(self, edits=None, encoder=None):
        self._edits, self._encoder = edits or {}, encoder
        self._servers, self._addresses = ExitStack(), {}
        self.printed = {}

    def follow(self, page):
        with self._servers:
            for block in tokens_of(page):
                assert block.type != "code_block", "an indented example would not be run"
                if block.type == "fence" and block.info not in ILLUSTRATIONS:
                    # A block of any other kind fails here, so none is passed over unseen.
                    getattr(self, f"_{block.info}_block")(block.content)
        return self.printed

    def _sh_block(self, text):
        for line in text.replace("\\\n", " ").splitlines():
            self._command(line)

    def _console_block(self, text):
        for step in re.split(r"^\$ ", text, flags=re.M)[1:]:
            line, _, shown = step.partition("\n")
            printed = self._command(line)
            if shown.startswith("{"):  # the values follow the data, but the keys do not
                assert keys_in(printed) == keys_in(shown), line

    def _toml_block(self, text):
        name = text.splitlines()[0].removeprefix("# ")
        Path(name).write_text(text, "utf-8")

    def _python_block(self, text):
        names = "train", "audit", "curve"
        small = {name: partial(getattr(capstext, name), set=SMALL) for name in names}
        with patch.multiple(capstext, **small):
            exec(text, {})

    def _command(self, line):
        program, *arguments = shlex.split(line, comments=True)
        printed = getattr(self, f"_{program}")(*arguments)
        self.printed[arguments[0] if program == "capstext" else program] = printed
        return printed

    def _capstext(self, command, *arguments):
        if command == "serve":
            return self._serve(*arguments)
        printed = run(command, *arguments, *self._smaller(command, arguments))
        written = value_of("--out", arguments)
        if written in self._edits:
            self._edits[written](Path(written))
        return printed

    def _smaller(self, command, arguments):
        """Give the options that make this command quick and offline."""
        if command == "study":
            vectors = [] if "--set" in arguments else ["--set", "vectors=none"]
            return ["--jobs", "1", *vectors, *toy.set_flags(SMALL_PAPER)]
        if command == "themes" and "--model" not in arguments:
            return ["--encoder", self._encoder]
        if "--descriptions" in arguments:
            return toy.set_flags({"encoder": self._encoder, "epochs": 2})
        if command not in ("train", "audit", "curve") or "--apply" in arguments:
            return []
        preset = value_of("--preset", arguments)
        if preset == "few-shot":
            return toy.set_flags({"encoder": self._encoder, "width": 32, "scored_examples": 0})
        if preset == "paper":
            return toy.set_flags(SMALL_PAPER | {"vectors": "none"})
        return toy.set_flags(SMALL)

    def _serve(self, *arguments):
        """Serve on a free port, in place of the page's."""
        command = "capstext", "serve", *arguments, "--port", 0
        server = self._servers.enter_context(running(*command, stderr=subprocess.PIPE, text=True))
        own = re.search(r"127\.0\.0\.1:\d+", server.stderr.readline())[0]
        self._addresses[f"localhost:{value_of('--port', arguments)}"] = own

    def _curl(self, address, option, body):
        assert option == "--json"
        host, _, route = address.partition("/")
        url = f"http://{self._addresses[host]}/{route}"
        reply = httpx.post(url, json=json.loads(body), timeout=60, trust_env=False)
        return reply.raise_for_status().text

    def _python(self, script, redirection, file):
        assert redirection == "<"
        lines = Path(file).read_text("utf-8")
        return subprocess.check_output([sys.executable, script], input=lines, encoding="utf-8")

    # Installing is not repeated here, but what these lines name must exist.

    def _make(self, target):
        assert f"\n{target}:" in (ROOT / "Makefile").read_text("utf-8")

    def _pip(self, *arguments):
        for extra in re.findall(r"\.\[(\w+)\]", " ".join(arguments)):
            assert f"\n{extra} = [" in (ROOT / "pyproject.toml").read_text("utf-8")


def value_of(option, arguments):
    return arguments[arguments.index(option) + 1] if option in arguments else None


def keys_in(json_text):
    return re.findall(r'"(\w+)":', json_text)
