"""Whether a model can teach another."""

from capstext.data.labels import label_number
from capstext.errors import CapstextError
from capstext.outputs import output_of
from capstext.storage.manifest import Manifest


def label_places(student: Manifest, teacher: Manifest) -> list[int]:
    """Find where each of the student's labels stands among the teacher's."""
    answer_alike = output_of(teacher).gives_sets == output_of(student).gives_sets
    if teacher.task != student.task or not answer_alike:
        raise CapstextError(
            "The teacher was trained for another task than this data's. Train it on this data."
        )
    try:
        return [label_number(label, teacher.labels) for label in student.labels]
    except CapstextError as error:
        raise CapstextError(f"--teacher: {error} Train it on this data.") from None
