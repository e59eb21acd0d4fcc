"""Which images a model has learnt from, so that it is never scored on them."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from pathlib import Path

from crackfly.base.errors import CrackflyError
from crackfly.base.files import read_bytes
from crackfly.base.images import MAX_BYTES
from crackfly.onboard.inference.card import TASKS
from crackfly.training.data.records import Dataset, LabelledFile

MAX_RUN_BYTES = 500_000_000


def fingerprint(file: Path) -> str:
    return hashlib.sha256(read_bytes(file, MAX_BYTES)).hexdigest()[:16]


def learnt_by(model: Path, dataset: Dataset) -> set[str]:
    """Fingerprints, from the record of the run that lies beside the model or its weights."""
    task, path = model.name.partition(".")[0], model.with_name("run.json")
    if task not in TASKS or not path.is_file():
        return set()
    try:
        run = json.loads(read_bytes(path, MAX_RUN_BYTES))
        if task != run["settings"]["task"]:
            return set()
        if "learnt" in run:
            return set(run["learnt"])
        # The first release noted only names, which mean something if this is the run's own set.
        files = {dataset.folder / name: part for name, part in run["parts"].items()}
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise CrackflyError(f"{path} is damaged, so what {model.name} learnt from is not known.") from error
    is_its_set = files.keys() <= {record.file for record in dataset.records}
    return {fingerprint(file) for file, part in files.items() if is_its_set and part == "train"}


def unseen_by(
    models: Iterable[Path], dataset: Dataset, records: Sequence[LabelledFile]
) -> list[LabelledFile]:
    learnt = {each for model in models for each in learnt_by(model, dataset)}
    return [record for record in records if not (learnt and fingerprint(record.file) in learnt)]
