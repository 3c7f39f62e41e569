"""Choose how to train. `train`, `audit`, `curve` and studies all ask `choose_recipe`."""

from dataclasses import dataclass, replace

from capstext.config import Config
from capstext.errors import CapstextError
from capstext.families import AUTO, family_of
from capstext.families.settings import create_config
from capstext.outputs import output_of
from capstext.storage.bundle import Bundle
from capstext.training.job import Job, Settings
from capstext.training.planning.training_data import TrainingData
from capstext.training.planning.warm_start import continued_settings

FAST = "fast"
FEW_SHOT = "few-shot"

_SECONDS_TO_START = 20  # that a time limit must allow, for encoders to be of any use
_TEACHER_EXAMPLES = 6000  # a frozen encoder labels this many in a few minutes
_MAX_TEACHER_COPIES = 20
# With descriptions, a quick part is trained once there are this many labelled rows.
_ROWS_FOR_PARTS = 300
_ROWS_OF_EACH_FOR_PARTS = 20
_SLOWER_PRESETS = "--preset few-shot or --preset accurate"


@dataclass(frozen=True)
class OneModel:
    config: Config
    reason: str | None = None  # why no encoder is tried, where the user left that open


@dataclass(frozen=True)
class SeveralParts:
    """Train a fast model and few-shot models, and weigh them on the same held-out rows."""

    fast: Config
    few_shot: Config  # each later part has its own encoder, unless this names one


@dataclass(frozen=True)
class TeacherThenStudent:
    """Train a teacher, and then a fast student on what it makes of the unlabelled texts."""

    teacher: OneModel | SeveralParts
    student: Config


@dataclass(frozen=True)
class FromDescriptions:
    """Train few-shot on descriptions and a pile, with too few labelled rows for a quick part."""

    config: Config


Recipe = OneModel | SeveralParts | TeacherThenStudent | FromDescriptions


def choose_recipe(job: Job, data: TrainingData, seconds: float | None = None) -> Recipe:
    """Decide from the data, the settings and any time limit. This reads and prints nothing.

    The configs lack the defaults that follow the data, which `make_plan` adds.
    """
    if job.pile:
        return _with_descriptions(job, data, seconds)
    if job.unlabelled and not job.teacher:
        return _teacher_then_student(job, data)
    has_parts = job.init_model is not None and job.init_model.manifest.blend is not None
    if has_parts and job.settings.get("preset") not in (None, AUTO, FAST):
        raise CapstextError(f"--init keeps the saved model's preset, {AUTO}. Leave it out.")
    if job.settings.get("preset") not in (None, AUTO):
        return OneModel(_config(job, job.settings))
    if job.init_model and has_parts and not job.teacher:
        last = job.init_model.parts[-1]
        return SeveralParts(_config(job, _settings_for(FAST, job)), continued_part(job, last))
    if job.init_model:
        return OneModel(_config(job, {k: v for k, v in job.settings.items() if k != "preset"}))
    of_auto = _of_auto(job)
    fast = _config(job, of_auto | _settings_for(FAST, job))
    if job.teacher or _forbids_downloads(job.settings):
        return OneModel(fast)
    few_shot = _config(job, of_auto | _settings_for(FEW_SHOT, job))
    if reason := _reason_for_fast_alone(job, data, seconds):
        return OneModel(fast, reason)
    return SeveralParts(fast, few_shot)


def continued_part(job: Job, earlier: Bundle) -> Config:
    """Return the settings that continue one of the later parts of the job's `init_model`."""
    return _config(replace(job, init_model=earlier), _settings_for(FEW_SHOT, job))


def configs_of(recipe: Recipe) -> tuple[Config, ...]:
    """List the recipe's models. The last is the likeliest to be accurate."""
    match recipe:
        case OneModel(config) | FromDescriptions(config):
            return (config,)
        case SeveralParts(fast, few_shot):
            return fast, few_shot
        case TeacherThenStudent(teacher, student):
            return student, *configs_of(teacher)


def _reason_for_fast_alone(job: Job, data: TrainingData, seconds: float | None) -> str | None:
    if job.resumed and job.resumed.has_one_model:
        return "The checkpoint is of one model alone, so it is taken to be of the fast preset."
    if not output_of(data.draft).is_worth_an_encoder:
        return (
            f"Training fast, with no download. {_SLOWER_PRESETS} may tag better, but far more "
            "slowly."
        )
    if job.resumed and job.resumed.has_several_models:
        return None  # a run that has begun goes on, however little time it is given
    if seconds is not None and seconds < _SECONDS_TO_START:
        return "Training fast, as the time limit is too short for an encoder too."
    return None


def _with_descriptions(job: Job, data: TrainingData, seconds: float | None) -> Recipe:
    """Once there are rows enough, train as without descriptions. The encoders still use them."""
    if job.settings.get("preset") not in (None, AUTO, FEW_SHOT):
        raise CapstextError(
            "--descriptions trains a few-shot model. Leave out --preset. That model can then be "
            "the --teacher of a fast one."
        )
    if _forbids_downloads(job.settings):
        raise _needs_an_encoder("--descriptions")
    few_shot = _config(job, _settings_for(FEW_SHOT, job))
    if "linear_votes" in job.chosen_settings and not few_shot.linear_votes:
        raise CapstextError("--descriptions are learned by the linear votes. Leave those on.")
    counts = data.summary.labels
    if counts.total() >= _ROWS_FOR_PARTS and min(counts.values()) >= _ROWS_OF_EACH_FOR_PARTS:
        usual = choose_recipe(replace(job, pile=None), data, seconds)
        if isinstance(usual, SeveralParts):
            return usual
    return FromDescriptions(few_shot)


def _needs_an_encoder(flag: str) -> CapstextError:
    return CapstextError(
        f"{flag} needs a pretrained encoder, and with --vectors none nothing is "
        "downloaded. Name one with --set encoder=FOLDER, or leave out --vectors none."
    )


def _teacher_then_student(job: Job, data: TrainingData) -> TeacherThenStudent:
    if job.settings.get("preset") not in (None, AUTO, FAST, FEW_SHOT):
        raise CapstextError("--unlabelled trains a fast student. Leave out --preset.")
    if _forbids_downloads(job.settings):
        raise _needs_an_encoder("--unlabelled")
    # Variations of the training texts make up for too few unlabelled ones.
    copies = max(_TEACHER_EXAMPLES - len(job.unlabelled), 0) // len(job.corpus)
    of_student = {"teacher_copies": min(copies, _MAX_TEACHER_COPIES), **_settings_for(FAST, job)}
    if job.settings.get("preset") in (None, AUTO):
        of_student = _of_auto(job) | of_student
    return TeacherThenStudent(_teacher(job, data), _config(job, of_student))


def _teacher(job: Job, data: TrainingData) -> OneModel | SeveralParts:
    """Choose the teacher of unlabelled texts. Most settings are for the model that is saved."""
    task, of_student = job.corpus.task, _settings_for(FAST, job)
    # The student is scored on rows that its teacher held out.
    shared = {
        name: job.settings[name]
        for name in ("seed", "holdout", "scored_examples")
        if name in job.chosen_settings and (name != "holdout" or job.settings[name])
    }
    own = {name: value for name, value in job.settings.items() if name not in of_student}
    of_few_shot = shared | own | {"preset": FEW_SHOT}
    if job.settings.get("preset") == FEW_SHOT or not output_of(data.draft).is_worth_an_encoder:
        return OneModel(create_config(task, of_few_shot))
    vectors = {"vectors": job.settings["vectors"]} if "vectors" in job.chosen_settings else {}
    of_fast = shared | vectors | {"preset": FAST}
    of_auto = _of_auto(job)
    return SeveralParts(
        create_config(task, of_auto | of_fast), create_config(task, of_auto | of_few_shot)
    )


def _of_auto(job: Job) -> dict[str, object]:
    # Weights say already how much each label is to count.
    return {"favour_rare_labels": not job.corpus.weights}


def _forbids_downloads(settings: Settings) -> bool:
    """Say whether `--vectors none` rules out the default encoder, with no other named."""
    return settings.get("vectors") == "none" and not settings.get("encoder")


def _settings_for(preset: str, job: Job) -> dict[str, object]:
    """Leave out the settings that only the other of `fast` and `few-shot` takes."""
    other = FEW_SHOT if preset == FAST else FAST
    task = job.corpus.task
    foreign = family_of(other, task).own_settings - family_of(preset, task).own_settings
    settings = {name: value for name, value in job.settings.items() if name not in foreign}
    return settings | {"preset": preset}


def _config(job: Job, settings: Settings) -> Config:
    if job.init_model:
        if job.corpus.weights:
            settings = _of_auto(job) | dict(settings)
        settings = continued_settings(job.init_model.manifest.config, settings)
    return create_config(job.corpus.task, settings)
