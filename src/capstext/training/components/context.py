"""What a component's trainer is given."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from capstext.data.corpus import Corpus
from capstext.families.family import Family
from capstext.scoring.encoder_session import WordEncoder
from capstext.storage.bundle import Bundle
from capstext.storage.component_files import ComponentFiles
from capstext.storage.network import SavedNetwork
from capstext.training.describing.pile import EncodedPile


@dataclass(frozen=True, kw_only=True)
class ComponentContext:
    corpus: Corpus
    network: SavedNetwork  # its manifest has the settings
    family: Family
    states: WordEncoder | None  # a frozen encoder, which has read the corpus already
    earlier: Bundle | None  # the model that training continues from
    pile: EncodedPile | None = None  # the unlabelled texts, if the labels were described

    def earlier_files(self, name: str) -> ComponentFiles | None:
        return self.earlier.component(name) if self.earlier else None


# It returns None if the data or the settings give its component nothing to do.
ComponentTrainer = Callable[[ComponentContext], ComponentFiles | None]


def train_each(
    trainers: Iterable[ComponentTrainer], context: ComponentContext
) -> list[ComponentFiles]:
    trained = (train(context) for train in trainers)
    return [component for component in trained if component]
