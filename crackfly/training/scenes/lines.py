"""The straight and the smoothly curved things that are most often taken for cracks."""

import numpy as np

from crackfly.base.arrays import Floats
from crackfly.sim.walls.cracks import smooth_noise
from crackfly.sim.walls.strokes import ink, segments_of
from crackfly.training.scenes.canvas import PLACES, SHAPE, SIDE, SceneCanvas, band, blur, ramp, spread
from crackfly.training.scenes.cracks import NARROWEST_MASK_PX, paint_crack, varied_widths
from crackfly.training.scenes.library import Library
from crackfly.training.scenes.surfaces import any_surface, plain


def joints(canvas: SceneCanvas, library: Library) -> None:
    """Grooves, seams and scribed lines: clean, or worn and dirty."""
    for _ in range(canvas.pick({1: 3, 2: 2, 3: 1})):
        along, across = _line_axes(canvas)
        width, place = canvas.scale(0.6, 16), canvas.between(-170, 170)
        softness = canvas.scale(1, 1.2 + width / 3)
        profile = -canvas.scale(0.12, 2.0) * band(place, width, softness)
        extent = ramp(along - canvas.between(-150, 100)) if canvas.chance(0.15) else 1
        canvas.built |= (np.abs(across - place) < max(width, NARROWEST_MASK_PX) / 2) & (
            np.asarray(extent) > 0.5
        )
        worn = canvas.chance(0.55)
        if worn:
            lip = canvas.scale(1, 6)
            profile += canvas.between(-0.1, 0.3) * band(
                place + canvas.sign() * (width + lip) / 2, lip, softness
            )
            profile -= canvas.between(0, 0.15) * band(place, width + 8, 14)
            across = across + canvas.scale(0.08, 0.35 + width / 20) * canvas.fractal(10, 0.8)
        log_gain = spread(profile, across)
        if worn:
            log_gain *= np.maximum(1 + canvas.between(0.1, 0.5) * canvas.fractal(60, 0.8), 0)
        canvas.tint(log_gain * extent + canvas.between(-0.12, 0.12) * worn * ramp(across - place))


def cracked_joint(canvas: SceneCanvas, library: Library) -> None:
    """A shallow groove that has opened: a darker line wanders along inside it."""
    turn = canvas.count(0, 1) * np.pi / 2
    width, place = canvas.scale(5, 26), canvas.between(-150, 150)
    _, across = canvas.axes(turn)
    canvas.tint(-canvas.scale(0.2, 0.9) * spread(band(place, width, canvas.between(1, 2)), across))
    canvas.built |= np.abs(across - place) < width / 2
    if canvas.chance(0.7):
        crack_width, along = width * canvas.between(0.15, 0.45), np.arange(-320.0, 320)
        play = canvas.between(0.1, 0.5) * (width - crack_width)
        aside = place + play * np.tanh(smooth_noise(canvas.rng, len(along), canvas.scale(8, 80)))
        points = canvas.from_axes(np.column_stack([-aside, along] if turn else [along, aside]))
        path = np.column_stack([points, varied_widths(canvas, len(along), crack_width)])
        paint_crack(canvas, [path], plain=canvas.chance(0.5), faint_share=0, shallowest=0.55)


def formwork(canvas: SceneCanvas, library: Library) -> None:
    """The print of boards: a tone for each, their grain, and fins or grooves where they met."""
    along, across = canvas.axes()
    board = canvas.scale(22, 150)
    edges = np.cumsum(board * canvas.rng.uniform(0.8, 1.2, int(700 / board) + 1)) - 350
    tones = canvas.rng.normal(0, canvas.scale(0.015, 0.12), len(edges) + 1)
    canvas.tint(spread(tones[np.searchsorted(edges, PLACES)], across))
    grain = canvas.noise(canvas.scale(30, 300), canvas.scale(1.5, 6))
    grain = canvas.warp(canvas.between(0, 2), 120)(canvas.upright(np.minimum(grain, canvas.between(0, 2))))
    canvas.tint(canvas.scale(0.008, 0.07) * grain)
    across = across + canvas.scale(0.1, 0.7) * canvas.fractal(25, 0.75)
    strength = canvas.scale(0.12, 0.85)
    for alternate in (edges[::2], edges[1::2]):
        profile = np.zeros_like(PLACES)
        for edge in alternate:
            width = canvas.scale(0.8, 5)
            depth = canvas.between(0.1, 1)
            profile -= depth * band(edge, width, 1.3)
            if depth * strength > 0.1:
                canvas.built |= np.abs(across - edge) < max(width, NARROWEST_MASK_PX) / 2
            profile += canvas.between(-0.1, 0.6) * band(edge + canvas.sign() * width, width, 1.5)
        fading = np.maximum(1 + canvas.between(0.2, 0.8) * canvas.fractal(50, 0.85), 0)
        canvas.tint(strength * spread(profile, across) * fading)
    for edge in canvas.rng.choice(edges, canvas.count(0, 3)):
        butt = spread(band(canvas.between(-200, 200), canvas.scale(1, 3)), along)
        canvas.tint(-strength * butt * spread(band(edge + board / 2, board), across))


def ledge(canvas: SceneCanvas, library: Library) -> None:
    """A sill, a pipe or a window's frame: parallel bands, perhaps round a corner."""
    along, across = _line_axes(canvas)
    depth = across * canvas.sign() - canvas.between(-40, 170)
    if canvas.chance(0.35):
        depth = np.minimum(depth, along * canvas.sign() + canvas.between(-60, 150))
    if canvas.chance(0.5):
        depth = depth + canvas.scale(0.1, 0.8) * canvas.fractal(25, 0.7)
    profile, grooves, edge = np.zeros_like(PLACES), np.zeros_like(PLACES), 0.0
    softness = canvas.scale(1, 3)
    for _ in range(canvas.count(0, 5)):
        width = canvas.scale(1.5, 50)
        tone = canvas.between(-2, 0.4) if width < 8 else canvas.between(-0.7, 0.5)
        rounded = canvas.between(-0.5, 0.5) * np.cos((PLACES - edge) / width * 3 + canvas.between(0, 2))
        profile += band(edge + width / 2, width, softness) * (tone + rounded * canvas.chance(0.4))
        grooves += band(edge + width / 2, max(width, NARROWEST_MASK_PX)) * (width < 8 and tone < -0.7)
        edge += width
    profile += canvas.between(-1.6, 0.4) * ramp(PLACES - edge, softness)
    reach = canvas.scale(2, 30)
    canvas.tint(spread(-canvas.between(0, 0.7) * band(0, 2 * reach, canvas.scale(1, reach)), depth))
    if canvas.chance(0.4):  # grime gathers along the edge
        grime = np.maximum(canvas.fractal(canvas.scale(8, 60), 0.8) + 0.7, 0)
        canvas.tint(-canvas.scale(0.08, 0.5) * grime * spread(band(0, 2 * reach, 1.5 * reach), depth))
    covered = ramp(depth, softness)
    if edge and canvas.chance(0.4):
        covered *= ramp(edge - depth, softness)
    material = any_surface(canvas, library) if canvas.chance(0.5) else plain(canvas)
    canvas.cover(covered, material * np.exp(spread(profile, depth)))
    canvas.built |= spread(grooves, depth) > 0.5


def cables(canvas: SceneCanvas, library: Library) -> None:
    for _ in range(canvas.pick({1: 3, 2: 1, 3: 0.5})):
        width = canvas.scale(1.2, 12)
        covered = _stroke(canvas, 700, width, canvas.between(0, 0.5), canvas.between(250, 600))
        shadow = blur(canvas.cast(covered, width * canvas.scale(0.4, 4)), canvas.scale(0.8, 3.9))
        canvas.tint(-canvas.between(0, 0.6) * shadow)
        tone = canvas.scale(0.08, 0.6) if canvas.chance(0.7) else canvas.between(1, 1.5)
        gloss = canvas.relief(blur(covered, 0.5 + width / 4)) * width * canvas.between(0, 1.5)
        canvas.cover(covered, tone * np.exp(gloss))
        canvas.built |= blur(covered, 0.8) > 0.3


def scratches(canvas: SceneCanvas, library: Library) -> None:
    """Scuffs, pencil lines, and the arcs that a trowel or a brush leaves."""
    strokes = np.zeros(SHAPE, np.float32)
    for _ in range(canvas.count(1, 6)):
        stroke = _stroke(canvas, canvas.scale(20, 260), canvas.scale(0.7, 3), canvas.between(0, 0.4), 200)
        strokes += canvas.between(0.3, 1) * stroke
    strokes *= np.maximum(1 + 0.4 * canvas.noise(canvas.scale(4, 40)), 0)
    canvas.tint(canvas.between(-0.2, 0.35) * strokes + canvas.between(-0.4, 0.4) * canvas.relief(strokes))


def creases(canvas: SceneCanvas, library: Library) -> None:
    """Ridges and dents in plaster. Unlike a crack, each has as much light as shade, and no sharp floor."""
    height = np.zeros(SHAPE, np.float32)
    for _ in range(int(canvas.scale(1, 14))):
        stroke = _stroke(
            canvas, canvas.scale(15, 200), canvas.scale(2, 9), canvas.between(0, 0.5), canvas.scale(40, 200)
        )
        height += canvas.sign() * canvas.between(0.4, 1) * stroke
    height = blur(canvas.warp(canvas.between(0, 1.5), 8)(height), canvas.scale(1, 3))
    slope = canvas.relief(height * (1 + 0.4 * canvas.noise(12)))
    canvas.tint(canvas.scale(0.08, 0.5) * slope / (np.abs(slope).max() + 1e-6))


def _line_axes(canvas: SceneCanvas) -> tuple[Floats, Floats]:
    turn = canvas.count(0, 1) * np.pi / 2 if canvas.chance(0.85) else canvas.between(0, np.pi)
    along, across = canvas.axes(turn)
    bow = canvas.between(-3e-4, 3e-4) * canvas.chance(0.3)  # as through a wide lens
    return along, across + bow * along * along


def _stroke(canvas: SceneCanvas, length: float, width: float, bend_rad: float, wavelength: float) -> Floats:
    count = int(length / 3)
    headings = canvas.between(0, 2 * np.pi) + bend_rad * smooth_noise(canvas.rng, count, wavelength / 3)
    points = 3 * np.cumsum(np.column_stack([np.cos(headings), np.sin(headings)]), axis=0)
    points += canvas.rng.uniform(30, SIDE - 30, 2) - points[count // 2]
    return ink(SHAPE, segments_of([np.column_stack([points, np.full(count, width)])]))
