"""The one exception type that a user's mistake raises, and a record of warnings."""

import logging
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager

_NAMES_LOOKED_UP = 3


class CapstextError(Exception):
    """A problem the user can fix. The message names the cause and the remedy.

    Examples:
        >>> import capstext
        >>> try:
        ...     capstext.load("messages", threads=0)
        ... except capstext.CapstextError as error:
        ...     print(error)
        threads must be 1 or more, not 0.
    """


class NoLabelsError(CapstextError):
    """The data seems to have no labels. `train` adds how to start without any."""


def first_line(error: BaseException) -> str:
    """Return the first line of a library's message, which may run to many."""
    return str(error).strip().partition("\n")[0] or type(error).__name__


def nearest_name(typed: object, known: Iterable[object]) -> str:
    """Return a sentence that offers the name which was probably meant, after a space, or ""."""
    meant = _meant(typed, known)
    return "" if meant is None else f" Did you mean {meant!r}?"


def nearest_names(typed: Sequence[object], known: Collection[object]) -> str:
    """Do the same for the first few of several names."""
    pairs = [(str(name), _meant(name, known)) for name in typed[:_NAMES_LOOKED_UP]]
    offers = [f"{meant!r} for {name!r}" for name, meant in pairs if meant is not None]
    return f" Did you mean {', '.join(offers)}?" if offers else ""


def _meant(typed: object, known: Iterable[object]) -> str | None:
    from difflib import get_close_matches

    wanted = str(typed).casefold()[:100]  # the search is quadratic in the length
    names = {str(name).casefold(): str(name) for name in known}
    close = get_close_matches(wanted, names, n=1, cutoff=0.7)
    # A name that was cut short, such as `msg` for `msg_body`, is too unlike the whole to be found.
    longer = [name for name in names if len(wanted) > 2 and name.startswith(wanted)]
    if not close and len(longer) != 1:
        return None
    return names[(close or longer)[0]]


def missing_extra(feature: str, extra: str) -> CapstextError:
    """Make the error for a missing extra, naming each requirement to install."""
    from importlib.metadata import requires

    quoted_names = []
    for requirement in requires("capstext") or ():
        name, _, condition = requirement.partition(";")  # such as: onnx>=1; extra == "accurate"
        if re.search(f"['\"]{extra}['\"]", condition):
            quoted_names.append(f"'{name.strip()}'")
    needed = " ".join(quoted_names)
    return CapstextError(f"{feature} needs capstext's `{extra}` extra. Run: pip install {needed}")


@contextmanager
def naming_missing_packages() -> Iterator[None]:
    """Turn a failed import into advice, since a slim install has only what prediction needs."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise CapstextError(
            f"This needs the module {error.name}, which is not installed. A slim install only "
            "predicts: install capstext again without --no-deps."
        ) from error


@contextmanager
def recorded_warnings() -> Iterator[list[str]]:
    """Collect the warnings that capstext logs meanwhile, each once."""
    recorder = _Recorder()
    logger = logging.getLogger("capstext")
    logger.addHandler(recorder)
    try:
        yield recorder.messages
    finally:
        logger.removeHandler(recorder)


class _Recorder(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        if message not in self.messages:
            self.messages.append(message)
