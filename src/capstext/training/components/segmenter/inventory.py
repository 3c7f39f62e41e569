"""Gather a treebank's readings of its tokens, and the letters that announce each joint."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from capstext.text.readings import Inventory, Joint, Reading, letters_after, letters_before

_MIN_SHARE = 0.02  # of the tokens with an anchor's letters that have its joint


class Occurrence(NamedTuple):
    key: str
    reading: Reading
    tagged_words: tuple[tuple[str, int], ...]


class _Edit(NamedTuple):
    start: int  # in the token
    end: int
    first: int  # in its words, joined by tabs
    after: int


def joints_of(key: str, words: Sequence[str], *, is_multiword: bool) -> list[tuple[int, Joint]]:
    """Find what makes the token its words. A change of spelling goes with the nearest joint."""
    meant = "\t".join(words)
    if "".join(words) == key:
        starts = [len("".join(words[:count])) for count in range(1, len(words))]
        return [(start, Joint("", "\t", is_multiword)) for start in starts]
    codes = SequenceMatcher(None, key, meant, autojunk=False).get_opcodes()
    edits = [_Edit(*bounds) for kind, *bounds in codes if kind != "equal"]
    dividing = [edit for edit in edits if "\t" in meant[edit.first : edit.after]]
    groups: dict[_Edit, list[_Edit]] = defaultdict(list)
    for edit in edits:
        distances = [max(each.start - edit.end, edit.start - each.end) for each in dividing]
        groups[dividing[distances.index(min(distances))]].append(edit)
    spans = ((group[0], group[-1]) for group in groups.values())
    return [
        (one.start, Joint(key[one.start : last.end], meant[one.first : last.after], is_multiword))
        for one, last in spans
    ]


def learn_inventory(joints: Sequence[Joint], occurrences: Iterable[Occurrence]) -> Inventory:
    readings: dict[str, Counter[Reading]] = defaultdict(Counter)
    tagged: Counter[tuple[str, int]] = Counter()
    for (key, reading, tagged_words), count in Counter(occurrences).items():
        readings[key][reading] += count
        for pair in tagged_words:
            tagged[pair] += count
    seen = {key: counts.most_common() for key, counts in readings.items()}
    tags = dict(pair for pair, _ in reversed(tagged.most_common()))
    return Inventory(joints, seen, tags, *_anchors(joints, readings))


_Anchors = dict[str, list[tuple[int, float]]]


def _anchors(
    joints: Sequence[Joint], readings: Mapping[str, Iterable[Reading]]
) -> tuple[_Anchors, _Anchors]:
    """Count distinct tokens, not their uses, since new tokens are like the rare ones."""
    right: Counter[tuple[int, str, int]] = Counter()  # by side, letters and joint
    for key, own in readings.items():
        for start, number in sorted({site for reading in own for site in reading}):
            right[0, letters_before(key, start), number] += 1
            right[1, letters_after(key, start + len(joints[number].written)), number] += 1

    def by_side(shares: Mapping[tuple[int, str, int], float]) -> tuple[_Anchors, _Anchors]:
        sides: tuple[_Anchors, _Anchors] = {}, {}
        for (side, letters, number), share in shares.items():
            if share >= _MIN_SHARE:
                sides[side].setdefault(letters, []).append((number, round(share, 3)))
        return sides

    every = Inventory(joints, {}, {}, *by_side(right))
    tried = Counter(
        (side, letters, number)
        for key in readings
        for side, letters, (_, number), _ in every.anchored(key)
    )
    # One token proves little.
    return by_side({each: (count - 0.5) / (tried[each] + 1) for each, count in right.items()})
