"""Walls whose surface steps at a crack, and visits that see the step from different sides."""

import copy
from unittest import mock

import numpy as np

from crackfly.groundstation.importing.job import import_photographs
from crackfly.groundstation.mapping.alignment.from_images.scales import MarkerScale
from crackfly.sim.phone import MarkedWall, Phone, StuckMarker, aimed_at, photograph_wall
from crackfly.sim.render import Renderer
from crackfly.sim.walls.photograph import PhotographWall
from tests.support import rendered_inspections
from tests.support.rendered_inspections import Sweep, render_inspection

FACE = 0.15  # the reflectance of the step's own face, which lies in the crack's shade


class SteppedWall(PhotographWall):
    """All that lies right of `course`, a column for each row, stands `step_mm` nearer to the camera."""

    def __init__(self, picture, width_mm, course, step_mm):
        super().__init__(picture, width_mm)
        right = np.clip(np.arange(picture.shape[1]) - course[:, None] + 0.5, 0, 1)
        raised = right if step_mm > 0 else 1 - right
        self._raised, self._rise_mm = PhotographWall(np.uint8(255 * raised), width_mm, 0), abs(step_mm)

    def seen(self, look):
        """`look(surface, rise_mm)` is the view of a flat surface that lies so much nearer."""
        top, foot = (look(self._raised, rise_mm) for rise_mm in (self._rise_mm, 0))
        face = np.maximum(foot - top, 0)
        return top * look(self, self._rise_mm) + face * FACE + (1 - top - face) * look(self, 0)


def _nearer(wall_from_camera, by):
    pose = wall_from_camera.copy()
    pose[2, 3] -= by
    return pose


class _SteppedRenderer(Renderer):
    def _reflectance(self, wall_from_camera, velocity_m_s):
        def look(surface, rise_mm):
            flat = copy.copy(self)
            flat.surface = surface
            return Renderer._reflectance(flat, _nearer(wall_from_camera, rise_mm / 1000), velocity_m_s)

        return self.surface.seen(look)


def flown_past(folder, wall, standoff_m, seed, columns=False, part=(0, 0, 1, 1)):
    sweep = Sweep(standoff_m, step=0.1 if standoff_m > 0.15 else 0.2, columns=columns, part=part)
    with mock.patch.object(rendered_inspections, "Renderer", _SteppedRenderer):
        return render_inspection(folder, wall, sweep, seed=seed)


def photographed_from(folder, wall, turn_deg, seed):
    """Imports four photographs, taken from about so far to the right of the wall's normal."""
    places = np.multiply([(0.12, 0.12), (0.88, 0.12), (0.12, 0.88), (0.88, 0.88)], wall.size_mm).tolist()
    markers = [StuckMarker(number, tuple(at), 30) for number, at in enumerate(places)]

    class SteppedPhone(Phone):
        def light(self, surface, pose):
            def look(flat, rise_mm):
                return Phone.light(self, surface if flat is wall else flat, _nearer(pose, rise_mm))

            return wall.seen(look)

    rng, originals = np.random.default_rng([seed, 8]), folder.with_name(f"{folder.name}-originals")
    poses = [
        aimed_at(np.multiply(aim, wall.size_mm), 0.8 * max(wall.size_mm), rng.normal((0, turn_deg, 0), 3))
        for aim in ((0.38, 0.65), (0.62, 0.65), (0.62, 0.35), (0.38, 0.35))
    ]
    files = photograph_wall(originals, MarkedWall(wall, markers), poses, SteppedPhone(800, 600), seed)
    import_photographs(files, folder, MarkerScale(30))
