"""What `crackfly track` does: detect and track through footage, and write the results."""

from collections import deque
from collections.abc import Iterator, Sequence, Set
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from crackfly.base.errors import CrackflyError
from crackfly.base.files import refuse_to_overwrite, write_atomically
from crackfly.base.progress import Progress, no_progress
from crackfly.groundstation.extensions.tracking.deep_sort import CONFIRMING_HITS
from crackfly.groundstation.extensions.tracking.finder import Finder, Found
from crackfly.groundstation.extensions.tracking.footage import Footage, FootageFrame, open_footage
from crackfly.groundstation.extensions.tracking.hindsight import in_hindsight
from crackfly.groundstation.extensions.tracking.outputs import codec_of, mot_text, write_video
from crackfly.groundstation.extensions.tracking.tracker import Sighting, Tracker, TrackPiece

THREADS = 2
MOST_IN_DOUBT = 0.25  # as a share of the ids, in footage that keeps leaping


@dataclass(frozen=True)
class Tracked:
    files: list[str]  # of each frame
    frames: list[list[Sighting]]
    classes: tuple[str, ...]
    warnings: list[str]

    def records(self) -> list[dict[str, Any]]:
        def described(one: Sighting) -> dict[str, Any]:
            box = [round(edge, 1) for edge in one.box]
            return {"id": one.id, "box": box, "score": round(one.score, 3), "class": self.classes[one.label]}

        return [
            {"frame": number, "file": file, "tracks": [described(one) for one in found]}
            for number, (file, found) in enumerate(zip(self.files, self.frames, strict=True), 1)
        ]

    def summary(self) -> list[tuple[str, ...]]:
        """A row under `SUMMARY_HEADINGS` for each id."""
        seen: dict[int, list[tuple[float, int, int]]] = {}
        for number, found in enumerate(self.frames, 1):
            for one in found:
                seen.setdefault(one.id, []).append((one.score, number, one.label))
        return [
            (
                str(key),
                self.classes[rows[0][2]],
                *map(str, (rows[0][1], rows[-1][1], len(rows), max(rows)[1])),
            )
            for key, rows in sorted(seen.items())
        ]


SUMMARY_HEADINGS = ("Id", "Class", "First frame", "Last frame", "Frames", "Clearest frame")


def track(
    paths: Sequence[Path],
    *,
    classifier: Path | None = None,
    detector: Path | None = None,
    embedder: Path | None = None,
    moving: bool = False,
    video: Path | None = None,
    mot: Path | None = None,
    progress: Progress = no_progress,
) -> Tracked:
    _check_outputs(video, mot)
    footage, find = open_footage(paths), Finder(classifier, detector)
    tracker = Tracker(
        footage.camera,
        threshold=find.threshold,
        moving=moving,
        at_once=len(footage) < CONFIRMING_HITS,
        embedder=embedder,
    )
    files, pieces, leaps = [], [], set()
    faults: list[str] = []
    for frame, found in _found_ahead(footage, find):
        files.append(frame.file)
        if found:
            tracker.update(frame.grey, found.rows, frame.wall_from_camera, found.mask)
            if tracker.leapt and len(files) > len(faults) + 1:
                leaps.add(len(files))
        else:
            faults.append(frame.fault)
        pieces.append(tracker.pieces if found else [])
        progress("Tracking", min(len(files) / len(footage), 1))
    if len(faults) == len(files):
        raise CrackflyError(faults[0])
    warnings = [f"Skipped: {fault}" for fault in faults]
    if len(files) < 0.95 * len(footage) - 2:
        warnings.append(
            f"The video is damaged or cut short: {len(files)} of its {len(footage)} frames were read."
        )
    tracked = Tracked(files, in_hindsight(pieces), find.classes, warnings)
    _check_leaps(tracked, pieces, leaps)
    if mot:
        write_atomically(mot, mot_text(tracked.frames))
    if video:
        write_video(video, footage, tracked.frames, find.classes, progress)
    return tracked


def _check_leaps(tracked: Tracked, pieces: Sequence[Sequence[TrackPiece]], leaps: Set[int]) -> None:
    """Beside a leap of the camera, a box that got no id is as likely a crack as a flicker of the detector.

    `leaps` are the numbers of the frames that follow one.
    """
    doubts = {
        piece.identity.root: number
        for number, frame in enumerate(pieces, 1)
        for piece in frame
        if not (piece.age or piece.identity.root.id) and (number in leaps or number + 1 in leaps)
    }
    if not doubts:
        return
    numbers = sorted(set(doubts.values()))
    where = ", ".join(map(str, numbers[:8])) + " and more" * (len(numbers) > 8)
    doubt = f"Something was seen but could not be followed, in frame{'s' * (len(numbers) > 1)} {where}"
    if len(leaps) >= len(pieces) / 3 and len(doubts) >= MOST_IN_DOUBT * len(tracked.summary()):
        raise CrackflyError(
            f"The frames share too little with each other to count anything. {doubt}. Film more slowly, "
            "so that each frame shares two thirds of its view with the last, or use crackfly detect."
        )
    tracked.warnings.append(f"{doubt}, where the view leaps. The count may be up to {len(doubts)} too low.")


def _found_ahead(footage: Footage, find: Finder) -> Iterator[tuple[FootageFrame, Found | None]]:
    """The networks work on the next few frames while the tracker takes this one."""

    def looked_at(frame: FootageFrame) -> tuple[FootageFrame, Found | None]:
        return frame, None if frame.picture is None else find(frame.grey)

    waiting: deque[Future[tuple[FootageFrame, Found | None]]] = deque()
    with ThreadPoolExecutor(THREADS) as threads:
        for frame in footage:
            waiting.append(threads.submit(looked_at, frame))
            if len(waiting) > THREADS:
                yield waiting.popleft().result()
        yield from (future.result() for future in waiting)


def _check_outputs(video: Path | None, mot: Path | None) -> None:
    if video and mot and video.resolve() == mot.resolve():
        raise CrackflyError("The video and the MOT text need different names.")
    for path in filter(None, (video, mot)):
        refuse_to_overwrite(path)
    if video:
        codec_of(video)
