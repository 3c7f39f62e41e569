"""What the rules of `text/stages.py` take from a model's kind of answer."""

from capstext.outputs import output_of
from capstext.outputs.output import Output
from capstext.storage.manifest import Manifest
from capstext.text.bags import Floats, Integers
from capstext.text.stages import Marks, doubts_from


def part_output(manifest: Manifest) -> Output:
    """Return what calibrates one part's scores. Labels' weights count once, after the parts."""
    return output_of(manifest.changed(label_weights=()))


def doubts_of(output: Output, logits: Floats, sizes: Integers, unseen: Marks | None) -> Floats:
    """Count the mistakes that each input's answer at a stage may hold, [inputs]."""
    errors = output.expected_errors(output.activate(logits.copy()), sizes)
    return doubts_from(errors, sizes, unseen)
