"""Arguments and options that several commands take."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from capstext.config import Config
from capstext.config.effort import Effort
from capstext.data.read_options import UsersTask
from capstext.errors import CapstextError

_READING = "Reading the data (found by itself unless given)"
MODEL_GROUP = "The model (chosen from the data unless given)"


def _reading(text: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(help=text, rich_help_panel=_READING)
    return option


ModelFolder = Annotated[
    Path, typer.Argument(metavar="DIR", help="A folder that `train` wrote, or hf:OWNER/NAME.")
]
EffortOption = Annotated[
    Effort,
    typer.Option(help="How much of a model of several parts reads a text; quick needs no encoder."),
]
Data = Annotated[Path, typer.Argument(metavar="DATA", help="A labelled file or folder.")]
DataFiles = Annotated[
    list[Path], typer.Argument(metavar="DATA...", help="Labelled files, folders or archives.")
]
Reading = dict[str, Any]  # the flags below, by the names of their keywords in Python
_READING_FLAGS = {
    "task": Annotated[
        UsersTask | None, _reading("A label or a number per text, or a tag per word.")
    ],
    "text_column": Annotated[
        list[str] | None, _reading("Name or number; repeat for several fields.")
    ],
    "feature_column": Annotated[list[str] | None, _reading("A category or a number; repeatable.")],
    "label_column": Annotated[
        list[str] | None,
        _reading("Name or number; repeat for several targets; a,b for a column per label."),
    ],
    "tag_column": Annotated[list[str] | None, _reading("Such as xpos, upos,feats or all.")],
    "label_separator": Annotated[str | None, _reading("Between a text's several labels, or none.")],
    "sheet": Annotated[str | None, _reading("The Excel sheet, or one split of a JSON file.")],
    "encoding": Annotated[str | None, _reading("Such as cp1251, if it is detected wrongly.")],
    "input_format": Annotated[str | None, _reading("Such as csv, conll or label-studio.")],
}

Vectors = Annotated[
    str | None,
    typer.Option(help=Config.model_fields["vectors"].description, rich_help_panel=MODEL_GROUP),
]
Seed = Annotated[
    int | None,
    typer.Option(help=Config.model_fields["seed"].description, rich_help_panel=MODEL_GROUP),
]
Device = Annotated[str, typer.Option(help="cpu, cuda, cuda:1 and so on, or auto.")]
ConfigFile = Annotated[
    Path | None, typer.Option(help="A TOML file of settings.", rich_help_panel=MODEL_GROUP)
]
Settings = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="KEY=VALUE",
        help="A setting; repeatable. `capstext settings` lists them.",
        rich_help_panel=MODEL_GROUP,
    ),
]
FieldCells = Annotated[
    list[str] | None,
    typer.Option(
        "--field", metavar="COLUMN=TEXT", help="One cell of a row of several columns; repeatable."
    ),
]
Pretokenized = Annotated[
    bool, typer.Option("--pretokenized", help="A sentence per line, spaces between words.")
]
Paragraphs = Annotated[
    bool | None,
    typer.Option(
        "--paragraphs/--keep-lines",
        help="Join a tagger's lines up to each blank one, or never. By default, if wrapped.",
        show_default=False,
    ),
]
SentId = Annotated[
    str | None,
    typer.Option(metavar="ID", help="The first sent_id in CoNLL-U, such as story-001."),
]
JudgingPreset = Annotated[
    str | None,
    typer.Option(
        help="The models that give the scores; by default those that train makes.",
        rich_help_panel=MODEL_GROUP,
    ),
]
Bom = Annotated[
    bool, typer.Option("--bom", help="Start CSV with the mark by which Excel knows UTF-8.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


def reads_data(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the reading flags, which reach it as its one parameter `reading`."""

    @wraps(command)
    def with_flags(**given: object) -> None:
        command(reading={name: given.pop(name) for name in _READING_FLAGS}, **given)

    own = [p for p in inspect.signature(command).parameters.values() if p.name != "reading"]
    flags = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=flag)
        for name, flag in _READING_FLAGS.items()
    ]
    with_flags.__signature__ = inspect.Signature(own + flags)  # type: ignore[attr-defined]
    return with_flags


def check_outside(out: Path, folder: Path) -> None:
    if out.resolve().is_relative_to(folder.resolve()):
        raise CapstextError(f"{out} is inside the model's folder. Choose another place for --out.")


def settings_of(given: list[str] | None) -> dict[str, str]:
    return dict(key_and_value(setting, "--set", "epochs=10") for setting in given or ())


def cells_of(given: list[str]) -> dict[str, str]:
    cells = {}
    for pair in given:
        name, equals, cell = pair.partition("=")
        if not equals:
            raise CapstextError(f"--field takes COLUMN=TEXT, such as subject=Refund, not {pair!r}.")
        cells[name.strip()] = cell
    return cells


def key_and_value(given: str, option: str, example: str) -> tuple[str, str]:
    key, equals, value = given.partition("=")
    if not equals:
        raise CapstextError(f"{option} takes KEY=VALUE, such as {example}, not {given!r}.")
    return key.strip().replace("-", "_"), value.strip()
