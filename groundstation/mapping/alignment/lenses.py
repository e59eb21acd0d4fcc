"""What the bundle adjustment may change of a camera: five numbers that move its rays.

A ray becomes ray × (1 + zoom + a r² + b r⁴) + shift, which is linear in all five.
"""

from dataclasses import replace

import numpy as np

from crackfly.base.arrays import Floats
from crackfly.calibration.camera import Camera

ZOOM, BARREL, RIM, SHIFT = 0, 1, 2, slice(3, 5)
LENS_NUMBERS = 5


def moves_of_rays(rays: Floats) -> Floats:
    """For rays (..., 2): how far each of the five numbers moves them, (..., 2, 5)."""
    squares = (rays**2).sum(axis=-1, keepdims=True)
    moves = np.zeros((*rays.shape, LENS_NUMBERS))
    moves[..., ZOOM], moves[..., BARREL], moves[..., RIM] = rays, rays * squares, rays * squares**2
    moves[..., SHIFT] = np.eye(2)
    return moves


def corrected_rays(rays: Floats, lens: Floats) -> Floats:
    """`lens` is (..., 5), and broadcasts against the rays."""
    squares = (rays**2).sum(axis=-1)
    gain = 1 + lens[..., ZOOM] + squares * (lens[..., BARREL] + squares * lens[..., RIM])
    corrected: Floats = rays * gain[..., None] + lens[..., SHIFT]
    return corrected


def corrected_camera(camera: Camera, lens: Floats) -> Camera:
    """The camera whose own rays are the corrected ones."""
    if not lens.any():
        return camera
    places = np.stack(np.meshgrid(np.linspace(0, 1, 13), np.linspace(0, 1, 13)), axis=-1).reshape(-1, 2)
    pixels = places * (camera.width_px - 1, camera.height_px - 1)
    rays = corrected_rays(camera.rays(pixels)[:, :2], lens)
    seen = (pixels - (camera.cx_px, camera.cy_px)) / (camera.fx_px, camera.fy_px)
    squares = (rays**2).sum(axis=1, keepdims=True)
    by_p1, by_p2 = (2 * rays * rays[:, [axis]] + squares * np.eye(2)[axis] for axis in (1, 0))
    terms = [rays, rays * squares, rays * squares**2, by_p1, by_p2, rays * squares**3]
    design = np.stack([*terms, *np.broadcast_to(np.eye(2)[:, None], (2, *rays.shape))], axis=-1)
    gain, *bends, right, down = np.linalg.lstsq(design.reshape(-1, 8), seen.ravel())[0].tolist()
    return replace(
        camera,
        fx_px=camera.fx_px * gain,
        fy_px=camera.fy_px * gain,
        cx_px=camera.cx_px + camera.fx_px * right,
        cy_px=camera.cy_px + camera.fy_px * down,
        distortion=tuple(round(bend / gain, 9) for bend in bends),
    )
