"""`capstext.load`."""

from capstext.config.effort import DEFAULT_EFFORT, Effort
from capstext.data.user_types import FilePath
from capstext.data.values import plain
from capstext.errors import CapstextError
from capstext.inference.model import Model
from capstext.inference.pipeline import Pipeline
from capstext.runtime.keywords import naming_keywords


@naming_keywords
def load(folder: FilePath, *, threads: int = 1, effort: Effort = DEFAULT_EFFORT) -> Model:
    """Open a saved model.

    Args:
        folder: The model's folder, or "hf:OWNER/NAME" for one on the Hugging Face Hub.
        threads: How many threads each call to the model may use.
        effort: For a model of several parts. "quick" uses the small network alone, and loads no
            encoder. "best" has every part read every text. "balanced" passes on only the texts
            that the cheaper parts are unsure of.

    Returns:
        The model.

    Examples:
        >>> import capstext
        >>> model = capstext.load("messages", threads=2)
        >>> model.predict(["I forgot my password"])
        ['account']
    """
    thread_count = plain(threads)
    if not isinstance(thread_count, int) or thread_count < 1:
        raise CapstextError(f"threads must be 1 or more, not {thread_count!r}.")
    return Model(Pipeline.open(folder, thread_count, effort))
