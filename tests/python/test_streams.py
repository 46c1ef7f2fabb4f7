"""PyTorch's and CuPy's arrays on a real GPU, with work still queued on their streams."""
import contextlib
import gc
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import streamgraph
from helpers import OnlyDlpack, assert_stayed_on_device, binarize, chain, unchanged
from networks import require_runtime
from onnx_files import op, port, save
from support import noise

DELAY_CYCLES = 200_000_000  # about a tenth of a second
HEIGHT, WIDTH = 270, 500


@pytest.fixture(scope="module")
def photos():
    return [noise(HEIGHT, WIDTH, 3, seed=seed) for seed in range(12)]


@pytest.fixture(scope="module")
def masks(photos):
    with binarize() as run:
        return [result["mask"] for result in run.map(photos)]


def resident():
    return binarize("cuda", "binarize-resident", keep_on_device=True)


def on_stream(torch, stream):
    return torch.cuda.stream(torch.cuda.Stream()) if stream == "own" else contextlib.nullcontext()


def warm_up(run, frame):
    """Allocating and loading kernels may wait for the whole device, which would hide a race."""
    for _ in range(5):
        run(frame)


@pytest.mark.parametrize("stream", ["default", "own"])
@pytest.mark.parametrize("give", [lambda tensor: tensor, OnlyDlpack], ids=["direct", "capsule"])
def test_cuda_tensor_that_is_still_being_written(torch, photos, masks, stream, give):
    wanted = torch.from_numpy(photos[0]).cuda()
    photo = torch.zeros_like(wanted)
    torch.cuda.synchronize()
    with resident() as run, on_stream(torch, stream):
        warm_up(run, photo)
        torch.cuda._sleep(DELAY_CYCLES)
        photo.copy_(wanted)
        assert not torch.cuda.current_stream().query()
        mask = torch.from_dlpack(run(photo=give(photo))["mask"])
        assert mask.is_cuda and np.array_equal(mask.cpu().numpy(), masks[0])
        assert_stayed_on_device(run)


@pytest.mark.parametrize("stream", ["default", "own"])
def test_cuda_result_is_not_reused_while_a_stream_still_reads_it(torch, photos, masks, stream):
    first, second = (torch.from_numpy(photo).cuda() for photo in photos[:2])
    seen = torch.zeros((HEIGHT, WIDTH), dtype=torch.uint8, device="cuda")
    feeding = torch.cuda.Stream()
    torch.cuda.synchronize()
    with resident() as run:
        warm_up(run, first)
        with on_stream(torch, stream):
            mask = torch.from_dlpack(run(first)["mask"])
            address = mask.data_ptr()
            seen.copy_(mask)
            torch.cuda._sleep(DELAY_CYCLES)
            seen.copy_(mask)
            del mask
            assert not torch.cuda.current_stream().query()
        with torch.cuda.stream(feeding):
            later = torch.from_dlpack(run(second)["mask"])
        torch.cuda.synchronize()
        assert later.data_ptr() == address
        assert np.array_equal(seen.cpu().numpy(), masks[0])
        assert np.array_equal(later.cpu().numpy(), masks[1])


def test_cuda_map_keeps_temporary_tensors_and_results_outlive_the_run(torch, photos, masks):
    stored = [torch.from_numpy(photo).cuda() for photo in photos]
    with resident() as run:
        held = [torch.from_dlpack(result["mask"])
                for result in run.map(photo.clone() for photo in 3 * stored)]
    del run
    gc.collect()
    for got, wanted in zip(held, 3 * masks, strict=True):
        assert np.array_equal(got.cpu().numpy(), wanted)


def test_cuda_views_formats_and_mixed_memories(torch, photos):
    photo = torch.from_numpy(photos[0]).cuda()
    with unchanged(device="cuda") as run, unchanged() as cpu:
        assert np.array_equal(run(photo[3:200, 5:333])["out"], photos[0][3:200, 5:333])
        with pytest.raises(streamgraph.Error, match="make it contiguous"):
            run(photo.transpose(0, 1))
        nv12 = photo[:, :, 0].contiguous()
        assert np.array_equal(run(streamgraph.Image(nv12, "nv12"))["out"],
                              cpu(streamgraph.Image(nv12.cpu(), "nv12"))["out"])
        for host in photos[0], photo.cpu(), photo.cpu().pin_memory():
            assert np.array_equal(run(host)["out"], photos[0])
        assert np.array_equal(cpu(photo.cpu().transpose(0, 1))["out"], photos[0].swapaxes(0, 1))
        with pytest.raises(streamgraph.Error, match="on cuda:0, which this run does not use"):
            cpu(photo)


def test_cuda_arrays_of_cupy_on_a_stream_that_is_dropped(torch, cupy, photos, masks):
    wanted = cupy.asarray(photos[0])
    photo = cupy.zeros_like(wanted)
    cupy.cuda.Device().synchronize()
    with resident() as run:
        warm_up(run, photo)
        with cupy.cuda.Stream(non_blocking=True) as stream:
            with torch.cuda.stream(torch.cuda.ExternalStream(stream.ptr)):
                torch.cuda._sleep(DELAY_CYCLES)
            cupy.copyto(photo, wanted)
            mask = cupy.from_dlpack(run(photo)["mask"])
        del stream
        gc.collect()
        assert np.array_equal(mask.get(), masks[0])
        del mask
        mask = cupy.from_dlpack(run(cupy.asarray(photos[1]))["mask"])
        assert np.array_equal(mask.get(), masks[1])


def test_cuda_synchronizing_is_never_disturbed_by_a_model(torch):
    """A stream capture would make the other thread's calls fail."""
    require_runtime()
    layers = [op("Relu" if n % 2 else "Abs", f"t{n}", f"t{n + 1}") for n in range(200)]
    ends = [[port(name, "float32", (1, 3, 64, 64))] for name in ("t0", "t200")]
    model = save("deep.onnx", layers, *ends)
    over = threading.Event()

    def synchronize():
        while not over.is_set():
            torch.cuda.synchronize()

    with ThreadPoolExecutor() as pool:
        synchronizing = pool.submit(synchronize)
        try:
            for _ in range(10):
                with chain("tensor", {"type": "infer", "model": model}, device="cuda") as run:
                    results = list(run.map([np.full((64, 64, 3), 51, np.uint8)] * 12))
                    assert all(np.all(result["out"] == results[0]["out"]) for result in results)
        finally:
            over.set()
        synchronizing.result()
