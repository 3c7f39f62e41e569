"""`capstext settings`."""

import shutil
import textwrap
from typing import Annotated

import typer

from capstext.cli.settings_help import described, setting_sections
from capstext.config import Config
from capstext.errors import CapstextError, nearest_name


def settings(
    word: Annotated[
        str, typer.Argument(metavar="[WORD]", help="List only those that mention it.")
    ] = "",
) -> None:
    """List the keys that --set takes, with their defaults."""
    width = min(shutil.get_terminal_size().columns, 100)
    wrapper = textwrap.TextWrapper(width, "  ", "      ", break_on_hyphens=False)
    blocks = []
    for heading, names in setting_sections().items():
        entries = [f"{name}: {described(name)}" for name in names]
        lines = [wrapper.fill(entry) for entry in entries if word.casefold() in entry.casefold()]
        if lines:
            blocks.append("\n".join([heading, *lines]))
    if not blocks:
        suggestion = nearest_name(word, Config.model_fields)
        raise CapstextError(f"No setting mentions {word!r}.{suggestion}")
    print(*blocks, "The defaults are in brackets. A preset may change them.", sep="\n\n")
