"""Find the model's own label for each one that new data spells another way."""

from collections.abc import Callable, Sequence

from capstext.data.corpus import Corpus
from capstext.data.labels import Label, whole_number


def spelled_as(
    corpus: Corpus, labels: Sequence[Label], spelling_key: Callable[[Label], str]
) -> Corpus:
    """Respell a corpus with a model's labels. A label that is none of them stays as it is."""
    by_name = {str(label): label for label in labels}
    by_key = {spelling_key(label): label for label in labels}
    by_value = {label: label for label in labels}  # 1 finds True
    by_number = {whole_number(str(label)): label for label in labels}  # 4.0 finds 4
    # Data may name its classes' numbers, where the model knows only the numbers.
    codes = corpus.label_codes if by_value.keys().isdisjoint(corpus.label_codes) else {}

    def spelling_of(label: Label) -> Label:
        if str(label) in by_name:
            return by_name[str(label)]
        key = spelling_key(label)
        if key in by_key:
            return by_key[key]
        if label in by_value:
            return by_value[label]
        number = whole_number(str(label))
        if number in by_number:
            return by_number[number]
        if str(label) in codes:
            return by_number.get(str(codes[str(label)]), label)
        return label

    return corpus.respelled({label: spelling_of(label) for label in corpus.label_counts()})
