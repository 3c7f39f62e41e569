"""Whole files for the fuzzer to damage, each with the function that reads it."""

import gzip
import io
import json
import shutil
import zlib
from collections import defaultdict
from contextlib import suppress
from functools import partial
from pathlib import Path

import msgpack
import numpy as np
import pandas as pd

import capstext
from capstext.data.read_options import ReadOptions
from capstext.formats.inputs import open_inputs
from capstext.formats.labelled import read_corpus
from capstext.formats.readers import FORMATS
from capstext.formats.readers.lines import PLAIN
from capstext.formats.tools import TOOLS
from capstext.labelling.mending.corrections import corrections_in, sheet_lines
from capstext.vectors.sources import read_vectors

TESTS = Path(__file__).parents[1]
PROSE = "Dr. Ó Sé isn't here.  “Why?”\nsee www.example.org…\n\n你好。再见！ a\u2060b\n"


def data_samples():
    rows = [(f'We saw "{n}", é', "ab"[n % 2]) for n in range(6)]
    frame, workbook = pd.DataFrame(rows, columns=["text", "label"]), io.BytesIO()
    frame.to_excel(workbook, index=False)
    word = "{}\tdog\t_\tNOUN\t_\t_\t0\troot\t_\t_\n".format
    texts = {
        "a.csv": frame.to_csv(),
        "a.tsv": frame.to_csv(sep="\t", header=False, index=False),
        "sep.csv": "sep=;\n" + frame.to_csv(sep=";"),
        "a.json": frame.to_json(orient="records"),
        "a.jsonl": frame.to_json(orient="records", lines=True),
        "lists.jsonl": '{"tokens": ["a", "b"], "tags": ["O", "B-X"]}\n' * 3,
        "sets.jsonl": '{"text": "a b", "labels": ["x", "y"]}\n' * 3,
        "fasttext.txt": "".join(f"__label__{label} {text}\n" for text, label in rows),
        "lines.txt": "".join(f"{n % 2} {text}\n" for n, (text, _) in enumerate(rows)),
        "a.conll": "-DOCSTART- O\n\n" + "the DET\ndog NOUN\n\n" * 4,
        "a.conllu": f"# text = x\n{word('1-2')}{word(1)}{word(2)}{word(2.1)}\n" * 3,
    }
    binary = {"a.xlsx": workbook.getvalue(), "a.parquet": frame.to_parquet()}
    frame.to_feather(arrow := io.BytesIO())
    binary["a.arrow"] = arrow.getvalue()
    utf16 = {"wide.csv": texts["a.csv"].encode("utf-16")}
    return {name: text.encode() for name, text in texts.items()} | binary | utf16


def vector_samples():
    text = b"the 0.1 0.2 -3\ndog 1e-3 4 5\ncat 1 2 3\n"
    binary = b"2 3\n" + b"".join(w + np.ones(3, "<f4").tobytes() for w in (b"the ", b"dog "))
    return {"glove": text, "vec": b"3 3\n" + text, "bin": binary, "gz": gzip.compress(binary)}


def write_spacy_folder(folder):
    (folder / "vocab").mkdir(parents=True)
    with (folder / "vocab" / "vectors").open("wb") as file:
        np.save(file, np.ones((2, 3), np.float32))
    from spacy.strings import hash_string

    rows = {hash_string(word): row for row, word in enumerate(["the", "dog"])}
    (folder / "vocab" / "key2row").write_bytes(msgpack.packb(rows))
    (folder / "vocab" / "strings.json").write_text('["the", "dog"]')
    (folder / "vocab" / "vectors.cfg").write_text('{"mode": "default"}')


def read_data(path, draw, tasks=(None, None, "classify", "tag")):
    if (task := draw.choice(tasks)) is None:
        return read_corpus(path)
    flags = {"pretokenized": False, "paragraphs": task == "tag" and draw.random() < 0.3}
    with open_inputs(path, task=task, options=ReadOptions(), hints=None, **flags) as inputs:
        return list(inputs)


def use_model(folder, draw):
    if draw.random() < 0.7:  # so that the damage gets past the checksums
        with suppress(ValueError, LookupError, TypeError, OSError, RecursionError):
            header = json.loads((folder / "model.json").read_bytes())
            header["crc32"] = {x: zlib.crc32((folder / x).read_bytes()) for x in header["crc32"]}
            (folder / "model.json").write_text(json.dumps(header))
    model, texts = capstext.load(folder), ["we saw the soup", "", "zzz"]
    model.predict(texts)
    model.explain(texts)


def module_of(function):
    return getattr(function, "func", function).__module__.rpartition(".")[2]


def samples_by_reader(folder):
    """Write the samples, and list each reader's as a file or folder with a function."""
    found, data = defaultdict(list), shutil.copytree(TESTS / "formats/exports", folder / "data")
    (data / "expected.json").unlink()
    for name, content in data_samples().items():
        (data / name).write_bytes(content)
    for path in sorted(data.iterdir()):
        with suppress(capstext.CapstextError):  # a few are ambiguous on purpose
            found[read_corpus(path).format].append((path, read_data))
    (folder / "prose.txt").write_text(PROSE * 3, "utf-8")
    found[PLAIN.name].append((folder / "prose.txt", partial(read_data, tasks=["classify", "tag"])))
    by_format, found = found, defaultdict(list)
    for each in (*FORMATS, *TOOLS):
        assert by_format[each.name], f"{each.name} has no sample"
        found[module_of(each.matches)] += by_format[each.name]

    (folder / "sheet.csv").write_text(
        'row,text,label\n2,"We saw ""0"", é",b\n3,"We saw ""1"", é",\n'
    )
    corpus = read_corpus(data / "a.csv")
    found["corrections"].append(
        (folder / "sheet.csv", lambda x, _: corrections_in(x, sheet_lines(x, corpus), corpus))
    )
    write_spacy_folder(folder / "spacy")
    for name, content in vector_samples().items():
        (folder / name).write_bytes(content)
    for name in "spacy", *vector_samples():
        found["vectors"].append(
            (folder / name, lambda x, _: read_vectors(str(x), wanted={"dog"}, extra=5))
        )
    for path in sorted(shutil.copytree(TESTS / "saved", folder / "saved").glob("*/*/model.json")):
        found["models"].append((path.parent, use_model))
    return found
