"""Whole graphs: the same bytes as sgrun, outputs and sinks, and what a notebook shows."""
import base64
import csv
import io
import json
import logging
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import networks
import streamgraph
from helpers import binarize, chain, unchanged
from support import (BUILD, GRAPHS, HAS_READER, ROOT, WITHOUT_READER, ffmpeg, noise, packaged,
                     require_gstreamer, sgrun)

FRAMES = 3


def assert_same(got, wanted):
    got = np.asarray(got)
    assert got.shape == wanted.shape and got.dtype.names == wanted.dtype.names
    for a, b in [(got[name], wanted[name]) for name in got.dtype.names or ()] or [(got, wanted)]:
        assert a.dtype == b.dtype and a.tobytes() == b.tobytes()


def models_for(nodes):
    """Overrides that give each network a small model whose output suits the graph."""
    shapes = {"detect": (1, 126, 7), "classify": (1, 10), "segment": (1, 2, 64, 96)}
    outputs = {node.input_node: np.random.default_rng(0).random(shapes[node.type], np.float32)
               for node in nodes if node.type in shapes}
    return {f"{name}.model": networks.always({"scores": output}, path=f"{name}.onnx")
            for name, output in outputs.items()}


@pytest.mark.parametrize("graph", sorted(GRAPHS.glob("*.yaml")), ids=lambda path: path.stem)
@pytest.mark.parametrize("device", ["cpu", "cuda"], indirect=True)
def test_each_shipped_graph_gives_the_bytes_of_sgrun(graph, device):
    nodes = [node for node in streamgraph._graph.Graph(graph, {}).nodes().values() if node.runs]
    if not HAS_READER and any(node.type == "barcode" for node in nodes):
        pytest.skip(WITHOUT_READER)
    sources = [node.name for node in nodes if node.role == "source"]
    sinks = [node for node in nodes if node.role == "sink"]
    outputs = sorted({".".join(filter(None, (sink.input_node, sink.input_port))) for sink in sinks})
    overrides = models_for(nodes)
    if overrides:
        overrides.update({f"{node.name}.provider": "cpu" for node in nodes if node.type == "infer"})
    sgrun(graph, f"--frames={FRAMES}", *(f"{key}={value}" for key, value in overrides.items()),
          *(f"{sink.name}.enabled=false" for sink in sinks),
          *(f"--tap={name}={name}-%d.npy" for name in outputs))

    def each(name, results):
        """Parts of a graph that run on their own give separate results."""
        return [result for result in results if name in result]

    def check(results):
        for name in outputs:
            own = each(name, results)
            assert len(own) == len(list(Path().glob(f"{name}-*.npy"))) > 0
            for index, result in enumerate(own):
                assert result.frame == index
                assert_same(result[name], np.load(f"{name}-{index}.npy"))

    read = list(streamgraph.open(graph.stem, overrides, outputs=outputs + sources, device=device,
                                 frames=FRAMES))
    check(read)
    # Beside pushed frames, a drawing has to be asked for.
    drawn = {"locate": "plate", "anomaly": "clean-plates"}
    overrides.update({f"{node.name}.pattern": drawn[node.type]
                      for node in nodes if node.type in drawn})
    with streamgraph.open(graph, overrides, outputs=outputs, device=device) as run:
        check(list(run.map(**{name: [streamgraph.Image(result[name], time=result.time)
                                     for result in each(name, read)] for name in sources})))


def test_a_real_photo_gives_the_table_of_sgrun_and_writes_no_file():
    [path] = packaged("skimage/coins.png")
    sgrun("count-parts", f"photo.path={path}", "parts.min-area=200", "table.path=t.npy",
          "out.path=")
    [read] = streamgraph.open("count-parts", {"photo.path": path}, outputs=["photo"])
    with streamgraph.open("count-parts.yaml", {"parts.min-area": 200},
                          outputs=["mask", "parts"]) as run:
        result = run(photo=read["photo"])
    assert len(result["parts"]) > 20
    assert_same(result["parts"], np.load("t.npy"))
    assert [each.name for each in Path().iterdir()] == ["t.npy"]


def test_a_table_has_its_labels():
    model = networks.always({"scores": np.float32([[0.1, 0.7, 0.2]])})
    Path("labels.txt").write_text("ant\nbee\ncat\n")
    overrides = {"net.model": model, "best.labels": "labels.txt", "best.top": 2}
    with streamgraph.open("classify", overrides, outputs=["best", "net"], device="cpu") as run:
        result = run(noise(40, 50, 3))
    assert result.labels("best") == ["bee", "cat"] and result["net"].shape == (1, 3)


def test_sinks_write_if_they_are_given_a_path_or_if_there_are_no_outputs():
    photo = noise(40, 50, 3)
    with streamgraph.open("count-parts", {"table.path": "t.csv", "parts.min-area": 1},
                          outputs=["table", "out"]) as run:
        result = run(streamgraph.Image(photo, name="tray", time=1.5))
    rows = list(csv.DictReader(Path("t.csv").open()))
    assert [int(row["area"]) for row in rows] == result["table"]["area"].tolist() != []
    assert "tray" in rows[0].values() and result.time == 1.5
    assert result["out"].shape == photo.shape and not Path("parts.png").exists()

    with streamgraph.open("binarize", {"out.path": "mask.npy"}) as run:
        result = run(photo)
    assert_same(result["out"], np.load("mask.npy"))

    with streamgraph.open("binarize", {"out.path": "%d.npy"}, outputs=[]) as run:
        assert [each.frame for each in run.map([photo] * 20)] == list(range(20))
        assert len(list(Path().glob("[0-9]*.npy"))) == 20


def test_an_exception_in_the_block_keeps_the_earlier_file():
    Path("t.csv").write_text("earlier")
    with pytest.raises(ZeroDivisionError):
        with streamgraph.open("count-parts", {"table.path": "t.csv"}, outputs=["parts"]) as run:
            run(noise(40, 50))
            1 / 0
    assert Path("t.csv").read_text() == "earlier"


def test_a_file_that_cannot_be_written_is_an_error():
    with pytest.raises(streamgraph.Error, match="No space left"):
        Path("full.csv").symlink_to("/dev/full")
        list(streamgraph.open("count-parts", {"table.path": "full.csv"}, outputs=[]))


def test_a_sink_that_holds_a_frame_back_is_missing_from_its_result():
    bright = streamgraph.node(format="scalar")(lambda image: image.mean() > 100)
    graph = {"nodes": {"photo": {"type": "source"}, "bright": {"type": bright, "in": "photo"},
                       "keep": {"type": "sink", "in": {"value": "photo", "when": "bright"}}}}
    with streamgraph.open(graph, outputs=["keep", "bright"]) as run:
        dark, light = run.map(np.full((4, 4), level, np.uint8) for level in (0, 200))
    assert list(dark) == ["bright"] and dark.get("keep") is None
    assert light["keep"].min() == 200 and light["bright"] == 1 and light.frame == 1


def test_a_video_has_times_and_comes_as_rgb_or_as_it_is():
    require_gstreamer()
    ffmpeg("-f lavfi -i testsrc=size=64x48:rate=10 -frames:v 4 -pix_fmt yuv420p", "clip.mp4")
    sgrun("motion", "video.path=clip.mp4", "out.path=", "--tap=video=%d.npy")
    results = list(streamgraph.open("motion", {"video.path": "clip.mp4"},
                                    outputs=["moving", "video"]))
    assert [result.time for result in results] == pytest.approx([0, 0.1, 0.2, 0.3])
    assert_same(results[3]["video"], np.load("3.npy"))
    assert results[3].image("video").format in ("i420", "nv12")
    assert_same(unchanged()(results[3].image("video"))["out"], np.load("3.npy"))


def test_a_slow_camera_does_not_hold_up_another():
    camera = {"type": "source", "width": 16, "height": 16}
    graph = {"nodes": {"fast": {**camera, "fps": 200, "frames": 10},
                       "slow": {**camera, "fps": 0.01, "frames": 2}}}
    with streamgraph.open(graph, outputs=["fast", "slow"], device="cpu") as run:
        seen = []
        for result in run:
            seen += result
            assert result.utc
            if seen.count("fast") == 10:
                break
    assert seen.count("slow") <= 1


def test_skipped_files_and_full_tables_are_logged(caplog):
    Path("in").mkdir()
    np.save("in/a.npy", np.indices((20, 20)).prod(0).astype(np.uint8) % 2 * 255)
    Path("in/b.png").write_bytes(b"\x89PNG\r\n\x1a\n and no more")
    graph = {"nodes": {"photo": {"type": "source", "path": "in", "on-error": "skip"},
                       "parts": {"type": "blobs", "in": "photo", "min-area": 1, "max-blobs": 4}}}
    run = streamgraph.open(graph, outputs=["parts"])
    with caplog.at_level(logging.WARNING, "streamgraph"):
        assert [len(result["parts"]) for result in run] == [4]
    assert "b.png" in caplog.text and "room for 4 of the 100 rows" in caplog.text
    assert run.stats["skipped"] == 1


def test_params_change_between_frames_and_a_bad_value_changes_nothing():
    photo = noise(30, 40, 3)
    wanted = streamgraph.open("binarize", {"gray.size": np.int64(7), "mask.invert": True},
                              outputs=["mask"])(photo)["mask"]
    with binarize() as run:
        run["mask.invert"] = True
        assert not np.array_equal(run(photo)["mask"], wanted)
        run["gray.size"] = 7
        with pytest.raises(streamgraph.Error, match="odd"):
            run["gray.size"] = 8
        with pytest.raises(streamgraph.Error, match='did you mean "gray.size"'):
            run["gray.sise"]
        assert run["gray.size"] == 7 and np.array_equal(run(photo)["mask"], wanted)


@pytest.mark.parametrize("arguments, options, message", [
    (["binarise"], {}, 'did you mean "binarize"'),
    (["./none.yaml"], {}, "none.yaml.*No such file"),
    (["binarize", {"gray.size": 4}], {}, "gray.size: .*odd"),
    (["binarize", {"gray.size": object()}], {}, "cannot hold"),
    (["binarize"], {"outputs": ["masks"]}, 'did you mean "mask"'),
    (["binarize"], {"device": "gpu"}, "use auto, cpu, cuda"),
    ([{"nodes": {"a": {"type": "blurr"}}}], {}, 'did you mean "blur"'),
])
def test_a_wrong_graph_says_what_is_wanted(arguments, options, message):
    with pytest.raises(streamgraph.Error, match=message):
        streamgraph.open(*arguments, **options)


def test_nodes_are_those_of_sgrun():
    types = streamgraph.nodes()
    assert list(types) == re.findall(r"^\S+", sgrun("--list").stdout, re.M)
    size = types["blur-gray"].params["size"]
    assert size.kind == "int" and size.odd and size.range[0] <= size.default <= size.range[1]
    assert types["binarize"].inputs["threshold"].formats == ("scalar",)
    assert types["binarize"].inputs["threshold"].optional and not types["sink"].runs_on_cuda
    assert "open" in types["morphology"].params["op"].choices
    plugin = {"plugins": [BUILD / "tests/add-one.so"], "nodes": {"a": {"type": "source"}}}
    assert set(streamgraph.nodes(plugin)) - set(types) == {"add-one"}


def test_a_notebook_shows_the_plan_before_during_and_after_a_run(monkeypatch):
    with binarize() as run:
        assert "mask" in run._repr_svg_() and "<svg" in run._repr_svg_()
        run(noise(31, 47))
        assert "47x31" in run._repr_svg_()
    assert "47x31" in run._repr_svg_() and json.loads(run.plan("json"))["steps"]
    monkeypatch.setattr(shutil, "which", lambda name: None)
    assert run._repr_svg_() is None and "closed" in repr(run)


def test_a_notebook_shows_images_and_tables():
    from PIL import Image

    def pictures(result):
        return [np.asarray(Image.open(io.BytesIO(base64.b64decode(text))))
                for text in re.findall(r'base64,([^"]+)', result._repr_html_())]

    [result] = streamgraph.open("count-parts", {"photo.width": 333, "photo.height": 200},
                                outputs=["mask", "boxes", "parts", "hist", "level"])
    for shown, name in zip(pictures(result), ["mask", "boxes"], strict=True):
        assert_same(shown, result[name])
    assert "<th>area</th>" in result._repr_html_()
    [depth] = pictures(chain("sink")(np.float32([[1, 2], [np.nan, 6]])))
    assert depth.tolist() == [[0, 51], [0, 255]]


def test_the_page_for_python_prints_what_it_says(capsys):
    require_gstreamer()
    shutil.copy(*packaged("skimage/coins.png"), "coins.png")
    ffmpeg(f"-i {packaged('opencv/vtest.avi')[0]} -frames:v 3 -c copy", "yard.avi")
    page = (ROOT / "docs/python.md").read_text()
    examples = re.findall(r"~~~python\n(.*?)~~~\n(?:\n~~~text\n(.*?)~~~)?", page, re.S)
    assert len(examples) > 4
    names = {}
    for code, printed in examples:
        if "torch" not in code:
            exec(code, names)
            assert capsys.readouterr().out == printed
