"""Reword messages for a Python caller, to whom `--preset fast` is `preset="fast"`.

Every message is written once, with flags. A public call rewords the errors that leave it, and the
notices that are logged while it runs.
"""

import inspect
import logging
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial, wraps
from typing import ParamSpec, TypeVar

from capstext.errors import CapstextError, nearest_name

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")

# The flags that the messages of a public call may name, and the values that they suggest for each.
_FLAGS: dict[str, str | None] = {
    "arch": r"\w[\w-]*",
    "descriptions": None,
    "dev": None,
    "device": r"cpu",
    "effort": r"quick|balanced|best",
    "encoder": None,
    "encoding": None,
    "feature-column": None,
    "folds": r"\d+",
    "init": None,
    "input-format": r"text|[\w-]+(?=\.)",
    "keep-lines": None,
    "label-column": r"\d+",
    "label-separator": r"none|'[^']*'",
    "max-novelty": None,
    "min-confidence": None,
    "out": None,
    "paragraphs": None,
    "preset": r"auto|fast|few-shot|accurate|paper",
    "pretokenized": None,
    "restart": None,
    "resume": None,
    "set": r"\w+=\w*",
    "sheet": None,
    "tag-column": r"all",
    "task": r"classify|regress|tag",
    "teacher": None,
    "text-column": None,
    "time-limit": None,
    "token": None,
    "top-k": None,
    "unlabelled": None,
    "vectors": r"none|FILE|hf:\S*\w|(?:word2vec|fasttext)-[\w-]*\w",
    "weight-column": None,
}
_SWITCHES = {"restart", "resume"}
_SETTINGS = {"arch", "vectors"}  # a call that lacks these keywords may take them in `set`

# Before a suffix or a slash, it is part of a file's name.
_FLAG = re.compile(rf"(?<!\S)--({'|'.join(_FLAGS)})(?![\w=-]|(?: [\w-]+)?[./\\]\w)")
_QUOTED = r"""(?<!\w)(?:'[^']*'|"[^"]*"|`[^`]*`)(?!\w)"""
_SENTENCE = re.compile(r".+?(?:[.?](?= )|$)", re.DOTALL)
_CLAUSE_START = re.compile(r"; |, or ")

# The keywords and the arguments of the outermost public call that is under way.
_Call = tuple[Collection[str], Iterable[object]]
_COMMAND: _Call = ((), ())
_current_call: ContextVar[_Call | None] = ContextVar("current_call", default=None)


def naming_keywords(
    function: Callable[_Parameters, _Result], more_keywords: Iterable[str] = ()
) -> Callable[_Parameters, _Result]:
    """Make a public function's messages name its parameters, and `more_keywords`."""
    keywords = {*inspect.signature(function).parameters, *more_keywords}

    # A context manager would take several times as long, which shows in a call for one text.
    @wraps(function)
    def call(*args: _Parameters.args, **kwargs: _Parameters.kwargs) -> _Result:
        if _current_call.get() is not None:
            return function(*args, **kwargs)
        arguments = args, kwargs
        token = _current_call.set((keywords, arguments))
        try:
            return function(*args, **kwargs)
        except CapstextError as error:
            error.args = (in_python(str(error), keywords, arguments),)
            raise
        except TypeError:
            if unknown := kwargs.keys() - keywords:
                raise _no_such_keyword(min(unknown), keywords) from None
            raise
        finally:
            _current_call.reset(token)

    return call


def _no_such_keyword(name: str, keywords: Collection[str]) -> CapstextError:
    advice = nearest_name(name, sorted(keywords))
    if "set" in keywords:
        advice += " Settings go in set={...}."
    return CapstextError(f"There is no keyword {name!r}.{advice}")


def naming_also(
    keywords: Iterable[str],
) -> Callable[[Callable[_Parameters, _Result]], Callable[_Parameters, _Result]]:
    """Do as `naming_keywords` does, where the caller has keywords beyond the signature's."""
    return partial(naming_keywords, more_keywords=keywords)


@contextmanager
def naming_flags() -> Iterator[None]:
    """Leave the messages as they are, while a command calls public functions."""
    token = _current_call.set(_COMMAND)
    try:
        yield
    finally:
        _current_call.reset(token)


def in_python(message: str, keywords: Collection[str], arguments: Iterable[object] = ()) -> str:
    """Reword a message for a call that takes `keywords`, and was given `arguments`.

    Advice that the call has no keyword for is left out. Whatever is in quotes, or was one of the
    arguments, is the user's own text, and stays as it is.
    """
    if not _FLAG.search(message):
        return message
    own_words = _without_users_text(message, arguments)
    sentences = []
    for sentence in _SENTENCE.finditer(own_words):
        start, end = sentence.span()
        sentences.append(_reworded(message[start:end], sentence[0], keywords, is_cause=start == 0))
    return "".join(sentences)


def _without_users_text(message: str, arguments: Iterable[object]) -> str:
    """Blank out the user's text, and keep every other character in its place."""
    for text in sorted(set(_texts_with_flags(arguments, depth=4)), key=len, reverse=True):
        message = message.replace(text, "_" * len(text))
    return re.sub(_QUOTED, lambda quoted: "_" * len(quoted[0]), message)


def _texts_with_flags(given: object, depth: int) -> Iterator[str]:
    if isinstance(given, os.PathLike):
        given = os.fsdecode(given)
    if isinstance(given, str):
        if "--" in given:
            # A message may show a path in full, or only its last part.
            yield from filter(_FLAG.search, re.split(r"[/\\]", given))
    elif depth > 0 and isinstance(given, list | tuple | dict):  # an iterator would be used up
        for item in given.values() if isinstance(given, Mapping) else given:
            yield from _texts_with_flags(item, depth - 1)


def _reworded(sentence: str, own_words: str, keywords: Collection[str], *, is_cause: bool) -> str:
    """Reword one sentence. The first names the cause, so its first clause always stays."""
    reworded = sentence
    for flag in reversed(list(_FLAG.finditer(own_words))):  # so that places do not shift
        name, start = flag[1], flag.start()
        keyword = name.replace("-", "_")
        is_setting = keyword not in keywords and name in _SETTINGS and "set" in keywords
        if keyword not in keywords and not is_setting:
            clauses = list(_CLAUSE_START.finditer(own_words, 0, start))
            if clauses:
                reworded = reworded[: clauses[-1].start()] + "."
                continue
            if not is_cause:
                return " Pass that column alone." if keyword == "text_column" else ""
        rest = reworded[flag.end() :]
        value = _value_in(rest, name)
        if value:
            rest = rest.removeprefix(f" {value}")
        reworded = reworded[:start] + _argument(keyword, value, is_setting) + rest
    return reworded


def _value_in(rest: str, flag: str) -> str | None:
    """Return the flag's value, if the words after the flag start with one."""
    values = _FLAGS[flag]
    found = re.match(rf" ({values})(?![\w-])", rest) if values else None
    return found[1] if found else None


def _argument(keyword: str, value: str | None, is_setting: bool) -> str:
    if keyword in _SWITCHES:
        return f"{keyword}=True"
    if value is None:
        return f"the setting {keyword}" if is_setting else keyword
    if keyword == "set":
        keyword, _, value = value.partition("=")
        is_setting = True
    if is_setting:
        return f'set={{"{keyword}": {_literal(value)}}}'
    return f"{keyword}={_literal(value)}"


def _literal(value: str) -> str:
    if not value or value.isupper():  # such as FOLDER, which stands for the user's own
        return "..."
    if value in ("true", "false"):
        return value.capitalize()
    if value.isdecimal() or value.startswith("'"):
        return value
    return f'"{value}"'


class _RewordingHandler(logging.Handler):
    """Rewords each notice on its way to the program's own handlers."""

    def emit(self, record: logging.LogRecord) -> None:
        call = _current_call.get()
        if call is not None and call is not _COMMAND:
            message = record.getMessage()
            reworded = in_python(message, *call)
            if reworded != message:
                record.msg = reworded
                record.args = ()
        # Python prints warnings itself only if it meets no handler, and it has met this one.
        fallback = logging.lastResort
        if fallback and record.levelno >= fallback.level and not self._has_company(record):
            fallback.handle(record)

    def _has_company(self, record: logging.LogRecord) -> bool:
        logger: logging.Logger | None = logging.getLogger(record.name)
        while logger:
            if any(handler is not self for handler in logger.handlers):
                return True
            logger = logger.parent if logger.propagate else None
        return False


logging.getLogger("capstext").handlers.insert(0, _RewordingHandler())
