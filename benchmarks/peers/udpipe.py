"""UDPipe 1's tokeniser, tagger and parser."""

from pathlib import Path

from ufal import udpipe


def train(
    treebank: Path,
    out: Path,
    epochs: int = 100,
    models: int = 1,
    tagger: int = 20,
    parser: int = 0,
    dimension: int = 24,
) -> None:
    """Train the tokeniser for `epochs`, and the `tagger` and any `parser` for so many iterations.

    Of two `models`, one gives the tags and one the lemmas. For Chinese, UDPipe's manual asks for a
    tokeniser of `dimension` 64.
    """
    reader = udpipe.InputFormat.newConlluInputFormat()
    reader.setText(treebank.read_text("utf-8"))
    sentences, error = udpipe.Sentences(), udpipe.ProcessingError()
    while reader.nextSentence(sentence := udpipe.Sentence()):
        sentences.append(sentence)
    options = (
        f"epochs={epochs};dimension={dimension}",
        f"models={models};iterations={tagger}",
        f"iterations={parser}" if parser else "none",
    )
    model = udpipe.Trainer.train(
        "morphodita_parsito", sentences, udpipe.Sentences(), *options, error
    )
    if error.occurred():
        raise RuntimeError(error.message)
    out.write_bytes(model)


class Annotator:
    def __init__(self, path: Path, *, parses: bool) -> None:
        self._model = udpipe.Model.load(str(path))  # the pipeline does not keep it alive
        parser = udpipe.Pipeline.DEFAULT if parses else udpipe.Pipeline.NONE
        steps = "tokenize", udpipe.Pipeline.DEFAULT, parser, "conllu"
        self._pipeline = udpipe.Pipeline(self._model, *steps)

    def annotate(self, raw: Path, out: Path) -> None:
        out.write_text(self._pipeline.process(raw.read_text("utf-8")), "utf-8")
