"""What an export says of one network, besides its graph. The kit's README names each entry."""

from capstext.outputs import output_of
from capstext.outputs.output import Output
from capstext.storage.network import SavedNetwork
from capstext.text import words


def network_settings(network: SavedNetwork) -> dict[str, object]:
    manifest = network.manifest
    window_pieces = network.arrays.get("pretrained.longest")
    return {
        "task": manifest.task,
        "preset": manifest.config.preset,
        "word_style": manifest.runtime.word_style,
        "invisible_pattern": words.INVISIBLE.pattern,
        "replaced_characters": {chr(old): chr(new) for old, new in words.PLAIN_SIGNS.items()},
        "word_pattern": words.WORD.pattern,
        "unspaced_pattern": words.UNSPACED,
        "longest_word": words.LONGEST_WORD,
        "max_length": manifest.config.max_length,
        "window_words": manifest.runtime.window_words,
        "reach": manifest.runtime.reach,
        "window_pieces": None if window_pieces is None else window_pieces.item(),
        "tokenises_whole_text": manifest.runtime.tokenises_whole_text,
        **answer_settings(output_of(manifest)),
    }


def answer_settings(output: Output) -> dict[str, object]:
    """Return the settings that take probabilities to an answer."""
    return {
        "frequencies": output.frequencies().tolist(),
        "boosts": None if output.boosts is None else output.boosts.tolist(),
        **output.kit_settings(),
    }


def vocabulary_of(network: SavedNetwork) -> dict[str, object]:
    """Name the rows of each table. A tagger's list of its training words is not one."""
    vocabulary: dict[str, object] = {
        table: names for table, names in network.vocabulary.items() if table != "words"
    }
    if "votes.pairs" in network.arrays:
        # Two numbers, since one key would pass the integers that JavaScript holds exactly.
        keys = network.arrays["votes.pairs"][1:].tolist()
        vocabulary["pairs"] = [divmod(key, 2**32) for key in keys]
    if network.tokenizer_json:
        vocabulary["piece_rows"] = network.arrays["pretrained.piece_rows"].tolist()
    return vocabulary
