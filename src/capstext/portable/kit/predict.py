"""Predict with an exported capstext model, without capstext. README.md describes each step.

    pip install numpy onnxruntime regex 'tokenizers<0.24'
    python predict.py < texts.txt

Each line is a text, or for a tagger a sentence with spaces between its words. If the tagger
has learned to divide words where entities end, it does so, unless you pass --pretokenized.
"""

import json
import os
import sys
import unicodedata
from itertools import accumulate, groupby, pairwise
from pathlib import Path
from runpy import run_path
from typing import Any

import numpy as np
import regex

# ONNX Runtime reports to Microsoft unless this is set before it starts.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime

START, END, GLUED, TEXT_START = "\x02", "\x03", "\n", 2**31 - 1
SYLLABLES = "\x07"


class PiecedWord(str):
    """A word with the ids of the pieces that it has in its place in the text."""

    ids: list[int]


class Exported:
    def __init__(self, folder: Path) -> None:
        self.settings, self.labels, self.vocabulary = (
            json.loads((folder / f"{name}.json").read_bytes())
            for name in ("preprocessing", "labels", "vocabulary")
        )
        self.session = onnxruntime.InferenceSession(folder / "model.onnx")
        self.rows = {
            kind: {tuple(n) if kind == "pairs" else n: row for row, n in enumerate(names, 1)}
            for kind, names in self.vocabulary.items()
            if kind != "piece_rows"
        }
        for row, word in enumerate(self.vocabulary.get("pretrained", ()), 1):
            self.rows["pretrained"].setdefault(word.lower(), row)
        self.tokenizer: Any = None
        if (folder / "tokenizer.json").exists():
            from tokenizers import Tokenizer

            self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
            self.tokenizer.no_padding()
            self.tokenizer.no_truncation()
        self.words_with_pieces: Any = None
        if (folder / "chunk_pieces.py").exists():
            self.words_with_pieces = run_path(str(folder / "chunk_pieces.py"))["words_with_pieces"]
        self.masked_words: Any = None
        if (folder / "identifiers.py").exists():
            self.masked_words = run_path(str(folder / "identifiers.py"))["masked_words"]
        self.divider: Any = None
        if (folder / "divisions.json").exists():
            divisions = json.loads((folder / "divisions.json").read_bytes())
            self.divider = run_path(str(folder / "divisions.py"))["Divider"](**divisions)
        self.lemmatiser: Any = None
        if (folder / "lemmas.json").exists():
            tables = json.loads((folder / "lemmas.json").read_bytes())
            self.lemmatiser = run_path(str(folder / "lemmas.py"))["Lemmatiser"](**tables)

    def predict(self, line: str | list[str]) -> dict[str, Any]:
        """Answer a line, or a tagger's list of words, which may then hold spaces."""
        chunks = self.chunks(line) if isinstance(line, str) else line
        settings, words = self.settings, self.words(chunks)
        if settings["task"] == "tag":
            probabilities = self.run(words)[0] if words else np.empty((0, len(self.labels)))
            best = probabilities.argmax(1)
            if settings["allowed"] and words:
                best = viterbi(probabilities, settings["allowed"])
                probabilities = among_valid_sequences(probabilities, settings["allowed"])
            return {
                "tokens": chunks,
                **self.tags(chunks, [self.labels[n] for n in best]),
                "confidences": [float(row[n]) for row, n in zip(probabilities, best, strict=True)],
            }
        probabilities = self.probabilities(words)
        order = np.argsort(-probabilities, kind="stable")
        if not (thresholds := settings["thresholds"]):
            return {"label": self.labels[order[0]], "confidence": float(probabilities[order[0]])}
        forced = None if settings["may_be_empty"] else order[0]
        given = [n for n in order if words and (probabilities[n] >= thresholds[n] or n == forced)]
        return {
            "labels": [self.labels[n] for n in given],
            "confidences": probabilities[given].tolist(),
        }

    def chunks(self, line: str) -> list[str]:
        if not self.divider:
            return line.split()
        return [piece for word in self.visible(line).split() for piece in self.divider.pieces(word)]

    def tags(self, tokens: list[str], labels: list[Any]) -> dict[str, Any]:
        """Add any lemmas to the labels, and divide them into their columns."""
        if not (names := self.settings["columns"]):
            return {"tags": labels}
        rows: list[list[str]] = [label.split(" ") if len(names) > 1 else [] for label in labels]
        if self.lemmatiser:
            place = [name.casefold() for name in names].index("lemma")
            for row, token, label in zip(rows, tokens, labels, strict=True):
                row.insert(
                    place, self.lemmatiser.lemma(self.visible(token), label, row is rows[0]) or "_"
                )
        columns = {name: [row[place] for row in rows] for place, name in enumerate(names)}
        return {"tags": list(map(" ".join, rows)), "columns": columns}

    def visible(self, chunk: str) -> str:
        return regex.sub(self.settings["invisible_pattern"], "", chunk, flags=regex.VERSION1)

    def probabilities(self, words: list[str]) -> Any:
        if not words:
            return np.array(self.settings["frequencies"])
        parts = [words[a:b] for a, b in equal_parts(len(words), self.settings["window_words"])]
        logits = np.average([self.run(part)[1][0] for part in parts], 0, list(map(len, parts)))
        rivals = (
            np.logaddexp(0, logits) if self.settings["thresholds"] else np.logaddexp.reduce(logits)
        )
        return np.exp(logits - rivals)

    def words(self, chunks: list[str]) -> list[str]:
        settings, found = self.settings, []
        signs, half = str.maketrans(settings["replaced_characters"]), settings["longest_word"] // 2

        def clip(word: str) -> str:
            return word if len(word) <= 2 * half else word[:half] + word[-half:]

        chunks = [unicodedata.normalize("NFC", self.visible(c).translate(signs)) for c in chunks]
        if self.masked_words:
            chunks = self.masked_words(chunks)
        for chunk in chunks:
            if settings["word_style"] != "words":
                word = clip(chunk) or " "
                is_simplified = settings["word_style"] == "simplified tokens"
                found.append(regex.sub(r"\d", "0", word.lower()) if is_simplified else word)
                continue
            if self.words_with_pieces:
                cut = self.words_with_pieces(
                    self.tokenizer, self.parts(chunk), opens_text=not found
                )
                for place, (written, ids) in enumerate(cut):
                    pieced = PiecedWord(GLUED * (place > 0) + clip(written))
                    pieced.ids = ids
                    found.append(pieced)
                continue
            runs = regex.findall(settings["word_pattern"], chunk.lower(), flags=regex.VERSION1)
            words = [word for run in runs for word in self.cut(run)]
            if settings["window_pieces"]:
                if len(chunk) == len(chunk.lower()):
                    words = [chunk[a:b] for a, b in pairwise([0, *accumulate(map(len, words))])]
                found += [GLUED * (place > 0) + clip(word) for place, word in enumerate(words)]
            else:
                found += map(clip, words)
        return found[: settings["max_length"]]

    def parts(self, chunk: str) -> list[str]:
        """Cut a chunk wherever one of its words may end."""
        parts = []
        for run in regex.findall(self.settings["word_pattern"], chunk, flags=regex.VERSION1):
            is_unspaced = regex.match(self.settings["unspaced_pattern"], run)
            parts += regex.findall(r"\X", run) if is_unspaced else [run]
        return parts

    def cut(self, run: str) -> list[str]:
        if not regex.match(self.settings["unspaced_pattern"], run):
            return [run]
        if not self.tokenizer:
            return regex.findall(r"\X", run)
        offsets = self.tokenizer.encode(run, add_special_tokens=False).offsets
        return [run[a:b] for a, b in pairwise(sorted({0, len(run), *(a for a, _ in offsets)}))]

    def run(self, words: list[str]) -> Any:
        """Return the probabilities and the logits."""
        rows, inputs = self.rows, dict[str, list[list[int]]]()
        if self.settings["window_pieces"]:
            inputs["pieces"], inputs["places"] = self.windows(words)
        elif self.tokenizer:
            inputs["pretrained"] = [self.pieces(word) or [0] for word in words]
        elif table := rows.get("pretrained"):
            inputs["pretrained"] = [[table.get(w) or table.get(w.lower(), 0)] for w in words]
        for kind, features in ("spellings", spelling), ("ngrams", ngrams), ("forms", lambda w: [w]):
            if kind in rows:
                inputs[kind] = [[rows[kind].get(name, 0) for name in features(w)] for w in words]
        if SYLLABLES in rows.get("spellings", ()):
            for own, word in zip(inputs["spellings"], words, strict=True):
                own += (rows["spellings"].get(name, 0) for name in syllables(word))
        if "pairs" in rows:
            forms = [TEXT_START, *(own[0] for own in inputs["ngrams"])]
            inputs["pairs"] = [[rows["pairs"].get(pair, 0)] for pair in pairwise(forms)]
        return self.session.run(None, {name: padded(lists) for name, lists in inputs.items()})

    def pieces(self, word: str) -> list[int]:
        if isinstance(word, PiecedWord):
            return [self.vocabulary["piece_rows"][n] for n in word.ids]
        lead = "§" if word.startswith(GLUED) else " "
        encoded = self.tokenizer.encode(lead + word.removeprefix(GLUED), add_special_tokens=False)
        pairs = zip(encoded.ids, encoded.offsets, strict=True)
        return [self.vocabulary["piece_rows"][n] for n, (_, end) in pairs if lead == " " or end > 1]

    def windows(self, words: list[str]) -> tuple[list[list[int]], list[list[int]]]:
        own = [p[:8] + p[8:][-8:] or [0] for p in map(self.pieces, words)]
        pieces, framed = [piece for each in own for piece in each], self.tokenizer.encode("a")
        frame = [self.vocabulary["piece_rows"][n] for n in framed.ids]
        inner = [place for place, special in enumerate(framed.special_tokens_mask) if not special]
        before, after = frame[: inner[0]], frame[inner[-1] + 1 :]
        overlap = self.settings["window_pieces"] // 8
        room = self.settings["window_pieces"] - 2 * overlap - len(before + after)
        parts = equal_parts(len(pieces), room)
        windows = [before + pieces[max(a - overlap, 0) : b + overlap] + after for a, b in parts]
        length = max(map(len, windows))
        places = [
            number * length + len(before) + min(a, overlap) + step
            for number, (a, b) in enumerate(parts)
            for step in range(b - a)
        ]
        return windows, [places[a:b] for a, b in pairwise([0, *accumulate(map(len, own))])]


def spelling(word: str) -> list[str]:
    marked = START + word.lower() + END
    kinds = ["xX"[c.isupper()] if c.isalpha() else "d" if c.isdigit() else c for c in word]
    letters = max(len(marked) - 2, 1)
    return [
        marked,
        "\x04" + "".join(kind for kind, _ in groupby(kinds)),
        "\x05" + (kinds[0] if kinds[0] in "Xxd" else "."),
        f"\x06{min(len(word), 10)}",
        *(marked[: size + 1] for size in range(1, min(letters, 4) + 1)),
        *(marked[-size - 1 :] for size in range(1, min(letters, 5) + 1)),
    ]


def syllables(word: str) -> list[str]:
    parts = word.lower().split()
    marks = ["", f"a{parts[0]}", f"z{parts[-1]}", f"n{len(parts)}"] if parts[1:] else []
    return marks and [SYLLABLES + mark for mark in marks] + [START + x + END for x in parts]


def ngrams(word: str) -> list[str]:
    word = word.removeprefix(GLUED).lower()
    marked = START + word + END
    if len(word) == 1:
        return [marked] if word.isascii() else [marked, word]
    sizes = range(3 if word.isascii() else 2, min(len(marked), 5))
    inner = [marked[a : a + size] for size in sizes for a in range(len(marked) - size + 1)]
    return [marked, *("" if word.isascii() else word), *inner]


def equal_parts(size: int, most: int) -> list[tuple[int, int]]:
    count = -(-size // most)
    return list(pairwise(size * number // count for number in range(count + 1)))


def padded(lists: list[list[int]]) -> Any:
    longest = max(map(len, lists))
    return np.array([own + [-1] * (longest - len(own)) for own in lists], np.int64)


def viterbi(probabilities: Any, allowed: list[list[bool]]) -> list[int]:
    costs, scores = np.where(allowed, 0, -1e9), np.log(probabilities.astype(float).clip(1e-30))
    totals, trail = costs[-1, :-1] + scores[0], []
    for row in scores[1:]:
        trail.append((totals[:, None] + costs[:-1, :-1]).argmax(0))
        totals = totals[trail[-1]] + costs[trail[-1], range(len(row))] + row
    tags = [int((totals + costs[:-1, -1]).argmax())]
    while trail:
        tags.insert(0, int(trail.pop()[tags[0]]))
    return tags


def among_valid_sequences(probabilities: Any, allowed: list[list[bool]]) -> Any:
    """Return each tag's probability at each word, by the forward-backward algorithm."""
    steps, own = np.where(allowed, 1.0, 1e-100), probabilities.astype(float).clip(1e-30)
    weights = arrivals(own, steps) * own * arrivals(own[::-1], steps.T)[::-1]
    return weights / weights.sum(1, keepdims=True)


def arrivals(own: Any, steps: Any) -> Any:
    """Weigh the ways in which the words before each one can lead to each of its tags."""
    rows = [steps[-1, :-1]]
    for word in own[:-1]:
        so_far = rows[-1] * word
        rows.append(so_far / so_far.sum() @ steps[:-1, :-1])
    return np.array(rows)


if __name__ == "__main__":
    model = Exported(Path(__file__).parent)
    if "--pretokenized" in sys.argv[1:]:
        model.divider = None
    for line in sys.stdin.buffer:
        print(json.dumps(model.predict(line.decode("utf-8-sig"))), flush=True)
