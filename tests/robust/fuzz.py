"""Feed damaged files to every reader and to model loading, under caps on memory and time.

    python tests/robust/fuzz.py [CASES_PER_SAMPLE] [SEED]

Anything but a result or a CapstextError is printed, and makes the exit status 1.
"""

import faulthandler
import gzip
import io
import json
import logging
import random
import resource
import shutil
import sys
import tempfile
import traceback
import zlib
from collections import Counter
from functools import partial
from pathlib import Path

import msgpack
import numpy as np
import pandas as pd

import capstext
from capstext.data.read_options import ReadOptions
from capstext.formats.inputs import open_inputs
from capstext.formats.labelled import read_corpus
from capstext.vectors.sources import read_vectors

MAX_BYTES, MAX_SECONDS = 2_000_000_000, 30
MODELS = Path(__file__).parents[1] / "saved" / "format-1"
EXPORTS = Path(__file__).parents[1] / "formats" / "exports"
EXPORTED = (
    "kaggle-download.zip messages.csv.gz label-studio-spans.json argilla-records.json "
    "prodigy-spans.jsonl inception-entities.tsv rasa-nlu.yml weka-messages.arff"
)
SIGNS = [*(bytes([n]) for n in b'\0\n\r\t ,;"[]{}#_-.:9\xff\xc3'), b"\n\n", b"9" * 30, b"[" * 3000]
VALUES = [None, True, -1, 0, 1, 7, 1e300, -1e300, 10**30, "", "x", [], [[]], {}, [0], ["x"] * 3]


def damaged(content, draw):
    content = bytearray(content)
    for _ in range(draw.choice([1, 1, 2, 5])):
        start = draw.randrange(len(content) + 1)
        end = start + draw.choice([0, 1, 1, 4, 30, len(content)])
        twice = content[start:end] * 2
        content[start:end] = draw.choice([b"", twice, draw.randbytes(1), *draw.sample(SIGNS, 3)])
    return bytes(content)


def edited(value, draw):
    """JSON with one part, at any depth, replaced."""
    if not (value and isinstance(value, list | dict)) or draw.random() < 0.1:
        return draw.choice(VALUES)
    key = draw.choice(list(value) if isinstance(value, dict) else range(len(value)))
    value[key] = edited(value[key], draw)
    return value


def data_samples():
    rows = [(f'We saw "{n}", é', "ab"[n % 2]) for n in range(6)]
    frame, workbook = pd.DataFrame(rows, columns=["text", "label"]), io.BytesIO()
    frame.to_excel(workbook, index=False)
    word = "{}\tdog\t_\tNOUN\t_\t_\t0\troot\t_\t_\n".format
    texts = {
        "a.csv": frame.to_csv(),
        "a.tsv": frame.to_csv(sep="\t", header=False, index=False),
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
    utf16 = {"wide.csv": texts["a.csv"].encode("utf-16")}
    exports = {name: (EXPORTS / name).read_bytes() for name in EXPORTED.split()}
    return {name: text.encode() for name, text in texts.items()} | binary | utf16 | exports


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


def read_data(path, draw):
    if (task := draw.choice([None, "classify", "tag"])) is None:
        return read_corpus(path)
    return list(open_inputs(path, task=task, options=ReadOptions(), hints=None, pretokenized=False))


def use_model(path, draw):
    manifest = path.with_name("model.json")
    if path != manifest and draw.random() < 0.7:  # so that the damage gets past the checksum
        header = json.loads(manifest.read_bytes())
        header["crc32"][path.name] = zlib.crc32(path.read_bytes())
        manifest.write_text(json.dumps(header))
    model, texts = capstext.load(path.parent), ["we saw the soup", "", "zzz"]
    model.predict(texts)
    model.explain(texts)


def targets(folder):
    """Each file to damage, with the function that reads it."""
    read = partial(read_vectors, wanted={"dog"}, extra=5)
    for name, content in data_samples().items():
        (folder / name).write_bytes(content)
        yield folder / name, read_data
    for name, content in vector_samples().items():
        (folder / name).write_bytes(content)
        yield folder / name, lambda path, _: read(str(path))
    write_spacy_folder(folder / "spacy")
    for path in sorted(folder.glob("spacy/vocab/*")):
        yield path, lambda path, _: read(str(path.parents[1]))
    for path in sorted(shutil.copytree(MODELS, folder / "models").glob("*/*")):
        if path.name != "README.md":
            yield path, use_model


def main(cases=20, seed=0):
    logging.getLogger("capstext").setLevel(logging.ERROR)
    outcomes, faults = Counter(), {}
    with tempfile.TemporaryDirectory() as scratch:
        files = list(targets(Path(scratch)))
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_BYTES, MAX_BYTES))
        for path, read in files:
            whole = {each: each.read_bytes() for each in {path, *path.parent.glob("model.json")}}
            for case in range(cases):
                name = f"{path.relative_to(scratch)}, case {case}"
                draw = random.Random(f"{seed} {name}")
                content = damaged(whole[path], draw)
                if path.suffix == ".json" and case % 3:
                    content = json.dumps(edited(json.loads(whole[path]), draw)).encode()
                path.write_bytes(content)
                faulthandler.dump_traceback_later(MAX_SECONDS, exit=True)
                try:
                    read(path, draw)
                    outcomes["results"] += 1
                except capstext.CapstextError:
                    outcomes["clear errors"] += 1
                except BaseException as error:  # a panic in Rust is no Exception
                    place = traceback.extract_tb(error.__traceback__)[-1]
                    faults[place.filename, place.lineno] = f"{name}: {error!r:.200} at {place}"
                for each, original in whole.items():
                    each.write_bytes(original)
    faulthandler.cancel_dump_traceback_later()
    print(*faults.values(), dict(outcomes), sep="\n")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
