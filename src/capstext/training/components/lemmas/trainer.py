"""Count what a `Lemmatiser` looks up."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from itertools import chain, repeat

from capstext.components import lemmas
from capstext.data.columns import BLANK
from capstext.storage.component_files import ComponentFiles
from capstext.text.lemmas import CASINGS, LONGEST_AFFIX, case_of, cased, contexts, folded
from capstext.text.words import LONGEST_WORD, visible
from capstext.training.components.context import ComponentContext
from capstext.training.components.edits import edit_between

Occurrence = tuple[str, str, str, bool]  # a word, its tag, its lemma, and if it starts a sentence
# A tag, a word's letters from one of its ends, and what is cut off and added at that end.
_SeenEdit = tuple[str, str, str, str]

_KEPT_EDITS = 8
_MIN_CHANCE = 0.003
_SMOOTHING = 1.5
_MIN_CASINGS = 3  # examples, for a way of casing lemmas to count as usual
_ODDS = 1, 3, 15  # of a lemma that is new, one known with other tags, and one known with this tag
_DOTLESS_SHARE = 0.02


def train_lemmas(context: ComponentContext) -> ComponentFiles | None:
    """Count the lemmas of a corpus that has any. An earlier model's words are kept."""
    corpus = context.corpus
    if not corpus.open_columns:
        return None
    (column,) = corpus.open_columns.values()
    words = (pair for sentence in corpus.inputs for pair in enumerate(sentence))
    tags = map(_sure_part, corpus.row_answers(), chain(*corpus.unfilled, repeat(())))
    occurrences = [
        (word, tag, lemma, place == 0)
        for (place, word), tag, lemma in zip(words, tags, chain(*column), strict=True)
        if lemma
    ]
    if earlier := context.earlier_files(lemmas.NAME):
        for key, lemma in lemmas.read(earlier).words.items():
            word, tag = key.rsplit("\t", 1)
            if tag:
                occurrences.append((word, tag, lemma, False))
    return lemmas.save(lemma_tables(occurrences))


def _sure_part(tag: object, unfilled: tuple[int, ...]) -> str:
    """Cut a partly guessed tag to its first column, if that is annotated."""
    if not tag or 0 in unfilled:
        return BLANK
    whole, first_column, _ = contexts(str(tag))
    return first_column if unfilled else whole


def lemma_tables(occurrences: Iterable[Occurrence]) -> lemmas.LemmaTables:
    counts: Counter[Occurrence] = Counter()
    for (word, tag, lemma, is_first), count in Counter(occurrences).items():
        counts[unicodedata.normalize("NFC", visible(word)), tag, lemma, is_first] += count
    dotless = _has_dotless_i({(word, lemma) for word, _, lemma, _ in counts})
    words: dict[str, Counter[str]] = defaultdict(Counter)
    casings: dict[str, Counter[str]] = defaultdict(Counter)
    tags_of_lemmas: dict[str, set[str]] = defaultdict(set)
    heads: set[_SeenEdit] = set()
    tails: set[_SeenEdit] = set()
    for (word, tag, lemma, is_first), count in counts.items():
        whole_tag, first_column, _ = contexts(tag)
        distinct_contexts = dict.fromkeys(contexts(tag))
        for context in distinct_contexts:
            words[f"{word}\t{context}"][lemma] += count
        tags_of_lemmas[folded(lemma, dotless)].add(first_column)
        if not word or max(len(word), len(lemma)) > LONGEST_WORD or "\t" in word + lemma:
            continue

        lower = folded(word, dotless)
        head, start, tail, end = edit_between(lower, folded(lemma, dotless))
        stem = word[len(head) : len(word) - len(tail)]
        if not stem:
            continue
        fitting = [name for name in CASINGS if cased(start + stem + end, name, dotless) == lemma]
        own_place = "1" if is_first else "0"
        for context in distinct_contexts:
            for place in own_place, "":  # the second stands for any
                casings[f"{case_of(word)} {place}\t{context}"].update(fitting)
        for context in whole_tag, first_column:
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
    return max(counts.values(), default=0) >= _MIN_CASINGS


def _commonest(counts: Counter[str]) -> str:
    return counts.most_common(1)[0][0]


def _without_repeats(words: dict[str, str]) -> dict[str, str]:
    """Drop a whole tag's entry where its first column's says the same."""

    def is_needed(key: str, lemma: str) -> bool:
        word, _, context = key.rpartition("\t")
        _, first_column, _ = contexts(context)
        return " " not in context or words[f"{word}\t{first_column}"] != lemma

    return {key: lemma for key, lemma in words.items() if is_needed(key, lemma)}


def _edit_chances(seen: set[_SeenEdit]) -> dict[str, dict[str, float]]:
    """Estimate each edit's chance after each run of first letters, leaning on the shorter run.

    An edit counts only for runs that hold all that it cuts off, so it fits any word that has them.
    """
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    totals: Counter[str] = Counter()
    for context, letters, cut, added in sorted(seen):
        for size in range(min(len(letters), LONGEST_AFFIX) + 1):
            run = f"{context}\t{letters[:size]}"
            totals[run] += 1
            if size >= len(cut):
                counts[run][f"{cut}\t{added}"] += 1

    chances: dict[str, dict[str, float]] = {}
    for run, total in totals.items():  # a run comes after the shorter one
        shorter = run[:-1]
        if run.endswith("\t"):  # it has no letters
            weight = 0.0
        elif shorter not in chances or totals[shorter] in counts[shorter].values():
            continue  # where all the words of a run agree, longer runs add nothing
        else:
            weight = _SMOOTHING * max(len(counts[run]), 1)
        smoothed = {edit: weight * chance for edit, chance in chances.get(shorter, {}).items()}
        for edit, count in counts[run].items():
            smoothed[edit] = smoothed.get(edit, 0) + count
        likeliest = sorted(smoothed, key=smoothed.__getitem__, reverse=True)[:_KEPT_EDITS]
        shares = {edit: round(smoothed[edit] / (total + weight), 4) for edit in likeliest}
        chances[run] = {edit: share for edit, share in shares.items() if share >= _MIN_CHANCE}
    return chances
