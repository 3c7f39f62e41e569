"""Made-up rows of several columns with a known right answer, and small models of them."""

import csv
import random

import toy

import capstext

SETTINGS = toy.QUICK | {"epochs": 3, "scored_examples": 0, "refit": False}
AREAS = {"bread": "food", "cheese": "food", "goal": "sport", "tennis": "sport"}
TIERS = ["free", "plus"]
WORTHS = {"awful": 1.0, "poor": 2.0, "fair": 3.0, "good": 4.0, "superb": 5.0}
THINGS = [*toy.NOUNS, *toy.VERBS, *toy.EITHER, *(cue for cues in toy.CUES.values() for cue in cues)]


def _around(draw, *cues, fillers=(3, 8)):
    words = [*draw.choices(toy.FILLERS, k=draw.randint(*fillers)), *cues]
    return " ".join(draw.sample(words, len(words)))


def tickets(count, seed=0):
    """The subject names the topic, while the body names another. The body alone gives the rating.

    The area is the topic's parent, and the priority follows from the area and the tier.
    """
    draw, rows = random.Random(seed), []
    for _ in range(count):
        topic, other, mood = *draw.choices(list(AREAS), k=2), draw.choice(list(WORTHS))
        tier = draw.choice(TIERS)
        rows.append(
            {
                "subject": _around(draw, topic, fillers=(1, 2)),
                "body": _around(draw, other, mood, fillers=(8, 16)),
                "tier": tier,
                "topic": topic,
                "area": AREAS[topic],
                "priority": "high" if (AREAS[topic] == "food") == (tier == "plus") else "low",
                "rating": round(WORTHS[mood] + draw.gauss(0, 0.3), 2),
            }
        )
    return rows


def pairs(count, seed=0):
    """Half of the pairs say the same. Which is `longer` depends on their order."""
    draw, rows = random.Random(seed), []
    for number in range(count):
        first = draw.sample(THINGS, 4)
        second = draw.sample(first if number % 2 else THINGS, 4)
        extra = draw.choices(toy.FILLERS, k=2)
        longer = draw.choice([first, second])
        longer += extra
        rows.append(
            {
                "sentence1": " ".join(first),
                "sentence2": " ".join(second),
                "label": "same" if number % 2 else "other",
                "longer": "first" if longer is first else "second",
            }
        )
    return rows


def emails(count, seed=0):
    """Each message is followed by a signature, and by a quote that is about something else."""
    draw = random.Random(seed)
    texts, labels = toy.texts(count, seed)
    quotes = draw.sample(texts, count)
    return [
        f"{text}.\n\nKind regards,\n{draw.choice(toy.NOUNS)} {draw.choice(toy.VERBS)}\n\n"
        f"On 3 March 2025, Support <help@example.com> wrote:\n> {quote}"
        for text, quote in zip(texts, quotes, strict=True)
    ], labels


def write(path, rows, **dialect):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0], **dialect)
        writer.writeheader()
        writer.writerows(rows)
    return path


def train(data, *labels, settings=(), **options):
    return capstext.train(data, *labels, vectors="none", set=SETTINGS | dict(settings), **options)
