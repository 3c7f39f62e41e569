"""The component that knows what a model's descriptions and labelled rows are about.

Such a model also learned from unlabelled texts, so none of their themes is novel to it, though no
label may cover it. `suggest` and `themes` ask this instead. It does nothing in a prediction.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from capstext.components.component import Component
from capstext.components.labeller import Labeller
from capstext.scoring.text_vectors import unit_parts
from capstext.storage.arrays import Arrays, packed, unpacked
from capstext.storage.component_files import ComponentFiles
from capstext.text.bags import Floats

NAME = "anchors"
_FILE = "anchors.safetensors"


@dataclass(frozen=True)
class Anchors(Component):
    labels: Floats  # [labels, dimensions], each a unit vector from the centre
    centre: Floats  # [dimensions], of the training texts' vectors
    widths: Sequence[int]  # of the vectors' parts

    def directions(self, vectors: Floats) -> Floats:
        """Turn `text_vectors` into unit vectors that can be compared with the labels'."""
        return unit_parts(vectors - self.centre, self.widths)


def save(anchors: Anchors) -> ComponentFiles:
    arrays: Arrays = {
        "labels": anchors.labels.astype(np.float16),
        "centre": anchors.centre,
        "widths": np.array(anchors.widths),
    }
    return ComponentFiles(NAME, {_FILE: packed(arrays)})


def load(saved: ComponentFiles, labeller: Labeller) -> Anchors:
    arrays = unpacked(saved.files[_FILE])
    return Anchors(arrays["labels"].astype(np.float32), arrays["centre"], arrays["widths"].tolist())
