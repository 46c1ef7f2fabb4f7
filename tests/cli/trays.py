"""Draws shaded parts that touch, and takes pictures again at another size, angle and light."""
import cv2
import numpy as np

WHITE, BROWN = [(240, 238, 235)], [(110, 50, 30), (140, 80, 40)]
MIXED = [(210, 40, 40), (230, 200, 60), (235, 230, 230), (40, 90, 180)]


def grain(size, sigma, levels, seed=0):
    noise = cv2.GaussianBlur(np.random.default_rng(seed).normal(0, 1, size[::-1]), (0, 0), sigma)
    return noise * levels / noise.std()


def tray(width, length, ground, paints, count, size, seed=0):
    """Ellipses with shadows, half of which are pushed up to another. Gives their centres too."""
    random, reach = np.random.default_rng(seed), int(length * 0.6) + 3
    y, x = np.mgrid[-reach:reach + 1, -reach:reach + 1]
    taken, paint, centres = np.zeros(size[::-1], bool), np.zeros((*size[::-1], 3)), []
    for _ in range(200 * count):
        if len(centres) == count:
            break
        own = (x + 1j * y) * np.exp(1j * random.uniform(0, np.pi)) * random.uniform(0.9, 1.1)
        depth = 1 - (2 * own.real / length)**2 - (2 * own.imag / width)**2
        places = [complex(*random.uniform(0, size))]
        if centres and random.random() < 0.5:
            steps = np.arange(0.8 * width, 1.2 * length, max(1, width / 80))
            places = random.choice(centres) + steps * np.exp(1j * random.uniform(0, 2 * np.pi))
        for place in np.round(places):
            left, top = int(place.real) - reach, int(place.imag) - reach
            window = np.s_[top:top + len(y), left:left + len(x)]
            if min(left, top) < 0 or taken[window].shape != x.shape:
                break
            if not taken[window][depth > 0].any():
                taken[window] |= depth > 0
                paint[window][depth > 0] = np.outer(0.75 + 0.25 * np.sqrt(depth[depth > 0]),
                                                    random.choice(paints))
                centres.append(place)
                break
    shadow = cv2.GaussianBlur(np.roll(np.float32(taken), width // 10, (0, 1)), (0, 0), width / 12)
    cloth = (ground + grain(size, 1.5, 2, seed)[..., None]) * (1 - shadow / 4)[..., None]
    image = cv2.GaussianBlur(np.where(taken[..., None], paint, cloth), (0, 0), 0.7)
    return np.uint8((image + random.normal(0, 2, image.shape)).clip(0, 255)), np.array(centres)


def retaken(image, random):
    """From 0.6 to 2 times the size, turned by quarters, dimmer, and lit unevenly."""
    scale = 0.6 * (2 / 0.6)**random.random() * min(1, 600 / max(image.shape))
    image = cv2.resize(np.rot90(image, random.integers(4)).copy(), None, fx=scale, fy=scale,
                       interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)
    y, x = np.ogrid[-1:1:image.shape[0] * 1j, -1:1:image.shape[1] * 1j]
    across, down, falloff, gain = random.uniform((-0.15, -0.15, 0, 0.6), (0.15, 0.15, 0.15, 0.95))
    light = gain * (1 + across * x + down * y - falloff * (x * x + y * y))
    return np.uint8((image.T * light.T).T.clip(0, 255))


def f1_score(mask, truth):
    """A part is found if a blob overlaps it by more than half of their union."""
    count, labels = cv2.connectedComponents(mask)
    shared = np.zeros((count, truth.max() + 1))
    np.add.at(shared, (labels, truth), 1)
    overlaps = shared / (shared.sum(0) + shared.sum(1)[:, None] - shared)
    return 2 * np.sum(overlaps[1:, 1:] > 0.5) / (count + len(np.unique(truth)) - 2)
