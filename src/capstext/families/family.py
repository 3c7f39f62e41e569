"""What a family of models must say, with the answers that most families share."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pkgutil import resolve_name
from typing import TYPE_CHECKING, ClassVar, Literal

from capstext.config import Config, Task
from capstext.config.group import Groups, names_in
from capstext.config.novelty import NoveltySettings
from capstext.data.summary import Summary
from capstext.data.units import UNITS
from capstext.errors import CapstextError, nearest_name
from capstext.families.architectures import Architecture
from capstext.families.defaults import DataDefault, Defaults, LateDefault
from capstext.families.sources import Sources
from capstext.storage.manifest import Runtime
from capstext.text.feature_names import spelling
from capstext.text.features import FeatureIndex
from capstext.text.featuriser import Featuriser

if TYPE_CHECKING:
    from capstext.nn.networks import Network
    from capstext.nn.parts import Head
    from capstext.nn.transformer import Transformer

EncoderUse = Literal["none", "frozen", "tuned"]
WordCounts = list[tuple[str, int]]

_MAX_SPELLINGS = 70_000  # 18 MB at the default width
_MAX_EXTRA_SPELLINGS = 30_000  # where they only add to the vectors
_WARM_UP_SHARE = 0.1

# A tagger of anything but entities is there to tag each word as it is written.
_MASK_IDENTIFIERS: dict[Task, DataDefault] = {
    "classify": DataDefault("true", lambda _, data: True),
    "tag": DataDefault("true for entities", lambda _, data: data.has_outside_tag),
}


class Family:
    """How one preset makes a model for one task."""

    preset: ClassVar[str]
    task: ClassVar[Task]

    # Its settings. A group that any family lists is refused by the families that do not list it.
    setting_groups: ClassVar[Groups]
    unread_settings: ClassVar[frozenset[str]] = frozenset()  # accepted, with a warning
    defaults: Defaults
    student_defaults: Defaults | None = None  # None if it cannot have a teacher

    # Its network.
    architectures: Mapping[str, Architecture]
    embedder = "embedders:Embedder"  # MODULE:CLASS, within capstext.nn
    encoder_use: ClassVar[EncoderUse] = "none"  # what it does with a pretrained transformer
    shares_parts = True  # whether a tagger's head can score joint tags by their parts
    tags_with_parser = False  # whether a parser's scores for the tags are added to its own
    learns_spelling = False  # beside pretrained vectors, unless the user says

    # Its training, and what it costs.
    stops_by_loss = False  # early stopping follows the dev loss, not the accuracy
    batch_size_counts_words = False  # for a tagger, in place of sentences
    processes = 2  # how many fits may run at once, of about 700 MB each
    threads = 4  # how many one fit can use
    explained_words = 2_000_000  # how many words it reads in a few seconds

    @property
    def own_settings(self) -> frozenset[str]:
        """Name the settings that it reads, of those that some family refuses."""
        return names_in(*self.setting_groups)

    @property
    def measures_novelty(self) -> bool:
        return NoveltySettings in self.setting_groups

    def defaults_for(self, chosen: Config) -> Defaults:
        """Return the defaults for the user's choice of architecture."""
        if chosen.arch not in self.architectures:
            names = ", ".join(self.architectures)
            suggestion = nearest_name(chosen.arch, self.architectures)
            raise CapstextError(
                f"arch cannot be {chosen.arch!r}.{suggestion} Choose one of {names}."
            )
        return {
            "mask_identifiers": _MASK_IDENTIFIERS[self.task],
            **self.defaults,
            **self.architectures[chosen.arch].defaults,
        }

    def check(self, config: Config) -> None:
        """Refuse settings that do not fit together."""
        if config.two_phase and config.arch != "capsule":
            raise CapstextError("two_phase restarts the routing matrices. It needs --arch capsule.")
        if config.augment == "neighbours" and config.vectors == "none":
            raise CapstextError(
                "augment=neighbours needs pretrained vectors. Name some with --vectors, or set "
                "augment to wordnet or none."
            )

    def check_size(self, data: Summary) -> None:
        """Refuse more data than this family can learn from."""

    def resolve(
        self, config: Config, data: Summary, *, student: bool = False, kept: Collection[str] = ()
    ) -> Config:
        """Fill in the defaults that follow the data, except those chosen already or `kept`."""
        chosen = {*config.model_dump(exclude_unset=True, exclude_none=True), *kept}
        table = self.defaults_for(config)
        if student and self.student_defaults:
            table = {**table, **self.student_defaults}
        for name, default in table.items():
            if name in chosen or isinstance(default, LateDefault):
                continue
            value = default.compute(config, data) if isinstance(default, DataDefault) else default
            config = config.model_copy(update={name: value})
        return config

    def load(self, config: Config, words: Counter[str], data: Summary) -> Sources:
        """Load the pretrained parts, with rows for `words`. A run does this once."""
        from capstext.vectors.choice import load_pretrained

        if config.vectors == "none":
            return Sources()
        pretrained, name = load_pretrained(config.vectors, words, config.extra_words)
        return Sources(pretrained, name)

    def runs_natively(self, config: Config) -> bool:
        """Say whether `scoring/native_network.py` can run the network in place of its graphs."""
        return False

    def runtime(self, config: Config) -> Runtime:
        return Runtime(word_style=UNITS[self.task].word_style)

    def learn_features(self, config: Config, base: Featuriser, words: WordCounts) -> Featuriser:
        """Index the features that get learned embeddings, keeping any that `base` has."""
        most_features = _MAX_SPELLINGS
        if base.pretrained:
            is_wanted = self.learns_spelling if config.spelling is None else config.spelling
            if not is_wanted:
                return base
            if not self.learns_spelling:
                most_features = _MAX_EXTRA_SPELLINGS
        index = FeatureIndex.fit(
            spelling, words, most_features, base.spellings, with_syllables=config.syllables
        )
        return replace(base, spellings=index)

    def head_class(self, config: Config) -> "type[Head]":
        return self.architectures[config.arch].head_class()

    def network(
        self,
        config: Config,
        featuriser: Featuriser,
        labels: int,
        transformer: "Transformer | None",
        joint_tags: Sequence[str] = (),
    ) -> "Network":
        """Build a network with new weights. Given `joint_tags`, its head shares their parts."""
        from capstext.nn.joint_head import JointHead
        from capstext.nn.linear_votes import LinearVotes
        from capstext.nn.networks import Network

        vector_widths = featuriser.pretrained.widths if featuriser.pretrained else ()
        learned_features = featuriser.spellings or featuriser.forms
        learned_rows = learned_features.rows if learned_features else 0
        embedder_class = resolve_name(f"capstext.nn.{self.embedder}")
        embedder = embedder_class(sum(vector_widths), learned_rows, config)

        encoder_class = self.architectures[config.arch].encoder_class()
        encoder = encoder_class(embedder.features, config)

        head_for_labels = partial(self.head_class(config), encoder, config=config)
        head: Head
        if joint_tags:
            head = JointHead(head_for_labels, encoder.features, joint_tags)
        else:
            head = head_for_labels(labels)

        votes = None
        if config.linear_votes:
            votes = LinearVotes(vector_widths, labels, aligned=config.aligned_votes)
        return Network(embedder, encoder, head, transformer, votes)

    def lr_factor(self, config: Config, step: int, steps: int) -> float:
        """Scale the learning rate: it rises for a tenth of the steps, and then falls to zero."""
        done = (step + 0.5) / steps
        return min(done / _WARM_UP_SHARE, (1 - done) / (1 - _WARM_UP_SHARE))

    def grace_epochs(self, config: Config, rows: int, epochs: int) -> int:
        """Count the first epochs, which use up no patience."""
        return 0
