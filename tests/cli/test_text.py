"""text, on made-up scores and with PaddleOCR's recogniser on real signs."""
import runpy
from pathlib import Path

import cv2
import numpy as np
import pytest

from networks import fetched, reference_session
from support import chain, graph, node, packaged, records, save_frames, sgrun
from tracks import box, save_scene

# The boxes are model-labelled.
SIGNS = {
    "scenetext_segmented_word01.jpg": {"HOTEL": (117, 210, 410, 92)},
    "scenetext_segmented_word02.jpg": {"Stationery Box": (46, 215, 550, 91)},
    "scenetext_segmented_word03.jpg": {
        "Customer": (132, 64, 358, 78), "Freephone": (117, 146, 380, 83),
        "Private Hire": (104, 235, 417, 80), "Service": (165, 322, 283, 85)},
    "scenetext01.jpg": {"NOTICE": (272, 31, 162, 52), "DOUBLE": (272, 86, 162, 43),
                        "PARKING": (272, 126, 162, 43), "PROHIBITED": (272, 171, 162, 40)},
    "scenetext04.jpg": {"GM 125": (413, 413, 161, 54)},
    "scenetext05.jpg": {"NO PARKING": (464, 306, 238, 92)}}


def read(scores, characters, status=0, **params):
    Path("characters.txt").write_bytes(characters.encode())
    done = sgrun(chain(node("source", path=save_frames([np.float32(scores)[None]])),
                       node("text", labels="characters.txt", **params), node("sink", path="-")),
                 status=status)
    return done.stderr if status else tuple(records(done)[0]["rows"][0].values())


def steps(numbers, classes):
    return np.eye(classes)[numbers] * 0.5 + 0.5 / classes


@pytest.mark.parametrize("characters", ["a\né\n \n", "a\r\né\r\n", "\ufeffa\né", "blank\na\né\n "])
def test_repeats_are_one_character_unless_a_blank_parts_them(characters):
    scores = steps([0, 1, 1, 0, 1, 3, 2, 2, 2, 0], 4)
    assert read(scores, characters) == ("aa é", 0.625)
    assert read(scores.T, characters) == ("aa é", 0.625)
    assert read(np.log(scores) + 7, characters) == ("aa é", pytest.approx(0.625))


def test_the_blank_may_come_last():
    assert read(steps([0, 0, 2, 0, 1, 2, 2], 3), "x\ny\n", blank="last")[0] == "xxy"
    assert read(steps([2] * 7, 3), "x\ny\n", blank="last") == ("", 0)


def test_what_cannot_be_read_is_explained():
    assert "there are 2 characters" in read(steps([0] * 20, 9), "x\ny\n", 2)
    assert "no number" in read(np.full((7, 3), np.nan), "x\ny\n", 2)


def makers_reading(image, decode, run):
    """RapidOCR's own decoding, after its way of fitting a line."""
    width = min(int(np.ceil(48 * image.shape[1] / image.shape[0])), 320)
    tensor = np.zeros((1, 3, 48, 320), np.float32)
    tensor[0, ..., :width] = cv2.resize(image, (width, 48)).transpose(2, 0, 1) / 127.5 - 1
    return decode(run(tensor))[0]


def test_real_signs_are_read_as_the_models_makers_read_them(device):
    model = fetched("recogniser.onnx")
    images = [cv2.imread(str(packaged(f"signs/{name}")[0])) for name in SIGNS]
    scene = [[box(*each) for each in lines.values()] for lines in SIGNS.values()]
    done = sgrun(graph(photo=node("source", path=save_frames([each[..., ::-1] for each in images])),
                       lines=node("source", path=save_scene(scene)),
                       crops=node("tensor", {"image": "photo", "table": "lines"}),
                       net=node("infer", "crops", model=str(model)),
                       words=node("text", {"scores": "net", "table": "lines"}),
                       out=node("sink", "words", path="-")), device=device)
    rows = [(row, image) for each, image in zip(records(done), images) for row in each["rows"]]
    assert [row["text"].replace(" ", "") for row, _ in rows] == [
        line.replace(" ", "") for lines in SIGNS.values() for line in lines]
    if device != "cpu":
        return
    run = reference_session(model)
    decode = runpy.run_path(fetched("decoding.py"))["CTCLabelDecode"](
        run.metadata["character"].splitlines())
    for row, image in rows:
        line = image[row["y"]:, row["x"]:][:row["height"], :row["width"]]
        text, score = makers_reading(line, decode, run)
        assert (row["text"], row["text_score"]) == (text, pytest.approx(score, abs=0.01))


def test_a_picture_of_one_line_needs_no_table_however_long():
    word, page = (cv2.imread(str(packaged(name)[0]))
                  for name in ("signs/scenetext_word01.jpg", "skimage/page.png"))
    done = sgrun(chain(node("source", path=save_frames([word, page[46:66]])), node("tensor"),
                       node("infer", model=str(fetched("recogniser.onnx"))), node("text"),
                       node("sink", path="-")))
    assert [each["rows"][0]["text"].replace(" ", "") for each in records(done)] == [
        "CHINA", "Letusfirstdeterminemarkersofthecoinsandthe"]
