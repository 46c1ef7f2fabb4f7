"""foreground and anomaly at 1080p beside the same jobs in OpenCV, and how right they are:
parts.py BUILD [cuda]

With cuda, it gives only their times on the GPU. The pictures come from SG_DATA."""
import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import numpy.typing as npt

sys.path.append(str(Path(__file__).parents[1] / "cli"))
import trays  # noqa: E402
from support import DATA, GRAPHS, graph, node, save_frames  # noqa: E402

Image = npt.NDArray[Any]

SGRUN = Path(sys.argv[1]).resolve() / "tools/sgrun"
SIZE = 1920, 1080
FRAMES, ROUNDS, GPU_FRAMES = 10, 7, 400
ON_CPU = "--device=cpu", "--threads=1", f"--frames={FRAMES}"
ON_GPU = "--device=cuda", "--in-flight=1", f"--frames={GPU_FRAMES}"


def rgb(path: Path) -> Image:
    return cv2.cvtColor(cv2.imread(str(path)), cv2.COLOR_BGR2RGB)


def full_hd(image: Image) -> Image:
    width = image.shape[1] * SIZE[1] // image.shape[0]
    left = (SIZE[0] - width) // 2
    return cv2.copyMakeBorder(cv2.resize(image, (width, SIZE[1])), 0, 0, left,
                              SIZE[0] - width - left, cv2.BORDER_REPLICATE)


def square(radius: float) -> Image:
    return np.ones((2 * round(radius) + 1,) * 2, np.uint8)


def quadratic_ground(lab: Image) -> Image:
    spots = np.float32(cv2.resize(lab, (64, 64), interpolation=cv2.INTER_NEAREST)).reshape(-1, 3)
    y, x = np.mgrid[-1:1:64j, -1:1:64j].reshape(2, -1)
    terms = np.stack([x**0, x, y, x * x, x * y, y * y], 1)
    near = np.maximum(abs(x), abs(y)) > 0.9
    for _ in range(6):
        ground = terms @ np.linalg.solve(terms[near].T @ terms[near], terms[near].T @ spots[near])
        off = abs(spots - ground).sum(1)
        near = off <= max(2.5 * np.median(off[near]), 6)
    return cv2.resize(np.uint8(ground.clip(0, 255)).reshape(64, 64, 3), SIZE)


def peer_foreground(image: Image) -> Image:
    """It stays in 8 bits, and shrinks as we do. It looks for no dish, gap or crease."""
    lab = cv2.cvtColor(image, cv2.COLOR_RGB2Lab)
    distance = cv2.transform(cv2.absdiff(lab, quadratic_ground(lab)), np.float32([[1, 2, 2]]))

    def look(cell: int) -> tuple[Image, float, Image]:
        soft = cv2.GaussianBlur(cv2.resize(distance, None, fx=1 / cell, fy=1 / cell,
                                           interpolation=cv2.INTER_AREA), (5, 5), 0)
        return soft, *cv2.threshold(soft, 0, 255, cv2.THRESH_OTSU)

    mask = look(3)[2]
    radius = 6 * cv2.countNonZero(mask) / cv2.countNonZero(mask - cv2.erode(mask, None))
    cell = max(1, round(radius / 12))
    soft, level, _ = look(cell)
    half = cv2.convertScaleAbs(cv2.dilate(soft, square(radius / cell / 2)), alpha=0.5)
    mask = np.pad(cv2.compare(soft, cv2.max(half, level * 0.75), cv2.CMP_GT), 1)
    cv2.floodFill(mask, None, (0, 0), 1)
    mask = cv2.morphologyEx(cv2.compare(mask[1:-1, 1:-1], 1, cv2.CMP_NE), cv2.MORPH_OPEN,
                            square(radius / cell / 5))
    return cv2.compare(cv2.resize(mask, SIZE), 127, cv2.CMP_GT)


class PeerAnomaly:
    """The same patches at the same size, with all good parts in one call. It aligns by phase
    correlation and ECC, which find only small turns."""
    SMALL = 240, 136

    def __init__(self, good: list[Image]) -> None:
        self.reference = self.halved(self.small(good[0]))
        stack = np.vstack([self.aligned(image)[0] for image in good])
        padded = cv2.copyMakeBorder(stack, 2, 2, 2, 2, cv2.BORDER_REPLICATE)
        self.shifted = [padded[y:y + len(stack), x:x + self.SMALL[0]].copy()
                        for y in range(5) for x in range(5)]
        self.count = len(good)

    def small(self, image: Image) -> Image:
        eighth = cv2.resize(image, None, fx=1 / 8, fy=1 / 8, interpolation=cv2.INTER_AREA)
        return cv2.cvtColor(cv2.resize(eighth, self.SMALL), cv2.COLOR_RGB2Lab)

    def halved(self, lab: Image) -> Image:
        return np.float32(cv2.pyrDown(cv2.extractChannel(lab, 0)))

    def aligned(self, image: Image) -> tuple[Image, Image]:
        lab = self.small(image)
        half = self.halved(lab)
        (dx, dy), _ = cv2.phaseCorrelate(self.reference, half)
        matrix = cv2.findTransformECC(self.reference, half, np.float32([[1, 0, dx], [0, 1, dy]]),
                                      cv2.MOTION_EUCLIDEAN, (3, 7, 1e-3), None, 5)[1] * (1, 1, 2)
        return cv2.warpAffine(lab, matrix, self.SMALL, borderMode=cv2.BORDER_REPLICATE,
                              flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP), matrix

    def __call__(self, image: Image) -> Image:
        lab, matrix = self.aligned(image)
        tiled, least = np.tile(lab, (self.count, 1, 1)), None
        for good in self.shifted:
            cells = cv2.resize(cv2.absdiff(tiled, good), None, fx=0.5, fy=0.5,
                               interpolation=cv2.INTER_AREA)
            patches = cv2.blur(cv2.transform(cells, np.ones((1, 3), np.float32)), (3, 3))
            least = patches if least is None else cv2.min(least, patches)
        distances = np.reshape(least, (self.count, -1, self.SMALL[0] // 2)).min(0)
        return cv2.resize(cv2.warpAffine(distances, matrix * (1, 1, 0.5), distances.shape[::-1]),
                          SIZE)


def node_time(kind: str, output: str, options: tuple[str, ...], **params: Any) -> float:
    """In milliseconds a frame, without the reading of files."""
    path = graph(frames=node("source", path="in", loop=True), it=node(kind, "frames", **params),
                 small=node("crop", output, width=8, height=8), out=node("sink", "small", path=""))
    subprocess.run([SGRUN, path, "--stats=s.json", *options], check=True)
    step = next(step for step in json.loads(Path("s.json").read_text())["steps"]
                if step["name"] == "it")
    return float(1000 * step["seconds"] / step["count"])


def race(title: str, frames: list[Image], peer: Callable[[Image], Image], kind: str, output: str,
         **params: Any) -> None:
    save_frames(frames)
    if sys.argv[2:] == ["cuda"]:
        print(f"| {title} | {node_time(kind, output, ON_GPU, **params):.2f} |", flush=True)
        return
    rounds = []
    for _ in range(ROUNDS):
        own, start = node_time(kind, output, ON_CPU, **params), time.perf_counter()
        for index in range(FRAMES):
            peer(frames[index % len(frames)])
        rounds.append((own, 1000 * (time.perf_counter() - start) / FRAMES))
    own, other = np.median(rounds, 0)
    print(f"| {title} | {own:.1f} | {other:.1f} ({other / own:.1f}x) |", flush=True)


def times() -> None:
    print("| Job, in ms | Ours | OpenCV |\n|---|---:|---:|")
    scenes = {"beads": full_hd(rgb(DATA / "count/beads.jpg")),
              "touching coins": full_hd(rgb(DATA / "count/water_coins.jpg")),
              "1,000 drawn seeds": trays.tray(14, 25, (225,) * 3, trays.BROWN, 1000, SIZE)[0]}
    for name, scene in scenes.items():
        race(f"foreground: {name}", [scene], peer_foreground, "foreground", "it")
    good = [full_hd(rgb(path)) for path in sorted(DATA.glob("aliens/train/*"))]
    race("anomaly", [full_hd(rgb(path)) for path in sorted(DATA.glob("aliens/good/*"))[:FRAMES]],
         PeerAnomaly(good), "anomaly", "it.map", good=save_frames(good, "good"))


def lines_from(name: str, *settings: str) -> list[Any]:
    done = subprocess.run([SGRUN, GRAPHS / f"{name}.yaml", "--device=cpu", "out.enabled=false",
                           *settings], check=True, capture_output=True)
    return list(map(json.loads, done.stdout.splitlines()))


def counts() -> None:
    print("\n| Picture | Right count | Counted | Right, of 40 copies |\n|---|---:|---:|---:|")
    random = np.random.default_rng(2027)
    for row in csv.DictReader((DATA / "count/truth.csv").read_text().splitlines()):
        path, right = DATA / "count" / row["file"], range(int(row["low"]), int(row["high"]) + 1)
        image = cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
        image = np.uint8(image) if image.ndim == 2 else rgb(path)
        [own], copies = ([len(line["rows"]) for line in
                          lines_from("touching-parts", f"photo.path={source}", "table.path=-")]
                         for source in (path, save_frames([trays.retaken(image, random)
                                                           for _ in range(40)])))
        print(f"| {row['file']} | {right[0]} to {right[-1]} | {own} |",
              sum(count in right for count in copies), "|", flush=True)
    lines_from("touching-parts", f"photo.path={DATA}/count/nuclei16.png", "--tap", "cut=cut.npy")
    truth = cv2.imread(f"{DATA}/count/nuclei16-labels.png", cv2.IMREAD_UNCHANGED)
    print(f"\nF1 on nuclei16.png: {trays.f1_score(np.load('cut.npy'), truth):.2f}")


def split_of_aliens(good: list[Path]) -> tuple[float, int, float]:
    for folder, paths in ("good", good[:39]), ("in", good[39:] + sorted(DATA.glob("aliens/bad/*"))):
        save_frames([], folder)
        for index, path in enumerate(paths):
            Path(f"{folder}/{index}.jpg").symlink_to(path)
    lines = lines_from("anomaly", "check.good=good", "part.path=in", "verdicts.path=-")
    scores, values = (np.array([line[key] for line in lines]) for key in ("score", "value"))
    return np.mean(scores[19:, None] > scores[:19]), values[:19].sum(), 100 * values[19:].mean()


def flaws() -> None:
    print("\n| Split | AUROC | Good parts rejected | Flawed ones caught |\n|---|---:|---:|---:|")
    good = sorted(DATA.glob("aliens/train/*")) + sorted(DATA.glob("aliens/good/*"))
    print("| as published | {:.3f} | {} | {:.0f}% |".format(*split_of_aliens(good)))
    orders = [np.random.default_rng(seed).permutation(len(good)) for seed in range(20)]
    others = np.array([split_of_aliens([good[i] for i in order]) for order in orders])
    print("| 20 random ones | {:.3f} to {:.3f} | {:.0f} to {:.0f} | {:.0f}% to {:.0f}% |".format(
        *np.transpose([others.min(0), others.max(0)]).flat))


cv2.setNumThreads(1)
with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    times()
    if not sys.argv[2:]:
        counts()
        flaws()
