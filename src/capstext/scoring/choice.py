"""Choose the scorer of a saved network."""

from capstext.scoring.encoder_session import WordEncoder
from capstext.scoring.row_scorer import RowScorer
from capstext.scoring.scorer import Scorer, TagScorer
from capstext.storage.network import SavedNetwork


def scorer_of(saved: SavedNetwork, threads: int, transformer: WordEncoder | None = None) -> Scorer:
    if saved.manifest.rows:
        return RowScorer(saved, threads, transformer)
    kind = TagScorer if saved.manifest.task == "tag" else Scorer
    return kind(saved, threads, transformer)
