"""How each kind of answer is learned: its targets, its loss, and the calibration of its scores."""

from collections.abc import Mapping

from capstext.outputs import output_of
from capstext.storage.manifest import Manifest
from capstext.training.objectives.objective import Objective
from capstext.training.objectives.sequences import Sequences
from capstext.training.objectives.sigmoids import Sigmoids
from capstext.training.objectives.softmax import Softmax
from capstext.training.objectives.squares import Squares

# An output's `objective` is one of these names.
OBJECTIVES: Mapping[str, type[Objective]] = {
    "softmax": Softmax,
    "sequences": Sequences,
    "sigmoid": Sigmoids,
    "squares": Squares,
}


def objective_of(manifest: Manifest) -> Objective:
    return OBJECTIVES[output_of(manifest).objective](manifest)
