"""The kinds of answer that a model can give. Each owns its decoding, its fields and its scores."""

from capstext.data.corpus import Corpus
from capstext.outputs.joint_tags import JointTags
from capstext.outputs.label_set import LabelSet
from capstext.outputs.number import Number
from capstext.outputs.output import Output
from capstext.outputs.spans import Spans
from capstext.outputs.tags import Tags
from capstext.storage.manifest import Manifest

# The specific come before the general, as training takes the first that suits the data.
OUTPUTS: tuple[type[Output], ...] = (JointTags, Spans, Tags, Number, LabelSet, Output)


def output_of(manifest: Manifest) -> Output:
    kinds = {kind.name: kind for kind in OUTPUTS}
    return kinds[manifest.output](manifest)


def with_output(draft: Manifest, corpus: Corpus, earlier: Manifest | None) -> Manifest:
    """Complete a new model's manifest with the kind of answer that its corpus holds."""
    for kind in OUTPUTS:
        if kind.task == corpus.task:
            entries = kind.manifest_entries(draft, corpus, earlier)
            if entries is not None:
                return draft.changed(output=kind.name, **entries)
    raise AssertionError("each task's most general output suits any corpus")
