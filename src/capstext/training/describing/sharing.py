"""Show how a new model shares the pile out, where there is little or nothing to score it on."""

from dataclasses import replace

import numpy as np

from capstext.data.descriptions import LabelShare
from capstext.inference.pipeline import Pipeline
from capstext.outputs.scores import Scores
from capstext.scoring.encoder_session import WordEncoder
from capstext.storage.bundle import Bundle
from capstext.training.validation import MIN_TRUSTED

_EXAMPLES = 2


def with_shares(model: Bundle, texts: list[str], encoder: WordEncoder | None) -> Bundle:
    """`encoder` has read the texts already."""
    validation = model.manifest.validation
    if not texts or (validation and validation.count >= MIN_TRUSTED):
        return model
    return replace(model, shares=_shares(Pipeline(model, transformer=encoder), texts))


def _shares(pipeline: Pipeline, texts: list[str]) -> tuple[LabelShare, ...]:
    """List the labels, the commonest first."""
    probabilities = pipeline.output.probabilities(Scores.join(pipeline.scorer.score(texts)))
    answers = probabilities.argmax(1)
    surest_first = np.argsort(-probabilities.max(1), kind="stable")
    shares = []
    for number, label in enumerate(pipeline.manifest.labels):
        own = [texts[place] for place in surest_first[answers[surest_first] == number]]
        distinct = list(dict.fromkeys(own))
        # The surest texts would look right under any description, so the middle one is shown too.
        examples = distinct[:: max(len(distinct) // _EXAMPLES, 1)][:_EXAMPLES]
        shares.append(LabelShare(label, len(own), examples))
    return tuple(sorted(shares, key=lambda share: -share.texts))
