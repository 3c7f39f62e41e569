"""Tags that mark spans of words, such as B-PER, I-PER and O."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Literal, NamedTuple, get_args

# iob2 starts every span with B; iob1 only one that follows another of its kind; iobes (or BILOU)
# also marks a span's last word, and spans of one word. ioe2 and ioe1 mark ends as iob does starts.
Scheme = Literal["iob2", "iobes", "iob1", "ioe2", "ioe1"]

OUTSIDE = "O"
_TAG = re.compile(r"O|([BIESLUMW])(?:[-_](\S.*))?", re.IGNORECASE)
_SAME_ROLE = {"L": "E", "U": "S", "M": "I", "W": "S"}
_MAX_BREACHES = 0.2  # per span; real files have a few


class Span(NamedTuple):
    label: str
    start: int  # in words
    end: int


def is_span_tag(tag: str) -> bool:
    return _TAG.fullmatch(tag) is not None


def are_span_tags(tags: Iterable[str]) -> bool:
    """Say whether a set of tags marks spans, if it marks anything.

    Letters without a label do so only as a scheme, such as B, I and O, or B, M, E and S. An `s`
    on every word is someone's initial, and S, M and L are sizes.
    """
    distinct = set(tags)
    if not all(map(is_span_tag, distinct)):
        return False
    bare = {tag.upper() for tag in distinct if len(tag) == 1} - {OUTSIDE}
    return not bare or (len(distinct) > 1 and not bare.isdisjoint("BI"))


def find_scheme(
    sentences: Iterable[Sequence[object]], likely: Scheme | None = None
) -> Scheme | None:
    """Find the scheme that these tags follow, if any. None stands for a word without a tag."""
    given: set[object] = set()
    pairs: Counter[tuple[object, object]] = Counter()
    for tags in sentences:
        given.update(tags)
        pairs.update(pairwise([OUTSIDE, *tags, OUTSIDE]))
    if not are_span_tags(str(tag) for tag in given if tag is not None):
        return None
    known = {
        (str(before), str(tag)): count
        for (before, tag), count in pairs.items()
        if before is not None and tag is not None
    }
    spans = sum(count for pair, count in known.items() if _starts_span(*pair))
    if not spans:
        return likely
    breaches = {
        scheme: sum(count for pair, count in known.items() if not may_follow(*pair, scheme))
        for scheme in get_args(Scheme)
    }
    best: Scheme = min(breaches, key=lambda scheme: (breaches[scheme], scheme != likely))
    return best if breaches[best] <= _MAX_BREACHES * spans else None


def may_follow(before: str, tag: str, scheme: Scheme) -> bool:
    """Say whether one tag may follow another. A sentence's two ends count as O."""
    last_role, last_label = _parts(before)
    role, label = _parts(tag)
    is_open = last_role in "BI"
    continues = is_open and label == last_label
    if scheme == "iobes":
        return continues if role in "IE" else not is_open
    if scheme == "ioe2":
        return role not in "BS" and (continues or not is_open)
    if scheme == "ioe1":
        return role not in "BS" and (last_role != "E" or (role != OUTSIDE and label == last_label))
    role_after_own_label = "I" if scheme == "iob2" else "B"
    return role not in "ES" and (continues or role != role_after_own_label)


def spans_of(tags: Sequence[str]) -> Iterator[Span]:
    """Find spans as the CoNLL scorer and seqeval do, in tags of any scheme, valid or not."""
    start = None
    for place, (before, tag) in enumerate(pairwise([OUTSIDE, *tags, OUTSIDE])):
        starts = _starts_span(before, tag)
        if start is not None and (starts or _parts(tag)[0] == OUTSIDE):
            yield Span(_parts(before)[1], start, place)
            start = None
        if starts:
            start = place


def span_label(tag: str) -> str | None:
    """Return the label of the span that a tag belongs to, or None if it is outside any."""
    role, label = _parts(tag)
    return None if role == OUTSIDE else label


def continues_span(before: str, tag: str) -> bool:
    last_role, last_label = _parts(before)
    role, label = _parts(tag)
    return last_role in "BI" and role in "IE" and label == last_label


def _starts_span(before: str, tag: str) -> bool:
    return span_label(tag) is not None and not continues_span(before, tag)


@lru_cache(4096)
def _parts(tag: str) -> tuple[str, str]:
    """Split a tag into its role, one of BIOES, and its span's label. Any other tag is outside."""
    match = _TAG.fullmatch(tag)
    if not match or not match[1]:
        return OUTSIDE, ""
    role = match[1].upper()
    return _SAME_ROLE.get(role, role), match[2] or ""
