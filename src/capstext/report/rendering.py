"""Fill the templates, and put their style and script into the same file."""

import hashlib
import math
import re
from base64 import b64encode
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from capstext import web
from capstext.inference.scores import new_entities_of
from capstext.number_metrics import shown
from capstext.report.label_names import LabelNames
from capstext.storage.rows import NumberScale
from capstext.text.printable import printable


def render(names: LabelNames, **variables: object) -> str:
    script = _static_files(".js")
    template = _environment(names).get_template("page.html")
    return template.render(
        style=_static_files(".css"),
        script=script,
        # The page's content security policy lets only the script with this hash run.
        script_hash=b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        **variables,
    )


def _static_files(suffix: str) -> Markup:
    """Join the shared files of one kind, and then the report's own."""
    return Markup("\n").join(
        Markup(file.read_text("utf-8"))
        for folder in (files(web), files(__package__) / "static")
        for file in sorted(folder.iterdir(), key=lambda file: file.name)
        if file.name.endswith(suffix)
    )


def _breakable(name: str) -> Markup:
    """Let a name such as `card_not_working` wrap between its words."""
    return Markup("<wbr>").join(re.split(r"(?<=[_|/])(?=[^\W_])", name))


def _number(value: float, scale: NumberScale) -> str:
    """Write a number to a hundredth or less of the usual ones' range, and a whole one as it is."""
    usual_range = (scale.median - scale.lowest) or (scale.highest - scale.lowest)
    decimals = max(2 - math.floor(math.log10(usual_range)), 0)
    return f"{value:,.{0 if float(value).is_integer() else decimals}f}"


def _environment(names: LabelNames) -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters |= {
        "percent": lambda share: "–" if share is None else f"{share:.1%}",
        "points": lambda change: f"{100 * change:+.1f}",
        "error": shown,
        "number": _number,
        "thousands": "{:,}".format,
        "label_text": names.text,
        "breakable": _breakable,
        "label_numbers": names.numbers,
        "new_entities": new_entities_of,
        "strength": "--strength:{:.2f}".format,
    }
    return environment
