"""Count what a `Lemmatiser` looks up."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from itertools import chain, product, repeat
from typing import Any

from capstext.components import lemmas
from capstext.data.columns import BLANK
from capstext.storage.component_files import ComponentFiles
from capstext.text.lemmas import CASINGS, LONGEST_AFFIX, case_of, cased, contexts, folded
from capstext.text.words import LONGEST_WORD, visible
from capstext.training.components.context import ComponentContext
from capstext.training.components.lemmas.edits import edit_between

Entry = tuple[str, str, str, bool]  # a word, its tag, its lemma, and whether it starts a sentence

_KEPT_EDITS, _LEAST_CHANCE = 8, 0.003
_SMOOTHING, _LEAST_CASINGS = 1.5, 3
_ODDS = 1, 3, 15
_DOTLESS_SHARE = 0.02


def train_lemmas(context: ComponentContext) -> ComponentFiles | None:
    """Count the lemmas of a corpus that has any. An earlier model's words are kept."""
    corpus = context.corpus
    if not corpus.open_columns:
        return None
    (column,) = corpus.open_columns.values()
    words = (pair for sentence in corpus.inputs for pair in enumerate(sentence))
    tags = map(_sure_part, corpus.row_answers(), chain(*corpus.unfilled, repeat(())))
    entries = [
        (word, tag, lemma, place == 0)
        for (place, word), tag, lemma in zip(words, tags, chain(*column), strict=True)
        if lemma
    ]
    if earlier := context.earlier_files(lemmas.NAME):
        for key, lemma in lemmas.read(earlier).words.items():
            word, tag = key.rsplit("\t", 1)
            if tag:
                entries.append((word, tag, lemma, False))
    return lemmas.save(lemma_tables(entries))


def _sure_part(tag: object, unfilled: tuple[int, ...]) -> str:
    """Cut a partly guessed tag to its first column, if that is annotated."""
    return BLANK if not tag or 0 in unfilled else contexts(str(tag))[bool(unfilled)]


def lemma_tables(entries: Iterable[Entry]) -> lemmas.LemmaTables:
    counts: Counter[Entry] = Counter()
    for (word, tag, lemma, is_first), count in Counter(entries).items():
        counts[unicodedata.normalize("NFC", visible(word)), tag, lemma, is_first] += count
    dotless = _has_dotless_i({(word, lemma) for word, _, lemma, _ in counts})
    words, casings = (
        defaultdict[str, Counter[str]](Counter),
        defaultdict[str, Counter[str]](Counter),
    )
    tags_of_lemmas = defaultdict[str, set[str]](set)
    heads, tails = set[tuple[str, str, str, str]](), set[tuple[str, str, str, str]]()
    for (word, tag, lemma, is_first), count in counts.items():
        own, lower = dict.fromkeys(contexts(tag)), folded(word, dotless)
        for context in own:
            words[f"{word}\t{context}"][lemma] += count
        tags_of_lemmas[folded(lemma, dotless)].add(contexts(tag)[1])
        if not word or max(len(word), len(lemma)) > LONGEST_WORD or "\t" in word + lemma:
            continue
        head, start, tail, end = edit_between(lower, folded(lemma, dotless))
        if not (stem := word[len(head) : len(word) - len(tail)]):
            continue
        fitting = [name for name in CASINGS if cased(start + stem + end, name, dotless) == lemma]
        for context, place in product(own, (f"{is_first:d}", "")):
            casings[f"{case_of(word)} {place}\t{context}"].update(fitting)
        for context in contexts(tag)[:2]:
            heads.add((context, lower, head, start))
            tails.add((context, lower[::-1], tail[::-1], end[::-1]))
    return lemmas.LemmaTables(
        words=_without_repeats({key: _commonest(own) for key, own in words.items()}),
        lemmas={lemma: sorted(tags) for lemma, tags in tags_of_lemmas.items()},
        casings=_usual_casings(casings),
        heads=_edit_chances(heads),
        tails=_edit_chances(tails),
        odds=_ODDS,
        dotless=dotless,
    )


def _has_dotless_i(pairs: set[tuple[str, str]]) -> bool:
    """Tell from words and their lemmas whether the capital of ı is I, and that of i is İ."""
    initials = Counter(word[:1] + lemma[:1] for word, lemma in pairs)
    dotless = initials["Iı"] + initials["İi"] + initials["ıI"] + initials["iİ"]
    if dotless or initials["Ii"]:
        return dotless > initials["Ii"]
    # Other languages have the letter only in foreign names.
    common_words = [word for word, _ in pairs if word.islower()]
    return sum("ı" in word for word in common_words) > _DOTLESS_SHARE * len(common_words)


def _usual_casings(counts: Mapping[str, Counter[str]]) -> dict[str, str]:
    usual = {
        key: max(CASINGS, key=own.__getitem__) for key, own in counts.items() if _is_enough(own)
    }
    if "upper \t" not in usual:
        # With no words in capitals to learn from, a tag whose lemmas are in lower case stays so.
        for key, casing in list(usual.items()):
            if key.startswith("title 1\t") and not key.endswith("\t") and casing == "lower":
                usual[key.replace("title 1", "upper ", 1)] = casing
    return usual


def _is_enough(counts: Counter[str]) -> bool:
    return max(counts.values(), default=0) >= _LEAST_CASINGS


def _commonest(counts: Counter[str]) -> str:
    return counts.most_common(1)[0][0]


def _without_repeats(words: dict[str, str]) -> dict[str, str]:
    """Drop a whole tag's entry where its first column's says the same."""

    def is_needed(key: str, lemma: str) -> bool:
        word, _, context = key.rpartition("\t")
        return " " not in context or words[f"{word}\t{contexts(context)[1]}"] != lemma

    return {key: lemma for key, lemma in words.items() if is_needed(key, lemma)}


def _edit_chances(seen: set[tuple[str, str, str, str]]) -> dict[str, dict[str, float]]:
    """Estimate each edit's chance after each run of first letters, leaning on the shorter run.

    An edit counts only for runs that hold all that it cuts off, so it fits any word that has them.
    """
    counts, totals = defaultdict[str, Counter[str]](Counter), Counter[str]()
    for context, letters, cut, added in sorted(seen):
        for size in range(min(len(letters), LONGEST_AFFIX) + 1):
            totals[key := f"{context}\t{letters[:size]}"] += 1
            if size >= len(cut):
                counts[key][f"{cut}\t{added}"] += 1
    chances: dict[str, dict[str, float]] = {}
    for key, total in totals.items():  # a run comes after the shorter one
        shorter, is_root = key[:-1], key.endswith("\t")
        # Where all the words of a run agree, longer runs add nothing.
        if not is_root and (shorter not in chances or totals[shorter] in counts[shorter].values()):
            continue
        weight = 0 if is_root else _SMOOTHING * max(len(counts[key]), 1)
        own = Counter[Any]({edit: weight * p for edit, p in chances.get(shorter, {}).items()})
        own.update(counts[key])
        shares = (
            (edit, round(n / (total + weight), 4)) for edit, n in own.most_common(_KEPT_EDITS)
        )
        chances[key] = {edit: share for edit, share in shares if share >= _LEAST_CHANCE}
    return chances
