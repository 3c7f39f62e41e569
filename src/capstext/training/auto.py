"""`--preset auto`: score `fast` and `few-shot` on the same rows, and train the better."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import torch

from capstext.config import Config
from capstext.data.summary import count_words
from capstext.outputs import output_of
from capstext.storage.bundle import Bundle
from capstext.training.checkpoints import has_checkpoint
from capstext.training.plan import Plan, Run
from capstext.training.trainer import Result, Trainer

logger = logging.getLogger(__name__)

MAX_WORDS = 60_000  # 3,000 texts of 20 words, which take about three minutes on two cores
_SECONDS_TO_START, _WORDS_PER_SECOND = 20, 200  # what a time limit must allow for


def train_the_better(fast: Plan, few_shot_config: Config, run: Run) -> Bundle:
    """Train `few-shot`, unless `fast` is level or ahead, or a comparison would not pay."""
    if cause := _reason_not_to_compare(fast, run):
        logger.info("%s", cause)
        return Trainer(fast, run).train().bundle
    few_shot = fast.with_config(few_shot_config)
    slow = Trainer(few_shot, replace(run, title="few-shot"))
    scoring = few_shot.manifest.config.model_dump(include={"holdout", "scored_examples"})
    alike = fast.with_config(fast.manifest.config.model_copy(update=scoring))
    quick = Trainer(alike, replace(run, title="fast"))
    with slow.encoding_ahead(), _on_one_thread():
        results = {"fast": quick.score()}
    results["few-shot"] = slow.score()

    validations = {name: result.bundle.manifest.validation for name, result in results.items()}
    scores = {name: each.main_score for name, each in validations.items() if each}
    is_fast_enough = bool(scores) and scores["fast"] >= scores["few-shot"]
    _say_why(scores, results, is_fast_enough)
    bundle = (quick if is_fast_enough else slow).train().bundle
    if validation := bundle.manifest.validation:
        bundle = bundle.with_manifest(
            validation=validation.model_copy(update={"candidates": scores})
        )
    return bundle


def _reason_not_to_compare(fast: Plan, run: Run) -> str | None:
    words = fast.data.words.total() + (count_words(fast.dev)[0].total() if fast.dev else 0)
    others = "--preset few-shot or --preset accurate"
    if run.resume and run.out and has_checkpoint(run.out):
        return "The checkpoint is not of a comparison, so it is taken to be of the fast preset."
    if not output_of(fast.manifest).is_worth_an_encoder:
        return f"Training fast, with no download. {others} may tag better, but far more slowly."
    if words > MAX_WORDS:
        return (
            f"Training fast, as the data has over {MAX_WORDS:,} words. {others} may be more "
            "accurate, but takes minutes."
        )
    if (
        run.deadline
        and words > (run.deadline - time.time() - _SECONDS_TO_START) * _WORDS_PER_SECOND
    ):
        return "Training fast, as the time limit is too short to try few-shot too."
    return None


def _say_why(scores: dict[str, float], results: dict[str, Result], is_fast_enough: bool) -> None:
    slow, quick = results["few-shot"].seconds_per_word, results["fast"].seconds_per_word
    if not scores:
        logger.info("Saving few-shot, as nothing is held out to compare it with fast.")
        return
    logger.info(
        "On the same held-out examples, fast scores %.1f%% and few-shot %.1f%%. Saving %s. "
        "few-shot predicts about %s times slower, at %s words a second on one core. %s",
        *(100 * score for score in scores.values()),
        "fast" if is_fast_enough else "few-shot",
        *(f"{float(f'{x:.2g}'):,g}" for x in (slow / quick, 1 / slow)),
        "--preset few-shot saves it anyway."
        if is_fast_enough
        else "--preset fast gives the quick one.",
    )


@contextmanager
def _on_one_thread() -> Iterator[None]:
    """Leave the other cores to the encoder."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
