"""`capstext augment`."""

from typing import Annotated

import typer

from capstext.cli import options
from capstext.data.read_options import read_options
from capstext.errors import CapstextError
from capstext.families.settings import create_config, gather_settings
from capstext.text.printable import printable


@options.reads_data
def augment(
    data: options.Data,
    word: Annotated[
        list[str] | None, typer.Option(help="Show what may replace this word; repeatable.")
    ] = None,
    count: Annotated[int, typer.Option(min=0, help="How many examples and words to show.")] = 10,
    vectors: options.Vectors = None,
    seed: options.Seed = None,
    config: options.ConfigFile = None,
    settings: options.Settings = None,
    *,
    reading: options.Reading,
) -> None:
    """Preview the replacements that augmentation would make. Nothing is trained or written."""
    from capstext.formats.labelled import read_corpus
    from capstext.training.augmentation.preview import preview

    chosen = gather_settings(config, options.settings_of(settings), vectors=vectors, seed=seed)
    if chosen.get("augment", "none") == "none":
        chosen["augment"] = "neighbours"
    if chosen["augment"] == "wordnet":
        chosen.setdefault("vectors", "none")
    asked = read_options(**reading)
    if asked.other_label_columns:
        raise CapstextError("The preview is of one target's rows. Give --label-column once.")
    corpus = read_corpus(data, options=asked)
    shown = preview(corpus, create_config(corpus.task, chosen), word or [], count)

    print(f"{shown.changed_share:.1%} of the words are replaced. Some copies:")
    for original, copy in shown.examples:
        pairs = zip(original, copy, strict=True)
        words = (old if old == new else f"[{old} -> {new}]" for old, new in pairs)
        print(" ", printable(" ".join(words)))
    print("\nReplacements:")
    for original_word, choices in shown.choices.items():
        listed = ", ".join(choices) or "(protected, or without replacements)"
        print(" ", printable(f"{original_word}: {listed}"))
    print("\nNeighbours can be opposites. --set protected_words=good,bad keeps words as they are.")
