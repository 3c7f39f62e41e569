"""Labels as the page writes them: whole where that is possible, and never two alike."""

from collections import Counter
from collections.abc import Iterable
from itertools import takewhile
from operator import eq

from capstext.data.labels import Answer, Label, members
from capstext.text.printable import some_of

_LONGEST, _HEAD, _CONTEXT = 120, 40, 20  # in characters
_MAX_MEMBERS = 12


class Names:
    def __init__(self, labels: Iterable[Label]) -> None:
        texts = sorted(set(map(str, labels)))
        self._numbers = {text: number for number, text in enumerate(texts)}
        cut = [
            _cut(text, [*texts[n - 1 : n], *texts[n + 1 : n + 2]]) for n, text in enumerate(texts)
        ]
        repeats = Counter(cut)
        self._names = {
            text: name if repeats[name] == 1 else f"{name} ({number})"
            for number, (text, name) in enumerate(zip(texts, cut, strict=True), 1)
        }

    def written(self, answer: Answer) -> str:
        """Write a label or a set of them. Any other text stays as it is."""
        names = [self._names.get(str(label), label) for label in members(answer)]
        return some_of(names, _MAX_MEMBERS) or "(none)"

    def numbers(self, answer: Answer) -> str:
        """Return the numbers by which the page's script knows these labels."""
        return " ".join(str(self._numbers[str(label)]) for label in members(answer))


def _cut(text: str, neighbours: list[str]) -> str:
    """Keep a long text's start, and the part where it differs from the texts most like it."""
    if len(text) <= _LONGEST:
        return text
    shared = max((sum(takewhile(bool, map(eq, text, other))) for other in neighbours), default=0)
    start = max(shared - _CONTEXT, _HEAD)
    end = start + _LONGEST - _HEAD
    return text[:_HEAD] + "…" * (start > _HEAD) + text[start:end] + "…" * (end < len(text))
