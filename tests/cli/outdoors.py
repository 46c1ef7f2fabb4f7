"""Draws movers and weather onto a real picture, and scores the boxes that are found in the film.

A mover gives its box at a time in seconds, or None. A weather takes a random generator, and gives
a function that changes the picture at a time. Lengths are pixels of a 320x240 picture.
"""
import functools

import cv2
import numpy as np

from support import packaged

WIDTH, HEIGHT = 320, 240
SECONDS, LEARNING = 20, 10
Y, X = np.float32(np.mgrid[:HEIGHT, :WIDTH])


@functools.cache
def backdrop(name):
    """Of a video, it is the scene without its people."""
    video = cv2.VideoCapture(str(packaged(f"opencv/{name}")[0]))
    frames = [cv2.resize(cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY), (WIDTH, HEIGHT),
                         interpolation=cv2.INTER_AREA)
              for _ in range(200) if (frame := video.read()[1]) is not None]
    return np.float32(np.median(frames[::8], axis=0))


def soft(picture, sigma):
    return cv2.GaussianBlur(np.float32(picture), (0, 0), sigma)


def mottle(chance, size, width=WIDTH):
    field = soft(chance.standard_normal((HEIGHT, width)), size)
    return (field - field.mean()) / field.std()


def sampled(picture, x, y):
    return cv2.remap(picture, np.float32(x), np.float32(y), cv2.INTER_LINEAR,
                     borderMode=cv2.BORDER_REFLECT)


def shifted(picture, dx, dy):
    return sampled(picture, X - dx, Y - dy)


def laid_on(picture, cover, shade):
    return picture + cover * (shade - picture)


def walker(time):
    return (290 - 45 * (time - 13), 90 + 3 * (time - 13), 17, 42) if 13 <= time < 19 else None


def runner(time):
    return (5 + 130 * (time - 13), 100, 18, 42) if 13 <= time < 15.3 else None


def slow_walker(time):
    return (150 + 3.5 * (time - 10), 100, 17, 42) if time >= 10 else None


def caller(time):
    """Comes straight at the camera, at its own height."""
    if time < 12:
        return None
    height = 300 / (10 - (time - 12))
    return 190 - 0.2 * height, 110 - 0.5 * height, 0.4 * height, height


def leaver(time):
    """Goes straight away, and its edges fall on whole pixels each by itself."""
    height = 90 - 8 * (time - 12)
    box = 160 - 0.2 * height, 110 - 0.5 * height, 0.4 * height, height
    return tuple(map(round, box)) if time >= 12 else None


def waver(time):
    return (min(60 + 45 * (time - 10), 150), 100, 17, 42) if time >= 10 else None


def parked_car(time):
    """It is there from the start, and drives off."""
    x = 120 + 50 * max(time - 11, 0)
    return (x, 100, 48, 26) if x < WIDTH - 48 else None


def calm(chance):
    return lambda picture, time: picture


def night(chance):
    return lambda picture, time: 0.45 * picture + 6 * mottle(chance, 0.6)


def wind(chance):
    """It is light at first, and gusts later."""
    leaves = np.float32((np.hypot((X - 90) / 70, (Y - 30) / 45) < 1) & (mottle(chance, 2.5) > 0))

    def blow(picture, time):
        sway = (1.5 + 3 * (time > 8) * np.sin(time / 2) ** 2) * (
            np.sin(4.1 * time + Y / 30) + 0.5 * np.sin(9.7 * time + X / 20))
        return laid_on(picture, shifted(leaves, sway, sway / 3), 40)
    return blow


def branch(chance):
    """One bough, which swings by more than its width."""
    def swing(picture, time):
        turn = 0.2 * np.sin(4 * time) * (0.6 + 0.4 * np.sin(time / 2))
        tip = int(250 - 55 * np.cos(turn)), int(200 + 55 * np.sin(turn))
        cv2.line(picture, (250, 200), tip, 170, 3)
        return cv2.ellipse(picture, tip, (14, 7), 0, 0, 360, 170, -1)
    return swing


def dapple(chance):
    """The shadows of leaves in the wind."""
    shade = soft(mottle(chance, 4) > 0.3, 1)
    return lambda picture, time: picture * (1 - 0.4 * shifted(
        shade, 4 * np.sin(3 * time + Y / 40) * np.sin(time / 3), 2 * np.sin(5 * time + X / 50)))


def shake(chance):
    """It starts late."""
    return lambda picture, time: shifted(picture, 2.2 * np.sin(17 * time) * (time > 7),
                                         1.6 * np.sin(11 * time + 2) * (time > 7))


def flag(chance):
    cloth = np.float32((abs(X - 220) < 20) & (abs(Y - 170) < 11))

    def flutter(picture, time):
        wave = np.sin(X / 6 - 9 * time) * np.clip(X - 200, 0, 40) / 8
        return laid_on(picture, shifted(cloth, wave / 2, wave + 3 * np.sin(time)), 220 - 8 * wave)
    return flutter


def water(chance):
    ripples = mottle(chance, 1.5), mottle(chance, 3)
    return lambda picture, time: picture + (Y > 170) * 18 * (
        shifted(ripples[0], 15 * time, 0) + shifted(ripples[1], -8 * time, 5 * time))


def clock(chance):
    def stamp(picture, time):
        picture = np.uint8(picture.clip(0, 255))
        for shade, thickness in (0, 5), (255, 2):
            cv2.putText(picture, f"23:{59 - (time < 14):02}:{(46 + int(time)) % 60:02}", (160, 225),
                        cv2.FONT_HERSHEY_DUPLEX, 1, shade, thickness)
        return picture
    return stamp


def infrared(chance):
    """Each surface gets another brightness, and the lamp favours the middle."""
    lamp = (1.2 - np.hypot(X - 160, Y - 140) / 300) * (1 + 0.2 * np.sign(mottle(chance, 15)))
    return lambda picture, time: picture if time < 10.5 else (30 + 0.7 * picture) * lamp


def turned_away(chance):
    """The camera is knocked, and then sees another part of the scene."""
    return lambda picture, time: picture if time > 9 else picture[::-1, ::-1]


def cloud(chance, edge=12):
    """Its shadows drift across."""
    sky = soft(mottle(chance, 30, 4 * WIDTH) > 0.2, edge)
    return lambda picture, time: picture * (1 - 0.45 * shifted(sky, -35 * time, 0))


def hard_cloud(chance):
    return cloud(chance, 1)


def sun(chance, fade=1.2):
    """It comes and goes, and while it is out, things cast hard shadows."""
    lit = soft(mottle(chance, 9) < 0.5, 0.7)

    def shine(picture, time):
        strength = np.clip(0.5 + np.sin((time - 4) / 1.3) * 1.3 / fade, 0, 1) * (time > 4)
        return picture * (0.7 + 0.55 * strength * lit)
    return shine


def sudden_sun(chance):
    return sun(chance, 0.05)


def headlights(chance):
    """Their glow sweeps past."""
    return lambda picture, time: picture * (0.5 + 0.6 * np.exp(
        -((X - (time % 6 * 110 - 150)) / 45) ** 2 - ((Y - 170) / 30) ** 2))


def rain(chance):
    def fall(picture, time):
        streaks = np.zeros((HEIGHT, WIDTH), np.uint8)
        for x, y, length in chance.integers([0, -20, 8], [WIDTH, HEIGHT, 35], (160, 3)).tolist():
            cv2.line(streaks, (x, y), (x + length // 5, y + length), 150, 1 + (length > 32),
                     cv2.LINE_AA)
        return laid_on(picture, streaks / np.float32(255), 235)
    return fall


def snow(chance, count=200):
    """Near flakes are larger, faster and fewer."""
    starts = chance.uniform(0, [WIDTH, HEIGHT], (count, 2))
    radii = 1 + 3 * chance.random(count) ** 3

    def fall(picture, time):
        flakes = np.zeros((HEIGHT, WIDTH), np.uint8)
        for (x, y), radius in zip(starts, radii):
            at = ((x + 8 * time + 4 * np.sin(2 * time + y)) % WIDTH,
                  (y + 16 * radius * time) % HEIGHT)
            cv2.circle(flakes, [int(16 * each) for each in at], int(16 * radius), 230, -1,
                       cv2.LINE_AA, 4)
        return laid_on(picture, soft(flakes, 0.6) / 255, 250)
    return fall


def light_snow(chance):
    return snow(chance, 30)


def insects(chance):
    """The camera's lamp lights them, too near to be in focus. Some dart, and one crawls."""
    drifts = [[[9, 0]], [[0, 7]], [[0, 0]]]
    ways = np.cumsum(chance.normal(0, 22, (3, 10 * SECONDS + 1, 2)) + drifts, axis=1)

    def swarm(picture, time):
        spots = [([np.interp(10 * time, range(len(way)), axis) for axis in way.T], radius)
                 for way, radius in zip(ways, (5, 8, 12))] + [((25 * time, 190 + 2 * time), 12)]
        for (x, y), radius in spots:
            disc = soft(np.hypot(X - x % WIDTH, Y - y % HEIGHT) < radius, radius / 3)
            picture = laid_on(picture, 0.9 * disc, 255)
        return picture
    return swarm


def moths(chance):
    """They are lit and sharp, and each flies past in a curve."""
    flights = chance.uniform([60, 40, 0, 120, 3], [260, 200, 7, 350, 9], (SECONDS, 5))

    def fly(picture, time):
        x, y, heading, speed, radius = flights[int(time)]
        way, heading = speed * (time % 1 - 0.5), heading + time % 1
        at = int(x + way * np.cos(heading)), int(y + way * np.sin(heading))
        return cv2.ellipse(picture, at, (int(1.6 * radius), int(radius)), np.degrees(heading), 0,
                           360, 245, -1)
    return fly


def flies(chance):
    """They are dark against the day, and wander."""
    turns = np.cumsum(chance.normal(0, 0.6, (3, 10 * SECONDS + 1)), axis=1)
    ways = np.cumsum(11 * np.exp(1j * turns), axis=1) + chance.uniform(0, 500, (3, 1)) * (1 + 1j)

    def buzz(picture, time):
        spots = (np.interp(10 * time, range(len(way)), way) for way in ways)
        cover = sum(np.hypot(X - at.real % WIDTH, Y - at.imag % HEIGHT) < 6 for at in spots)
        return laid_on(picture, 0.85 * soft(cover > 0, 1.5), 20)
    return buzz


def drops(chance):
    """They hit the lens, blur what is behind them, and creep down."""
    hits = chance.uniform([0, 0, 0, 5, 0], [WIDTH, HEIGHT, SECONDS, 14, 6], (14, 5))

    def wet(picture, time):
        cover = sum(np.hypot(X - x, Y - y - speed * (time - start)) < radius
                    for x, y, start, radius, speed in hits if time > start) + 0 * X
        return laid_on(picture, soft(cover > 0, 3), soft(picture, 9) + 25)
    return wet


def flicker(chance):
    """Lamps beat with the shutter, so bands roll down, and the exposure hunts."""
    return lambda picture, time: picture * (1 + 0.15 * np.sin(Y / 14 - 5 * time)) * (
        0.8 + 0.2 * np.sign(np.sin(time)))


WEATHERS = [calm, night, wind, branch, dapple, shake, flag, water, clock, infrared, turned_away,
            cloud, hard_cloud, sun, sudden_sun, headlights, flicker, rain, drops, snow, light_snow,
            insects, moths, flies]
MOVERS = [walker, runner, slow_walker, caller, leaver, waver, parked_car]


def with_mover(picture, mover, time, cloth):
    if not mover(time):
        return picture.copy()
    x, y, width, height = mover(time)
    across, down = (X + 0.5 - x) / width, (Y + 0.5 - y) / height
    cover = (np.clip((0.5 - abs(across - 0.5)) * width + 0.5, 0, 1) *
             np.clip((0.5 - abs(down - 0.5)) * height + 0.5, 0, 1))
    if mover is waver and time > 12:
        turn = 0.7 + 0.6 * np.sin(8 * time)
        cv2.line(cover, (int(x + width), int(y + 10)),
                 (int(x + width + 15 * np.cos(turn)), int(y + 10 - 15 * np.sin(turn))), 1, 4)
    return laid_on(picture, cover, sampled(cloth, 20 * across + 30, 45 * down + 30))


def film(path, weather, mover, place="vtest.avi", rate=10, seed=0, shade=45, scale=1,
         seconds=SECONDS):
    chance = np.random.default_rng(seed)
    change, cloth, grain = weather(chance), shade + 9 * mottle(chance, 2), mottle(chance, 0.5)
    size = int(WIDTH * scale), int(HEIGHT * scale)
    with open(path, "wb") as file:
        file.write(b"YUV4MPEG2 W%d H%d F%d:1 C420jpeg XCOLORRANGE=FULL\n" % (*size, rate))
        for time in np.arange(seconds * rate) / rate:
            picture = change(with_mover(backdrop(place), mover, time, cloth), time)
            picture = np.float32(picture + 2 * np.roll(grain, chance.integers(grain.size)))
            file.write(b"FRAME\n" + np.uint8(cv2.resize(picture, size).clip(0, 255)).tobytes() +
                       b"\x80" * (size[0] * size[1] // 2))
    return path


def overlap(a, b):
    """Intersection over union."""
    shared = (max(0, min(a[0] + a[2], b[0] + b[2]) - max(a[0], b[0])) *
              max(0, min(a[1] + a[3], b[1] + b[3]) - max(a[1], b[1])))
    return shared / (a[2] * a[3] + b[2] * b[3] - shared)


def score(found, mover, rate=10, scale=1):
    """After the time for learning: the share of frames with a false box, and the share of those
    with a mover in which it has a box."""
    false, hits = [], []
    for frame, boxes in list(enumerate(found))[LEARNING * rate:]:
        truth = mover(frame / rate)
        fits = [overlap(np.divide(box, scale), truth) if truth else 0 for box in boxes]
        false.append(min(fits, default=1) < 0.05)
        if truth and truth != mover(0):
            hits.append(max(fits, default=0) >= 0.3)
    return np.mean(false), np.mean(hits or [1])
