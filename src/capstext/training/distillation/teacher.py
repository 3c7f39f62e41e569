"""A model to learn from."""

from dataclasses import dataclass
from typing import Any

from capstext.data.labels import label_number
from capstext.errors import CapstextError
from capstext.storage.bundle import Bundle
from capstext.storage.manifest import Manifest


@dataclass(frozen=True)
class Teacher:
    bundle: Bundle
    unlabelled: list[Any]  # texts, or token lists

    def columns_for(self, student: Manifest) -> list[int]:
        """Find where each of the student's labels stands among the teacher's."""
        own = self.bundle.manifest
        if (own.task, bool(own.multi_label)) != (student.task, bool(student.multi_label)):
            raise CapstextError(
                "The teacher was trained for another task than this data's. Train it on this data."
            )
        try:
            return [label_number(label, own.labels) for label in student.labels]
        except CapstextError as error:
            raise CapstextError(f"--teacher: {error} Train it on this data.") from None
