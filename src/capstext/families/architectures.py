"""The networks that `--arch` chooses between.

Their layers are named and not imported, so that a run can be planned without torch.
"""

from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from capstext.config.group import names_in
from capstext.config.network import CapsuleSettings, ConvolutionSettings, LstmSettings
from capstext.families.defaults import Defaults

if TYPE_CHECKING:
    from capstext.nn.parts import Encoder, Head


@dataclass(frozen=True, kw_only=True)
class Architecture:
    """One value of `arch`."""

    encoder: str  # MODULE:CLASS, within capstext.nn
    head: str
    settings: frozenset[str]  # those that it reads, of those that some architecture does not
    defaults: Defaults = field(default_factory=dict)

    def encoder_class(self) -> "type[Encoder]":
        encoder: type[Encoder] = resolve_name(f"capstext.nn.{self.encoder}")
        return encoder

    def head_class(self) -> "type[Head]":
        head: type[Head] = resolve_name(f"capstext.nn.{self.head}")
        return head


def _convolutions_under(head: str) -> Architecture:
    return Architecture(
        encoder="encoders:ConvolutionEncoder", head=head, settings=names_in(ConvolutionSettings)
    )


def _standard_architectures(capsule_head: str, linear_head: str) -> dict[str, Architecture]:
    """List the networks that every family but the papers' offers, for both tasks."""
    return {
        "capsule": Architecture(
            encoder="encoders:ConvolutionEncoder",
            head=capsule_head,
            settings=names_in(ConvolutionSettings, CapsuleSettings),
        ),
        "cnn": _convolutions_under(linear_head),
        "lstm": Architecture(
            encoder="encoders:LstmEncoder", head=linear_head, settings=names_in(LstmSettings)
        ),
    }


TEXT_ARCHITECTURES = {
    **_standard_architectures("heads:TextCapsuleHead", "heads:MaxPoolHead"),
    "mean": _convolutions_under("heads:MeanPoolHead"),
    "attention": _convolutions_under("attention:AttentionPoolHead"),
}
WORD_ARCHITECTURES = _standard_architectures("heads:WordCapsuleHead", "heads:WordLinearHead")
