"""anomaly and its graph, and inspect on parts that vary."""
from pathlib import Path

import cv2
import numpy as np
import pytest

import shapes
from support import (GRAPHS, chain, data, link_into, long_when_sanitized, node, noise, not_on_sim,
                     records, save_frames, sgrun)

SIZE = 96, 96


def inspect(good, parts, *settings, **options):
    return sgrun(GRAPHS / "anomaly.yaml", f"check.good={good}", f"part.path={parts}",
                 "verdicts.path=-", "out.path=rejects/{name}.png", *settings, **options)


def values(done):
    return [record["value"] for record in records(done)]


def ring(seed, stain=0):
    """A keyed ring anywhere near the middle, at any angle. Gives the stain's place too."""
    random = np.random.default_rng(seed)
    pose = random.uniform((40, 40, -180), (56, 56, 180))
    u, v = shapes.own_points(SIZE, *pose)
    spot = np.hypot(u + 14, v - 16)
    image = shapes.draw(shapes.keyed_ring, SIZE, pose, scale=0.75) - stain * (spot < 3.5)
    return (shapes.exposed(image * random.uniform(0.93, 1.07), 2, seed),
            np.unravel_index(spot.argmin(), spot.shape))


def rings(count, first=100):
    return [ring(seed)[0] for seed in range(first, first + count)]


@long_when_sanitized
@not_on_sim
@pytest.mark.parametrize("seed", [None, 1])
def test_real_parts(device, seed):
    good = data("aliens/train/*") + data("aliens/good/*")
    if seed:
        np.random.default_rng(seed).shuffle(good)
    Path("parts").mkdir()
    for index, path in enumerate(good[39:] + data("aliens/bad/*")):
        Path(f"parts/{index}.jpg").symlink_to(path)
    done = inspect(link_into("good", good[:39]), "parts", "out.enabled=false", device=device)
    scores = np.array([record["score"] for record in records(done)])
    assert np.mean(scores[19:, None] > scores[:19]) >= 0.96
    assert sum(values(done)[:19]) <= 2 and np.mean(values(done)[19:]) >= 0.8


def test_a_round_part_at_any_angle(device):
    stained = [ring(seed, stain=70) for seed in range(4)]
    parts = [image for image, _ in stained] + rings(6, first=10) + [np.full(SIZE, 50, np.uint8)]
    done = inspect(save_frames(rings(20), "good"), save_frames(parts), "--tap", "check.map=%d.npy",
                   device=device)
    assert values(done) == [1] * 4 + [0] * 6 + [1] and "check" not in done.stderr
    assert sorted(int(path.stem) for path in Path("rejects").iterdir()) == [0, 1, 2, 3, 10]
    for index, (_, place) in enumerate(stained):
        assert np.argwhere(np.load(f"{index}.npy") > 127).mean(0) == pytest.approx(place, abs=2)
        drawn = np.argwhere((cv2.imread(f"rejects/{index}.png") == (0, 0, 255)).all(2))
        assert np.all(drawn.min(0) < place) and np.all(drawn.max(0) > place)
        assert np.ptp(drawn, axis=0).max() < 20
    assert np.load("4.npy").max() <= 127


@not_on_sim
def test_a_flaw_at_the_edge_of_a_plain_surface_is_not_moved_out_of_sight(device):
    sheets = [120 + noise(64, 96, seed=seed) // 32 for seed in range(11)]
    sheets[9][2:14, 2:14] = 40
    done = inspect(save_frames(sheets[:9], "good"), save_frames(sheets[9:]), device=device)
    assert values(done) == [1, 0] and "even a blank picture would pass" in done.stderr


@pytest.mark.sampled
@not_on_sim
@pytest.mark.parametrize("kind", ["gray16", "nv12", "bgra", "twice the size"])
def test_other_kinds_of_image(device, kind):
    good, parts = rings(8), [ring(0, stain=100)[0], ring(1)[0]]
    if kind == "gray16":
        good, parts = ([np.uint16(image) * 16 for image in each] for each in (good, parts))
    step = node("resize", width=192) if kind == "twice the size" else node("convert", format=kind)
    job = chain(node("source", path=save_frames(parts)), step,
                node("anomaly", good=save_frames(good, "good")), node("sink", path="-"))
    assert values(sgrun(job, device=device)) == [1, 0]


def test_a_limit_of_ones_own():
    job = save_frames(rings(4), "good"), save_frames([ring(0, stain=70)[0], ring(1)[0]])
    stained, clean = (record["score"] for record in records(inspect(*job)))
    assert values(inspect(*job, f"check.limit={stained + 1}")) == [0, 0]
    assert values(inspect(*job, f"check.limit={clean - 0.1}")) == [1, 1]


def test_a_stray_among_the_good_parts_is_named_and_not_learnt():
    stray = ring(0, stain=150)[0]
    done = inspect(save_frames(rings(9) + [stray], "good"), save_frames([stray]))
    assert values(done) == [1]
    assert "good/9.npy disagrees" in done.stderr and "9 good parts are too few" in done.stderr


@pytest.mark.sampled
@pytest.mark.parametrize("good, words", [
    (lambda: rings(2), "too few pictures that differ: 2"),
    (lambda: rings(1) * 30, "too few pictures that differ: 1"),
    (lambda: rings(5) + [noise(*SIZE, seed=seed) for seed in range(4)], "only 5 of 9 are alike"),
    (lambda: rings(3) + [noise(40, 96)], "good/3.npy is 96x40"),
    (lambda: [image[:48] for image in rings(3)], "the image is 96x96"),
    (lambda: [np.uint16(image) for image in rings(3)], "at the same depth"),
    (lambda: [noise(8, 8)], "too small")])
def test_what_cannot_be_learnt_from(good, words):
    done = inspect(save_frames(good(), "good"), save_frames(rings(1)), status=2)
    assert words in done.stderr and not done.stdout


def test_real_parts_are_never_compared_with_drawn_ones():
    done = sgrun(GRAPHS / "anomaly.yaml", f"part.path={save_frames(rings(1))}", status=2)
    assert "check.good" in done.stderr


@long_when_sanitized
@pytest.mark.parametrize("device", ["sim", "cuda"], indirect=True)
def test_the_same_bytes_on_real_parts(device):
    good, results = link_into("good", data("aliens/train/0[1-5]*")), []
    for each in device, "cpu":
        done = inspect(good, data("aliens/bad")[0] / "?1.jpg", "--tap", "check.map=%d.npy",
                       device=each)
        results.append((done.stdout, [np.load(f"{index}.npy").tobytes() for index in range(6)]))
    assert results[0] == results[1]


@long_when_sanitized
@not_on_sim
def test_inspect_aligns_parts_that_vary(device):
    golden = data("aliens/train/04.jpg")[0]
    done = sgrun(GRAPHS / "inspect.yaml", f"golden.path={golden}", "verdicts.path=-", "out.path=",
                 f"part.path={data('aliens/good')[0]}", "--tap", "aligned=%d.npy", device=device)
    assert len(values(done)) == 19 and set(values(done)) <= {0, 1}
    body = cv2.imread(str(golden))[..., 0] < 180
    for index in range(19):
        own = np.load(f"{index}.npy")[..., 2] < 180
        assert np.sum(own & body) > 0.75 * np.sum(own | body)
