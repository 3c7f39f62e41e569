"""Join the corpora of several files, which may differ in format and spelling."""

from dataclasses import replace

from capstext.data.corpus import Corpus
from capstext.data.labels import Label, whole_number
from capstext.data.read_options import ReadOptions
from capstext.errors import CapstextError
from capstext.formats.cells.labels import NO_SEPARATOR, as_set, find_separator, usual_spellings
from capstext.formats.examples.numbers import as_numbers
from capstext.formats.guidance import Guidance
from capstext.text.trees import Tree

_NAME = "The files"


def joined(parts: dict[str, Corpus]) -> Corpus:
    """Join corpora, given by file name. Source rows count on from one file to the next."""
    first_name, first = next(iter(parts.items()))
    corpora = list(parts.values())
    rows: list[int] = []
    files: list[tuple[str, int]] = []
    for name, part in parts.items():
        if part.task != first.task:
            raise CapstextError(
                f"{first_name} is for a {first.unit.model_name}, but {name} for a "
                f"{part.unit.model_name}. Train on files of one kind, or pass --task."
            )
        before = rows[-1] if rows else 0
        rows += [before + row for row in part.source_rows]
        files += [(own, before + n) for own, n in part.files or [(name, 0)] * len(part)]
    weights = [weight for part in corpora for weight in part.weights or [1.0] * len(part)]
    whole = replace(
        first,
        inputs=[example for part in corpora for example in part.inputs],
        answers=[answer for part in corpora for answer in part.answers],
        weights=weights if any(part.weights for part in corpora) else [],
        source_rows=rows,
        word_rows=[numbers for part in corpora for numbers in part.word_rows],
        files=files,
        raw_sentences=[raw for part in corpora for raw in part.raw_sentences or [None] * len(part)],
        format=", ".join(dict.fromkeys(part.format for part in corpora)),
    )
    if any(part.has_numbers for part in corpora):
        return _numbers_alike(whole)
    if whole.task == "classify":
        return _classes_alike(whole, corpora)
    return _with_trees(whole, corpora) if any(part.trees for part in corpora) else whole


def _with_trees(whole: Corpus, corpora: list[Corpus]) -> Corpus:
    trees: list[Tree] = []
    for part in corpora:
        trees += part.trees or [Tree.blank(len(words)) for words in part.sentences]
    return replace(whole, trees=trees, read_options=replace(whole.read_options, parses=True))


def _numbers_alike(whole: Corpus) -> Corpus:
    """Take the whole numbers of one file as numbers too, where another file has decimals."""
    guidance = Guidance(options=ReadOptions(numbers=True), hints=ReadOptions())
    numbers = as_numbers(whole.row_answers(), guidance, lambda row: whole.files[row][0])
    assert numbers is not None
    numbered = replace(
        whole, answers=numbers, read_options=replace(whole.read_options, numbers=True)
    )
    return numbered.select(row for row, number in enumerate(numbers) if number is not None)


def _classes_alike(whole: Corpus, corpora: list[Corpus]) -> Corpus:
    """Give the labels one spelling each, and sets of them to all the texts if any has one."""
    separators = (part.read_options.label_separator for part in corpora)
    found = next(filter(None, separators), None) or find_separator(_NAME, whole.text_answers, ())
    separator = None if found == NO_SEPARATOR else found
    has_sets = bool(separator) or any(isinstance(answer, tuple) for answer in whole.text_answers)
    if has_sets:
        whole = replace(whole, answers=[as_set(answer, separator) for answer in whole.text_answers])
    numbers: dict[str, Label] = {}
    same: dict[Label, Label] = {}
    for part in corpora:  # 4.0 in one file is 4 in another, even among codes.
        own = [label for label in part.label_counts() if label not in same]
        same |= {label: numbers.get(whole_number(str(label)), label) for label in own}
        numbers = {whole_number(str(label)): label for label in own} | numbers
    whole = whole.respelled({label: same.get(label, label) for label in whole.label_counts()})
    spellings = usual_spellings(_NAME, whole.text_answers)
    label_set = tuple(dict.fromkeys(spellings.values())) if has_sets else ()
    read_options = replace(whole.read_options, label_separator=found, label_set=label_set)
    return replace(whole, read_options=read_options).respelled(spellings)
