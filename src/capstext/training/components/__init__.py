"""Train the components beside the network. A model lists them in the order given here."""

from capstext.training.components.anchors import train_anchors
from capstext.training.components.context import ComponentTrainer
from capstext.training.components.lemmas.trainer import train_lemmas
from capstext.training.components.novelty.trainer import train_novelty
from capstext.training.components.segmenter.trainer import train_segmenter

# These need no network. They take their part of a time limit first.
BEFORE_THE_NETWORK = (train_segmenter,)
# These are trained anew on the rows of each fit, so that held-out data scores them too.
WITH_EACH_NETWORK: tuple[ComponentTrainer, ...] = (train_lemmas,)
# These are trained once, on all the rows, for the model that is saved.
AFTER_THE_NETWORK: tuple[ComponentTrainer, ...] = (train_novelty, train_anchors)
