"""Checks and times the deck's app, on a user's images or on samples."""

from collections.abc import Sequence
from pathlib import Path

from crackfly.base.images import find_images, read_grey
from crackfly.base.progress import Progress, no_progress
from crackfly.onboard.emulation.profile import Profile, profile
from crackfly.onboard.emulation.verify import Verification, verify
from crackfly.sim.emulated_deck import sample_frames

SAMPLE_FRAMES = 200


def verify_on(
    images: Sequence[Path],
    classifier: Path | None,
    detector: Path | None,
    emulated_frames: int,
    random_networks: int,
    progress: Progress = no_progress,
) -> Verification:
    files = find_images(images)
    frames = map(read_grey, files) if files else sample_frames(SAMPLE_FRAMES)
    count = len(files) or SAMPLE_FRAMES
    return verify(frames, count, classifier, detector, emulated_frames, random_networks, progress)


def profile_on_sample(
    classifier: Path | None, detector: Path | None, progress: Progress = no_progress
) -> Profile:
    *_, cracked = sample_frames(2)
    return profile(cracked, classifier, detector, progress)
