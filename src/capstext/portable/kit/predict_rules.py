"""Import the modules of an exported folder, from wherever it is."""

import importlib
import sys
from pathlib import Path
from types import ModuleType
from uuid import uuid4


class Rules:
    """The modules of an exported folder: `rules.words` is its words.py.

    They become a package of their own, so they clash with no other module and no other export.
    """

    def __init__(self, folder: Path, names: list[str]) -> None:
        self._package = ModuleType(f"capstext_rules_{uuid4().hex}")
        self._package.__path__ = [str(folder.resolve())]
        sys.modules[self._package.__name__] = self._package
        # Without __pycache__, the folder stays one that a new export may replace.
        usual = sys.dont_write_bytecode
        sys.dont_write_bytecode = True
        try:
            for name in names:
                importlib.import_module(f".{name}", self._package.__name__)
        finally:
            sys.dont_write_bytecode = usual

    def __getattr__(self, name: str) -> ModuleType:
        module: ModuleType = getattr(self._package, name)
        return module
