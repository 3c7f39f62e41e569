"""UDPipe 1's tokeniser and tagger, without its parser."""

from pathlib import Path

from ufal import udpipe


def train(treebank: Path, out: Path, epochs: int = 100, models: int = 1) -> None:
    """Train the tokeniser for `epochs`. Of two `models`, one gives the tags and one the lemmas."""
    reader = udpipe.InputFormat.newConlluInputFormat()
    reader.setText(treebank.read_text("utf-8"))
    sentences, error = udpipe.Sentences(), udpipe.ProcessingError()
    while reader.nextSentence(sentence := udpipe.Sentence()):
        sentences.append(sentence)
    options = f"epochs={epochs}", f"models={models}", "none"
    model = udpipe.Trainer.train(
        "morphodita_parsito", sentences, udpipe.Sentences(), *options, error
    )
    if error.occurred():
        raise RuntimeError(error.message)
    out.write_bytes(model)


class Annotator:
    def __init__(self, path: Path) -> None:
        self._model = udpipe.Model.load(str(path))  # the pipeline does not keep it alive
        steps = "tokenize", udpipe.Pipeline.DEFAULT, udpipe.Pipeline.NONE, "conllu"
        self._pipeline = udpipe.Pipeline(self._model, *steps)

    def annotate(self, raw: Path, out: Path) -> None:
        out.write_text(self._pipeline.process(raw.read_text("utf-8")), "utf-8")
