"""Calibration from image files."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from crackfly.base.arrays import Grey
from crackfly.base.errors import CrackflyError
from crackfly.base.images import list_images, read_grey
from crackfly.base.orientation import orientation_of, turned_as
from crackfly.base.parallel import in_parallel
from crackfly.base.progress import Progress, no_progress
from crackfly.calibration.board import Board, count_corners, find_corners
from crackfly.calibration.marker_board import MarkerBoard
from crackfly.calibration.markers import dictionary_in, find_markers
from crackfly.calibration.result import Calibration, calibrate_views
from crackfly.calibration.solve import AnyBoard
from crackfly.calibration.view import BoardView

MAX_IMAGES = 2000
MAX_VIEWS = 80  # more add time, and next to no accuracy
REPEAT_SHARE = 0.01  # of the image's width


class _Search(NamedTuple):
    path: Path
    size_px: tuple[int, int] | None = None
    view: BoardView | None = None
    problem: str = ""


def calibrate_images(paths: Iterable[Path], board: Board, progress: Progress = no_progress) -> Calibration:
    """Files and folders. `board` is the chessboard to look for, unless the images show a board of markers.
    An image that cannot be used is skipped and named."""
    files, left_out = list_images(paths)
    if not 0 < len(files) <= MAX_IMAGES:
        raise CrackflyError(
            f"Give between 1 and the limit of {MAX_IMAGES:,} images; 20 good views are enough."
        )
    orientations, unreadable = _orientations(files)
    read = _reader(orientations)
    files = list(orientations)
    shown: AnyBoard = (files and _marker_board(files, read, board, progress)) or board
    searches = in_parallel(lambda path: _search(path, read, shown), files, "Finding corners", progress)
    searches += unreadable
    sizes = Counter(search.size_px for search in searches if search.view and search.size_px)
    if isinstance(shown, Board) and sizes.total() <= len(searches) / 2:
        _refuse_wrong_board(searches, shown)
    if not sizes:
        raise CrackflyError(
            f"No image shows enough of the {shown}. Bring it nearer, so that its markers read."
        )
    size_px = sizes.most_common(1)[0][0]
    skipped = {str(path): reason for path, reason in left_out.items()}
    skipped |= {str(search.path): search.problem for search in searches if search.problem}
    views = []
    for _, size, view, _ in searches:
        if view and size and size != size_px:
            skipped[view.name] = (
                f"it is {size[0]} × {size[1]} pixels, and the rest {size_px[0]} × {size_px[1]}"
            )
        elif view:
            views.append(view)
    progress("Solving", 0.0)
    distinct = _most_different(views, REPEAT_SHARE * size_px[0])
    skipped |= {view.name: "it adds nothing to the other views" for view in views if view not in distinct}
    return calibrate_views(distinct, shown, size_px, skipped)


def _orientations(files: Sequence[Path]) -> tuple[dict[Path, int], list[_Search]]:
    orientations, unreadable = {}, []
    for path in files:
        try:
            orientations[path] = orientation_of(path)
        except CrackflyError as error:
            unreadable.append(_failed(path, error))
    return orientations, unreadable


def _reader(orientations: dict[Path, int]) -> Callable[[Path], Grey]:
    """A phone tags each picture with how it was held, but the lens stays put on the sensor. So all are
    turned as most of them are."""
    counts = Counter(orientations.values())
    usual = max(sorted(counts), key=counts.__getitem__, default=1)
    return lambda path: turned_as(read_grey(path), orientations[path], usual)


def _marker_board(
    files: Sequence[Path], read: Callable[[Path], Grey], chessboard: Board, progress: Progress
) -> MarkerBoard | None:
    def readable(path: Path) -> Grey:
        try:
            return read(path)
        except CrackflyError:  # the search for corners names it
            return np.zeros((32, 32), np.uint8)

    first, *others = files[:: -(-len(files) // 4)]
    if not dictionary_in([grey := readable(first)]) and find_corners(grey, chessboard, False) is not None:
        return None
    dictionary = dictionary_in([grey, *map(readable, others)])
    if dictionary is None:
        return None
    some = files[:: -(-len(files) // MAX_VIEWS)]
    sightings = in_parallel(
        lambda path: find_markers(readable(path), dictionary), some, "Reading markers", progress
    )
    return MarkerBoard.seen_in(dictionary, sightings)


def _search(path: Path, read: Callable[[Path], Grey], board: AnyBoard) -> _Search:
    try:
        grey = read(path)
    except CrackflyError as error:
        return _failed(path, error)
    size_px = (grey.shape[1], grey.shape[0])
    if isinstance(board, MarkerBoard):
        view = board.view(str(path), grey, find_markers(grey, board.dictionary))
        return _Search(path, size_px, view, "" if view else "too little of the board was found in it")
    if (corners := find_corners(grey, board)) is None:
        return _Search(path, size_px, problem=f"no whole {board} board was found in it")
    return _Search(path, size_px, board.view(str(path), corners))


def _failed(path: Path, error: CrackflyError) -> _Search:
    return _Search(path, problem=str(error).replace(f"{path} ", "it ", 1).rstrip("."))


def _refuse_wrong_board(searches: Sequence[_Search], board: Board) -> None:
    """Returns only if some images show the board, and the others show no other board."""
    if not any(search.size_px for search in searches):
        raise CrackflyError(f"No image can be read. {searches[0].path}: {searches[0].problem}.")
    missed = [search.path for search in searches if search.size_px and not search.view]
    counts = Counter(count_corners(read_grey(path)) for path in missed[:: max(len(missed) // 7, 1)])
    found = sum(bool(search.view) for search in searches)
    if other := other_board(counts, board, least=2 if found else 1):
        raise CrackflyError(other)
    if not found:
        raise CrackflyError(
            f"No {board} chessboard was found in any of the {len(searches)} images. The whole board must be "
            "in view, with a white border, and --board counts its inner corners. "
            "No ArUco grid or ChArUco board was found either."
        )


def other_board(counts: Counter[tuple[int, int] | None], board: Board, least: int) -> str | None:
    """The complaint, if `count_corners` has mostly seen some board other than the one expected."""
    seen = [(count, size) for size, count in counts.items() if size]
    if not seen or max(seen)[0] < least or sorted(max(seen)[1]) == sorted((board.columns, board.rows)):
        return None
    columns, rows = max(seen)[1]
    return (
        f"The board seems to have {columns}x{rows} inner corners, not {board}. --board counts where "
        f"four squares meet, not the squares: try --board {columns}x{rows}, with the whole board in view."
    )


def _most_different(views: Sequence[BoardView], least_px: float) -> list[BoardView]:
    """Repeats would overstate the certainty, since they share their errors."""
    gaps_px, chosen = np.full(len(views), np.inf), list[int]()
    while len(chosen) < MAX_VIEWS and gaps_px.max() > least_px:
        chosen.append(int(gaps_px.argmax()))
        gaps_px = np.minimum(gaps_px, [views[chosen[-1]].distance_px(view) for view in views])
    return [views[index] for index in sorted(chosen)]
