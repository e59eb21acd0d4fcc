"""Dirt, damage and shade that are not cracks."""

import string

import cv2
import numpy as np

from crackfly.sim.walls.cracks import smooth_noise, wandering_path
from crackfly.sim.walls.strokes import ink, segments_of
from crackfly.training.scenes.canvas import PLACES, SHAPE, SIDE, SceneCanvas, band, blur, ramp, spread
from crackfly.training.scenes.library import Library
from crackfly.training.scenes.surfaces import any_surface


def streaks(canvas: SceneCanvas, library: Library) -> None:
    """Run-off: curtains of dirt, and single drips that thin out as they go down."""
    along, down = canvas.axes()
    curtain = sum(
        canvas.noise(width, canvas.scale(80, 600)) * width**0.3 for width in (canvas.scale(2, 7), 12, 40)
    )
    curtain = np.maximum(canvas.upright(np.asarray(curtain)) / 4 - canvas.between(-1, 0.8), 0)
    mottling = 1 + canvas.between(0.05, 0.4) * canvas.fractal(12, 0.9)
    canvas.tint(canvas.scale(0.04, 0.4) * canvas.pick({-1: 4, 0.6: 1}) * curtain * mottling)
    along = along + canvas.between(0, 1.2) * canvas.noise(60)
    for _ in range(canvas.count(0, 4)):
        width = canvas.scale(2, 18)
        drip = spread(band(canvas.between(-200, 200), width, width * canvas.between(0.5, 1.3)), along)
        fading = spread(
            band(canvas.between(-300, 100), canvas.between(150, 500), canvas.scale(20, 250)), down
        )
        canvas.tint(canvas.between(-0.6, 0.2) * drip * fading * mottling)


def stains(canvas: SceneCanvas, library: Library) -> None:
    """Damp, mould, lichen or salts, some with a tide mark."""
    stain = canvas.patches(canvas.scale(15, 250), canvas.between(0.03, 0.5), canvas.scale(0.08, 2))
    if canvas.chance(0.5):
        stain = ramp(stain * 3 - 2 + canvas.fractal(canvas.scale(3, 9), 0.8), 1.5) * np.minimum(3 * stain, 1)
    elif canvas.chance(0.3):
        canvas.tint(-canvas.between(0.1, 0.4) * blur(stain * (1 - stain), 2))
    canvas.tint(canvas.scale(0.08, 0.9) * canvas.pick({-1: 3, 0.6: 1}) * stain)


def peeling(canvas: SceneCanvas, library: Library) -> None:
    """Paint or plaster that has come away, with a thin shadow under its edge on the lit side."""
    bare = canvas.patches(canvas.scale(35, 400), canvas.scale(0.03, 0.45), 0.02)
    if canvas.chance(0.4):
        bare *= canvas.patches(200, 0.4, 0.02)
    bare = blur(bare, 0.6)
    beneath = any_surface(canvas, library) * float(
        np.exp(canvas.between(0.08, 0.55) * canvas.pick({-1: 3, 0.7: 1}))
    )
    canvas.cover(bare, beneath)
    lifted = np.maximum(1 + 0.6 * canvas.noise(20), 0)
    step = bare - canvas.cast(bare, canvas.scale(0.7, 3))
    canvas.tint(-canvas.scale(0.08, 0.7) * lifted * (np.maximum(step, 0) + 0.35 * np.minimum(step, 0)))


def broken_edge(canvas: SceneCanvas, library: Library) -> None:
    """The ragged border of a repair, of another coat, or of the ground."""
    _, across = canvas.axes(canvas.between(0, 2 * np.pi) if canvas.chance(0.5) else 0)
    depth = (
        across - canvas.between(-120, 150) + canvas.scale(1, 25) * canvas.fractal(canvas.scale(30, 150), 0.55)
    )
    beyond = ramp(depth, canvas.scale(1, 4))
    tone = float(np.exp(canvas.between(0.1, 0.9) * canvas.pick({-1: 2, 0.5: 1})))
    canvas.cover(beyond, any_surface(canvas, library) * tone)
    canvas.tint(canvas.between(0, 0.6) * canvas.relief(blur(beyond, canvas.scale(0.7, 3))))


def holes(canvas: SceneCanvas, library: Library) -> None:
    """Pores, blowholes, tie holes and spatter."""
    largest = canvas.scale(1.5, 18) if canvas.chance(0.85) else canvas.between(18, 55)
    drawn = np.zeros(SHAPE, np.uint8)
    for _ in range(int(canvas.scale(3, 400) / largest) + 1):
        radius = canvas.scale(max(0.6, largest / 6), largest)
        centre = (canvas.count(0, 16 * SIDE), canvas.count(0, 16 * SIDE))
        radii = (int(16 * radius), int(16 * radius * canvas.between(0.35, 1)))
        cv2.ellipse(
            drawn, centre, radii, canvas.between(0, 180), 0, 360, (canvas.count(90, 255),), -1, cv2.LINE_AA, 4
        )
    hollow = canvas.warp(canvas.between(0, 0.22) * min(largest, 18), 3 + largest)(
        drawn.astype(np.float32) / 255
    )
    lit = canvas.between(0, 1) * canvas.cast(hollow, largest * canvas.between(0.3, 0.8))
    canvas.tint(canvas.pick({-1: 6, 0.3: 1}) * canvas.scale(0.3, 1.8) * blur(hollow * (1 - lit), 0.6))


def shadows(canvas: SceneCanvas, library: Library) -> None:
    """Of an edge, of railings, of leaves or of bare branches."""
    _, across = canvas.axes(canvas.between(0, 2 * np.pi))
    kind = canvas.pick({"edge": 3, "bars": 1, "leaves": 1.5, "branches": 2.5})
    if kind == "branches":
        width, heading = canvas.scale(5, 30), canvas.between(0, 2 * np.pi)
        starts = canvas.rng.uniform(0, SIDE, (canvas.count(1, 5), 2)) - 250 * np.array(
            [np.cos(heading), np.sin(heading)]
        )
        paths = [
            wandering_path(
                canvas.rng, (x, y), heading + canvas.between(-0.6, 0.6), 600, width * canvas.between(0.7, 1.2)
            )[::4]
            for x, y in starts
        ]
        shadow = blur(ink(SHAPE, segments_of(paths)), 1.2 + width * canvas.between(0.15, 0.4))
    elif kind == "leaves":
        shadow = blur(
            canvas.patches(canvas.scale(20, 120), canvas.between(0.15, 0.6), 0.05), canvas.scale(1.5, 7)
        )
    else:
        across = across + canvas.scale(0.1, 3) * canvas.fractal(40, 0.6)
        pitch = canvas.scale(30, 200)
        bars = np.abs(PLACES % pitch - pitch / 2) - pitch * canvas.between(0.25, 0.45)
        edge = PLACES - canvas.between(-150, 150)
        shadow = spread(ramp(bars if kind == "bars" else edge, canvas.scale(2, 25)), across)
    canvas.tint(-canvas.scale(0.15, 1.1) * shadow)


def lettering(canvas: SceneCanvas, library: Library) -> None:
    """Signs, stencils, and loops of graffiti."""
    drawn = np.zeros(SHAPE, np.uint8)
    if canvas.chance(0.6):
        size, font = canvas.scale(0.5, 5), canvas.count(0, 7)
        left, top = canvas.count(-50, 250), canvas.count(40, 350)
        for line in range(canvas.count(1, 3)):
            text = "".join(canvas.rng.choice(list(string.ascii_letters + string.digits), canvas.count(2, 10)))
            thickness = max(1, round(size * canvas.between(0.7, 3)))
            cv2.putText(
                drawn, text, (left, top + int(36 * size * line)), font, size, (255,), thickness, cv2.LINE_AA
            )
    else:
        size = canvas.scale(25, 90)
        loops = np.column_stack([smooth_noise(canvas.rng, 400, 30) for _ in range(2)]) * size
        loops[:, 0] += np.linspace(-2, 2, 400) * size
        points = ((loops + canvas.rng.uniform(100, 316, 2)) * 16).astype(np.int32)
        cv2.polylines(drawn, [points], False, (255,), canvas.count(3, 12), cv2.LINE_AA, 4)
    paint = blur(canvas.upright(drawn.astype(np.float32) / 255), canvas.scale(0.4, 2))
    canvas.tint(canvas.pick({-1: 4, 0.3: 1}) * canvas.scale(0.3, 2) * paint)
    canvas.built |= paint > 0.45


def veins(canvas: SceneCanvas, library: Library) -> None:
    """Of marble and slate: soft, swelling bands that run one way, fray and fade."""
    _, across = canvas.axes(canvas.between(0, np.pi))
    for _ in range(canvas.count(1, 3)):
        pitch = canvas.scale(50, 400)
        field = across + pitch * canvas.between(0.1, 0.5) * canvas.fractal(canvas.scale(120, 400), 0.5, 2)
        distance = np.abs((field + canvas.between(0, pitch)) % pitch - pitch / 2)
        width = canvas.scale(2.5, 10) * np.exp(0.6 * canvas.noise(60))
        fading = np.maximum(0.6 + 0.6 * canvas.fractal(90, 0.7), 0)
        vein = blur(fading / (1 + (distance / width) ** 2), canvas.between(0.6, 1.5))
        canvas.tint(canvas.pick({-1: 3, 0.8: 1}) * canvas.scale(0.1, 0.55) * vein)


def plants(canvas: SceneCanvas, library: Library) -> None:
    """Creepers and weeds: stems with leaves along them, and the shadows of both."""
    drawn = np.zeros(SHAPE, np.uint8)
    root, upward, leaf = canvas.rng.uniform(0, SIDE, 2), canvas.between(0, 2 * np.pi), canvas.scale(4, 22)
    for _ in range(canvas.count(2, 9)):
        headings = upward + canvas.between(-1, 1) + 0.5 * smooth_noise(canvas.rng, canvas.count(20, 110), 25)
        stem = (
            root + canvas.rng.normal(0, 20, 2) + 3 * np.cumsum([np.cos(headings), np.sin(headings)], axis=1).T
        )
        cv2.polylines(drawn, [(16 * stem).astype(np.int32)], False, (60,), canvas.count(1, 3), cv2.LINE_AA, 4)
        for x, y in stem[:: canvas.count(3, 9)] + canvas.rng.normal(0, leaf / 2, 2):
            outline = (
                (x, y),
                (leaf * canvas.between(1, 2), leaf * canvas.between(0.4, 1)),
                canvas.between(0, 180),
            )
            cv2.ellipse(drawn, outline, (canvas.count(60, 255),), -1, cv2.LINE_AA)
    opacity = np.minimum(drawn.astype(np.float32) / 60, 1)
    canvas.tint(
        -canvas.between(0, 0.7) * blur(canvas.cast(opacity, canvas.scale(2, 14)), canvas.scale(1, 3.9))
    )
    canvas.cover(opacity, drawn * np.float32(canvas.between(0.3, 1.1) / 255))


def clutter(canvas: SceneCanvas, library: Library) -> None:
    """Plates, boxes, tape, leaves: overlapping things with shadows, as also in the room beyond a wall."""
    centre, reach = canvas.rng.uniform(0, SIDE, 2), canvas.scale(40, 250)
    tones, covered = np.zeros(SHAPE, np.uint8), np.zeros(SHAPE, np.uint8)
    for _ in range(int(canvas.scale(1, 30))):
        x, y = centre + canvas.rng.normal(0, reach / 2, 2)
        size, square = canvas.scale(10, reach), canvas.chance(0.6)
        degrees = np.degrees(canvas.turn_rad) if square and canvas.chance(0.7) else canvas.between(0, 180)
        outline = ((x, y), (size, size * canvas.scale(0.2, 1.5)), float(degrees))
        for layer, value in ((tones, canvas.count(8, 220)), (covered, 255)):
            if square:
                cv2.fillConvexPoly(
                    layer, (16 * cv2.boxPoints(outline)).astype(np.int32), (value,), cv2.LINE_AA, 4
                )
            else:
                cv2.ellipse(layer, outline, (value,), -1, cv2.LINE_AA)
    opacity = covered.astype(np.float32) / 255
    canvas.tint(
        -canvas.between(0, 1) * blur(canvas.cast(opacity, canvas.scale(1, 8)), canvas.scale(0.7, 3.9))
    )
    canvas.cover(opacity, tones.astype(np.float32) / 150 * any_surface(canvas, library) ** 0.5)


def room(canvas: SceneCanvas, library: Library) -> None:
    """What a camera sees past a wall: strong edges, soft shapes and regular patterns, at all sizes."""
    for _ in range(canvas.count(1, 4)):
        size = canvas.scale(25, 250)
        if canvas.chance(0.3):
            along, down = canvas.axes(canvas.between(0, np.pi))
            pattern = ramp(np.sin(along * 12 / size) * np.sin(down * 12 / size), 6 / size)
            canvas.cover(ramp(canvas.noise(300), 0.02), canvas.scale(0.08, 0.6) + pattern)
        else:
            shapes = ramp(
                canvas.noise(size, size * canvas.scale(0.3, 3)) - canvas.between(0, 1.3),
                canvas.scale(4, 20) / size,
            )
            canvas.cover(
                shapes, canvas.scale(0.08, 1.6) * np.exp(canvas.between(0, 0.4) * canvas.noise(size / 2))
            )
    clutter(canvas, library)
