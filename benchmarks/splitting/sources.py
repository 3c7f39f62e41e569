"""Public corpora as sentences of tokens, and those as CoNLL-U."""

import json
from collections.abc import Iterable
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from capstext.formats.tables.conllu import UPOS, read_sentences
from capstext.text.offsets import token_starts
from capstext.text.sentences import TOKEN

TREEBANKS = {"gd": "gd/gd_arcosg", "ga": "ud/ga_idt", "wo": "ud/wo_wtb", "vi": "ud/vi_vtb"}


class Token(NamedTuple):
    form: str
    words: list[str]
    tags: list[str]
    is_spaced: bool = True  # whether a space follows


Sentence = list[Token]


def plain(form: str, tag: str, is_spaced: bool = True) -> Token:
    return Token(form, [form], [tag], is_spaced)


def treebank(path: Path) -> list[Sentence]:
    sentences = []
    for sentence in read_sentences(path.read_text("utf-8").split("\n"), str(path)):
        raw = sentence.written()
        assert raw
        rows = zip(raw.offsets, sentence.tokens, sentence.words, strict=True)
        tokens = []
        for (start, end), group in groupby(rows, lambda row: row[0]):
            _, words, cells = zip(*group, strict=True)
            tags = [each[UPOS] for each in cells]
            is_spaced = not raw.text[end : end + 1].strip()
            tokens.append(Token(raw.text[start:end], list(words), tags, is_spaced))
        sentences.append(tokens)
    return sentences


def danish(data: Path, split: str) -> list[Sentence]:
    """Read the text and tokens of UD Danish DDT, which come without parts of speech."""
    text = (data / "uner-danish" / f"da_ddt-ud-{split}.iob2").read_text("utf-8")
    sentences = []
    for block in text.strip().split("\n\n"):
        lines = block.split("\n")
        (written,) = (line[9:] for line in lines if line.startswith("# text = "))
        forms = [line.split("\t")[1] for line in lines if not line.startswith("#")]
        sentences.append(_as_written(written, forms))
    return sentences


def abstracts(data: Path, split: str) -> list[Sentence]:
    """Read CSAbstruct's sentences, in which each stop after a word is a token of its own."""
    with (data / "csabstruct" / f"{split}.jsonl").open(encoding="utf-8") as lines:
        texts = [" ".join(text.split()) for line in lines for text in json.loads(line)["sentences"]]
    return [_as_written(text, [each[0] for each in TOKEN.finditer(text)]) for text in texts if text]


def _as_written(text: str, forms: list[str]) -> Sentence:
    ends = (start + len(form) for start, form in zip(token_starts(text, forms), forms, strict=True))
    return [
        plain(form, "X", not text[end : end + 1].strip())
        for form, end in zip(forms, ends, strict=True)
    ]


def spanish(data: Path, split: str) -> list[Sentence]:
    """Read AnCora's words and tags. The file keeps no spacing."""
    text = (data / "es" / ("train_10.txt" if split == "train" else "dev.txt")).read_text("utf-8")
    blocks = ([line.split() for line in block.split("\n")] for block in text.strip().split("\n\n"))
    return [[plain(row[0], row[-1]) for row in block if row] for block in blocks]


def conllu(sentences: Iterable[Sentence]) -> str:
    lines = []
    for tokens in sentences:
        text = "".join(token.form + " " * token.is_spaced for token in tokens)
        lines.append(f"# text = {text.strip()}")
        number = 1
        for form, words, tags, _ in tokens:
            if len(words) > 1:
                lines.append(f"{number}-{number + len(words) - 1}\t{form}" + "\t_" * 8)
            for word, tag in zip(words, tags, strict=True):
                lines.append(f"{number}\t{word}\t_\t{tag}" + "\t_" * 6)
                number += 1
        lines.append("")
    return "\n".join(lines) + "\n"
