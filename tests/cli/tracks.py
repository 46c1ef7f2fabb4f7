"""Scenes of boxes for a tracker, and the MOTChallenge measures of its result.

A scene is a list of frames, and a frame is a list of rows as a sink writes them."""
import json
from collections import Counter
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

SIDES = ("x", "y", "width", "height")


def box(x, y=100, width=40, height=100, **more):
    return dict(zip(SIDES, (x, y, width, height)), **more)


def seen(random, x, y, width, height, kind=0, jitter=1):
    """A box as a detector gives it."""
    return box(*random.normal((x, y, width, height), jitter).tolist(),
               score=random.uniform(0.75, 0.95), **{"class": kind})


def save_scene(scene, fps=None, path="in.jsonl"):
    """`fps` may also be a list of each frame's time."""
    times = fps if isinstance(fps, list) else [index / fps for index in range(len(scene)) if fps]
    lines = [{**({"time": times[index]} if times else {}), "rows": rows}
             for index, rows in enumerate(scene)]
    Path(path).write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


def read_mot(path, column):
    """`column` is "id" or "score"."""
    lines = np.loadtxt(path, delimiter=",")
    return [[box(*line[2:6], **{column: int(line[1]) if column == "id" else line[6]})
             for line in lines[lines[:, 0] == frame].tolist()]
            for frame in range(1, int(lines[:, 0].max()) + 1)]


def intersections(these, those):
    """The areas that each pair shares, and the areas of `these` and of `those`."""
    a, b = (np.array([[row[key] for key in SIDES] for row in rows], float).reshape(-1, 4)
            for rows in (these, those))
    a, b = a[:, None], b[None]
    sides = (np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:]) -
             np.maximum(a[..., :2], b[..., :2]))
    return sides.clip(0).prod(2), a[..., 2:].prod(2), b[..., 2:].prod(2)


def overlaps(these, those):
    shared, a, b = intersections(these, those)
    return shared / (a + b - shared)


def measure(truth, found):
    """MOTA and IDF1 in percent, at an overlap of 0.5."""
    last, together, errors = {}, Counter(), 0
    for objects, rows in zip(truth, found):
        overlap = overlaps(objects, rows)
        fits = overlap >= 0.5
        gains = fits * (1e3 + overlap)
        for i, j in np.argwhere(fits):
            together[objects[i]["id"], rows[j]["id"]] += 1
            gains[i, j] += 1e6 * (last.get(objects[i]["id"]) == rows[j]["id"])
        errors += len(objects) + len(rows)
        for i, j in zip(*linear_sum_assignment(gains, maximize=True)):
            if fits[i, j]:
                errors += (last.get(objects[i]["id"], rows[j]["id"]) != rows[j]["id"]) - 2
                last[objects[i]["id"]] = rows[j]["id"]
    frames = np.zeros(np.max([(0, 0), *together], axis=0) + 1)
    for pair, count in together.items():
        frames[pair] = count
    right = frames[linear_sum_assignment(frames, maximize=True)].sum()
    n_objects, n_rows = (sum(map(len, scene)) for scene in (truth, found))
    return 100 * (1 - errors / n_objects), 200 * right / (n_objects + n_rows)


def crowd(seed, seconds=10, fps=30, people=12):
    """People who wander through a frame of 1280x720, and are replaced as they leave it."""
    random = np.random.default_rng(seed)
    place = random.uniform((0, 150), (1280, 700), (people, 2))
    heading, speed = random.uniform(0, 2 * np.pi, people), random.uniform(0.2, 1.2, people)
    ids, scene = np.arange(people), []
    for _ in range(seconds * fps):
        heading += random.normal(0, 0.5 / np.sqrt(fps), people)
        height = 60 + place[:, 1] / 5
        place += np.transpose([np.cos(heading), np.sin(heading) / 3] * (speed * height / fps))
        for i in np.flatnonzero(((place < (0, 100)) | (place > (1280, 720))).any(1)):
            side = random.integers(2)
            place[i], heading[i] = (1280 * side, random.uniform(150, 700)), np.pi * side
            ids[i] = ids.max() + 1
        scene.append([box(x - 0.2 * h, y - h, 0.4 * h, h, id=int(number))
                      for (x, y), h, number in zip(place, 60 + place[:, 1] / 5, ids)])
    return scene


def detector(truth, seed, jitter=0.04, misses=0.05):
    """Boxes that shake, fade or vanish behind nearer ones, and now and then a false one."""
    random, scene = np.random.default_rng(seed), []
    for objects in truth:
        shared, areas, _ = intersections(objects, objects)
        feet = np.array([row["y"] + row["height"] for row in objects])
        hidden = (shared / areas * (feet[None] > feet[:, None])).max(1, initial=0)
        rows = [box(*(np.array([row[key] for key in SIDES]) +
                      random.normal(0, jitter, 4) * ([row["width"], row["height"]] * 2)),
                    score=float(np.clip(random.normal(0.9 - 0.7 * share, 0.08), 0.1, 1)))
                for row, share in zip(objects, hidden) if share < 0.7 and random.random() > misses]
        rows += [box(*random.uniform((0, 0, 30, 80), (1200, 600, 60, 160)),
                     score=random.uniform(0.1, 0.8)) for _ in range(random.poisson(0.3))]
        scene.append(sorted(rows, key=lambda row: -row["score"]))
    return scene
