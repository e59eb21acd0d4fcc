"""Trains the teacher and the three shipped networks, and exports them. No finished stage is repeated."""

import multiprocessing
import os
import shutil
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, fields, replace
from pathlib import Path

import numpy as np
import torch

from crackfly.base.errors import CrackflyError
from crackfly.training.data.example import Example
from crackfly.training.loop import Schedule, TrainingCheck
from crackfly.training.networks.catalogue import build, load_network, save_network
from crackfly.training.publishing import publish
from crackfly.training.shipped.lessons import LESSONS, teach
from crackfly.training.shipped.photographs import Photographs, read_photographs
from crackfly.training.shipped.pools import read_examples, write_pools
from crackfly.training.shipped.teacher import Teacher, relabel

Log = Callable[[str], None]
TEACHER_RATE = 7e-4
GOING_ON_RATE = 7e-4
TEACHER_SCENES = 8_000


@dataclass(frozen=True)
class TrainingRecipe:
    scenes: int = 40_000
    steps: int = 12_000
    seconds: float | None = None  # for the small networks, in place of the steps
    teacher_steps: int = 2_500  # 0 leaves the teacher out, to measure what it gains
    batch_size: int = 144
    every: int = 1  # use only each nth photograph, for a trial
    imagenet_weights: Path | None = None
    start: Path | None = None  # a folder of weights to go on from; their segmenter then is the teacher
    tasks: tuple[str, ...] = tuple(LESSONS)


def rebuild(data: Path, work: Path, recipe: TrainingRecipe, log: Log) -> None:
    """Leaves `TASK.onnx`, `TASK.float.onnx` and `TASK.safetensors` in `work/models`."""
    if unknown := set(recipe.tasks) - LESSONS.keys():  # or it would show only after hours of drawing scenes
        raise CrackflyError(f"There is no '{min(unknown)}' to rebuild. Choose from: {', '.join(LESSONS)}.")
    pools, models = work / "pools", work / "models"
    prepare_pools(data, work, recipe, log)
    waiting = [task for task in recipe.tasks if not (models / f"{task}.safetensors").exists()]
    # No one of these networks can keep a GPU busy, so there they train side by side.
    side_by_side = len(LESSONS) if torch.cuda.is_available() else 1
    with ProcessPoolExecutor(side_by_side, multiprocessing.get_context("spawn")) as workers:
        jobs = {task: workers.submit(_train_student, task, pools, models, recipe) for task in waiting}
        for task, job in jobs.items():
            log(f"Trained the {task}: {_summary(job.result())}")
    export(pools, models, recipe.tasks)
    log(f"The models are in {models}")


def prepare_pools(data: Path, work: Path, recipe: TrainingRecipe, log: Log) -> None:
    finished = work / "pools" / "finished"
    if finished.exists():
        return
    photographs = read_photographs(data, recipe.every)
    if recipe.start:
        photographs = relabel(photographs, load_network(recipe.start / "segmenter.safetensors")[0], turns=1)
    elif recipe.teacher_steps:
        photographs = _taught(photographs, work, recipe, log)
    log(f"Generating {recipe.scenes:,} scenes on {os.cpu_count()} cores")
    write_pools(photographs, range(recipe.scenes), finished.parent)
    finished.touch()


def export(pools: Path, models: Path, tasks: tuple[str, ...]) -> None:
    shelves = (("scenes", 240), ("facades", 60), ("wide_cracks", 40), ("concrete", 40), ("streets", 40))
    examples = [example for name, count in shelves for example in read_examples(pools, name, count)]
    for task in tasks:
        publish(*load_network(models / f"{task}.safetensors", task), models, examples, examples)


def _taught(photographs: Photographs, work: Path, recipe: TrainingRecipe, log: Log) -> Photographs:
    """The photographs with the teacher's masks."""
    labels, names = work / "labels.npz", [field.name for field in fields(photographs)]
    if not labels.exists():
        log("Training the teacher")
        pools = work / "teacher-pools"
        torch.manual_seed(0)
        teacher = Teacher(recipe.imagenet_weights)
        write_pools(photographs, range(min(recipe.scenes, TEACHER_SCENES)), pools)
        schedule = Schedule(recipe.teacher_steps, rate=TEACHER_RATE, muon=False)
        history = teach(teacher, LESSONS["segmenter"], pools, schedule, recipe.batch_size // 3)
        log(f"Trained the teacher: {_summary(history)}")
        taught = relabel(photographs, teacher)
        masks = {name: np.array([example.mask for example in getattr(taught, name)]) for name in names}
        np.savez_compressed(labels, allow_pickle=False, **masks)
        shutil.rmtree(pools)

    def with_masks(name: str) -> list[Example]:
        pairs = zip(getattr(photographs, name), np.load(labels)[name], strict=True)
        return [replace(example, mask=mask) for example, mask in pairs]

    return Photographs(*map(with_masks, names))


def _train_student(task: str, pools: Path, models: Path, recipe: TrainingRecipe) -> list[TrainingCheck]:
    torch.manual_seed(0)
    lesson = LESSONS[task]
    network = build(lesson.card)
    schedule = Schedule(recipe.steps, recipe.seconds, checks=20)
    if recipe.start:
        _go_on_from(network, load_network(recipe.start / f"{task}.safetensors", task)[0])
        schedule = replace(schedule, rate=GOING_ON_RATE, weight_decay=0.01)
    history = teach(
        network, lesson, pools, schedule, recipe.batch_size, pools.with_name(f"{task}.checkpoint")
    )
    save_network(models / f"{task}.safetensors", network, lesson.card)
    return history


def _go_on_from(network: torch.nn.Module, earlier: torch.nn.Module) -> None:
    """A class that the earlier network lacks keeps its random start."""
    own = network.state_dict()
    for name, values in earlier.state_dict().items():
        own[name][tuple(map(slice, values.shape))] = values


def _summary(history: list[TrainingCheck]) -> str:
    return f"{history[-1].step:,} steps in {history[-1].seconds:.0f} s, final loss {history[-1].loss:.3f}"
