"""background, movers, and motion.yaml."""
import cv2
import numpy as np
import pytest

import outdoors
from outdoors import HEIGHT, WIDTH
from support import (GRAPHS, apply, chain, ffmpeg, long_when_sanitized, node, noise, not_on_sim,
                     packaged, records, require_gstreamer, save_frames, sgrun)

SIDES = "x", "y", "width", "height"


def tables_of(path, *settings, device="cpu"):
    return records(sgrun(GRAPHS / "motion.yaml", f"video.path={path}", "table.path=-", "out.path=",
                         *settings, device=device))


def boxes_in(path, *settings, device="cpu"):
    return [[[row[key] for key in SIDES] for row in record["rows"]]
            for record in tables_of(path, *settings, device=device)]


def film(weather, mover, **options):
    require_gstreamer()
    return outdoors.film("film.y4m", weather, mover, **options)


def crossing(*boxes, count=30, width=WIDTH, height=HEIGHT):
    """Frames at 30 a second, in which dark boxes show from frame 10 on, and go right."""
    ground = cv2.resize(noise(HEIGHT // 4, WIDTH // 4) // 4 + 140, (width, height))
    frames = [ground.copy() for _ in range(count)]
    for step, frame in enumerate(frames[10:]):
        for x, y, across, down, speed in boxes:
            frame[y:y + down, x + step * speed:x + step * speed + across] = 30
    return save_frames(frames)


@long_when_sanitized
@pytest.mark.parametrize("weather", outdoors.WEATHERS, ids=lambda weather: weather.__name__)
def test_weather_is_no_motion_and_hides_nobody(weather):
    false, found = outdoors.score(boxes_in(film(weather, outdoors.walker, shade=20)),
                                  outdoors.walker)
    assert false <= 0.05 and found >= 0.8


@long_when_sanitized
@pytest.mark.parametrize("rate", [10, 25])
@pytest.mark.parametrize("mover", outdoors.MOVERS, ids=lambda mover: mover.__name__)
def test_every_kind_of_mover_is_found(mover, rate):
    false, found = outdoors.score(boxes_in(film(outdoors.calm, mover, rate=rate)), mover, rate)
    assert false == 0 and found >= 0.8


@long_when_sanitized
def test_a_waver_stays_and_someone_who_stands_still_goes():
    def stander(time):
        return outdoors.waver(time)

    assert all(boxes_in(film(outdoors.calm, outdoors.waver, seconds=60))[105:])
    shown = [bool(boxes) for boxes in boxes_in(film(outdoors.calm, stander))]
    assert all(shown[105:145]) and not any(shown[155:])


@pytest.mark.parametrize("weather", [outdoors.snow, outdoors.hard_cloud, outdoors.wind,
                                     outdoors.turned_away], ids=lambda weather: weather.__name__)
@pytest.mark.sampled
def test_every_device_gives_the_same_rows(device, weather):
    def hurrier(time):
        return outdoors.walker(time + 4)

    path = film(weather, hurrier, seconds=12, rate=5, scale=1.05)
    tables = tables_of(path, "--threads=1")
    assert any(table["rows"] for table in tables)
    assert tables_of(path, device=device) == tables


@long_when_sanitized
def test_real_people_are_boxed_as_the_same_at_any_size():
    require_gstreamer()
    vtest = packaged("opencv/vtest.avi")[0]
    found = {}
    for width in 320, 768, 1920:
        ffmpeg(f"-i {vtest} -frames:v 90 -s {width}x{width * 3 // 4} -pix_fmt yuv420p", "in.y4m")
        found[width] = [np.reshape(boxes, (-1, 4)) * 768 / width for boxes in boxes_in("in.y4m")]
    assert all(len(boxes) >= 2 for boxes in found[768][15:])
    for width in 320, 1920:
        assert np.mean([any(outdoors.overlap(box, other) > 0.5 for other in others)
                        for boxes, others in zip(found[768], found[width]) for box in boxes]) > 0.8


def test_a_real_tree_is_no_motion_and_a_hand_before_it_is(device):
    require_gstreamer()
    ffmpeg(f"-i {packaged('opencv/tree.avi')[0]} -vsync passthrough", "%02d.png")
    shown = [bool(boxes) for boxes in boxes_in("*.png", device=device)]
    assert len(shown) == 68 and not any(shown[:53]) and all(shown[58:])


@not_on_sim
@long_when_sanitized
@pytest.mark.parametrize("scale", [1, 6, 9])
def test_rows_are_in_the_frames_own_pixels(device, scale):
    """The blur adds a pixel on each side of the box, at the size that the work is done at."""
    path = crossing(np.multiply([30, 60, 20, 40, 4], scale), count=16, width=WIDTH * scale,
                    height=HEIGHT * scale)
    tables = [record["rows"] for record in tables_of(path, device=device)]
    assert list(map(len, tables)) == [0] * 13 + [1] * 3
    row = tables[-1][0]
    assert [row[key] / scale for key in SIDES] == pytest.approx([50, 60, 20, 40], abs=2)
    assert [row["cx"] + 0.5, row["cy"] + 0.5] == pytest.approx([60 * scale, 80 * scale],
                                                               abs=scale / 2)
    assert row["area"] == pytest.approx(800 * scale**2, rel=0.16)


def test_a_slow_object_is_boxed_whole_and_leaves_no_trail(device):
    frames = [noise(120, 200, 3) // 4 + noise(120, 200, 3, seed=1 + i) // 32 for i in range(30)]
    for i, frame in enumerate(frames[15:]):
        frame[40:70, 20 + 3 * i:45 + 3 * i] = 220
    boxes = boxes_in(save_frames(frames), device=device)
    assert not any(boxes[:18])
    assert boxes[18:] == [[[19 + 3 * i, 39, 27, 32]] for i in range(3, 15)]


THREE = [10, 20, 20, 30, 4], [10, 100, 30, 40, 4], [10, 180, 24, 34, 4]
TOP, BOTTOM = [[0, 0], [320, 0], [320, 70], [0, 70]], [[-50, 170], [900, 170], [-50, 900]]


@pytest.mark.parametrize("setting, tops", [
    ("min-area=0", [19, 99, 179]), ("min-area=800", [99, 179]), ("max-area=800", [19]),
    ("max-blobs=2", [99, 179]), (f"ignore={TOP}", [99, 179]), (f"ignore={BOTTOM}", [19, 99]),
    (f"ignore={TOP + TOP[:1] + BOTTOM}", [99]), (f"ignore={TOP + TOP[:1] + TOP}", [99, 179]),
    ("ignore=[[0, 0], [320, 0], [320, 120], [0, 120]]", [120, 179])])
def test_params_leave_movers_out(device, setting, tops):
    last = tables_of(crossing(*THREE), f"moving.{setting}", device=device)[-1]
    assert [row["y"] for row in last["rows"]] == tops
    assert last["overflow"] == (setting == "max-blobs=2")


def test_a_polygon_is_in_the_frames_own_pixels(device):
    path = crossing(*np.multiply(THREE, 3), count=16, width=3 * WIDTH, height=3 * HEIGHT)
    boxes = boxes_in(path, f"moving.ignore={np.multiply(TOP, 3).tolist()}", device=device)[-1]
    assert [y for _, y, _, _ in boxes] == pytest.approx([300, 540], abs=3)


@pytest.mark.parametrize("setting, said", [
    ("moving.ignore=[[0, 0], [9, 9]]", "three or more points"),
    ("moving.ignore=[[0, 0], [9, 9], [0, 0]]", "three or more points"),
    ("moving.ignore=[[0, 0, 1], [9, 9, 1], [5, 0, 1], [1, 1, 1]]", "three or more points"),
    (f"moving.ignore={[[i, i * i] for i in range(65)]}", "the most is 64"),
    ("moving.max-area=50", "below min-area 115"),
    ("small.width=100", "or else max-pixels")], ids=range(6))
def test_wrong_params_are_refused(setting, said):
    assert said in sgrun(GRAPHS / "motion.yaml", setting, status=2).stderr


@pytest.mark.parametrize("size, reduced", [((240, 320), (240, 320)), ((401, 400), (200, 200)),
                                           ((1080, 1920), (270, 480)), ((1, 500000), (1, 125000))])
def test_max_pixels_divides_by_a_whole_number(size, reduced):
    [small] = apply([noise(*size)], node("resize", max_pixels=160000), device="cpu")
    assert small.shape == reduced


@pytest.mark.parametrize("picture", ["opencv/vtest.avi", "skimage/astronaut.png"])
def test_a_change_of_light_is_no_distance_and_hides_none(device, picture):
    scene = np.float32(cv2.VideoCapture(str(packaged(picture)[0])).read()[1])
    from_the_side = np.linspace(0.8, 1.2, scene.shape[1])[:, None]
    shadow = 1 - 0.4 * (np.add(*np.indices(scene.shape[:2])) > 650)[..., None]
    lit = [scene + 30, scene - 30, scene * 0.6, scene * 1.2 - 20, scene * from_the_side,
           scene * shadow]
    frames = [np.uint8((frame + noise(*scene.shape, seed=i) / 64).clip(0, 255))
              for i, frame in enumerate([scene] * 3 + lit + [scene] + lit)]
    for frame in frames[-len(lit):]:
        frame[300:380, 100:150] = np.where(frame[300:380, 100:150].mean(2, keepdims=True) < 128,
                                           255, 0)
    tables = records(sgrun(chain(
        node("source", path=save_frames(frames)), node("blur-gray"), node("background", rate=0.001),
        node("binarize", level=20), node("morphology", op="open"),
        node("morphology", op="close", size=21), node("blobs", min_area=100),
        node("sink", path="-")), device=device))
    boxes = [[[row[key] for key in SIDES] for row in table["rows"]] for table in tables]
    assert not any(boxes[:-len(lit)])
    assert np.abs(np.subtract(boxes[-len(lit):], [100, 300, 50, 80])).max() <= 4


@pytest.mark.parametrize("rate, seen", [(0.2, [2, 3, 4, *range(12, 17)]), (0, range(2, 12))])
def test_what_stays_becomes_background(device, rate, seen):
    """One thing is there for the first two frames, and another from frame 12 on. Each change widens
    the spread a little."""
    frames = [noise(40, 60) // 2 for _ in range(20)]
    for frame in frames[:2] + frames[12:]:
        frame[10:20, 10:20] += 100
    distances = apply(frames, node("background", rate=rate), device=device)
    assert [distance[10:20, 10:20].mean() for distance in distances] == \
        pytest.approx([100 * (i in seen) for i in range(20)], rel=rate and 0.11)
    assert not np.any(np.array(distances)[:, 20:])


def test_what_flickers_becomes_its_spread(device):
    frames = [noise(40, 60) // 2 + 50 for _ in range(60)]
    for i, frame in enumerate(frames):
        frame[10:20, 10:20] += noise(10, 10, seed=i) // 4
    frames[-1][10:20, 10:20] = 255
    distances = np.array(apply(frames, node("background"), device=device))[:, 10:20, 10:20]
    assert distances[1].max() > 40 and distances[40:-1].max() < 10 and distances[-1].mean() > 50
