"""Doubt the rows in which one target's label does not belong under another's."""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import permutations

from capstext.data.corpus import Corpus
from capstext.data.entry import Entry
from capstext.data.labels import Label
from capstext.labelling.auditing.rows import place_of
from capstext.labelling.doubts import Audit
from capstext.training.targets.relations import Place, find_children, labels_by_place

_LEAST_CHANCE = 0.5  # since one of the two labels must be wrong


def add_contradictions(audits: Mapping[str, Audit], corpora: Mapping[str, Corpus]) -> None:
    """Blame whichever side is doubted already, and else the parent."""
    doubts = {
        name: {(doubt.get("file"), doubt.row): doubt for doubt in audit}
        for name, audit in audits.items()
    }
    for parent, child in permutations(corpora, 2):
        for example, kind, usual in _contradictions(corpora[parent], corpora[child]):
            place, above = corpora[parent].where(example), corpora[parent].answers[example]
            blamed = [doubts[name][place] for name in (child, parent) if place in doubts[name]]
            if not blamed:
                doubt = Entry(place_of(corpora[parent], example), label=above, suggested=usual)
                doubt.update(score=_LEAST_CHANCE, reason="", words=[], index=example)
                audits[parent].append(doubt)
                blamed = [doubts[parent].setdefault(place, doubt)]
            fact = f"Its {child} {kind} belongs under the {parent} {usual}, not {above}."
            for doubt in blamed:
                doubt.update(
                    score=max(doubt.score, _LEAST_CHANCE), reason=f"{fact} {doubt.reason}".strip()
                )


def _contradictions(parent: Corpus, child: Corpus) -> Iterator[tuple[int, Label, Label]]:
    """Give the number of each such row among the parent's, its child, and that child's parent."""
    allowed = find_children(parent, child)
    if not allowed:
        return
    kinds: Mapping[Place, Label] = labels_by_place(child)
    rows = {
        example: (above, kinds[place])
        for example, (place, above) in enumerate(labels_by_place(parent).items())
        if place in kinds
    }
    usual = {kind: above for (above, kind), _ in reversed(Counter(rows.values()).most_common())}
    for example, (above, kind) in rows.items():
        if (above, kind) not in allowed:
            yield example, kind, usual[kind]
