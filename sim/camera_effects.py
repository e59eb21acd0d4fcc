"""What the Himax HM01B0 and its lens do to a perfect picture. The defaults resemble real AI deck frames."""

from dataclasses import dataclass

import cv2
import numpy as np

from crackfly.base.arrays import Floats, Grey


@dataclass(frozen=True)
class CameraEffects:
    white_level: float = 140.0  # the grey level of a white wall on the optical axis
    vignetting: float = 2.0  # brightness falls as the cosine of the field angle to this power
    blur_px: float = 0.55  # σ of the lens
    read_noise: float = 0.6  # σ in grey levels
    shot_noise: float = 0.18  # σ ÷ √level, from the sensor's best signal-to-noise of 38.7 dB
    exposure_s: float = 0.006
    readout_s: float = 0.015  # from the first row to the last: the shutter rolls

    def falloff(self, rays: Floats) -> Floats:
        """The share of light that reaches each pixel, from its direction (x, y, ...) at z = 1."""
        share: Floats = (1 + rays[..., 0] ** 2 + rays[..., 1] ** 2) ** (-self.vignetting / 2)
        return share

    def expose(
        self,
        reflectance: Floats,
        rng: np.random.Generator,
        falloff: Floats | float = 1.0,
        motion_px: tuple[float, float] = (0.0, 0.0),
    ) -> Grey:
        """`motion_px` is how far the picture slides while the shutter is open."""
        level: Floats = np.asarray(reflectance * falloff * self.white_level, np.float32)
        if self.blur_px > 0:
            level = cv2.GaussianBlur(level, (0, 0), self.blur_px)
        if np.hypot(*motion_px) > 0.2:
            level = cv2.filter2D(level, -1, streak(motion_px))
        spread = np.sqrt(self.read_noise**2 + self.shot_noise**2 * np.maximum(level, 0))
        level += spread * rng.standard_normal(level.shape, np.float32)
        frame: Grey = np.clip(level + 0.5, 0, 255).astype(np.uint8)
        return frame


def streak(motion_px: tuple[float, float]) -> Floats:
    """The kernel of a steady slide."""
    x, y = np.clip(motion_px, -60, 60)
    reach = int(np.ceil(max(abs(x), abs(y)) / 2))
    offsets, moments = np.arange(-reach, reach + 1), np.linspace(-0.5, 0.5, 8 * reach + 1)[:, None]
    # Sharing each moment between pixels blurs too, so the slide is shortened to keep the true variance.
    length = np.hypot(x, y)
    shortening = length / 3 if length < 1.5 else np.sqrt(1 - 1.7 / length**2)
    across = np.maximum(1 - abs(offsets - moments * x * shortening), 0)
    down = np.maximum(1 - abs(offsets - moments * y * shortening), 0)
    kernel: Floats = (down.T @ across / len(moments)).astype(np.float32)
    return kernel


def jpeg_round_trip(frame: Grey, quality: int) -> Grey:
    encoded = cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_GRAYSCALE))
