"""The component that says how unlike the training texts a text is, and turns odd ones away."""

from collections.abc import Callable

from capstext.components.component import Batch, Component, PredictionOptions
from capstext.components.labeller import Labeller
from capstext.components.novelty.groups import GroupIndex
from capstext.components.novelty.text_index import TextIndex
from capstext.data.units import as_texts
from capstext.outputs.output import rounded
from capstext.runtime.lazy import lazy
from capstext.storage.arrays import packed, unpacked
from capstext.storage.component_files import ComponentFiles

NAME = "novelty"
_FILE = "novelty.safetensors"


def save(index: GroupIndex) -> ComponentFiles:
    return ComponentFiles(NAME, {_FILE: packed(index.arrays())})


def read(saved: ComponentFiles) -> GroupIndex | TextIndex:
    arrays = unpacked(saved.files[_FILE])
    if "means" in arrays:
        return GroupIndex.from_arrays(arrays)
    return TextIndex.from_arrays(arrays)  # of a model of format 2


def load(saved: ComponentFiles, labeller: Labeller) -> "Novelty":
    if _FILE not in saved.files:  # it is read only when it is asked for
        raise ValueError(f"{NAME} has no {_FILE}")
    rule = labeller.manifest.rows
    return Novelty(saved, rule.reading().main_text if rule else str)


class Novelty(Component):
    """It does nothing unless `max_novelty` is given."""

    def __init__(self, saved: ComponentFiles, text_in: Callable[[str], str]) -> None:
        self._saved = saved
        self.text_in = text_in  # of a row, the part that is judged

    @lazy
    def index(self) -> GroupIndex | TextIndex:
        return read(self._saved)

    def added_columns(self, options: PredictionOptions) -> tuple[str, ...]:
        return () if options.max_novelty is None else (NAME,)

    def annotate(self, batch: Batch) -> None:
        limit = batch.options.max_novelty
        if limit is None:
            return
        scorer = batch.scorer
        texts = list(map(self.text_in, as_texts(batch.examples)))
        shares = rounded(self.index.novelty_of(texts, scorer.featuriser, scorer.transformer))
        batch.added_columns[NAME] = shares
        batch.withheld.update(number for number, share in enumerate(shares) if share > limit)
