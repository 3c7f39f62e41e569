"""Learn which tokens hold several words."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Sequence

from capstext.text.expansions import ExpansionRule, Expansions, contexts, key_of
from capstext.text.words import LONGEST_WORD
from capstext.training.components.lemmas.edits import edit_between

Token = tuple[str, Sequence[str], bool]  # its text, its words, and whether it is a multiword token

_RARE = 2  # tokens seen this often or less stand in for unseen ones
_SMOOTHING = 2


def learn_expansions(tokens: Iterable[Token], known: Container[str]) -> Expansions | None:
    """Return None if every token is a single word."""
    readings = defaultdict[str, Counter[ExpansionRule | None]](Counter)
    word_counts = Counter[str]()
    for (token, words, is_multiword), count in Counter(
        (t, tuple(w), m) for t, w, m in tokens
    ).items():
        key, keys = key_of(token), list(map(key_of, words))
        word_counts.update(dict.fromkeys(keys, count))
        rule = None
        if len(words) > 1 and all(keys) and len(key + "".join(keys)) <= 3 * LONGEST_WORD:
            head, before, tail, after = edit_between(key, "\t".join(keys))
            rule = ExpansionRule(head, tail, before, after, is_multiword)
        readings[key][rule] += count
    usual = {key: own.most_common(1)[0][0] for key, own in readings.items()}
    rule_counts = Counter(filter(None, usual.values()))
    if not rule_counts:
        return None
    rules, numbers = list(rule_counts), {rule: n for n, rule in enumerate(rule_counts)}
    general = {f"{numbers[rule]} ": 0.0 for rule, count in rule_counts.items() if count > 1}
    finder = Expansions(rules, {}, general, ())
    tried, right = Counter[tuple[str, str]](), Counter[str]()
    for key, own in readings.items():
        for number in finder.fitting(key) if own.total() <= _RARE else ():
            rule = rules[number]
            # A stem is not known merely because this token holds it.
            is_known = word_counts[rule.stem_word(key)] > own[rule]
            is_right = bool(truth := usual[key]) and truth.words(key) == rule.words(key)  # type: ignore[union-attr]
            names = contexts(number, rule, key, is_known=is_known)
            tried.update(zip(names, ["", *names], strict=False))
            right.update(names * is_right)
    chances: dict[str, float] = {"": 0.0}
    for (name, wider), count in tried.items():  # a context comes after the wider one
        if right[name] or right[wider]:
            chances[name] = round(
                (right[name] + _SMOOTHING * chances[wider]) / (count + _SMOOTHING), 3
            )
    del chances[""]
    seen = {key: numbers[rule] for key, rule in usual.items() if rule}
    return Expansions(rules, seen, chances, known)
