"""What all the fits of a run share. It is sent to any other process that runs one."""

from collections.abc import Callable
from dataclasses import dataclass

import torch

from capstext.families.family import Family
from capstext.nn.networks import Network
from capstext.storage.bundle import Bundle
from capstext.storage.manifest import Manifest
from capstext.training.checkpoints import Checkpoints
from capstext.training.describing.pile import EncodedPile
from capstext.training.fitting.pretrained import PretrainedParts


@dataclass(frozen=True, kw_only=True)
class FitContext:
    manifest: Manifest
    family: Family
    pretrained: PretrainedParts
    device: torch.device
    init_model: Bundle | None
    checkpoints: Checkpoints | None
    label_names: list[str]  # in words, or empty for a label that is only a code
    title: str  # it goes before each fit's name
    pile: EncodedPile | None = None
    after_epoch: Callable[[Network], None] | None = None
