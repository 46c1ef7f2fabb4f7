"""locate, and shift with its poses."""
import cv2
import numpy as np
import pytest

from shapes import (box, bracket, disc, draw, exposed, gear, keyed_ring, own_points, pin,
                    template_of, tile)
from support import graph, node, noise, not_on_sim, outputs, packaged, records, save_frames, sgrun

SIZE = 321, 243


def gray(name):
    return cv2.imread(str(packaged(name)[0]), cv2.IMREAD_GRAYSCALE)


def poses(count, margin=60, size=SIZE):
    random = np.random.default_rng(count)
    return random.uniform((margin, margin, -180), (size[0] - margin, size[1] - margin, 180),
                          (count, 3))


def locating(template, frames, more=None, **params):
    np.save("template.npy", template)
    return graph(frames=node("source", path=save_frames(frames)),
                 find=node("locate", "frames", template="template.npy", **params),
                 out=node("sink", "find", path="-"), **more or {})


def locate(template, frames, device="cpu", **params):
    done = sgrun(locating(template, frames, **params), device=device)
    return [record["rows"] for record in records(done)]


def assert_near(row, pose, pixels=0.1, degrees=0.1):
    assert np.hypot(row["cx"] - pose[0], row["cy"] - pose[1]) < pixels, (row, pose)
    assert abs((row["angle"] - pose[2] + 180) % 360 - 180) < degrees, (row, pose)


def assert_found_once(tables, truth, **limits):
    assert [len(rows) for rows in tables] == [1] * len(truth)
    for rows, pose in zip(tables, truth):
        assert_near(rows[0], pose, **limits)


def test_a_piece_of_the_picture_is_found_where_it_was_cut(device):
    picture = exposed(draw(bracket, SIZE, (150, 100, 25)))
    [[row]] = locate(picture[45:156, 90:210], [picture], device)
    assert row == pytest.approx({"x": 90, "y": 45, "width": 120, "height": 111, "cx": 149.5,
                                 "cy": 100, "angle": 0, "score": 1, "origin_x": 90, "origin_y": 45},
                                abs=0.01)


@pytest.mark.sampled
@pytest.mark.parametrize("shape, scale", [(bracket, 0.4), (bracket, 1), (bracket, 2),
                                          (keyed_ring, 1), (gear, 1), (tile, 1), (pin, 1)])
@not_on_sim
def test_a_part_is_found_at_any_angle(device, shape, scale):
    truth = [*poses(5, 50 * scale), (160.5, 120, 180), (160, 120.5, -90)]
    frames = [exposed(draw(shape, SIZE, pose, scale=scale)) for pose in truth]
    # Only its small keyway gives the ring an angle.
    assert_found_once(locate(template_of(shape, scale), frames, device), truth,
                      degrees=0.2 if shape is keyed_ring else 0.1)


def test_a_plain_disc_is_found_once_and_has_no_angle():
    truth = poses(3) * (1, 1, 0)
    frames = [exposed(draw(disc, SIZE, pose), 5) for pose in truth]
    assert_found_once(locate(template_of(disc), frames), truth, degrees=1e-9)


@not_on_sim
def test_a_part_may_be_a_little_off_in_size(device):
    truth = poses(4, 115)
    frames = [exposed(draw(bracket, SIZE, pose, scale=2 * scale))
              for pose, scale in zip(truth, (0.97, 1.01, 1.03, 1.2))]
    *near, far = locate(template_of(bracket, 2), frames, device)
    assert_found_once(near, truth[:3])
    assert not far


@not_on_sim
def test_a_bar_across_its_end_does_not_displace_a_part(device):
    truth, frames = poses(4), []
    for pose, level in zip(truth, (0, 120, 200, 255)):
        u, v = own_points(SIZE, *pose)
        frames.append(exposed(np.where(box(u + 33, v, 13, 32) > 0, level, draw(tile, SIZE, pose))))
    assert_found_once(locate(template_of(tile), frames, device), truth)


@pytest.mark.sampled
@pytest.mark.parametrize("name, x, y, side", [
    ("opencv/board.jpg", 300, 200, 40), ("opencv/messi5.jpg", 180, 60, 120),
    ("skimage/camera.png", 170, 70, 150), ("opencv/building.jpg", 200, 100, 300)])
@not_on_sim
def test_a_photo_is_found_in_changed_light_and_partly_hidden(device, name, x, y, side):
    photo, size = gray(name), (480, 440)
    truth, frames = poses(6, 215, size), []
    for index, pose in enumerate(truth):
        matrix = cv2.getRotationMatrix2D((x + side / 2 - 0.5, y + side / 2 - 0.5), pose[2], 1)
        matrix[:, 2] += pose[:2] - (x + side / 2 - 0.5, y + side / 2 - 0.5)
        frame = cv2.warpAffine(np.float32(photo), matrix, size, flags=cv2.INTER_CUBIC)
        if index >= 2:
            u, v = own_points(size, *pose)
            frame[(u * (-1)**index > 0) & (v * (-1)**(index // 2) > 0)] = 120
            frame = frame * np.linspace(0.3, 0.8, size[0]) + 30
        frames.append(exposed(frame, 0 if index < 2 else 2))
    found = locate(photo[y:y + side, x:x + side], frames, device)
    for index, (rows, pose) in enumerate(zip(found, truth)):
        assert_near(rows[0], pose, *((0.1, 0.1) if index < 2 else (0.2, 0.4)))
        assert rows[0]["score"] > 0.9 if index < 2 else 0.5 < rows[0]["score"] < 0.9


def test_blur_noise_clutter_and_the_edge_of_the_picture_do_not_hide_a_part():
    clutter = cv2.resize(gray("opencv/board.jpg"), SIZE, interpolation=cv2.INTER_AREA) * 0.6
    truth = [*poses(3), (25, 120, 10)]
    frames = [exposed(draw(bracket, SIZE, truth[0], blur=2.5), 3),
              exposed(draw(bracket, SIZE, truth[1]), 25),
              exposed(draw(bracket, SIZE, truth[2], ground=clutter)),
              exposed(draw(bracket, SIZE, truth[3]))]
    assert_found_once(locate(template_of(bracket), frames), truth, pixels=0.2, degrees=0.3)


@pytest.mark.sampled
@pytest.mark.parametrize("shape", [bracket, keyed_ring, None])
def test_nothing_is_found_where_there_is_nothing(shape):
    template = template_of(shape) if shape else gray("opencv/messi5.jpg")[60:120, 200:260]
    frames = [np.full(SIZE, 90, np.uint8), noise(*SIZE), cv2.blur(noise(*SIZE), (5, 5)),
              noise(1, 1), noise(3, 200), exposed(draw(pin, SIZE, *poses(4))),
              *map(gray, ["opencv/board.jpg", "opencv/building.jpg", "skimage/camera.png"])]
    assert locate(template, frames) == [[]] * len(frames)


def test_each_copy_gets_one_row_and_a_full_table_keeps_the_best(device):
    """The pins lie so close that their upright boxes overlap."""
    truth = [(60 + 18 * i, 60 + 14 * i, 45 + i - 180 * (i % 2)) for i in range(8)]
    frame = exposed(draw(pin, SIZE, *truth), 4)
    [rows] = locate(template_of(pin), [frame], device)
    assert [row["score"] for row in rows] == sorted((row["score"] for row in rows), reverse=True)
    assert_found_once([[row] for row in sorted(rows, key=lambda row: row["cx"])], truth)
    done = sgrun(locating(template_of(pin), [frame], max_boxes=3), device=device)
    assert records(done)[0]["rows"] == rows[:3] and records(done)[0]["overflow"]


def test_more_equal_copies_than_candidates_give_the_same_rows_everywhere(device):
    template = template_of(bracket, 0.32)
    frames = [np.tile(template, (16, 16))]
    [rows] = locate(template, frames, device, max_boxes=5)
    assert len(rows) == 5 and [rows] == locate(template, frames, max_boxes=5)
    assert all(row["cx"] % 32 == pytest.approx(15.5, abs=0.02) for row in rows)


def test_max_angle_and_min_score_leave_parts_out():
    frames = [exposed(draw(bracket, SIZE, (150, 110, angle))) for angle in (0, -20, 24, 170)]
    frames.append(np.where(np.arange(SIZE[0]) < 130, 50, frames[0]))
    for params, counts in [({"max_angle": 20}, [1, 1, 0, 0, 1]),
                           ({"max_angle": 0}, [1, 0, 0, 0, 1]),
                           ({"min_score": 0.9}, [1, 1, 1, 1, 0])]:
        assert list(map(len, locate(template_of(bracket), frames, **params))) == counts


@pytest.mark.parametrize("recode", [lambda gray: np.dstack([gray // 2, gray, gray // 3]),
                                    lambda gray: np.uint16(gray) * 16,
                                    lambda gray: np.float32(gray / 255)],
                         ids=["rgb", "12 bits", "floats"])
@not_on_sim
def test_the_template_and_the_picture_may_be_of_any_depth(device, recode):
    [pose] = poses(1)
    frame = exposed(draw(bracket, SIZE, pose))
    assert_found_once(locate(recode(template_of(bracket)), [frame, recode(frame)], device),
                      [pose] * 2)


@pytest.mark.parametrize("template, words", [
    (np.full((50, 50), 9, np.uint8), "is blank"), (exposed(np.full((50, 50), 99), 2), "is blank"),
    (noise(8, 40), "too small at 40x8")])
def test_a_useless_template_is_refused(template, words):
    assert words in sgrun(locating(template, [noise(60, 60)]), status=2).stderr


def test_a_missing_template_is_refused():
    path = graph(frames=node("source"), find=node("locate", "frames"),
                 out=node("sink", "find", path="-"))
    assert "set template" in sgrun(path, status=2).stderr
    assert "gone.png" in sgrun(path, "find.template=gone.png", status=1).stderr
    assert "no pattern" in sgrun(path, "find.pattern=plait", status=2).stderr


def test_shift_lays_the_part_as_in_the_template(device):
    template = exposed(draw(bracket, (110, 76), (52, 40, 0), blur=1))
    frames = [exposed(draw(bracket, SIZE, pose, blur=1)) for pose in poses(2, 80)] + [noise(*SIZE)]
    more = {"like": node("source", path="template.npy", loop=True),
            "moved": node("shift", {"image": "frames", "match": "find", "like": "like"}),
            "save": node("sink", "moved", path="%d.npy")}
    path = locating(template, frames, more)
    sgrun(path, device=device)
    *found, lost = outputs(3)
    assert all(abs(moved - np.int16(template)).mean() < 0.5 for moved in found)
    assert np.array_equal(lost, frames[2][:76, :110])
    assert "leave out accumulate" in sgrun(path, "moved.accumulate=true", status=2).stderr
