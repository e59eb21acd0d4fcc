"""Photographs in which one side of a crack has moved by a known amount, and visits to them."""

import cv2
import numpy as np

from crackfly.base.images import write_image
from crackfly.groundstation.importing.job import import_photographs
from crackfly.groundstation.mapping.alignment.from_images.scales import MarkerScale
from crackfly.sim.camera_effects import CameraEffects
from crackfly.sim.phone import MarkedWall, Phone, StuckMarker, hand_held_poses, photograph_wall
from crackfly.sim.walls.concrete import ConcreteWall
from crackfly.sim.walls.cracks import TrueCrack
from crackfly.sim.walls.photograph import PhotographWall
from crackfly.sim.walls.surface import window_over
from tests.support.known_maps import known_map
from tests.support.rendered_inspections import Sweep, render_inspection


def darkest_course(picture):
    """For each row, the column of the crack that runs from the picture's top to its bottom."""
    grey = cv2.GaussianBlur(picture.astype(np.float32), (0, 0), 1.5)
    cost = np.clip(grey / cv2.blur(grey, (41, 41)), 0.6, 1)
    steps = np.arange(-2, 3)
    for row in range(1, len(cost)):
        above = np.pad(cost[row - 1], 2, constant_values=np.inf)
        cost[row] += np.min([np.roll(above, -step)[2:-2] + 0.02 * abs(step) for step in steps], axis=0)
    columns = [cost[-1].argmin()]
    for row in cost[-2::-1]:
        near = np.clip(columns[-1] + steps, 0, len(row) - 1)
        columns.append(near[(row[near] + 0.02 * abs(steps)).argmin()])
    return np.array(columns[::-1], np.float32)


def with_side_moved(picture, course, right_px, up_px=0.0):
    """The wall right of `course` moves as one piece, and the crack's floor fills the gap."""
    columns, rows = np.meshgrid(*(np.arange(side, dtype=np.float32) for side in picture.shape[::-1]))
    past = columns - course[:, None]
    columns -= np.clip(past, 0, right_px)
    rows += np.float32(up_px) * (past > right_px)
    return cv2.remap(picture, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def relit(picture, seed):
    """Under light that falls off across the wall and has soft patches, with the contrast changed a little."""
    rng = np.random.default_rng([seed, 3])
    light = cv2.resize(rng.uniform(0.7, 1.0, (3, 4)), picture.shape[::-1], interpolation=cv2.INTER_CUBIC)
    tones = 255 * (np.arange(256) / 255) ** rng.uniform(0.85, 1.15)
    return cv2.convertScaleAbs(tones[picture] * light)


def visit(folder, picture, width_mm, standoff_m, seed, white_level=140.0):
    """Renders a flight for which the base stations have moved. Odd seeds fly in columns."""
    step = 0.1 if standoff_m > 0.15 else 0.2  # of a frame; a default plan gives about 0.1
    shift_m = np.random.default_rng([seed, 4]).uniform(-0.015, 0.015, 3)
    sweep = Sweep(
        standoff_m,
        step=step,
        frames_per_s=0.75 / step,
        columns=bool(seed % 2),
        extra_error_m=lambda done: shift_m + 0 * done[:, None],
        effects=CameraEffects(white_level=white_level),
    )
    return render_inspection(folder, PhotographWall(picture, width_mm), sweep, seed=seed)


def photographed(folder, picture, width_mm, seed):
    """Imports six hand-held photographs, taken after three markers were stuck on the wall."""
    wall, phone = PhotographWall(picture, width_mm), Phone(1200, 900)
    places = np.multiply([(0.1, 0.12), (0.9, 0.12), (0.12, 0.88)], wall.size_mm).tolist()
    marked = MarkedWall(wall, [StuckMarker(number, tuple(at), 40) for number, at in enumerate(places)])
    poses, originals = (
        hand_held_poses(wall.size_mm, (2, 3), phone, seed),
        folder.with_name(f"{folder.name}-originals"),
    )
    import_photographs(photograph_wall(originals, marked, poses, phone, seed), folder, MarkerScale(40))


def noisy_map(folder, wall, seed=0, noise=1.0, **options):
    """A known map with a lens's blur and a sensor's noise."""
    review = known_map(folder, wall, **options)
    mosaic = cv2.GaussianBlur(review.crack_map.mosaic.astype(np.float32), (0, 0), 0.6)
    mosaic += noise * np.random.default_rng([seed, 5]).standard_normal(mosaic.shape)
    write_image(folder / "map/mosaic.png", cv2.convertScaleAbs(mosaic))
    return review


class PartedWall(PhotographWall):
    """Concrete whose first crack runs from its bottom to its top, with all that lies right of it moved."""

    MM_PER_PX = 0.4

    def __init__(self, size_mm, paths, right_mm=0.0, up_mm=0.0, seed=3):
        """`right_mm` may be a function of the height, as a share of the wall's."""
        self.cracks = [TrueCrack([path]) for path in paths]
        whole = ConcreteWall(size_mm, seed, self.cracks).reflectance(
            window_over((0, 0), size_mm, self.MM_PER_PX)
        )
        heights = 1 - (np.arange(len(whole)) + 0.5) / len(whole)
        course = np.interp(heights * size_mm[1], paths[0][:, 1], paths[0][:, 0]) / self.MM_PER_PX - 0.5
        right_mm = right_mm(heights)[:, None] if callable(right_mm) else right_mm
        moves_px = np.float32(right_mm / self.MM_PER_PX), up_mm / self.MM_PER_PX
        self.picture = with_side_moved(
            cv2.convertScaleAbs(whole[::-1], alpha=255), np.float32(course), *moves_px
        )
        super().__init__(self.picture, size_mm[0])
        shift_mm = np.array([np.mean(right_mm), up_mm, 0])
        self.cracks[1:] = [TrueCrack([path + shift_mm * (path[0, 0] > paths[0][0, 0])]) for path in paths[1:]]
