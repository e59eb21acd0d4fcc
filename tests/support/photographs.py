"""Phone photographs of generated walls, and how far an import of them lies from the truth."""

import numpy as np

from crackfly.calibration.camera_file import camera_from_values
from crackfly.groundstation.mapping.geometry.views import Views, homographies
from crackfly.sim.phone import MarkedWall, Phone, StuckMarker, hand_held_poses, photograph_wall
from crackfly.sim.walls.generate import generate_wall

SMALL_PHONE = Phone(800, 600)
SIZE_MM = (640, 400)
MARKERS = [
    StuckMarker(3, (55, 55), 40, 5),
    StuckMarker(11, (585, 60), 40, -20),
    StuckMarker(7, (330, 355), 40),
]
PLACES = np.stack(np.meshgrid(*[np.linspace(0.1, 0.9, 5)] * 2), axis=-1).reshape(-1, 2)


def photograph(folder, seed=1, *, phone=SMALL_PHONE, poses=None, markers=MARKERS, tilt_deg=8, **look):
    """Six photographs unless `poses` are given. Returns the wall and the true views."""
    wall = generate_wall(SIZE_MM, seed, **{"cracks": 2, "lengths_mm": (150, 250), "joints": False} | look)
    poses = poses or hand_held_poses(SIZE_MM, (3, 2), phone, seed, tilt_deg)
    photograph_wall(folder, MarkedWall(wall, markers), poses, phone, seed)
    return wall, true_views(poses, phone)


def true_views(poses, phone=SMALL_PHONE):
    return Views(phone.camera, homographies(np.array(poses)), SIZE_MM)


def views_of(record):
    cameras = tuple(camera_from_values(one.camera, one.file) for one in record.photographs)
    poses = np.array([one.wall_from_camera_mm for one in record.photographs])
    return Views(cameras[0], homographies(poses), record.wall_size_mm, cameras)


def against_truth(record, truth, numbers=None):
    """The map's turn and scale and its shift, as complex numbers, and the rms error that these leave."""
    views, ours, true = views_of(record), [], []
    for frame, one in enumerate(record.photographs):
        pixels = PLACES * views.size_px(frame)
        ours.append(views.to_wall(frame, pixels) @ (1, 1j))
        true.append(truth.to_wall(numbers[frame] if numbers else int(one.file[4:8]) - 1, pixels) @ (1, 1j))
    ours, design = np.concatenate(ours), np.vander(np.concatenate(true), 2)
    fit = np.linalg.lstsq(design, ours)[0]
    return fit[0], fit[1], float(np.sqrt(np.mean(np.abs(design @ fit - ours) ** 2)))
