"""locate's time at 1080p beside the same job in OpenCV, and how true locate and caliper are:
locate.py BUILD [cuda]

With cuda, it gives only locate's time on the GPU."""
import json
import math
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
from shapes import exposed, own_points  # noqa: E402
from support import graph, node, packaged, save_frames  # noqa: E402

Image = npt.NDArray[Any]
Pose = tuple[float, float, float]  # cx, cy and angle

SGRUN = Path(sys.argv[1]).resolve() / "tools/sgrun"
SIZE = 1920, 1080
SIDES = 32, 48, 64, 128, 256, 512
GROUNDS = "building.jpg", "leuvenA.jpg", "aero1.jpg", "stuff.jpg"
FRAMES, ROUNDS = 12, 7
PHOTOS = (*GROUNDS, "baboon.jpg", "basketball1.png", "blox.jpg", "board.jpg", "box_in_scene.png",
          "butterfly.jpg", "fruits.jpg", "graf1.png", "home.jpg", "messi5.jpg", "rubberwhale1.png",
          "starry_night.jpg")
VIEW = 640, 480
ON_CPU = "--device=cpu", "--threads=1"
GPU_FRAMES = 600
ON_GPU = "--device=cuda", "--in-flight=1", "frames.loop=true", f"--frames={GPU_FRAMES}"
NOWHERE = -1e6, -1e6, 0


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
        frames.append(exposed(frame, 2, index))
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
        middle = (inner - 1) / 2
        self.turned = {
            angle: cv2.warpAffine(top, placing(len(top), (middle, middle, angle)), (inner, inner))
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


def run(kind: str, options: tuple[str, ...] = ON_CPU, **params: Any) -> tuple[float, list[Any]]:
    """The node's own time, which leaves out the reading of files, and its records."""
    path = graph(frames=node("source", path="in"), it=node(kind, "frames", **params),
                 out=node("sink", "it", path="-"))
    lines = subprocess.check_output([SGRUN, path, "--stats=s.json", *options])
    steps = json.loads(Path("s.json").read_text())["steps"]
    return (next(step["seconds"] for step in steps if step["name"] == "it"),
            list(map(json.loads, lines.splitlines())))


def ours() -> tuple[float, list[Pose]]:
    seconds, records = run("locate", template="t.npy")
    rows = [(record["rows"] or [{}])[0] for record in records]
    return seconds, [(row["cx"], row["cy"], row["angle"]) if row else NOWHERE for row in rows]


def theirs(peer: Peer, frames: list[Image]) -> tuple[float, list[Pose]]:
    start = time.perf_counter()
    found = [peer.find(frame) for frame in frames]
    return time.perf_counter() - start, found


def errors(found: list[Pose], truth: list[Pose]) -> str:
    """How many are within two pixels, and the worst of those in pixels and degrees."""
    off = np.array(found) - truth
    pixels, degrees = np.hypot(off[:, 0], off[:, 1]), abs((off[:, 2] + 180) % 360 - 180)
    hit = pixels < 2
    return f"{hit.sum()}: {pixels[hit].max(initial=0):.3f}, {degrees[hit].max(initial=0):.3f}"


def set_scenes(side: int) -> tuple[Image, list[Image], list[Pose]]:
    template = cv2.resize(gray("messi5.jpg")[50:290, 150:390], (side, side),
                          interpolation=cv2.INTER_AREA if side < 240 else cv2.INTER_CUBIC)
    frames, truth = scenes(template)
    np.save("t.npy", template)
    save_frames(frames)
    return template, frames, truth


def on_gpu(side: int) -> None:
    set_scenes(side)
    seconds, records = run("locate", ON_GPU, template="t.npy")
    on_cpu = run("locate", template="t.npy")[1]
    assert records[:FRAMES] == on_cpu and all(record["rows"] for record in on_cpu)
    print(f"| {side} | {seconds * 1000 / GPU_FRAMES:.2f} |", flush=True)


def race(side: int) -> None:
    """Both have one thread, prepare the template beforehand, and take turns on the frames."""
    template, frames, truth = set_scenes(side)
    peer = Peer(template)
    rounds = [(ours(), theirs(peer, frames)) for _ in range(ROUNDS)]
    own, other = (np.median([each[who][0] for each in rounds]) * 1000 / FRAMES for who in (0, 1))
    print(f"| {side} | {own:.1f} | {other:.1f} ({other / own:.1f}x) |",
          *(errors(found, truth) + " |" for _, found in rounds[0]), flush=True)


def spoiled(view: Image, side: int, pose: Pose, seed: int) -> list[Image]:
    """As it is, in dim and uneven light, with a quarter hidden as well, and blurred."""
    u, v = own_points(VIEW, *pose)
    u, v = u * (-1)**seed, v * (-1)**(seed // 2)
    hidden = np.where((np.minimum(u, v) > 0) & (np.maximum(u, v) < side / 2), 128, view)
    light = np.linspace(0.3, 0.8, VIEW[0])
    return [exposed(view), *(exposed(each * light + 30, 2, seed) for each in (view, hidden)),
            exposed(cv2.GaussianBlur(view, (0, 0), 1.5), 3, seed)]


def trials(side: int) -> None:
    """A template is the square of a photo that has the most corners."""
    random, photos = np.random.default_rng(side), [gray(name) for name in PHOTOS]
    found, truth, invented = [], [], 0
    for index, photo in enumerate(photos):
        corners = np.sqrt(cv2.cornerMinEigenVal(photo, 5).clip(0))
        corners = cv2.blur(corners, (side, side), anchor=(0, 0))
        x, y = cv2.minMaxLoc(corners[:1 - side, :1 - side])[3]
        np.save("t.npy", photo[y:y + side, x:x + side])
        poses = random.uniform((180, 180, -180), (VIEW[0] - 180, VIEW[1] - 180, 180), (4, 3))
        frames = []
        for seed, pose in enumerate(poses):
            matrix = placing(side, pose) @ [[1, 0, -x], [0, 1, -y], [0, 0, 1]]
            frames += spoiled(cv2.warpAffine(np.float32(photo), matrix, VIEW), side, pose, seed)
        save_frames(frames + photos[:index] + photos[index + 1:])
        results = ours()[1]
        found += results[:len(frames)]
        truth += list(poses)
        invented += sum(pose != NOWHERE for pose in results[len(frames):])
    print(f"| {side} |", *(errors(found[kind::4], truth) + " |" for kind in range(4)),
          f"{invented} |", flush=True)


def edges(blur: float, noise: float, width: int) -> None:
    """A bar that is 150 levels bright and 60 pixels wide, on a slanted line."""
    along, rise = own_points((200, 160), 40, 110, 27)[0], np.vectorize(math.erf)
    truth = np.random.default_rng(1).uniform((30, 90), (31, 91), (100, 2))
    save_frames([exposed(50 + 75 * (rise((along - first) / blur / 2**0.5)
                                    - rise((along - last) / blur / 2**0.5)), noise, seed)
                 for seed, (first, last) in enumerate(truth)])
    end = np.array([40, 110]) + 120 * np.array([np.cos(np.radians(27)), -np.sin(np.radians(27))])
    records = run("caliper", width=width, **{"from": [40, 110], "to": list(end)})[1]
    off = abs([(record["first"], record["last"]) for record in records] - truth)
    print(f"| {blur} | {noise} | {width} | {np.sqrt(np.mean(off**2)):.3f} | {off.max():.3f} |")


def heading(*names: str) -> None:
    print("\n|", *(f"{name} |" for name in names))
    print("|" + "---:|" * len(names))


cv2.setNumThreads(1)
with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    if sys.argv[2:] == ["cuda"]:
        heading("Side", "On the GPU, ms")
        for side in SIDES:
            on_gpu(side)
        sys.exit()
    heading("Side", "Ours, ms", "OpenCV, ms", "Ours: found, errors", "OpenCV: found, errors")
    for side in SIDES:
        race(side)
    heading("Side", "Clean", "Dim, uneven light", "And a quarter hidden", "Blurred", "False")
    for side in 32, 64, 128, 240:
        trials(side)
    heading("Blur", "Noise", "`width`", "Root mean square", "Worst")
    for case in (1, 0, 9), (1, 2, 9), (2, 2, 9), (2, 5, 9), (2, 5, 41), (4, 2, 41):
        edges(*case)
