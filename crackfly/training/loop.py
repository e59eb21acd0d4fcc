"""The one training loop: a budget of steps or seconds, checks along the way, and resuming."""

import io
import math
import pickle
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from torch import nn

from crackfly.base.errors import CrackflyError
from crackfly.base.files import write_atomically
from crackfly.base.progress import Progress, no_progress
from crackfly.training.optimiser import make_optimisers

WARM_UP_SHARE = 0.03
COOL_DOWN_SHARE = 0.7
MAX_GRADIENT_NORM = 5.0


@dataclass(frozen=True)
class Schedule:
    steps: int = 2000
    seconds: float | None = None  # if given, the budget in place of the steps
    rate: float = 6e-3
    weight_decay: float = 0.05
    muon: bool = True
    checks: int = 10  # how often the loss is recorded, the network scored, and a checkpoint saved


@dataclass(frozen=True)
class TrainingCheck:
    step: int
    seconds: float
    loss: float  # the mean since the check before
    score: float | None  # on validation data


def best_device() -> torch.device:
    if torch.cuda.is_available():
        torch.backends.cudnn.benchmark = True
        return torch.device("cuda")
    return torch.device("cpu")


def fit(
    objective: nn.Module,
    batches: Callable[[], Any],
    schedule: Schedule,
    *,
    score: Callable[[], float] | None = None,
    checkpoint: Path | None = None,
    progress: Progress = no_progress,
) -> list[TrainingCheck]:
    """Minimise `objective(batches())`. If the checkpoint exists, carry on from it."""
    objective.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimisers = make_optimisers(objective, schedule.rate, schedule.weight_decay, schedule.muon)
    history = _restore(checkpoint, objective, optimisers) if checkpoint and checkpoint.exists() else []
    step, seconds = (history[-1].step, history[-1].seconds) if history else (0, 0.0)
    losses: list[torch.Tensor] = []
    done = _share_done(schedule, step, seconds)
    objective.train()
    while done < 1:
        started = time.monotonic()
        rate = schedule.rate * min((done + 1e-3) / WARM_UP_SHARE, 1, (1 - done) / COOL_DOWN_SHARE)
        losses.append(_descend(objective, batches(), optimisers, rate))
        step, seconds = step + 1, seconds + time.monotonic() - started
        before, done = done, _share_done(schedule, step, seconds)
        if int(done * schedule.checks) > int(before * schedule.checks):
            loss = torch.stack(losses).mean().item()
            if not math.isfinite(loss):
                raise CrackflyError("Training diverged. Try again with a lower --learning-rate.")
            losses.clear()
            history.append(TrainingCheck(step, seconds, loss, _scored(objective, score)))
            if checkpoint:
                _save(checkpoint, objective, optimisers, history)
        progress(_stage_name(history), done)
    objective.eval()
    return history


def _share_done(schedule: Schedule, step: int, seconds: float) -> float:
    return min(1.0, seconds / schedule.seconds if schedule.seconds else step / schedule.steps)


def _descend(
    objective: nn.Module, batch: Any, optimisers: list[torch.optim.Optimizer], rate: float
) -> torch.Tensor:
    loss: torch.Tensor = objective(batch)
    loss.backward()
    nn.utils.clip_grad_norm_(
        [p for o in optimisers for g in o.param_groups for p in g["params"]], MAX_GRADIENT_NORM
    )
    for optimiser in optimisers:
        for group in optimiser.param_groups:
            group["lr"] = rate
        optimiser.step()
        optimiser.zero_grad()
    return loss.detach()


def _scored(objective: nn.Module, score: Callable[[], float] | None) -> float | None:
    if score is None:
        return None
    objective.eval()
    with torch.no_grad():
        value = score()
    objective.train()
    return value


def _stage_name(history: list[TrainingCheck]) -> str:
    if not history:
        return "Training"
    score = history[-1].score
    return f"Training: loss {history[-1].loss:.3f}" + ("" if score is None else f", validation {score:.3f}")


def _save(
    path: Path, objective: nn.Module, optimisers: list[torch.optim.Optimizer], history: list[TrainingCheck]
) -> None:
    state = {
        "format": 1,
        "weights": objective.state_dict(),
        "optimisers": [optimiser.state_dict() for optimiser in optimisers],
        "history": [asdict(check) for check in history],
        "random": torch.get_rng_state(),
    }
    content = io.BytesIO()
    torch.save(state, content)
    write_atomically(path, content.getvalue())


def _restore(
    path: Path, objective: nn.Module, optimisers: list[torch.optim.Optimizer]
) -> list[TrainingCheck]:
    try:
        state = torch.load(path, map_location="cpu", weights_only=True)
        objective.load_state_dict(state["weights"])
        for optimiser, saved in zip(optimisers, state["optimisers"], strict=True):
            optimiser.load_state_dict(saved)
        torch.set_rng_state(state["random"])
        return [TrainingCheck(**check) for check in state["history"]]
    except (RuntimeError, KeyError, ValueError, EOFError, OSError, pickle.UnpicklingError) as error:
        raise CrackflyError(f"{path} is damaged, or belongs to another network. Train anew.") from error
