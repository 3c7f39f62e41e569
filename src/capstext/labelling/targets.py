"""Audit each of several targets, or draw its curve. They share one reading of the texts."""

import logging
from collections.abc import Callable, Mapping
from typing import TypeVar

from capstext.data.corpus import Corpus
from capstext.data.entry import Entry
from capstext.errors import CapstextError
from capstext.labelling.audit import audit_corpus
from capstext.labelling.auditing.parents import add_contradictions
from capstext.labelling.curve import curve_of
from capstext.labelling.doubts import TARGET, Audit
from capstext.training.job import Settings
from capstext.training.rows.rule import choose_rule
from capstext.training.sharing import sharing_encoders

logger = logging.getLogger(__name__)

_Result = TypeVar("_Result")


def audit_targets(corpora: Mapping[str, Corpus], settings: Settings) -> Audit:
    """Make one list, in which each entry names its target."""
    audits = _of_each(corpora, settings, audit_corpus)
    add_contradictions(audits, corpora)

    def named(entries_of: Callable[[Audit], list[Entry]]) -> list[Entry]:
        return [
            Entry({TARGET: name}, **entry)
            for name, audit in audits.items()
            for entry in entries_of(audit)
        ]

    found = Audit(sorted(named(list), key=lambda doubt: -doubt.score))
    found.conflicts = named(lambda audit: list(audit.conflicts))
    found.pairs = named(lambda audit: list(audit.pairs))
    found.targets = {
        name: Entry(doubted=len(audit), checked=audit.checked, agreement=audit.agreement)
        for name, audit in audits.items()
    }
    found.checked = sum(audit.checked for audit in audits.values())
    found.agreement = min(audit.agreement for audit in audits.values())
    return found


def curves_of(corpora: Mapping[str, Corpus], settings: Settings) -> Entry:
    return Entry(_of_each(corpora, settings, curve_of))


def _of_each(
    corpora: Mapping[str, Corpus], settings: Settings, work: Callable[..., _Result]
) -> dict[str, _Result]:
    rule = choose_rule(list(corpora.values()))
    results = {}
    with sharing_encoders():
        for name, corpus in corpora.items():
            logger.info("Judging %r.", name)
            try:
                results[name] = work(corpus, settings, rows=rule)
            except CapstextError as error:
                raise CapstextError(f"{name!r}: {error}") from None
    return results
