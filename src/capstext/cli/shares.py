"""Print groups of texts with their sizes and examples: a model's labels, or themes."""

from collections.abc import Sequence

from capstext.data.descriptions import LabelShare
from capstext.text.printable import printable
from capstext.writers.terminal import shortened


def shares_text(shares: Sequence[LabelShare], *, is_scored: bool) -> str:
    total = sum(share.texts for share in shares)
    start = "\nThe" if is_scored else "There is nothing to score the model on. The"
    lines = [f"{start} {total:,} unlabelled texts were shared out so:", ""]
    lines += [group_text(str(label), count, total, examples) for label, count, examples in shares]
    return "\n".join(lines)


def group_text(title: str, count: int, total: int, examples: Sequence[str]) -> str:
    heading = f"{count:>6,} {count / total:>6.1%}  {printable(title)}"
    shown = (printable(shortened(" ".join(example.split()))) for example in examples)
    return "\n".join([heading, *(f"{'':17}{example}" for example in shown)])
