"""How well and how fast track and zone work: tracking.py BUILD

ByteTrack's columns need the trackers package, and TUD-Stadtmitte's rows need tracks/ in SG_DATA."""
import importlib.util
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[1] / "cli"))
import tracks  # noqa: E402
from support import DATA  # noqa: E402

SGRUN = Path(sys.argv[1]).resolve() / "tools/sgrun"


def follow(scene, fps, *options):
    graph = {"found": {"type": "source", "path": tracks.save_scene(scene, fps)},
             "track": {"type": "track", "in": "found"},
             "zone": {"type": "zone", "in": "track", "line": [[200, 0], [200, 1e6]]},
             "totals": {"type": "sink", "in": "zone.totals"},
             "out": {"type": "sink", "in": "track", "path": "-"}}
    lines = subprocess.check_output([SGRUN, "-", "--device=cpu", *options], text=True,
                                    input=json.dumps({"nodes": graph}))
    return [json.loads(line)["rows"] for line in lines.splitlines()]


def bytetrack(scene, fps):
    from supervision import Detections
    from trackers import ByteTrackTracker
    tracker, found = ByteTrackTracker(frame_rate=fps), []
    for rows in scene:
        boxes = np.reshape([[row[key] for key in (*tracks.SIDES, "score")] for row in rows],
                           (-1, 5))
        boxes[:, 2:4] += boxes[:, :2]
        given = tracker.update(Detections(boxes[:, :4], confidence=boxes[:, 4]))
        found.append([tracks.box(*corners[:2], *(corners[2:] - corners[:2]), id=number)
                      for corners, number in zip(given.xyxy, given.tracker_id) if number >= 0])
    return found


def sequences():
    """Each has a name, a frame rate, and pairs of the truth and the detector's boxes."""
    if (DATA / "tracks").is_dir():
        truth = tracks.read_mot(DATA / "tracks/tud_stadtmitte_truth.txt", "id")
        boxes = tracks.read_mot(DATA / "tracks/tud_stadtmitte_detections.txt", "score")
        for name, step in {"TUD-Stadtmitte, with Faster R-CNN's boxes": 1,
                           "the same, played backwards": -1, "the same, every second frame": 2,
                           "the same, every fifth frame": 5}.items():
            yield name, 25 / abs(step), [(truth[::step], boxes[::step])]
    for people, fps in (12, 30), (12, 10), (8, 2), (40, 30):
        crowds = [tracks.crowd(seed, 300 // fps, fps, people) for seed in range(5)]
        yield (f"{people} simulated people, {fps} frames a second", fps,
               [(truth, tracks.detector(truth, seed)) for seed, truth in enumerate(crowds)])


def accuracy():
    methods = [follow, bytetrack][:1 + bool(importlib.util.find_spec("trackers"))]
    print("| Sequence | track: MOTA | IDF1 | ByteTrack: MOTA | IDF1 |\n|---|---:|---:|---:|---:|")
    for name, fps, pairs in sequences():
        figures = [np.mean([tracks.measure(truth, method(boxes, fps)) for truth, boxes in pairs], 0)
                   for method in methods]
        print(f"| {name} |", *(f"{figure:.1f} |" for figure in np.ravel(figures)))


def microseconds(count, spacing, speed):
    """The median of track's steps and of zone's."""
    random = np.random.default_rng(0)
    starts = random.uniform(0, spacing * count ** 0.5, (count, 2))
    steps = random.normal(0, speed, (count, 2))
    follow([[tracks.box(*place, 40, 60) for place in (starts + frame * steps).round(1).tolist()]
            for frame in range(30)], 10, "--trace=trace.json")
    events = json.loads(Path("trace.json").read_text())
    return [np.median([each["dur"] for each in events if each["name"] == name and "dur" in each])
            for name in ("track", "zone")]


def speed():
    print("\n| Boxes | track: us a frame | zone |\n|---|---:|---:|")
    for name, spacing, pixels in ("apart", 150, 2), ("in a crowd", 25, 2), ("fast", 400, 60):
        for count in 400, 4000:
            print(f"| {count} {name} |",
                  *(f"{each:.0f} |" for each in microseconds(count, spacing, pixels)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        accuracy()
        speed()
