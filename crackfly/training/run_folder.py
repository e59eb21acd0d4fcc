"""What a training run keeps in its folder while it works: its record, and a log."""

import json
import time
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from crackfly.base.errors import CrackflyError
from crackfly.base.files import read_bytes, refuse_to_overwrite, write_atomically
from crackfly.base.progress import Progress
from crackfly.training.data.learnt import MAX_RUN_BYTES, fingerprint, learnt_by
from crackfly.training.data.records import Dataset
from crackfly.training.settings import TrainingSettings

LOG_EVERY_S = 30.0


def check_folder(folder: Path, resume: bool) -> None:
    if resume and not (folder / "run.json").exists():
        raise CrackflyError(f"{folder} holds no training run to resume. Leave out --resume to start one.")
    if not resume:
        if (folder / "run.json").exists():
            raise CrackflyError(f"{folder} holds a training run. Add --resume, or choose another folder.")
        refuse_to_overwrite(folder)


def write_run(folder: Path, settings: TrainingSettings, dataset: Dataset, keeps_anchors: bool) -> None:
    learnt = {fingerprint(record.file) for record in dataset.records if record.part == "train"}
    if settings.weights:
        learnt |= learnt_by(settings.weights, dataset)
    run = _run(settings, dataset) | {"keeps_anchors": keeps_anchors, "learnt": sorted(learnt)}
    write_atomically(folder / "run.json", json.dumps(run, indent=1))


def resumed(folder: Path, settings: TrainingSettings, dataset: Dataset) -> tuple[Dataset, bool]:
    """The images in the parts that they had, and whether the run kept the anchors that it started from."""
    path, given = folder / "run.json", _run(settings, dataset)
    try:
        run = json.loads(read_bytes(path, MAX_RUN_BYTES))
        same = all(run[key] == given[key] for key in ("format", "settings", "classes"))
        if same and run["parts"].keys() == given["parts"].keys():
            parts = {dataset.folder / name: part for name, part in run["parts"].items()}
            records = [replace(record, part=parts[record.file]) for record in dataset.records]
            return replace(dataset, records=records), bool(run.get("keeps_anchors"))
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise CrackflyError(f"{path} is damaged. Train anew, in another folder.") from error
    raise CrackflyError(f"To resume, give the same images and options as before. They are in {path}.")


def _run(settings: TrainingSettings, dataset: Dataset) -> dict[str, Any]:
    parts = {record.file.relative_to(dataset.folder).as_posix(): record.part for record in dataset.records}
    options = asdict(settings) | {"weights": settings.weights and str(settings.weights)}
    return {"format": 1, "settings": options, "classes": list(dataset.classes), "parts": parts}


def logged(progress: Progress, folder: Path, say: Callable[[str], None]) -> Progress:
    """Also gives a line to `train.log` and to `say` at each new stage, and twice a minute within one."""
    last_stage, last_s = "", 0.0

    def report(stage: str, done: float) -> None:
        nonlocal last_stage, last_s
        if stage != last_stage or time.monotonic() - last_s > LOG_EVERY_S:
            last_stage, last_s = stage, time.monotonic()
            line = f"{time.strftime('%H:%M:%S')} {done:4.0%} {stage}"
            with (folder / "train.log").open("a", encoding="utf-8") as log:
                print(line, file=log)
            say(line)
        progress(stage, done)

    return report
