"""Find out on held-out rows whether e-mails are better read without their trimmings."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.stats import chi2

from capstext.data.corpus import Corpus
from capstext.storage.rows import Cleaning, RowRule
from capstext.text.bags import Floats
from capstext.text.cleaning import SentenceKey, sentence_keys
from capstext.text.row_votes import Block
from capstext.text.sequences import Doubles
from capstext.training.rows.probe import sample_of, targets_of, word_designs
from capstext.training.rows.ridge import held_out_errors

_MIN_TEXTS = 8  # that a rule must change, and that a stock sentence must be in
_MIN_CHANGED_SHARE = 0.05
_MIN_RECURRING_SHARE = 0.02
_MAX_SENTENCES = 200
_CHANCE = 0.001  # a sentence that goes with some answer beyond this is no stock sentence
_NOTHING = Cleaning()


def choose_cleaning(corpora: Sequence[Corpus], rule: RowRule) -> Cleaning | None:
    """Choose one cleaning for all of a model's targets, each of which has a corpus."""
    samples = list(map(sample_of, corpora))
    steps = list(_steps_that_apply(samples, rule))
    if not steps:
        return None

    def cleaning_of(chosen: Sequence[dict[str, object]]) -> Cleaning:
        return Cleaning.model_validate(
            {key: value for step in chosen for key, value in step.items()}
        )

    def errors_with(chosen: Sequence[dict[str, object]]) -> Doubles:
        return np.concatenate([_errors(each, rule, cleaning_of(chosen)) for each in samples])

    # One kind of trimming can hide the gain from another, so all go, and each may then come back.
    chosen, errors = steps, errors_with(steps)
    for step in steps if len(steps) > 1 else ():
        fewer = [other for other in chosen if other is not step]
        with_fewer = errors_with(fewer)
        if _is_clearly_lower(with_fewer, errors):
            chosen, errors = fewer, with_fewer
    return cleaning_of(chosen) if _is_clearly_lower(errors, errors_with([])) else None


def _is_clearly_lower(errors: Doubles, others: Doubles) -> bool:
    gains = others - errors
    return bool(gains.mean() > gains.std() / np.sqrt(len(gains)))


def _steps_that_apply(samples: Sequence[Corpus], rule: RowRule) -> Iterator[dict[str, object]]:
    """Yield the settings of each rule that changes enough of the texts to be judged."""
    largest = max(samples, key=len)
    as_they_are = _fields_by_row(largest, rule, _NOTHING)
    without_quotes = _fields_by_row(largest, rule, Cleaning(quotes=True))
    if _changes_enough(as_they_are, without_quotes):
        yield {"quotes": True}
    without_either = _fields_by_row(largest, rule, Cleaning(quotes=True, signatures=True))
    if _changes_enough(without_quotes, without_either):
        yield {"signatures": True}
    sentences = _stock_sentences(samples, rule)
    without_stock = _fields_by_row(largest, rule, Cleaning(sentences=sentences))
    if _changes_enough(as_they_are, without_stock):
        yield {"sentences": sentences}


def _changes_enough(before: list[list[str]], after: list[list[str]]) -> bool:
    changed = sum(one != other for one, other in zip(before, after, strict=True))
    return changed >= max(_MIN_TEXTS, _MIN_CHANGED_SHARE * len(before))


def _stock_sentences(samples: Sequence[Corpus], rule: RowRule) -> tuple[SentenceKey, ...]:
    """List the sentences that recur, and say nothing of any target's answer."""
    counts: Counter[SentenceKey] = Counter()
    telling = set()
    for sample in samples:
        rows_with: dict[SentenceKey, list[int]] = defaultdict(list)
        for row, fields in enumerate(_fields_by_row(sample, rule, _NOTHING)):
            for key in set().union(*map(sentence_keys, fields)):
                rows_with[key].append(row)
        targets = targets_of(sample)
        for key, rows in rows_with.items():
            if len(rows) >= max(_MIN_TEXTS, _MIN_RECURRING_SHARE * len(sample)):
                counts[key] += len(rows)
                if _goes_with_an_answer(rows, targets):
                    telling.add(key)
    commonest = sorted(counts.keys() - telling, key=lambda key: (-counts[key], key))
    return tuple(commonest[:_MAX_SENTENCES])


def _goes_with_an_answer(rows: list[int], targets: Floats) -> bool:
    """Test the mean of these rows' targets against that of all, with Bonferroni's correction."""
    variances = targets.var(0) * (1 / len(rows) - 1 / len(targets)) + 1e-9
    squares = np.square(targets[rows].mean(0) - targets.mean(0)) / variances
    return bool(chi2.sf(squares.max(), 1) * len(squares) < _CHANCE)


def _fields_by_row(sample: Corpus, rule: RowRule, cleaning: Cleaning) -> list[list[str]]:
    reading = rule.model_copy(update={"cleaning": cleaning}).reading()
    return list(map(reading.fields_of, sample.texts()))


def _errors(sample: Corpus, rule: RowRule, cleaning: Cleaning) -> Doubles:
    texts = ["\n".join(fields) for fields in _fields_by_row(sample, rule, cleaning)]
    (design,) = word_designs(texts, 1, [Block("grams")]).values()
    return held_out_errors(design.gram(), targets_of(sample))
