"""How well motion.yaml tells people from weather, beside OpenCV's MOG2: motion.py BUILD

The people of vtest.avi need models/yolox_nano.onnx in SG_DATA, and ONNX Runtime."""
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np

sys.path.append(str(Path(__file__).parents[1] / "cli"))
import outdoors  # noqa: E402
from support import DATA, GRAPHS, packaged  # noqa: E402

SGRUN = Path(sys.argv[1]).resolve() / "tools/sgrun"
MODEL = DATA / "models/yolox_nano.onnx"
PLACES = "vtest.avi", "building.jpg", "aero1.jpg", "aero3.jpg"


def boxes_of(graph, video, *settings):
    lines = subprocess.check_output(
        [SGRUN, GRAPHS / graph, f"video.path={video}", "table.path=-", "out.path=", *settings],
        env={**os.environ, "ORT_DISABLE_TELEMETRY": "1"})
    return [[[row[key] for key in ("x", "y", "width", "height")] for row in record["rows"]]
            for record in map(json.loads, lines.splitlines())]


def mog2(video, gap):
    """It gets colour, leaves out shadows, and is cleaned at about the sizes that movers has."""
    model, capture, found = cv2.createBackgroundSubtractorMOG2(), cv2.VideoCapture(str(video)), []
    while (frame := capture.read()[1]) is not None:
        mask = np.uint8(model.apply(cv2.GaussianBlur(frame, (5, 5), 0)) == 255)
        for step, size in (cv2.MORPH_OPEN, 3 if mask.size < 160000 else 5), (cv2.MORPH_CLOSE, gap):
            mask = cv2.morphologyEx(mask, step, np.ones((size, size), np.uint8))
        found.append([blob[:4] for blob in cv2.connectedComponentsWithStats(mask)[2][1:]
                      if blob[4] >= mask.size / 2000])
    return found


def precision_and_recall(found, truth, least_overlap):
    hits = 0
    for boxes, people in zip(found, map(list, truth)):
        for box in boxes:
            fits = [outdoors.overlap(box, person) for person in people]
            if max(fits, default=0) >= least_overlap:
                hits += 1
                people.pop(np.argmax(fits))
    return f"{100 * hits / sum(map(len, found)):.1f}, {100 * hits / sum(map(len, truth)):.1f}"


def real_people():
    vtest = packaged("opencv/vtest.avi")[0]
    truth = boxes_of("count-people.yaml", vtest, f"net.model={MODEL}", "found.min-score=0.3",
                     "table.in=people", "totals.path=")
    print("| On vtest.avi: precision, recall | At an overlap of 0.3 | Of 0.5 |\n|---|---:|---:|")
    for name, found in [("motion", boxes_of("motion.yaml", vtest)),
                        *((f"MOG2, closed by {gap}", mog2(vtest, gap)) for gap in (9, 21))]:
        print(f"| {name} |", *(precision_and_recall(found[20:], truth[20:], least) + " |"
                               for least in (0.3, 0.5)))


def drawn_scenes():
    print("\n| Drawn scene | False boxes | Mover found | MOG2: false | found |")
    print("|---|" + "---:|" * 4)
    scenes = [(weather.__name__, weather, outdoors.walker) for weather in outdoors.WEATHERS]
    scenes += [(mover.__name__, outdoors.calm, mover) for mover in outdoors.MOVERS[1:]]
    for name, weather, mover in scenes:
        scores = []
        for seed, place in enumerate(PLACES, 100):
            film = outdoors.film("film.y4m", weather, mover, place, seed=seed, shade=20)
            scores.append([*outdoors.score(boxes_of("motion.yaml", film), mover),
                           *outdoors.score(mog2(film, 5), mover)])
        print(f"| {name} |", *(f"{100 * each:.0f} |" for each in np.mean(scores, 0)), flush=True)


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    if MODEL.exists():
        real_people()
    drawn_scenes()
