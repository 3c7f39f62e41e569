"""Arguments and options that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

from capstext.config import Task
from capstext.errors import CapstextError

_READING = "Reading the data (found by itself unless given)"


def _reading(text: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(help=text, rich_help_panel=_READING)
    return option


ModelFolder = Annotated[
    Path, typer.Argument(metavar="DIR", help="A folder that `train` wrote, or hf:OWNER/NAME.")
]
Data = Annotated[Path, typer.Argument(metavar="DATA", help="A labelled file or folder.")]
TaskOption = Annotated[Task | None, _reading("One label per text, or one tag per word.")]
TextColumn = Annotated[list[str] | None, _reading("Name or number; repeat to join columns.")]
LabelColumn = Annotated[str | None, _reading("Its name or number; a,b for a column per label.")]
TagColumn = Annotated[list[str] | None, _reading("Such as xpos; upos,xpos,feats learns all three.")]
LabelSeparator = Annotated[str | None, _reading("Between a text's several labels, or none.")]
Sheet = Annotated[str | None, _reading("The Excel sheet.")]
Encoding = Annotated[str | None, _reading("For files not in UTF-8, UTF-16 or Windows-1252.")]

Vectors = Annotated[
    str | None, typer.Option(help="A vector file, a spaCy folder, hf:OWNER/NAME, or none.")
]
Seed = Annotated[int | None, typer.Option(help="The random seed; 0 by default.")]
Device = Annotated[str, typer.Option(help="cpu, cuda, cuda:1 and so on, or auto.")]
ConfigFile = Annotated[Path | None, typer.Option(help="A TOML file of settings.")]
Settings = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="A setting; repeatable.")
]
Pretokenized = Annotated[
    bool, typer.Option("--pretokenized", help="A sentence per line, spaces between words.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


def check_outside(out: Path, folder: Path) -> None:
    if out.expanduser().resolve().is_relative_to(folder.expanduser().resolve()):
        raise CapstextError(f"{out} is inside the model's folder. Choose another place for --out.")


def settings_of(given: list[str] | None) -> dict[str, str]:
    return dict(key_and_value(setting, "--set", "epochs=10") for setting in given or ())


def key_and_value(given: str, option: str, example: str) -> tuple[str, str]:
    key, equals, value = given.partition("=")
    if not equals:
        raise CapstextError(f"{option} takes KEY=VALUE, such as {example}, not {given!r}.")
    return key.strip().replace("-", "_"), value.strip()
