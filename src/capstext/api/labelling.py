"""`capstext.audit` and `capstext.curve`, which judge labelled data.

They import the readers and the training code only when called, since prediction needs neither.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Unpack

from capstext.api.reading import ReadingKeywords, options_of
from capstext.api.settings import given_settings
from capstext.data.corpus import Corpus
from capstext.data.entry import Entry
from capstext.data.read_options import ReadOptions
from capstext.data.user_types import Labels, TextData
from capstext.display.notices import shown_if_watched
from capstext.errors import naming_missing_packages
from capstext.runtime.keywords import naming_also

if TYPE_CHECKING:
    from capstext.labelling.audit import Audit


@naming_also(ReadingKeywords.__optional_keys__)
@naming_missing_packages()
def audit(
    data: TextData,
    labels: Labels | None = None,
    *,
    preset: str | None = None,
    seed: int | None = None,
    set: Mapping[str, object] | None = None,
    quiet: bool = False,
    **reading: Unpack[ReadingKeywords],
) -> "Audit":
    """List the examples whose label is probably wrong, worst first.

    Each is judged by a model that was trained without it. With `tag_column="all"` a treebank's
    arcs are judged too, and with "head" they alone.

    Args:
        data: A path, several paths or a table. With `labels`, texts or token lists.
        labels: A label, or a list of labels or tags, for each example.
        preset: The kind of model that judges. By default, the parts that `train` would make.
        seed: The seed of every random choice.
        set: Settings of those models, by name.
        quiet: Show only warnings, and no progress in a notebook or on a terminal.
        **reading: `task`, `text_column`, `feature_column`, `label_column`, `tag_column`,
            `label_separator`, `sheet`, `encoding` and `input_format`, as for `capstext.train`.

    Returns:
        A list whose items have the fields of `capstext audit`, such as `row`, `label` and
        `suggested`, as attributes and as keys. The list also has `conflicts`, for copies with
        different labels, and `pairs`, for labels that look alike. With several targets, each
        item names its `target`.

    Examples:
        >>> import capstext
        >>> texts = [f"{word} film, take {n}" for n in range(30) for word in ("fine", "dull")]
        >>> labels = ["good", "bad"] * 30
        >>> labels[4] = "bad"
        >>> doubts = capstext.audit(texts, labels, preset="fast", set={"vectors": "none"})
        >>> doubts[0].text, doubts[0].suggested
        ('fine film, take 2', 'good')
    """
    from capstext.formats.targets import read_targets
    from capstext.labelling.arc_labels import for_audit
    from capstext.labelling.audit import audit_as_asked
    from capstext.labelling.targets import audit_targets

    settings = given_settings(set, preset=preset, seed=seed)
    with shown_if_watched(quiet=quiet):
        options = options_of(reading)
        if options.other_label_columns:
            return audit_targets(read_targets(data, labels, options, {}), settings)
        return audit_as_asked(_read(data, labels, for_audit(options)), options, settings)


@naming_also(ReadingKeywords.__optional_keys__)
@naming_missing_packages()
def curve(
    data: TextData,
    labels: Labels | None = None,
    *,
    preset: str | None = None,
    seed: int | None = None,
    set: Mapping[str, object] | None = None,
    quiet: bool = False,
    **reading: Unpack[ReadingKeywords],
) -> Entry:
    """Score models on growing parts of the data, to see whether more labels would help.

    Args:
        data: A path, several paths or a table. With `labels`, texts or token lists.
        labels: A label, or a list of labels or tags, for each example.
        preset: The kind of model to score. By default, the one that `train` would save.
        seed: The seed of every random choice.
        set: Settings of those models, by name.
        quiet: Show only warnings, and no progress in a notebook or on a terminal.
        **reading: `task`, `text_column`, `feature_column`, `label_column`, `tag_column`,
            `label_separator`, `sheet`, `encoding` and `input_format`, as for `capstext.train`.

    Returns:
        The fields of `capstext curve`, such as `points` and `advice`, as attributes and as keys.
        With several targets, each has its own, by its name.

    Examples:
        >>> import capstext
        >>> texts = [f"{word} film, take {n}" for n in range(50) for word in ("fine", "dull")]
        >>> labels = ["good", "bad"] * 50
        >>> settings = {"vectors": "none", "epochs": 2}
        >>> found = capstext.curve(texts, labels, preset="fast", set=settings)
        >>> found.metric, found.points[-1].score
        ('accuracy', 1.0)
    """
    from capstext.formats.targets import read_targets
    from capstext.labelling.curve import curve_of
    from capstext.labelling.targets import curves_of

    settings = given_settings(set, preset=preset, seed=seed)
    with shown_if_watched(quiet=quiet):
        options = options_of(reading)
        if options.other_label_columns:
            return curves_of(read_targets(data, labels, options, {}), settings)
        return curve_of(_read(data, labels, options), settings)


def _read(data: TextData, labels: Labels | None, options: ReadOptions) -> Corpus:
    from capstext.formats.labelled import read_corpus

    return read_corpus(data, labels, options=options)
