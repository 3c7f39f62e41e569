"""The largest text, and the most labels, that capstext accepts."""

from capstext.errors import CapstextError

MAX_TEXT_BYTES = 10_000_000
MAX_LABELS = 2000
MAX_JOINT_TAGS = 20_000  # combinations of several columns, which share their weights


def check_size(text: str, where: str) -> None:
    """Refuse a text over the limit. `where` names it, as in "reviews.csv, line 3"."""
    # A character takes at most four bytes, so short texts are never encoded.
    if len(text) * 4 <= MAX_TEXT_BYTES:
        return
    if len(text) > MAX_TEXT_BYTES or len(text.encode(errors="replace")) > MAX_TEXT_BYTES:
        raise CapstextError(
            f"{where}: the text is over the limit of 10 MB. Split it into shorter texts."
        )
