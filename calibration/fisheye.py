"""Whether four distortion coefficients that name no model may be a fisheye's.

OpenCV's two calibrations both save four numbers: k1, k2, p1, p2, or the fisheye's k1 to k4. The fisheye's
bend the angle and not its tangent, so the same small numbers mean quite different lenses.
"""

from crackfly.calibration.camera import Camera

MOST_TANGENTIAL = 0.02  # real lenses have a tenth of this
# How far the furthest corner lies from the axis, in focal lengths. For a fisheye that is its angle.
NARROWEST_FISHEYE, WIDEST_UNDISTORTED = 0.75, 1.3
# A fisheye's k1 is -0.04 if it is equisolid, and -0.17 if it is orthographic, which is the extreme.
USUAL_FISHEYE_K1, LEAST_FISHEYE_K1 = -0.1, -0.2
TANGENT_K1 = 0.15  # an ordinary lens in the fisheye's model gives the tangent's series, 1/3, 2/15 and so on


def may_be_fisheye(camera: Camera) -> bool:
    k1, k2, *rest = camera.distortion
    last = max(map(abs, rest))
    if last > MOST_TANGENTIAL or (k1 > TANGENT_K1 and k2 > 0):
        return True
    if camera.is_like_ai_deck or camera.corner_reach < NARROWEST_FISHEYE or k1 < LEAST_FISHEYE_K1:
        return False
    if not any(camera.distortion):
        return camera.corner_reach > WIDEST_UNDISTORTED
    # An ordinary lens's k2 takes back some of its k1, and dwarfs p1 and p2. Where a fisheye's k2 is as
    # large, its k3 and k4 are large too.
    least_k2 = 0.02 if k1 < USUAL_FISHEYE_K1 else 0.06
    return not (k1 * k2 < 0 and abs(k2) > max(least_k2, 10 * last))
