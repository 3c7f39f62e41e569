"""Labels as the page writes them: whole where that is possible, and never two alike."""

from collections import Counter
from collections.abc import Iterable

from capstext.data.labels import Answer, Label, members
from capstext.text.printable import some_of

# In characters: a whole label, the start of a longer one, and what leads up to its telling part.
_LONGEST, _HEAD, _CONTEXT = 120, 40, 20
_MAX_MEMBERS = 12  # of a set of labels


class LabelNames:
    def __init__(self, labels: Iterable[Label]) -> None:
        texts = sorted(set(map(str, labels)))
        self._numbers = {text: number for number, text in enumerate(texts)}
        # In sorted order, the texts that start most like one are beside it.
        short_names = [
            _shortened(text, neighbours=[*texts[n - 1 : n], *texts[n + 1 : n + 2]])
            for n, text in enumerate(texts)
        ]
        repeats = Counter(short_names)
        self._names = {
            text: name if repeats[name] == 1 else f"{name} ({number})"
            for number, (text, name) in enumerate(zip(texts, short_names, strict=True), 1)
        }

    def text(self, answer: Answer) -> str:
        """Write a label or a set of them. Any other text stays as it is."""
        if isinstance(answer, float):
            return f"{answer:,.15g}"
        names = [self._names.get(str(label), label) for label in members(answer)]
        return some_of(names, _MAX_MEMBERS) or "(none)"

    def numbers(self, answer: Answer) -> str:
        """Return the numbers by which the page's script knows these labels."""
        return " ".join(str(self._numbers[str(label)]) for label in members(answer))


def _shortened(text: str, neighbours: list[str]) -> str:
    """Keep a long text's start, and the part where it differs from the texts most like it."""
    if len(text) <= _LONGEST:
        return text
    shared = max((_shared_start(text, other) for other in neighbours), default=0)
    start = max(shared - _CONTEXT, _HEAD)
    end = start + _LONGEST - _HEAD
    gap = "…" if start > _HEAD else ""
    tail = "…" if end < len(text) else ""
    return text[:_HEAD] + gap + text[start:end] + tail


def _shared_start(first: str, second: str) -> int:
    """Count the characters that two texts start with alike."""
    for place, (own, other) in enumerate(zip(first, second, strict=False)):
        if own != other:
            return place
    return min(len(first), len(second))
