"""How many word pieces the encoders may read."""

import time
from collections.abc import Sequence
from functools import partial

import torch

from capstext.data.corpus import Corpus
from capstext.families.few_shot import MAX_WORDS
from capstext.families.sources import Sources
from capstext.scoring.text_vectors import Words
from capstext.text.featuriser import Featuriser
from capstext.text.pieces import EncoderPieces
from capstext.training.blending.sample import PieceCounter
from capstext.training.fitting.pretrained import PretrainedParts

# It is a count and not a time, so that the same seed gives the same model on any machine. The
# default encoders take under three minutes for it on two cores, and a tagger's under five.
USUAL_PIECES = 210_000
_USUAL_WEIGHTS = 125_000_000  # those of the default encoders together; larger ones read less

_COST_POWER = 0.8  # a small encoder spends more of its time outside its products

_READING_SHARE = 0.4  # of the cores' time within a limit; the networks need the rest
_MIN_PIECES = 3000
MOST_PIECES = MAX_WORDS  # however long the time limit is
_TIMED_TEXTS = 20
_TIMED_CHARACTERS = 200
_CHARACTERS_PER_PIECE = 16  # no ordinary text has more, so a longer one need not be tokenised


def cost_of(sources: Sources) -> float:
    """Say how long a part takes for a text, in a unit that is the same on every machine."""
    return float(_weights_in(sources) ** _COST_POWER)


def _weights_in(sources: Sources) -> int:
    return sum(each.size for each in sources.encoder.weights.values()) if sources.encoder else 0


def piece_counter(sources: Sources) -> PieceCounter:
    assert isinstance(sources.pretrained, EncoderPieces)
    return partial(_pieces_in, sources.pretrained)


def _pieces_in(pieces: EncoderPieces, text: str) -> int:
    if len(text) > _CHARACTERS_PER_PIECE * MAX_WORDS:
        return MAX_WORDS + 1
    text = text.encode(errors="replace").decode()  # the tokeniser refuses a lone surrogate
    # An encoder gives a place to each word, even to one that its tokeniser drops.
    return max(
        len(pieces.lookup.tokenizer.encode(text, add_special_tokens=True)), len(text.split())
    )


def piece_budget(
    encoders: Sequence[PretrainedParts], corpus: Corpus, deadline: float | None
) -> float:
    """Return the usual count, or with a deadline as many as this machine reads in good time."""
    if deadline is None:
        weights = sum(_weights_in(encoder.sources) for encoder in encoders)
        return USUAL_PIECES * min(_USUAL_WEIGHTS / weights, 1)
    spaced = corpus.select(range(0, len(corpus), 1 + len(corpus) // _TIMED_TEXTS))
    texts = ["a", *(text[:_TIMED_CHARACTERS] for text in spaced.texts())]  # all may be blank
    seconds = sum(_seconds_per_piece(encoder, texts) for encoder in encoders)
    core_seconds = _READING_SHARE * (deadline - time.time()) * torch.get_num_threads()
    return min(max(core_seconds / max(seconds, 1e-9), _MIN_PIECES), MOST_PIECES)


def _seconds_per_piece(encoder: PretrainedParts, texts: list[str]) -> float:
    """Time one core."""
    assert encoder.states
    featuriser = Featuriser("words", encoder.sources.pretrained, tokenises_whole_text=True)
    words = Words.of(map(str.split, texts), featuriser)
    words.states(featuriser, encoder.states)
    seconds = encoder.states.seconds_per_word * len(words.texts.ids)
    return seconds / sum(map(piece_counter(encoder.sources), texts))
