"""locate's time at 1080p over the full circle, beside the same job in OpenCV: locate.py BUILD

Both have one thread, prepare the template beforehand, and take turns on the same frames."""
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import numpy.typing as npt

sys.path.append(str(Path(__file__).parents[1] / "cli"))
from support import graph, node, packaged, save_frames  # noqa: E402

Image = npt.NDArray[Any]
Pose = tuple[float, float, float]  # cx, cy and angle

SGRUN = Path(sys.argv[1]).resolve() / "tools/sgrun"
SIZE = 1920, 1080
SIDES = 48, 64, 128, 256, 512
GROUNDS = "building.jpg", "leuvenA.jpg", "aero1.jpg", "stuff.jpg"
FRAMES, ROUNDS = 12, 7


def gray(name: str) -> Image:
    return cv2.imread(str(packaged(f"opencv/{name}")[0]), cv2.IMREAD_GRAYSCALE)


def placing(side: int, pose: Pose) -> Image:
    """From a square template's pixels to a picture's."""
    centre = (side - 1) / 2
    matrix = cv2.getRotationMatrix2D((centre, centre), pose[2], 1)
    matrix[:, 2] += pose[0] - centre, pose[1] - centre
    return matrix


def scenes(template: Image) -> tuple[list[Image], list[Pose]]:
    """The template lies somewhere on a photo, with a little noise."""
    random, side = np.random.default_rng(1), len(template)
    frames, poses = [], []
    for index in range(FRAMES):
        pose = (random.uniform(side, SIZE[0] - side), random.uniform(side, SIZE[1] - side),
                random.uniform(-180, 180))
        frame = cv2.resize(gray(GROUNDS[index % len(GROUNDS)]), SIZE, interpolation=cv2.INTER_CUBIC)
        cv2.warpAffine(template, placing(side, pose), SIZE, frame, cv2.INTER_CUBIC,
                       cv2.BORDER_TRANSPARENT)
        frames.append(np.uint8((frame + random.normal(0.5, 2, frame.shape)).clip(0, 255)))
        poses.append(pose)
    return frames, poses


def vertex(before: float, at: float, after: float) -> float:
    """Of a parabola through three scores."""
    return float(np.clip((after - before) / (2 * max(2 * at - before - after, 1e-9)), -1, 1))


class Peer:
    """Correlation at every angle on a small copy, and then near the best few on each larger one.

    The turned templates are cut to the square that is whole at every angle, since a mask makes
    matchTemplate several times slower."""
    LEAST_SIDE, STEP, CANDIDATES, REACH = 12, 12, 4, 2

    def __init__(self, template: Image) -> None:
        self.templates = [template]
        while len(self.templates[-1]) >= 2 * self.LEAST_SIDE:
            self.templates.append(cv2.pyrDown(self.templates[-1]))
        top = self.templates[-1]
        inner = int(len(top) / 2**0.5)
        self.turned = {angle: cv2.warpAffine(top, placing(len(top), (inner / 2 - 0.5, inner / 2 - 0.5,
                                                                     angle)), (inner, inner))
                       for angle in range(-180, 180, self.STEP)}

    def search(self, image: Image) -> list[Pose]:
        peaks = []
        for angle, turned in self.turned.items():
            _, score, _, (x, y) = cv2.minMaxLoc(
                cv2.matchTemplate(image, turned, cv2.TM_CCOEFF_NORMED))
            middle = (len(turned) - 1) / 2
            peaks.append((score, (x + middle, y + middle, float(angle))))
        return [pose for _, pose in sorted(peaks, reverse=True)[:self.CANDIDATES]]

    def refine(self, image: Image, template: Image, pose: Pose, step: float) -> tuple[float, Pose]:
        side = len(template) + 2 * self.REACH
        matrices = [placing(side, (pose[0], pose[1], pose[2] + turn * step)) for turn in (-1, 0, 1)]
        maps = [cv2.matchTemplate(cv2.warpAffine(image, matrix, (side, side),
                                                 flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP),
                                  template, cv2.TM_CCOEFF_NORMED) for matrix in matrices]
        scores = [float(each.max()) for each in maps]
        best = int(np.argmax(scores))
        y, x = np.unravel_index(maps[best].argmax(), maps[best].shape)
        around = np.pad(maps[best], 1, mode="edge")[y:y + 3, x:x + 3]
        middle = (len(template) - 1) / 2
        cx, cy = matrices[best] @ (x + vertex(*around[1]) + middle,
                                   y + vertex(*around[:, 1]) + middle, 1)
        return scores[best], (cx, cy, pose[2] + vertex(*scores) * step)

    def find(self, image: Image) -> Pose:
        levels = [image]
        for _ in self.templates[1:]:
            levels.append(cv2.pyrDown(levels[-1]))
        poses, step = self.search(levels.pop()), self.STEP / 2
        for template in self.templates[-2::-1]:
            # pyrDown centres its pixels on the even ones, and so moves the template's centre.
            doubled = [(*(placing(1, (2 * x, 2 * y, angle)) @ (0.5, 0.5, 1)), angle)
                       for x, y, angle in poses]
            level = levels.pop()
            found = sorted((self.refine(level, template, pose, step) for pose in doubled),
                           reverse=True)
            poses, step = [found[0][1]], step / 2
        return poses[0]


def ours() -> tuple[float, list[Pose]]:
    """The node's own time, which leaves out the reading of files."""
    path = graph(frames=node("source", path="in"), find=node("locate", "frames", template="t.npy"),
                 out=node("sink", "find", path="-"))
    lines = subprocess.check_output([SGRUN, path, "--device=cpu", "--threads=1", "--stats=s.json"])
    steps = json.loads(Path("s.json").read_text())["steps"]
    rows = [json.loads(line)["rows"] for line in lines.splitlines()]
    return (next(step["seconds"] for step in steps if step["name"] == "find"),
            [(each[0]["cx"], each[0]["cy"], each[0]["angle"]) if each else (0, 0, 0)
             for each in rows])


def theirs(peer: Peer, frames: list[Image]) -> tuple[float, list[Pose]]:
    start = time.perf_counter()
    found = [peer.find(frame) for frame in frames]
    return time.perf_counter() - start, found


def errors(found: list[Pose], truth: list[Pose]) -> str:
    """How many are within two pixels, and the worst of those in pixels and degrees."""
    off = np.array(found) - truth
    pixels, degrees = np.hypot(off[:, 0], off[:, 1]), abs((off[:, 2] + 180) % 360 - 180)
    hit = pixels < 2
    return f"{hit.sum()}, {pixels[hit].max(initial=0):.3f}, {degrees[hit].max(initial=0):.3f}"


def race(side: int) -> None:
    template = cv2.resize(gray("messi5.jpg")[50:290, 150:390], (side, side),
                          interpolation=cv2.INTER_AREA if side < 240 else cv2.INTER_CUBIC)
    frames, truth = scenes(template)
    np.save("t.npy", template)
    save_frames(frames)
    peer = Peer(template)
    rounds = [(ours(), theirs(peer, frames)) for _ in range(ROUNDS)]
    own, other = (np.median([each[who][0] for each in rounds]) * 1000 / FRAMES for who in (0, 1))
    print(f"| {side} | {own:.1f} | {other:.1f} ({other / own:.1f}x) |",
          *(errors(found, truth) + " |" for _, found in rounds[0]), flush=True)


cv2.setNumThreads(1)
with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    print(f"| Template's side | Ours, ms | OpenCV | Ours: found of {FRAMES}, pixels, degrees | OpenCV |")
    print("|---|" + "---:|" * 4)
    for side in SIDES:
        race(side)
