"""The kinds of answer that a model can give. Each owns its decoding, its fields and its scores."""

from capstext.data.corpus import Corpus
from capstext.outputs.joint_tags import JointTags
from capstext.outputs.label_set import LabelSet
from capstext.outputs.lemmas import Lemmas
from capstext.outputs.output import Output
from capstext.outputs.spans import Spans
from capstext.outputs.tags import Tags
from capstext.storage.bundle import Bundle
from capstext.storage.manifest import Manifest

# The specific come before the general, as training takes the first that claims the data.
OUTPUTS: tuple[type[Output], ...] = (Lemmas, Spans, JointTags, Tags, LabelSet, Output)


def output_of(manifest: Manifest, bundle: Bundle | None = None) -> Output:
    """Return a model's output. Only with its `bundle` can that complete answers, as by lemmas."""
    return {kind.name: kind for kind in OUTPUTS}[manifest.output](manifest, bundle)


def with_output(draft: Manifest, corpus: Corpus, earlier: Manifest | None) -> Manifest:
    """Complete a new model's manifest with the kind of answer that its corpus holds."""
    claims = ((k, k.claim(draft, corpus, earlier)) for k in OUTPUTS if k.task == corpus.task)
    kind, entries = next(claim for claim in claims if claim[1] is not None)
    return draft.model_copy(update={"output": kind.name, **(entries or {})})
