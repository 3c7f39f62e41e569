"""Which options of a request suit a model."""

from capstext.inference.pipeline import Pipeline


def options_of(model: Pipeline) -> list[str]:
    """Name the optional fields of requests that this model heeds."""
    is_tagger = model.unit.task == "tag"
    has_labels = model.output.users_task != "regress"
    is_taken = {
        "effort": model.bundle.has_efforts,  # one part takes it, but ignores it
        "top_k": has_labels and not is_tagger,
        "min_confidence": has_labels,
        "max_novelty": model.novelty is not None,
        "against": has_labels,
        "token": is_tagger,
        "target": bool(model.targets),
    }
    return [name for name in is_taken if is_taken[name]]
