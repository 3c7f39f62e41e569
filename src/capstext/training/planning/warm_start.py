"""What `--init` takes over from a saved model."""

import logging
from collections.abc import Mapping
from pathlib import Path

from capstext.config import CHOSEN_AFRESH, FIXED_BY_INIT, Config
from capstext.data.corpus import Corpus
from capstext.data.labels import Label
from capstext.errors import CapstextError
from capstext.families.settings import validated
from capstext.outputs import output_of
from capstext.storage.manifest import Calibration, Manifest
from capstext.text.printable import some_of
from capstext.text.spans import OUTSIDE, spans_of

logger = logging.getLogger(__name__)


def continued_settings(earlier: Config, settings: Mapping[str, object]) -> dict[str, object]:
    """Lay the user's settings over the saved model's, less those that followed its data."""
    chosen = dict(validated(settings))
    kept = earlier.model_dump(exclude=set(CHOSEN_AFRESH))
    for name in settings.keys() & FIXED_BY_INIT:
        if name in ("vectors", "encoder"):
            is_same = _source_name(chosen[name]) == _source_name(kept[name])
        else:
            is_same = chosen[name] == kept[name]
        if not is_same:
            raise CapstextError(
                f"--init keeps the saved model's {name}, {kept[name]}. Leave it out."
            )
    return kept | {name: value for name, value in settings.items() if name not in FIXED_BY_INIT}


def _source_name(source: object) -> str:
    """Cut off a source's folders and any Hub commit, which a model records in its own way."""
    return Path(str(source)).name.partition("@")[0]


def in_terms_of(corpus: Corpus, earlier: Manifest, *, may_fade: bool) -> Corpus:
    """Give the data the model's kind of answer, and check that it shows each of its labels."""
    corpus = output_of(earlier).adopted(corpus)
    counts = corpus.label_counts()
    if new := [label for label in counts if label not in earlier.labels]:
        logger.info("New labels: %s.", some_of(new))
    shown = {_kind_of(label, earlier) for label in counts}
    known = dict.fromkeys(_kind_of(label, earlier) for label in earlier.labels)
    if absent := [kind for kind in known if kind not in shown]:
        if not may_fade:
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
    if earlier.has_row_votes:  # its fields keep their names
        kept |= {"text_columns", "feature_columns"}
    given = draft.columns.model_dump(exclude=kept, exclude_defaults=True)
    columns = earlier.columns.model_copy(update=given)
    return draft.changed(columns=columns, calibration=earlier.calibration)


def allowed_calibration(earlier: Calibration, manifest: Manifest) -> Calibration:
    """Stop favouring rare labels, if the settings of the new `manifest` no longer ask for that."""
    if manifest.may_favour_rare_labels:
        return earlier
    return earlier.model_copy(update={"rarity": 0.0})
