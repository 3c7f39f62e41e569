"""`capstext demo`: both tasks on the bundled samples, with no download."""

from importlib.resources import as_file, files

import capstext
from capstext.display.stream import say

_MESSAGES = [
    "I was charged twice for my subscription this month",
    "The parcel still hasn't arrived and tracking shows nothing",
    "I forgot my password and can't log in",
    "Thank you, your team was wonderful",
]
_SENTENCES = ["The old farmer quickly opened a wooden gate .", "She will meet Daniel in Lisbon ."]


def demo() -> None:
    """Train a classifier and a tagger on bundled samples, offline, and show predictions."""
    say("The samples are small, model-written and model-labelled. They only show how things work.")
    with as_file(files("capstext") / "samples" / "messages.csv") as path:
        classifier = capstext.train(path, preset="fast", vectors="none")
    print("\nClassifier")
    for text, prediction in zip(_MESSAGES, classifier.annotate(_MESSAGES), strict=True):
        print(f"  {prediction.label:<10}{prediction.confidence:5.0%}  {text}")
    print(flush=True)

    with as_file(files("capstext") / "samples" / "sentences.conll") as path:
        tagger = capstext.train(path, preset="fast")
    print("\nTagger")
    sentences = [sentence.split() for sentence in _SENTENCES]
    for prediction in tagger.annotate(sentences):
        pairs = zip(prediction.tokens, prediction.tags, strict=True)
        print("  " + " ".join(f"{word}/{tag}" for word, tag in pairs))
    print("\nNow try your own data:\n  capstext train YOUR_FILE.csv --out my-model")
