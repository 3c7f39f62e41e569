"""Learn which tokens hold several words."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence

from capstext.text.expansions import ExpansionRule, Expansions, contexts, key_of
from capstext.text.words import LONGEST_WORD
from capstext.training.components.edits import edit_between

Token = tuple[str, Sequence[str], bool]  # its text, its words, and whether it is a multiword token

_RARE = 2  # tokens seen this often or less stand in for unseen ones
_SMOOTHING = 2

_Readings = Counter[ExpansionRule | None]  # how often one token had each rule, or stayed whole


def learn_expansions(tokens: Iterable[Token], known: Container[str]) -> Expansions | None:
    """Return None if every token is a single word."""
    readings: dict[str, _Readings] = defaultdict(Counter)
    word_counts: Counter[str] = Counter()
    distinct = Counter((text, tuple(words), is_multiword) for text, words, is_multiword in tokens)
    for (text, words, is_multiword), count in distinct.items():
        key = key_of(text)
        word_keys = [key_of(word) for word in words]
        word_counts.update(dict.fromkeys(word_keys, count))
        readings[key][_rule_for(key, word_keys, is_multiword=is_multiword)] += count

    usual_rules: dict[str, ExpansionRule] = {}
    for key, own in readings.items():
        usual, _ = own.most_common(1)[0]
        if usual:
            usual_rules[key] = usual
    if not usual_rules:
        return None
    rule_counts = Counter(usual_rules.values())
    rules = list(rule_counts)
    numbers = {rule: number for number, rule in enumerate(rules)}

    # A rule that several tokens follow is general, and is tried on tokens that were never seen.
    general = {f"{numbers[rule]} ": 0.0 for rule, count in rule_counts.items() if count > 1}
    rare = {key: own for key, own in readings.items() if own.total() <= _RARE}
    chances = _chances(Expansions(rules, {}, general, ()), rare, usual_rules, word_counts)
    seen = {key: numbers[rule] for key, rule in usual_rules.items()}
    return Expansions(rules, seen, chances, known)


def _rule_for(key: str, word_keys: list[str], *, is_multiword: bool) -> ExpansionRule | None:
    is_too_long = len(key) + sum(map(len, word_keys)) > 3 * LONGEST_WORD
    if len(word_keys) < 2 or not all(word_keys) or is_too_long:
        return None
    edit = edit_between(key, "\t".join(word_keys))
    return ExpansionRule(
        head=edit.head, tail=edit.tail, before=edit.start, after=edit.end, is_multiword=is_multiword
    )


def _chances(
    general: Expansions,
    rare: Mapping[str, _Readings],
    usual_rules: Mapping[str, ExpansionRule],
    word_counts: Counter[str],
) -> dict[str, float]:
    """Try the general rules on the rare tokens, to see how often each is right in each context."""
    tried: Counter[tuple[str, str]] = Counter()  # by a context, and the next wider one
    right: Counter[str] = Counter()
    for key, own in rare.items():
        usual = usual_rules.get(key)
        for number in general.fitting(key):
            rule = general.rules[number]
            # A stem is not known merely because this token holds it.
            is_known = word_counts[rule.stem_word(key)] > own[rule]
            names = contexts(number, rule, key, is_known=is_known)
            tried.update(zip(names, ["", *names], strict=False))
            if usual and usual.words(key) == rule.words(key):
                right.update(names)
    chances: dict[str, float] = {}
    for (name, wider), count in tried.items():  # a context comes after the wider one
        if right[name] or right[wider]:
            prior = chances[wider] if wider else 0.0
            chances[name] = round((right[name] + _SMOOTHING * prior) / (count + _SMOOTHING), 3)
    return chances
