"""Draws parts whose pose and size are known exactly. A shape gives each point's depth inside it."""
import numpy as np


def box(x, y, half_width, half_height):
    return np.minimum(half_width - abs(x), half_height - abs(y))


def disc(x, y, radius=40):
    return radius - np.hypot(x, y)


def bracket(x, y):
    """It is 80 by 56, with a corner cut out and two holes."""
    return np.minimum.reduce([box(x, y, 40, 28), -box(x - 25, y + 20, 30, 22),
                              -disc(x + 24, y + 12, 6), -disc(x - 22, y - 15, 5)])


def keyed_ring(x, y):
    return np.minimum.reduce([disc(x, y), -disc(x, y, 16), -box(x - 16, y, 5, 3)])


def gear(x, y):
    """Only a small hole tells one of its 18 teeth from the next."""
    return np.minimum(disc(x, y, 36 + 4 * np.cos(18 * np.arctan2(y, x))), -disc(x - 20, y, 4))


def tile(x, y):
    return np.minimum(box(x, y, 40, 26), -disc(x - 28, y - 14, 3))


def pin(x, y):
    return np.maximum(box(x, y, 44, 3), box(x - 39, y, 5, 7))


def own_points(size, cx, cy, angle):
    """Where each pixel lies from the centre of a part that is turned anticlockwise."""
    y, x = np.mgrid[:size[1], :size[0]]
    points = (x - cx + 1j * (y - cy)) * np.exp(1j * np.radians(angle))
    return points.real, points.imag


def draw(shape, size, *poses, scale=1, ground=50, blur=0.4):
    """Levels as floats."""
    image = np.full(size[::-1], ground, float)
    for pose in poses:
        x, y = own_points(size, *pose)
        image += (200 - image) * (1 + np.tanh(shape(x / scale, y / scale) * scale / blur / 1.2)) / 2
    return image


def exposed(levels, noise=0, seed=0):
    grain = np.random.default_rng(seed).normal(0, noise, levels.shape)
    return np.uint8(np.rint(levels + grain).clip(0, 255))


def template_of(shape, scale=1):
    side = int(100 * scale)
    return exposed(draw(shape, (side, side), (side / 2 - 0.5, side / 2 - 0.5, 0), scale=scale))
