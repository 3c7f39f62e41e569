"""What a family of models must say, with the answers that most families share."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple

from capstext.config import Config, Task
from capstext.data.summary import Summary
from capstext.data.units import UNITS
from capstext.errors import CapstextError
from capstext.families.sources import Sources
from capstext.storage.manifest import Runtime
from capstext.text.features import FeatureIndex, spelling
from capstext.text.featuriser import Featuriser

if TYPE_CHECKING:
    from capstext.nn.networks import Network
    from capstext.nn.transformer import Transformer

Defaults = Mapping[str, Any]  # a value or a rule for each setting, applied in order
EncoderUse = Literal["none", "frozen", "tuned"]
WordCounts = list[tuple[str, int]]

FEW_EXAMPLES = 2000
CAPSULE_SETTINGS = "primary_capsules primary_dimensions class_dimensions routing_iterations"
_MAX_SPELLINGS = 70_000  # 18 MB at the default width
_MAX_EXTRA_SPELLINGS = 30_000  # where they only add to the vectors
_WARM_UP = 0.1


class Rule(NamedTuple):
    """A default that follows the data. One without a function is settled by loading."""

    text: str  # for the docs
    value: Callable[[Config, Summary], Any] | None = None


# A treebank's words are what its tagger is for, and its lemmas need them whole.
_MASKING: dict[Task, Rule] = {
    "classify": Rule("true", lambda _, data: True),
    "tag": Rule("true for entities", lambda _, data: data.has_outside_tag),
}


class Architecture(NamedTuple):
    """One value of `arch`. Its parts are named, not imported, so planning needs no torch."""

    encoder: str
    head: str
    uses: str  # the settings that it reads, of those that some architecture does not
    defaults: Defaults = {}


def holdout_rule(usual: float, most: int) -> Rule:
    return Rule(
        f"{usual}; 0.2 under {FEW_EXAMPLES:,} examples; at most {most:,} examples",
        lambda _, data: min(0.2 if data.examples < FEW_EXAMPLES else usual, most / data.examples),
    )


def standard_architectures(capsule_head: str, linear_head: str) -> dict[str, Architecture]:
    """List the networks that every family but the papers' offers."""
    convolutions = "encoders:ConvolutionEncoder"
    return {
        "capsule": Architecture(convolutions, capsule_head, f"dilations {CAPSULE_SETTINGS}"),
        "cnn": Architecture(convolutions, linear_head, "dilations"),
        "lstm": Architecture("encoders:LstmEncoder", linear_head, "lstm_size"),
    }


TEXT_ARCHITECTURES = standard_architectures("heads:TextCapsuleHead", "heads:MaxPoolHead") | {
    "mean": Architecture("encoders:ConvolutionEncoder", "heads:MeanPoolHead", "dilations"),
    "attention": Architecture(
        "encoders:ConvolutionEncoder", "attention:AttentionPoolHead", "dilations"
    ),
}
WORD_ARCHITECTURES = standard_architectures("heads:WordCapsuleHead", "heads:WordLinearHead")


class Family:
    preset: ClassVar[str]
    task: ClassVar[Task]
    architectures: Mapping[str, Architecture]
    defaults: Defaults
    student_defaults: Defaults | None = None  # None if it cannot have a teacher
    own_settings: ClassVar[frozenset[str]]  # those that it reads, of those that some family refuses

    unread_settings = ""  # others that it takes without reading them

    encoder_use: ClassVar[EncoderUse] = "none"  # what it does with a pretrained transformer
    embedder = "embedders:Embedder"
    shares_parts = True  # whether a tagger's head can score joint tags by their parts
    learns_spelling = False  # beside pretrained vectors, unless the user says
    stops_by_loss = False  # early stopping follows the dev loss, not the accuracy
    counts_rows = False  # `batch_size` counts a tagger's words, not its sentences
    # How many fits may run at once, of about 700 MB each, and how many threads one can use.
    processes, threads = 2, 4
    explained_words = 2_000_000  # how many words it reads in a few seconds

    @property
    def measures_novelty(self) -> bool:
        return "novelty_texts" in self.own_settings

    def table(self, chosen: Config) -> Defaults:
        """Return the defaults for the user's choice of architecture."""
        if chosen.arch not in self.architectures:
            names = ", ".join(self.architectures)
            raise CapstextError(f"arch cannot be {chosen.arch!r}. Choose one of {names}.")
        own = {**self.defaults, **self.architectures[chosen.arch].defaults}
        return {"mask_identifiers": _MASKING[self.task], **own}

    def check(self, config: Config) -> None:
        """Refuse settings that do not fit together."""
        if config.two_phase and config.arch != "capsule":
            raise CapstextError("two_phase restarts the routing matrices. It needs --arch capsule.")
        if config.augment == "neighbours" and config.vectors == "none":
            raise CapstextError(
                "augment=neighbours needs pretrained vectors. Name some with --vectors, or set "
                "augment to wordnet or none."
            )

    def resolve(
        self, config: Config, data: Summary, *, student: bool = False, kept: Collection[str] = ()
    ) -> Config:
        """Fill in the defaults that follow the data, except those chosen already or `kept`."""
        chosen = {*config.model_dump(exclude_unset=True, exclude_none=True), *kept}
        table = {**self.table(config), **((student and self.student_defaults) or {})}
        for name, value in table.items():
            if name not in chosen and (not isinstance(value, Rule) or value.value):
                value = value.value(config, data) if isinstance(value, Rule) else value  # type: ignore[misc]
                config = config.model_copy(update={name: value})
        return config

    def load(self, config: Config, words: Counter[str], data: Summary) -> Sources:
        """Load the pretrained parts, with rows for `words`. A run does this once."""
        from capstext.vectors.choice import load_pretrained

        if config.vectors == "none":
            return Sources()
        return Sources(*load_pretrained(config.vectors, words, config.extra_words))

    def runs_natively(self, config: Config) -> bool:
        """Say whether `inference/native_network.py` can run the network in place of its graphs."""
        return False

    def runtime(self, config: Config) -> Runtime:
        return Runtime(word_style=UNITS[self.task].word_style)

    def learn_features(self, config: Config, base: Featuriser, words: WordCounts) -> Featuriser:
        """Index the features that get learned embeddings, keeping any that `base` has."""
        wanted = self.learns_spelling if config.spelling is None else config.spelling
        if base.pretrained and not wanted:
            return base
        is_extra = base.pretrained and not self.learns_spelling
        most = _MAX_EXTRA_SPELLINGS if is_extra else _MAX_SPELLINGS
        index = FeatureIndex.fit(
            spelling, words, most, base.spellings, with_syllables=config.syllables
        )
        return replace(base, spellings=index)

    def head_class(self, config: Config) -> Any:
        return part(self.architectures[config.arch].head)

    def network(
        self,
        config: Config,
        featuriser: Featuriser,
        labels: int,
        transformer: "Transformer | None",
        joint_tags: Sequence[str] = (),
    ) -> "Network":
        """Build a network with new weights. Given `joint_tags`, its head shares their parts."""
        from capstext.nn.networks import Network

        widths = featuriser.pretrained.widths if featuriser.pretrained else ()
        learned = featuriser.spellings or featuriser.forms
        embedder = part(self.embedder)(sum(widths), learned.rows if learned else 0, config)
        encoder = part(self.architectures[config.arch].encoder)(embedder.features, config)
        plain = partial(self.head_class(config), encoder, config=config)
        joint = part("joint_head:JointHead")
        head = joint(plain, encoder.features, joint_tags) if joint_tags else plain(labels)
        votes = part("linear_votes:LinearVotes")(widths, labels) if config.linear_votes else None
        return Network(embedder, encoder, head, transformer, votes)

    def lr_factor(self, config: Config, step: int, steps: int) -> float:
        """Scale the learning rate: it rises for a tenth of the steps, and then falls to zero."""
        done = (step + 0.5) / steps
        return min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))

    def grace_epochs(self, config: Config, rows: int, epochs: int) -> int:
        """Count the first epochs, which use up no patience."""
        return 0


def part(name: str) -> Any:
    """Import a class of capstext.nn, and so torch."""
    return resolve_name(f"capstext.nn.{name}")


def within(value: float, least: int, most: int) -> int:
    return min(max(round(value), least), most)


def steps_per_epoch(config: Config, examples: int) -> int:
    assert config.batch_size
    return -(-examples // config.batch_size)
