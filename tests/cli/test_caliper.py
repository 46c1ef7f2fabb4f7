"""caliper, and the graph gauge."""
import csv
import math
from pathlib import Path

import numpy as np
import pytest

from shapes import bracket, draw, exposed, own_points, template_of
from support import GRAPHS, graph, node, noise, records, save_frames, sgrun

SIZE = 150, 130
NOTHING = {"found": False, "first": 0, "last": 0, "distance": 0}
erf = np.vectorize(math.erf)


def stripes(steps, angle=0, blur=1.0):
    """Each step is a distance along line(angle), and a height."""
    along = own_points(SIZE, 75, 65, angle)[0].round(6) + 55

    def rise(past):
        return (1 + erf(past / blur / 2**0.5)) / 2 if blur else (past + 0.5).clip(0, 1)

    return 50 + sum(height * rise(along - place) for place, height in steps)


def line(angle=0):
    x, y = 55 * math.cos(math.radians(angle)), -55 * math.sin(math.radians(angle))
    return {"from": [75 - x, 65 - y], "to": [75 + x, 65 + y]}


def results(done):
    return [{key: record[key] for key in NOTHING} for record in records(done)]


def measure(frames, device="cpu", **params):
    return results(sgrun(graph(frames=node("source", path=save_frames(frames)),
                               span=node("caliper", "frames", **{**line(), **params}),
                               out=node("sink", "span", path="-")), device=device))


def between(first, last, within=0.05):
    return pytest.approx({"found": True, "first": first, "last": last, "distance": last - first},
                         abs=within)


@pytest.mark.sampled
@pytest.mark.parametrize("angle, blur, grain, gap", [
    (0, 0, 0, 60), (0, 1, 4, 60), (27, 2, 3, 60), (-110, 3, 2, 50), (90, 1.5, 1, 6),
    (200, 1, 2, 104)])
def test_blurred_and_noisy_edges_are_measured(device, angle, blur, grain, gap):
    starts = 55 - gap / 2 + np.arange(5) / 5
    frames = [exposed(stripes([(start, 150), (start + gap, -150)], angle, blur), grain, seed)
              for seed, start in enumerate(starts)]
    assert measure(frames, device, width=31, **line(angle)) == [
        between(start, start + gap) for start in starts]


def test_uneven_light_moves_no_edge():
    levels = stripes([(20.3, 120), (90.6, -120)], blur=1.5)
    frames = [exposed(levels * np.linspace(0.7, 1.3, SIZE[0]), 0.5),
              exposed(levels + np.linspace(-40, 60, SIZE[0]), 0.5)]
    assert measure(frames, width=31) == [between(20.3, 90.6)] * 2


def test_the_outermost_edges_on_the_line_count_unless_they_are_faint():
    steps = [(-5, 30), (10, 15), (25.5, 100), (50, -120), (70, 140), (95.25, -70), (116, -50)]
    frames = [exposed(stripes(steps), 1)]
    assert measure(frames) == [between(25.5, 95.25)]
    assert measure(frames, min_contrast=10) == [between(10, 95.25, 0.15)]
    assert measure(frames, min_contrast=110) == [between(50, 70)]
    assert measure(frames, to=[60, 65]) == [between(25.5, 25.5)]


def test_no_edge_is_invented(device):
    frames = [exposed(np.full(SIZE[::-1], 90), grain) for grain in (0, 3, 20)]
    frames += [noise(*SIZE), exposed(np.tile(np.linspace(0, 255, 150), (130, 1)), 2), noise(1, 1)]
    assert measure(frames, device) == [NOTHING] * len(frames)


def test_a_line_may_leave_the_picture(device):
    frames = [exposed(stripes([(30, 100), (80, -100)]))]
    assert measure(frames, device, **{"from": [-80, 65], "to": [900, 65]}) == [between(130, 180)]
    assert measure(frames, device, **{"from": [0, -50], "to": [150, -50]}) == [NOTHING]


def test_any_depth_is_measured_as_it_is(device):
    levels = stripes([(30.3, 100), (80.7, -100)])
    frames = [np.dstack([exposed(levels)] * 3), np.uint16(20000 + 5 * levels),
              np.float32(levels / 1000)]
    assert measure(frames, device) == [between(30.3, 80.7, 0.02)] * 3


@pytest.mark.parametrize("setting, words", [("span.to=[60, 180]", "the same point"),
                                            ("span.to=[1, 2, 3]", "each one point")])
def test_a_wrong_line_is_refused(setting, words):
    assert words in sgrun(GRAPHS / "gauge.yaml", setting, status=2).stderr


def test_the_line_follows_a_pose_that_was_found_in_a_crop(device):
    np.save("template.npy", template_of(bracket))
    frames = [exposed(draw(bracket, (260, 200), pose, blur=1.2), 2)
              for pose in [(150.3, 110.8, 33), (160, 120.5, -140)]]
    path = graph(frames=node("source", path=save_frames([*frames, noise(200, 260)])),
                 area=node("crop", "frames", x=70, y=30, width=180, height=160),
                 find=node("locate", "area", template="template.npy"),
                 span=node("caliper", {"image": "frames", "pose": "find"}, width=7,
                           **{"from": [38, 10], "to": [38, 90]}),
                 out=node("sink", "span", path="-"))
    assert results(sgrun(path, device=device)) == [between(11.5, 67.5, 0.08)] * 2 + [NOTHING]


def column(path):
    return [float(row["value"]) for row in csv.DictReader(Path(path).read_text().splitlines())]


def test_gauge_measures_its_drawn_plates():
    sgrun(GRAPHS / "gauge.yaml")
    assert column("sizes.csv") == pytest.approx([120.1] * 7, abs=0.03)
    assert column("verdicts.csv") == [0] * 7


def test_gauge_passes_and_fails_parts(device):
    np.save("good.npy", template_of(bracket, 2))
    scales = 2, 2.002, 2.01, 1.99
    frames = [exposed(draw(bracket, (300, 260), (150, 130, 100 * index), scale=scale, blur=1), 2)
              for index, scale in enumerate(scales)] + [noise(260, 300)]
    parts = f"part.path={save_frames(frames)}"
    sgrun(GRAPHS / "gauge.yaml", parts, "find.template=good.npy", "span.from=[5, 112]",
          "span.to=[195, 112]", "mm.value=in.distance * 0.1",
          "within.value=abs(in.value - 16) <= 0.05", device=device)
    assert column("sizes.csv")[:4] == pytest.approx([8 * scale for scale in scales], abs=0.005)
    assert column("verdicts.csv") == [0, 0, 1, 1, 2]
    assert len(list(Path().glob("reject-*.png"))) == 3
    assert "set find.template" in sgrun(GRAPHS / "gauge.yaml", parts, status=2).stderr
