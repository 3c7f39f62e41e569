"""Where the data disagrees with itself: copies with other labels, and labels that are confused."""

from collections import Counter, defaultdict

import numpy as np
from numpy.typing import NDArray

from capstext.data.entry import Entry
from capstext.labelling.auditing.noise import Reals
from capstext.labelling.auditing.rows import AuditedRows

# Two labels are named if this share of their examples, and this many, score higher for the other.
_CONFUSED_SHARE = 0.3
_MIN_CONFUSED = 4
_MAX_PAIRS = 20


def conflicting_copies(rows: AuditedRows, chances: Reals, cut: float) -> list[list[int]]:
    """Group the rows of copies that disagree, with the most credible first.

    That is one whose chance of being wrong is below the `cut`, and then one with the most votes.
    """
    hashes = rows.corpus.hashes().tolist()
    copies: dict[tuple[int, int | None, str], list[int]] = defaultdict(list)
    for row, (example, token) in enumerate(zip(rows.examples, rows.tokens, strict=True)):
        word = rows.word(row) or ""
        copies[hashes[example], token, word.lower()].append(row)
    groups = []
    for group in copies.values():
        if len(group) == 1:
            continue
        votes = Counter(rows.answers[row] for row in group)
        if len(votes) > 1:
            ranks = {
                row: (chances[row] >= cut, -votes[rows.answers[row]], chances[row]) for row in group
            }
            groups.append(sorted(group, key=ranks.__getitem__))
    return groups


def describe_conflicts(
    rows: AuditedRows, groups: list[list[int]], *, joins_neighbours: bool
) -> list[Entry]:
    """Make an entry for each group, or for each run of neighbouring words, as of one entity."""
    entries: list[Entry] = []
    next_places: list[tuple[int, int]] = []
    for group in map(sorted, groups):
        entry = _describe_conflict(rows, group)
        places = [(rows.examples[row], rows.tokens[row] or 0) for row in group]
        if joins_neighbours and places == next_places:
            last = entries[-1]
            tags = zip(last.labels, entry.labels, strict=True)
            last.update(word=f"{last.word} {entry.word}", labels=[f"{a} {b}" for a, b in tags])
        else:
            entries.append(entry)
        next_places = [(example, token + 1) for example, token in places]
    return entries


def _describe_conflict(rows: AuditedRows, group: list[int]) -> Entry:
    places = [rows.place(row) for row in group]
    first = places[0]
    entry = Entry(text=first.text)
    if "word" in first:
        entry["word"] = first.word
    if "file" in first:
        entry["files"] = [place.file for place in places]
    entry["rows"] = [place.row for place in places]
    entry["labels"] = [rows.answer_in(rows.given[row]) for row in group]
    return entry


def confused_pairs(rows: AuditedRows, is_checked: NDArray[np.bool_]) -> list[Entry]:
    """Find the pairs of labels of which each is often outscored by the other."""
    other_logits = np.where(rows.given, -np.inf, rows.logits)
    checked, labels = (rows.given & is_checked[:, None]).nonzero()
    rivals = other_logits.argmax(1)[checked]
    is_beaten = other_logits[checked, rivals] > rows.logits[checked, labels]
    defeats = Counter(zip(labels[is_beaten].tolist(), rivals[is_beaten].tolist(), strict=True))
    counts = np.bincount(labels, minlength=len(rows.labels)).tolist()
    pairs = []
    for a, b in sorted({(min(pair), max(pair)) for pair in defeats}):
        if not counts[a] or not counts[b]:
            continue
        share = (defeats[a, b] / counts[a] + defeats[b, a] / counts[b]) / 2
        confused = defeats[a, b] + defeats[b, a]
        if share >= _CONFUSED_SHARE and confused >= _MIN_CONFUSED:
            names = [rows.labels[a], rows.labels[b]]
            pairs.append(Entry(labels=names, confused=confused, count=counts[a] + counts[b]))
    return sorted(pairs, key=lambda pair: -pair.confused)[:_MAX_PAIRS]
