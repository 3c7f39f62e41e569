"""Record where each label's description and rows lie among a model's text vectors."""

import torch
from torch.nn.functional import normalize

from capstext.components import anchors
from capstext.storage.component_files import ComponentFiles
from capstext.training.components.context import ComponentContext
from capstext.training.describing.self_training import ROW_WEIGHT


def train_anchors(context: ComponentContext) -> ComponentFiles | None:
    pile = context.pile
    if pile is None:
        return None
    targets = pile.targets_of(context.corpus)
    row_means = pile.means_of(context.corpus.texts())
    described = pile.unit_parts(pile.described_means(row_means, targets))
    rows = pile.unit_parts(row_means)
    centre = torch.cat([rows, pile.unit_parts(pile.means)]).mean(0)
    of_rows = targets.T @ pile.unit_parts(rows - centre)
    labels = normalize(pile.unit_parts(described - described.mean(0)) + ROW_WEIGHT * of_rows)
    return anchors.save(anchors.Anchors(labels.numpy(), centre.numpy(), pile.widths))
