"""Train a segmenter on each set's first sentences, and print its F1 on dev data."""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.datasets import add_data_option
from benchmarks.reporting import add_work_option
from benchmarks.splitting import sources, stress
from benchmarks.splitting.sources import Sentence
from capstext.components.segmenter.raw_scores import raw_scores
from capstext.data.corpus import Corpus
from capstext.formats.labelled import read_corpus
from capstext.text.segmenter import Segmenter
from capstext.text.words import known_form
from capstext.training.components.segmenter.trainer import learn_segmenter

Source = Callable[[Path, str], list[Sentence]]
_DEV_SENTENCES = 700


def _treebank(language: str, data: Path, split: str) -> list[Sentence]:
    return sources.treebank(data / f"{sources.TREEBANKS[language]}-ud-{split}.conllu")


def _rewritten(source: Source, rewrite: Callable[[Sentence], Sentence]) -> Source:
    return lambda data, split: list(filter(None, map(rewrite, source(data, split))))


SETS: dict[str, Source] = {name: partial(_treebank, name) for name in sources.TREEBANKS}
SETS |= {
    "da": sources.danish,
    "ga-caseless": _rewritten(SETS["ga"], stress.caseless),
    "wo-caseless": _rewritten(SETS["wo"], stress.caseless),
    "da-caseless": _rewritten(sources.danish, stress.caseless),
    "en-caseless": _rewritten(sources.abstracts, stress.caseless),
    "wo-other-stops": _rewritten(SETS["wo"], stress.other_stops),
    "da-spaced-out": _rewritten(sources.danish, stress.spaced_out),
    "es-prefixing": _rewritten(sources.spanish, stress.prefixing),
    "es-suffixing": _rewritten(sources.spanish, stress.suffixing),
}


def corpus_of(sentences: list[Sentence], path: Path) -> Corpus:
    path.write_text(sources.conllu(sentences), "utf-8")
    return read_corpus(path)


def scores(train: Corpus, dev: Corpus) -> dict[str, float]:
    known = {known_form(word) for words in train.sentences for word in words}
    segmenter = learn_segmenter(train) or Segmenter(known)
    found = raw_scores(dev, segmenter, lambda texts: (["X"] * len(each) for each in texts), ())
    return {name: round(100 * found[name], 2) for name in ("tokens", "words", "sentences")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--sentences", type=int, default=400, help="how many to train on")
    add_data_option(parser)
    add_work_option(parser)
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    path = options.work / "splitting.conllu"
    for name in options.sets:
        train = corpus_of(SETS[name](options.data, "train")[: options.sentences], path)
        dev = corpus_of(SETS[name](options.data, "dev")[:_DEV_SENTENCES], path)
        print(name, scores(train, dev), flush=True)


if __name__ == "__main__":
    main()
