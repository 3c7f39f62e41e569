"""A zero-shot entailment model, beside capstext on the same few texts.

It reads each text once for every label, so a whole test set would take hours.
"""

import time
from functools import cache

import torch

from benchmarks.no_labels.learning import NO_NOVELTY, accuracy
from benchmarks.no_labels.sets import spaced
from benchmarks.no_labels.workbench import Workbench
from capstext.inference.model import Model, pipeline_of
from capstext.training.label_names import name_of

MODEL = "facebook/bart-large-mnli"


@cache
def _pipeline():
    from transformers import pipeline

    # bfloat16 is the quicker where the processor has instructions for it.
    dtype = torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32
    return pipeline("zero-shot-classification", MODEL, device="cpu", dtype=dtype)


def entailment(bench: Workbench, name: str, sample_size: str) -> dict[str, float]:
    task = bench.task(name)
    sample = spaced(task.scored, int(sample_size))
    labels = {text or name_of(label): label for label, text in task.descriptions.items()}
    is_named_only = not any(task.descriptions.values())
    template = "This example is about {}." if is_named_only else "This example is {}."
    classify = _pipeline()
    started = time.process_time()
    # A batch is one text's pairs, which need little padding.
    results = classify(
        sample.inputs, list(labels), hypothesis_template=template, batch_size=len(labels)
    )
    seconds = time.process_time() - started

    trained = bench.train(task.pool.inputs, descriptions=task.descriptions, set=NO_NOVELTY)
    model = Model(pipeline_of(trained).bundle)  # without the workbench's kept states
    model.predict(["a"])
    started = time.process_time()
    own_accuracy = accuracy(model, sample)
    return {
        "accuracy": 100 * sample.accuracy([labels[each["labels"][0]] for each in results]),
        "CPU ms a text": 1000 * seconds / len(sample),
        "capstext's accuracy": own_accuracy,
        "its ms": 1000 * (time.process_time() - started) / len(sample),
    }
