"""Correct files as `audit --apply` does, from a sheet that is made here."""

import csv
import zipfile

from commands import run

from capstext.formats.cells.labels import separator_to_write
from capstext.formats.labelled import read_corpus
from capstext.text.spans import find_scheme, spans_of


def mend(folder, data, answers, *options, name=None):
    """Give examples new answers, by their numbers, and return the mended copy."""
    paths = data if isinstance(data, list) else [data]
    corpus, rows = read_corpus(paths), []
    for example, new in answers.items():
        (text,) = corpus.unit.texts([corpus.inputs[example]])
        if isinstance(new, tuple):
            new = separator_to_write(corpus.read_options).join(new)
        for token, label in enumerate(new) if isinstance(new, list) else [(None, new)]:
            rows.append([*corpus.where(example, token), text, token, label])
    with (sheet := folder / "sheet.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([["file", "row", "text", "token", "label"], *rows])
    out = folder / "out" / (name or paths[0].name)
    run("audit", *paths, "--apply", sheet, "--out", out, *options)
    return out


def mend_bytes(folder, name, content, answers):
    (data := folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    mended = mend(folder, data, answers).read_bytes()
    return mended.decode() if isinstance(content, str) else mended


def entries(archive):
    with zipfile.ZipFile(archive) as opened:
        return {name: opened.read(name) for name in opened.namelist()}


def other_answer(corpus):
    """Return an example's number and another answer: for entities, the first with a new type."""
    last = len(corpus) - 1
    if not corpus.word_rows:
        return last, next(x for x in corpus.answers if x and x != corpus.answers[last])
    if not find_scheme(corpus.answers):
        tags = corpus.answers[last]
        return last, [next(tag for tag in tags if tag != tags[0]), *tags[1:]]
    spans = [(n, span) for n, tags in enumerate(corpus.answers) for span in spans_of(tags)]
    example, (label, start, end) = spans[-1]
    other = next(span.label for _, span in spans if span.label != label)
    tags = list(corpus.answers[example])
    tags[start:end] = [tag.replace(label, other) for tag in tags[start:end]]
    return example, tags
