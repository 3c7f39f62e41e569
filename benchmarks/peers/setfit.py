"""SetFit: contrastive tuning of a sentence encoder, and then logistic regression."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from datasets import Dataset
from setfit import SetFitModel, Trainer, TrainingArguments

from benchmarks.datasets import Examples

# Each has an encoder, and what it changes of the default training. That is on every pair of texts,
# which for 770 is over half a million, and takes days on a core.
_RECIPES: dict[str, tuple[str, dict[str, int]]] = {
    "default": ("sentence-transformers/paraphrase-mpnet-base-v2", {}),
    "short": (
        "sentence-transformers/all-MiniLM-L6-v2",
        {"max_steps": 150, "batch_size": 32, "num_iterations": 20},
    ),
}


@dataclass(frozen=True)
class SetFit:
    model: Any

    def predict(self, texts: list[str]) -> list[str]:
        return list(map(str, self.model.predict(texts)))

    def save(self, folder: Path) -> None:
        self.model.save_pretrained(str(folder))


def train(examples: Examples, seed: int, recipe: str) -> SetFit:
    encoder, changes = _RECIPES[recipe]
    model = SetFitModel.from_pretrained(encoder, device="cpu")
    data = Dataset.from_dict({"text": examples.inputs, "label": examples.labels})
    with tempfile.TemporaryDirectory() as folder:
        options = TrainingArguments(
            folder, seed=seed, save_strategy="no", report_to="none", **changes
        )
        trainer = Trainer(model, options, train_dataset=data)
        with _mixed_precision(model.model_body) if recipe == "default" else nullcontext():
            trainer.train_embeddings(examples.inputs, examples.labels)
        trainer.train_classifier(examples.inputs, examples.labels)
    return SetFit(model)


@contextmanager
def _mixed_precision(encoder: Any) -> Iterator[None]:
    """Do what SetFit's `use_amp` does on a GPU. With bfloat16 a step takes a third of the time."""
    encoder.forward = torch.autocast("cpu", torch.bfloat16)(encoder.forward)
    try:
        yield
    finally:
        del encoder.forward
