"""SetFit: contrastive tuning of a sentence encoder, and then logistic regression."""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from datasets import Dataset
from setfit import SetFitModel, Trainer, TrainingArguments

from benchmarks.datasets import Examples

# By default it trains on every pair of texts, which for 770 is over half a million.
_STEPS, _PAIRS_PER_STEP = 150, 32


@dataclass(frozen=True)
class SetFit:
    model: Any

    def predict(self, texts: list[str]) -> list[str]:
        return list(map(str, self.model.predict(texts)))

    def save(self, folder: Path) -> None:
        self.model.save_pretrained(str(folder))


def train(examples: Examples, seed: int) -> SetFit:
    model = SetFitModel.from_pretrained("sentence-transformers/all-MiniLM-L6-v2", device="cpu")
    data = Dataset.from_dict({"text": examples.inputs, "label": examples.labels})
    with tempfile.TemporaryDirectory() as folder:
        options = TrainingArguments(
            folder,
            max_steps=_STEPS,
            batch_size=_PAIRS_PER_STEP,
            num_iterations=20,
            seed=seed,
            save_strategy="no",
            report_to="none",
        )
        Trainer(model, options, train_dataset=data).train()
    return SetFit(model)
