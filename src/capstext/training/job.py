"""What a user asks to have trained, and where and how long it may run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from capstext.data.corpus import Corpus
from capstext.data.descriptions import DescribedPile
from capstext.data.units import Example
from capstext.storage.bundle import Bundle
from capstext.storage.rows import RowRule
from capstext.training.checkpoints import UnfinishedRun

Settings = Mapping[str, object]  # by their flat names, and not yet checked


@dataclass(frozen=True, kw_only=True)
class Job:
    """All that shapes the model."""

    corpus: Corpus
    settings: Settings
    dev: Corpus | None = None
    folds: int | None = None
    teacher: Bundle | None = None
    unlabelled: list[Example] = field(default_factory=list)
    pile: DescribedPile | None = None  # with it, the corpus may be empty
    init_model: Bundle | None = None
    resumed: UnfinishedRun | None = None
    rows: RowRule | None = None  # how rows are read, where that has been chosen already

    @property
    def fold_teachers(self) -> Sequence[Bundle]:
        """List the models like `teacher` that held rows out, if this run has trained it."""
        return self.teacher.fold_models if self.teacher else ()

    @property
    def teachers(self) -> list[Bundle]:
        return [self.teacher, *self.fold_teachers] if self.teacher else []

    @property
    def chosen_settings(self) -> tuple[str, ...]:
        return tuple(name for name, value in self.settings.items() if value is not None)


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    device: str = "cpu"
    out: Path | None = None  # checkpoints go beside it
    subfolder: str = ""  # that holds them, if it is not named by the model's title
    deadline: float | None = None  # a `time.time()`
