"""The component that splits raw text as the training data was split.

It runs while text is read, before there is any batch. A tagger without one splits by rules.
"""

from capstext.components.component import Component
from capstext.components.kit import KitPart
from capstext.components.labeller import Labeller
from capstext.components.segmenter.files import exported_divisions, read
from capstext.storage.component_files import ComponentFiles
from capstext.text.segmenter import Segmenter

KIT_PART = KitPart(module="divisions", tables=exported_divisions)


def load(saved: ComponentFiles, labeller: Labeller) -> "LearnedSegmenter":
    return LearnedSegmenter(read(saved, labeller.known_words))


class LearnedSegmenter(Component):
    def __init__(self, segmenter: Segmenter) -> None:
        self.segmenter = segmenter
