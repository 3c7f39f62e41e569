"""The three ways in which a fit uses pretrained parts. A family's `encoder_use` names its own."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import torch

from capstext.config import Config
from capstext.families.sources import Sources
from capstext.nn.networks import Network
from capstext.nn.transformer import Transformer
from capstext.storage.arrays import Arrays
from capstext.storage.network import TRANSFORMER_PREFIX
from capstext.text.bags import Floats, Integers
from capstext.text.featuriser import Featuriser
from capstext.training.describing.pile import Lesson
from capstext.training.fitting.batches import Batches
from capstext.training.fitting.frozen import fit_linear_votes, standardise, take_lesson
from capstext.training.fitting.state_cache import StateCache
from capstext.training.sharing import shared_encoders

_MAX_KEPT_NUMBERS = 1_000_000_000  # of a transformer's outputs, which then take 2 GB


@dataclass(frozen=True, kw_only=True)
class FitInputs:
    featuriser: Featuriser
    train: Batches
    dev: Batches | None

    @property
    def all_batches(self) -> list[Batches]:
        return [self.train, self.dev] if self.dev else [self.train]


@dataclass(frozen=True)
class PretrainedParts:
    """A table of vectors, or nothing at all. The batches look words up in it themselves."""

    sources: Sources
    states: StateCache | None = None

    @classmethod
    def of(cls, sources: Sources) -> Self:
        return cls(sources)

    def new_transformer(self) -> Transformer | None:
        """Build the part of the network that reads word pieces, if it is to be trained."""
        return None

    def prepare(
        self,
        network: Network,
        inputs: FitInputs,
        config: Config,
        *,
        device: torch.device,
        label_names: list[str],
        is_new: bool,
        lesson: Lesson | None,
    ) -> None:
        """Do what comes before the first gradient step, and put the network on its device."""
        network.to(device)

    def weights_to_save(self) -> Arrays:
        """Return any weights that prediction needs, but that the network does not hold."""
        return {}

    def release(self) -> None:
        if self.states:
            self.states.release()


class FrozenEncoder(PretrainedParts):
    """An encoder that never learns. It reads each text once, for all the fits."""

    @classmethod
    def of(cls, sources: Sources) -> Self:
        new = cls(sources, StateCache(sources))
        shared = shared_encoders.get()
        found = new if shared is None else shared.setdefault(str(sources.name), new)
        assert isinstance(found, cls)
        return found

    def release(self) -> None:
        if shared_encoders.get() is None:  # or else the next model will want the states
            super().release()

    def prepare(
        self,
        network: Network,
        inputs: FitInputs,
        config: Config,
        *,
        device: torch.device,
        label_names: list[str],
        is_new: bool,
        lesson: Lesson | None,
    ) -> None:
        assert self.states
        for batches in inputs.all_batches:
            batches.keep_states(self.states)
        if lesson:
            take_lesson(network, lesson)
        else:
            if is_new:
                standardise(network, inputs.train)
            if network.votes:
                fit_linear_votes(network, inputs.train, label_names, inputs.featuriser, self.states)
        network.to(device)

    def weights_to_save(self) -> Arrays:
        assert self.sources.encoder
        weights = self.sources.encoder.weights
        return {TRANSFORMER_PREFIX + name: weight for name, weight in weights.items()}


class TunedEncoder(PretrainedParts):
    """An encoder that is part of the network, and learns with it unless `freeze_encoder` is set."""

    def new_transformer(self) -> Transformer | None:
        assert self.sources.encoder
        return self.sources.encoder.module()

    def prepare(
        self,
        network: Network,
        inputs: FitInputs,
        config: Config,
        *,
        device: torch.device,
        label_names: list[str],
        is_new: bool,
        lesson: Lesson | None,
    ) -> None:
        network.to(device)
        if config.freeze_encoder:
            assert network.reader
            network.reader.requires_grad_(False)
            for batches in inputs.all_batches:
                _read_once(batches, network.reader, inputs.featuriser)


PRETRAINED_KINDS: Mapping[str, type[PretrainedParts]] = {
    "none": PretrainedParts,
    "frozen": FrozenEncoder,
    "tuned": TunedEncoder,
}


@torch.no_grad()
def _read_once(batches: Batches, transformer: Transformer, featuriser: Featuriser) -> None:
    """Keep the words' states for every epoch, if they fit in memory."""

    def read(pieces: Integers, sizes: Integers) -> Floats:
        return transformer.encode_words(batches.piece_inputs(pieces, sizes)).numpy(force=True)

    assert featuriser.pieces
    if len(batches.examples.windows.ids) * sum(featuriser.pieces.widths) <= _MAX_KEPT_NUMBERS:
        batches.keep_states_by_batch(read)
