"""Small made-up corpora with a known right answer, and ways to run the command."""

import csv
import random
import subprocess
import sys

import numpy as np

CUES = {
    "food": ["bread", "cheese", "soup", "apple"],
    "sport": ["goal", "match", "referee", "tennis"],
    "weather": ["rain", "cloud", "storm", "sunshine"],
}
FILLERS = ["the", "a", "we", "saw", "today", "some", "really", "about", "was", "there", "again"]
NOUNS = ["dog", "house", "river", "teacher", "garden", "window"]
VERBS = ["see", "take", "find", "follow"]
EITHER = ["walk", "book", "watch", "fish"]  # only the word before tells noun from verb

QUICK = {
    "preset": "fast",
    "width": 32,
    "lstm_size": 16,
    "epochs": 8,
    "batch_size": 16,
    "learning_rate": 0.01,
}


def texts(count, seed=0):
    draw, rows = random.Random(seed), []
    for number in range(count):
        label = sorted(CUES)[number % 3]
        words = [*draw.choices(FILLERS, k=draw.randint(3, 10)), draw.choice(CUES[label])]
        draw.shuffle(words)
        rows.append((" ".join(words), label))
    return [text for text, _ in rows], [label for _, label in rows]


def topical_texts(count, seed=0):
    """Texts with three cues of one label each, so that they cluster without any labels."""
    draw, labels = random.Random(seed), [sorted(CUES)[number % 3] for number in range(count)]
    words = ([*draw.sample(CUES[label], 3), *draw.sample(FILLERS, 2)] for label in labels)
    return [" ".join(draw.sample(each, 5)) for each in words], labels


def mixed_texts(count, seed=0):
    """Texts with one to three labels each."""
    draw, rows = random.Random(seed), []
    for _ in range(count):
        labels = sorted(set(draw.choices(sorted(CUES), k=draw.randint(1, 3))))
        words = [*draw.choices(FILLERS, k=4), *(draw.choice(CUES[label]) for label in labels)]
        draw.shuffle(words)
        rows.append((" ".join(words), labels))
    return [text for text, _ in rows], [labels for _, labels in rows]


def sentences(count, seed=0):
    draw, rows = random.Random(seed), []
    for _ in range(count):
        row = []
        for _ in range(draw.randint(1, 5)):
            if draw.random() < 0.5:
                row += [("the", "DET"), (draw.choice(NOUNS + EITHER), "NOUN")]
            else:
                row += [("they", "PRON"), (draw.choice(VERBS + EITHER), "VERB")]
        rows.append([*row, (".", "PUNCT")])
    return [[word for word, _ in row] for row in rows], [[tag for _, tag in row] for row in rows]


def write_csv(path, texts, labels, header=("text", "label")):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *zip(texts, labels, strict=True)])
    return path


def write_columns(path, sentences, tags):
    blocks = (
        "".join(f"{word}\t{tag}\n" for word, tag in zip(*pair, strict=True))
        for pair in zip(sentences, tags, strict=True)
    )
    path.write_text("\n".join(blocks), encoding="utf-8")
    return path


def write_vectors(path):
    """GloVe-style vectors in which `pasta`, absent from every corpus, lies beside `bread`."""
    draw = np.random.default_rng(0)
    words = [*FILLERS, *NOUNS, *VERBS, *EITHER, "they", ".", *(w for c in CUES.values() for w in c)]
    vectors = {word: draw.normal(size=24) for word in words}
    vectors["pasta"] = vectors["bread"] + 0.01
    path.write_text("".join(f"{w} {' '.join(map(str, v))}\n" for w, v in vectors.items()))
    return path


def run(*arguments, **options):
    command = [sys.executable, "-m", "capstext", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", **options)


def set_flags(settings=QUICK):
    return [part for key, value in settings.items() for part in ("--set", f"{key}={value}")]


def read_files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def python(script, *arguments, **options):
    command = [sys.executable, "-c", script, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", **options)
