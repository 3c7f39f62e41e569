"""Say in words why a label is doubted."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import cached_property

import numpy as np

from capstext.data.labels import Answer, members
from capstext.labelling.auditing.evidence import Question
from capstext.labelling.auditing.noise import Marks
from capstext.labelling.auditing.rows import AuditedRows
from capstext.text.printable import some_of
from capstext.text.words import known_form

_NAMED_TAGS = 3


class Reasons:
    """Each method takes a row, and the marks of the answer that is suggested for it, [labels]."""

    def __init__(self, rows: AuditedRows) -> None:
        self._rows = rows

    def question(self, row: int, suggested: Marks) -> Question:
        """Set the likeliest label to add against the least likely to drop, or the nearest such."""
        rows = self._rows
        given, logits = rows.given[row], rows.logits[row]
        # lexsort's last key counts most, and the best comes last.
        label = np.lexsort((logits, suggested, suggested & ~given))[-1]
        rivals = np.lexsort((-logits, ~suggested, given & ~suggested))
        rival = rivals[-1] if rivals[-1] != label else rivals[0]
        return Question(rows.examples[row], rows.tokens[row], label=int(label), rival=int(rival))

    def reason(self, row: int, suggested: Marks, words: list[str], copy: int | None) -> str:
        """Take the `words` that answer the question, and the row of any copy that disagrees."""
        sentences = []
        if copy is not None:
            sentences.append(self._about_copy(copy))
        sentences.append(self._about_words(row, suggested, words))
        if other_uses := self._about_other_uses(row):
            sentences.append(other_uses)
        return " ".join(sentences)

    def _about_copy(self, copy: int) -> str:
        place = self._rows.place(copy)
        file = f" of {place.file}" if "file" in place else ""
        where = f"{self._rows.corpus.place_name} {place.row}{file}"
        answer = some_of(members(self._rows.answers[copy])) or "no label"
        return f"Its copy in {where} has {answer}."

    def _about_words(self, row: int, suggested: Marks, words: list[str]) -> str:
        given = self._rows.given[row]
        added = self._listed(suggested & ~given)
        dropped = self._listed(given & ~suggested)
        subject = ", ".join(f"“{word}”" for word in words) or "The text as a whole"
        verb = "point" if len(words) > 1 else "points"
        if added and dropped:
            return f"{subject} {verb} to {added}, not {dropped}."
        if added:
            return f"{subject} {verb} to {added} too."
        reason = f"Little in the text speaks for {dropped}."
        if words and suggested.any():
            kept = self._rows.labels[self.question(row, suggested).label]
            reason += f" {subject} {verb} to {kept}."
        return reason

    def _about_other_uses(self, row: int) -> str | None:
        word = self._rows.word(row)
        if word is None:
            return None
        others = self._tag_counts[known_form(word)] - Counter([self._rows.answers[row]])
        if not others:
            return None
        tags = ", ".join(f"{tag} ({count})" for tag, count in others.most_common(_NAMED_TAGS))
        return f"Elsewhere “{word}” is {tags}."

    def _listed(self, marks: Marks) -> str:
        return ", ".join(map(str, self._rows.labels_in(marks)))

    @cached_property
    def _tag_counts(self) -> Mapping[str, Counter[Answer]]:
        """Count each word's tags."""
        counts: dict[str, Counter[Answer]] = defaultdict(Counter)
        for row, tag in enumerate(self._rows.answers):
            counts[known_form(self._rows.word(row) or "")][tag] += 1
        return counts
