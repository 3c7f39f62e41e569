"""The relations between an --init model's targets, which stand while the new rows agree with them.

A few new rows could not show them again.
"""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence

from capstext.data.corpus import Corpus
from capstext.data.labels import Label
from capstext.storage.bundle import SavedTarget
from capstext.training.targets.relations import Cause, JointRow, joint_rows

_MAX_DISAGREEING = 0.1  # of the new rows


def kept_cause(
    name: str, corpora: Mapping[str, Corpus], earlier: Mapping[str, SavedTarget]
) -> Cause | None:
    """Return what a target followed from, with the rows that showed it."""
    if name not in earlier or not (link := earlier[name].rule.link):
        return None
    own, of_source = earlier[name].model.manifest, earlier[link.source].model.manifest
    counts = Counter(
        {
            JointRow(of_source.labels[source], value, own.labels[label]): count
            for source, value, label, count in link.counts
        }
    )
    usual: dict[Hashable, set[Label]] = {
        (row.source, row.value): {row.label} for row, _ in reversed(counts.most_common())
    }
    rows = joint_rows(corpora[link.source], corpora[name], own.rows, link.feature)
    reachable = {*own.labels, *(row.label for row in rows)}
    agree = _agree([((row.source, row.value), row.label) for row in rows], usual)
    if agree and reachable.issuperset(corpora[name].label_counts()):
        return Cause(link.source, link.feature, counts)
    return None


def kept_children(
    parent: str, child: str, corpora: Mapping[str, Corpus], earlier: Mapping[str, SavedTarget]
) -> set[tuple[Label, Label]] | None:
    """Return the pairs of a parent and its child. New labels stand where the new rows have them."""
    rule = earlier[child].rule.parent if child in earlier else None
    if not rule or rule.name != parent:
        return None
    aboves, kinds = (earlier[name].model.manifest.labels for name in (parent, child))
    parents_of: dict[Hashable, set[Label]] = {}
    for above, own in zip(aboves, rule.children, strict=True):
        for number in own:
            parents_of.setdefault(kinds[number], set()).add(above)
    rows = joint_rows(corpora[child], corpora[parent], None, None)
    if not _agree([(row.source, row.label) for row in rows], parents_of):
        return None
    new = {(row.label, row.source) for row in rows if row.source not in kinds}
    return new | {(above, kind) for kind in kinds for above in parents_of.get(kind, ())}


def _agree(pairs: Sequence[tuple[Hashable, Label]], allowed: Mapping[Hashable, set[Label]]) -> bool:
    """One slip is forgiven however few the rows are, and a key that is new shows nothing."""
    disagreeing = sum(key in allowed and label not in allowed[key] for key, label in pairs)
    return disagreeing <= max(1, _MAX_DISAGREEING * len(pairs))
