"""What `--init` takes over from a saved model."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from capstext.config import Config
from capstext.data.corpus import Corpus
from capstext.data.labels import Label
from capstext.errors import CapstextError
from capstext.families.settings import validated
from capstext.outputs import output_of
from capstext.storage.manifest import Manifest
from capstext.text.printable import some_of
from capstext.text.spans import OUTSIDE, spans_of

logger = logging.getLogger(__name__)

# These shape the weights, so neither the user nor a default may change them.
FIXED_BY_INIT = {
    *("preset", "arch", "vectors", "encoder", "spelling", "ngram_votes", "learn_vectors"),
    *("width", "dilations", "lstm_size", "kernel_widths", "branches", "branch_capsules", "depth"),
    *("primary_capsules", "primary_dimensions", "primary_width", "class_dimensions"),
    *("max_length", "window", "linear_votes"),
}
_CHOSEN_AFRESH = {
    *("epochs", "batch_size", "holdout", "refit", "two_phase", "compile"),
    *("wordnet", "teacher_copies", "scored_examples", "fade_labels", "mask_identifiers"),
}


def continued_settings(earlier: Config, settings: Mapping[str, Any]) -> dict[str, Any]:
    """Lay the user's settings over the saved model's, less those that followed its data."""
    chosen, kept = dict(validated(settings)), earlier.model_dump(exclude=_CHOSEN_AFRESH)
    for name in settings.keys() & FIXED_BY_INIT:
        pair = chosen[name], kept[name]
        # A model records a source by its last name, and a Hub model with its commit.
        if name in ("vectors", "encoder"):
            pair = Path(str(pair[0])).name.split("@")[0], Path(str(pair[1])).name.split("@")[0]
        if pair[0] != pair[1]:
            raise CapstextError(
                f"--init keeps the saved model's {name}, {kept[name]}. Leave it out."
            )
    return kept | {name: value for name, value in settings.items() if name not in FIXED_BY_INIT}


def in_terms_of(corpus: Corpus, earlier: Manifest, config: Config) -> Corpus:
    """Give the data the model's kind of answer, and check that it shows each of its labels."""
    corpus = output_of(earlier).adopted(corpus)
    counts = corpus.label_counts()
    if new := [label for label in counts if label not in earlier.labels]:
        logger.info("New labels: %s.", some_of(new))
    shown = {_kind_of(label, earlier) for label in counts}
    known = dict.fromkeys(_kind_of(label, earlier) for label in earlier.labels)
    if absent := [kind for kind in known if kind not in shown]:
        if not config.fade_labels:
            raise CapstextError(
                f"The data has no example of {some_of(absent)}, which the --init model would give "
                "less and less. Include some of their old examples, or allow that with "
                "--set fade_labels=true."
            )
        logger.info("The data has no example of %s, so these will fade.", some_of(absent))
    return corpus


def _kind_of(label: Label, model: Manifest) -> Label:
    """Reduce a tag to its entity's type, or to its first column: no sample shows every variant."""
    if model.scheme:
        return next((span.label for span in spans_of([str(label)])), OUTSIDE)
    if model.columns.joint_names:
        return str(label).partition(" ")[0]
    return label


def inherited(draft: Manifest, earlier: Manifest) -> Manifest:
    """Keep what new data may not show: which columns the tags belong in, and the calibration."""
    kept = {"tag_column", "more_tag_columns"}
    given = draft.columns.model_dump(exclude=kept, exclude_defaults=True)
    columns = earlier.columns.model_copy(update=given)
    # The weights were learned from the pieces as the encoder was given them then.
    reading = {"tokenises_whole_text": earlier.runtime.tokenises_whole_text}
    runtime = draft.runtime.model_copy(update=reading)
    return draft.model_copy(
        update={"columns": columns, "calibration": earlier.calibration, "runtime": runtime}
    )
