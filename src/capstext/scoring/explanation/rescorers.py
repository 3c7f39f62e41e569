"""Let occlusion change the words of a model of several parts, which each number them their way."""

from itertools import pairwise

import numpy as np

from capstext.data.units import by_sentence
from capstext.outputs.scores import Scores
from capstext.scoring.cascade import Cascade
from capstext.scoring.explanation.sources import PlacedWords
from capstext.scoring.word_cache import Tables
from capstext.text.bags import Bags
from capstext.text.stages import stage_logits

_UNSEEN = "unseen"


class TextRescorer:
    """Numbers words by their places, and spells out again whatever is left of a text."""

    def __init__(self, stage: Cascade, texts: list[str], words: PlacedWords) -> None:
        joined = " ".join(texts)
        self._stage = stage
        self._words = [
            joined[start:end] for start, end in zip(words.starts, words.ends, strict=True)
        ]
        self._is_glued = np.append(False, words.starts[1:] == words.ends[:-1])
        sizes = np.bincount(words.owners, minlength=len(texts))
        self.numbered = Bags.of(np.arange(len(self._words)), sizes)

    def score_numbered(self, numbered: Bags, tables: Tables) -> Scores:
        texts = map(self._spelled, by_sentence(numbered.ids.tolist(), numbered.sizes))
        return Scores.join(self._stage.score(texts))

    def _spelled(self, numbers: list[int]) -> str:
        text = ""
        for before, number in pairwise([-1, *numbers]):
            is_glued = self._is_glued[number] and before == number - 1
            text += self._words[number] if is_glued else " " + self._words[number]
        return text


class SentenceRescorer:
    """Gives each word of each sentence its own row in the tables of every part."""

    def __init__(self, stage: Cascade) -> None:
        self._stage = stage

    def look_up(self, sentences: list[list[str]]) -> tuple[Bags, Tables]:
        unseen = self._stage.unseen(sentences)
        tables: Tables = {_UNSEEN: np.append(False, [] if unseen is None else unseen).astype(bool)}
        for number, part in enumerate(self._stage.parts):
            numbered, own_tables = part.scorer.look_up(sentences)
            rows = np.append(0, numbered.ids)  # row 0 is padding
            tables |= {f"{number}.{name}": table[rows] for name, table in own_tables.items()}
        return Bags.of(np.arange(1, len(rows)), numbered.sizes), tables

    def blank_word(self) -> Tables:
        tables: Tables = {_UNSEEN: np.array([True])}
        for number, part in enumerate(self._stage.parts):
            tables |= {f"{number}.{name}": row for name, row in part.scorer.blank_word().items()}
        return tables

    def score_numbered(self, numbered: Bags, tables: Tables) -> Scores:
        of_parts = []
        for number, part in enumerate(self._stage.parts):
            prefix = f"{number}."
            own_tables = {
                name.removeprefix(prefix): table
                for name, table in tables.items()
                if name.startswith(prefix)
            }
            of_parts.append(part.output.logits(part.scorer.score_numbered(numbered, own_tables)))
        stage, unseen = self._stage.stages[-1], tables[_UNSEEN][numbered.ids]
        logits = stage_logits(stage, of_parts, unseen, self._stage.log_frequencies)
        return Scores(logits, None, numbered.sizes)
