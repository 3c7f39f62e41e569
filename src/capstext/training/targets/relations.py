"""Find which targets follow from others, and which are parents of others."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

from capstext.data.corpus import Corpus
from capstext.data.labels import Label, members
from capstext.scoring.row_scorer import ReadRows
from capstext.storage.rows import RowRule
from capstext.text.links import value_numbers

Place = tuple[str | None, int]  # a row's file and number, which are the same for every target

_MAX_EXCEPTIONS = 0.03  # of the rows, as wrong labels would make them
_MAX_OF_GUESSING = 0.1  # of the errors that always giving the commonest label would make
_MIN_SHARED = 0.9  # of a linked target's rows, which its source must have labels for
_MAX_VALUES = 50
_MIN_ROWS = 10
_MIN_ROWS_OF_A_LABEL = 5  # from which it is more than a few slips
_MIN_SHARE_OF_A_CHILD = 0.2  # of its rows, that a second parent must have
_MAX_SHARED_CHILDREN = 0.25  # of the rows, such as those of an `other` under every parent


class JointRow(NamedTuple):
    source: Label
    value: int
    label: Label


class Cause(NamedTuple):
    source: str
    feature: int | None
    earlier_rows: Counter[JointRow]  # that an --init model was trained on


def labels_by_place(corpus: Corpus) -> dict[Place, Label]:
    """Give each row's one label. Sets of labels and numbers take part in no relation."""
    if corpus.is_multi_label or corpus.has_numbers:
        return {}
    return {
        corpus.where(row): members(answer)[0] for row, answer in enumerate(corpus.row_answers())
    }


def joint_rows(
    source: Corpus, target: Corpus, rule: RowRule | None, feature: int | None
) -> list[JointRow]:
    """List the rows that have both labels, with the number of the feature's value."""
    of_source, of_target = labels_by_place(source), labels_by_place(target)
    values = [0] * len(target)
    if rule and feature is not None:
        marks = ReadRows.features_of(target.texts(), rule.reading())[feature]
        values = value_numbers(marks[:, : len(rule.features[feature].values)]).tolist()
    return [
        JointRow(of_source[place], value, label)
        for (place, label), value in zip(of_target.items(), values, strict=False)
        if place in of_source
    ]


def find_cause(target: Corpus, sources: Mapping[str, Corpus], rule: RowRule | None) -> Cause | None:
    """Find a target that settles this one's label, alone or else with one feature."""
    features = enumerate(rule.features if rule else ())
    places = [place for place, feature in features if 0 < len(feature.values) <= _MAX_VALUES]
    for feature in None, *places:
        for name, source in sources.items():
            rows = joint_rows(source, target, rule, feature)
            has_every_label = {row.label for row in rows} == target.label_counts().keys()
            is_covered = has_every_label and len(rows) >= _MIN_SHARED * len(target)
            if is_covered and _is_settled([((row.source, row.value), row.label) for row in rows]):
                return Cause(name, feature, Counter())
    return None


def _is_settled(pairs: Sequence[tuple[Hashable, Label]]) -> bool:
    """Say whether the key gives the label. A key that occurs once shows nothing either way."""
    by_key: dict[Hashable, Counter[Label]] = defaultdict(Counter)
    for key, label in pairs:
        by_key[key][label] += 1
    telling = [counts for counts in by_key.values() if counts.total() > 1]
    overall = sum(telling, Counter[Label]())
    if overall.total() < max(_MIN_ROWS, 0.75 * len(pairs)):
        return False
    exceptions = sum(counts.total() - max(counts.values()) for counts in telling)
    # A rare label that is the usual one under no key, such as spam, could never be given.
    usual = {counts.most_common(1)[0][0] for counts in by_key.values()}
    is_lost = any(overall[label] >= _MIN_ROWS_OF_A_LABEL for label in overall.keys() - usual)
    return _are_few(exceptions, overall) and not is_lost


def _are_few(exceptions: int, labels: Counter[Label]) -> bool:
    of_guessing = labels.total() - max(labels.values())
    return of_guessing > 0 and exceptions <= min(
        _MAX_EXCEPTIONS * labels.total(), _MAX_OF_GUESSING * of_guessing
    )


def find_children(parent: Corpus, child: Corpus) -> set[tuple[Label, Label]] | None:
    """Return the pairs of a parent and its child, if the one target divides the other."""
    rows = joint_rows(child, parent, None, None)
    divided = {row.label for row in rows}  # the parent's other labels have no children
    if len(rows) < _MIN_ROWS or len(divided) >= len(child.label_counts()):
        return None
    pairs = Counter((row.label, row.source) for row in rows)
    sizes = Counter(row.source for row in rows)
    if sum(size for size in sizes.values() if size > 1) < 0.75 * len(rows):
        return None
    usual = {kind: above for (above, kind), _ in reversed(pairs.most_common())}
    allowed = {
        (above, kind)
        for (above, kind), count in pairs.items()
        if usual[kind] == above or (count > 1 and count >= _MIN_SHARE_OF_A_CHILD * sizes[kind])
    }
    parents_of = Counter(kind for _, kind in allowed)
    shared = sum(size for kind, size in sizes.items() if parents_of[kind] > 1)
    exceptions = sum(count for pair, count in pairs.items() if pair not in allowed)
    parents = Counter(row.label for row in rows)
    has_orphaned_parent = any(
        count > 2 and not any(above == label for above, _ in allowed)
        for label, count in parents.items()
    )
    if (
        shared > _MAX_SHARED_CHILDREN * len(rows)
        or has_orphaned_parent
        or not _are_few(exceptions, parents)
    ):
        return None
    # A child that no row shows with a parent may stand under any.
    free = child.label_counts().keys() - sizes.keys()
    return allowed | {(above, kind) for above in parent.label_counts() for kind in free}
