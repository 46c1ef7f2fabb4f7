"""The peers of cameras.py: camera_peer.py MODEL HALF CLIP prints frames a second, as JSON.

Two are YOLOX alone, in floats and in half floats, replayed by ONNX Runtime in batches of 32. The
third is a loop from H.264 to people's boxes, of NVIDIA's PyNvVideoCodec, PyTorch and the first
model, on 8 or 16 threads, whichever is faster. The loop has it easier than we do: it reads files as
fast as it can, fills a batch from one stream, and tracks nothing."""
import ctypes
import json
import os
import queue
import sys
import threading
import time

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np  # noqa: E402
import torch  # noqa: E402
import onnxruntime  # noqa: E402
import PyNvVideoCodec as nvc  # noqa: E402
import torchvision  # noqa: E402

BATCH, SIDE, WIDTH, HEIGHT, SECONDS = 32, 416, 1920, 1080, 2
FITTED = HEIGHT * SIDE // WIDTH


class Detector:
    def __init__(self, path):
        self.stream = torch.cuda.Stream()
        self.cells = torch.tensor([(x, y, size) for size in (8, 16, 32) for y in range(SIDE // size)
                                   for x in range(SIDE // size)], device="cuda").float()
        self.input = torch.full((BATCH, 3, SIDE, SIDE), 114.0, device="cuda")
        self.output = torch.empty((BATCH, len(self.cells), 85), device="cuda")
        self.to_bgr = torch.tensor([[1.164, 2.017, 0], [1.164, -0.392, -0.813], [1.164, 0, 1.596]],
                                   device="cuda")
        self.session = onnxruntime.InferenceSession(path, providers=[("CUDAExecutionProvider", {
            "user_compute_stream": str(self.stream.cuda_stream), "enable_cuda_graph": "1",
            "cudnn_conv_algo_search": "HEURISTIC", "use_tf32": "0"})])
        self.binding = self.session.io_binding()
        for bind, port, tensor in (
                (self.binding.bind_input, self.session.get_inputs()[0], self.input),
                (self.binding.bind_output, self.session.get_outputs()[0], self.output)):
            bind(port.name, "cuda", 0, np.float32, list(tensor.shape), tensor.data_ptr())
        torch.cuda.synchronize()
        for _ in range(4):
            self.run_model()
        self.find_people(torch.zeros((BATCH, HEIGHT * 3 // 2, WIDTH), dtype=torch.uint8,
                                     device="cuda"))

    def run_model(self):
        self.session.run_with_iobinding(self.binding)

    def find_people(self, nv12):
        def shrunk(planes):
            return torch.nn.functional.interpolate(planes.half(), (FITTED, SIDE), mode="bilinear")

        with torch.cuda.stream(self.stream):
            chroma = nv12[:, HEIGHT:].unflatten(2, (WIDTH // 2, 2)).permute(0, 3, 1, 2)
            yuv = torch.cat([shrunk(nv12[:, None, :HEIGHT]) - 16, shrunk(chroma) - 128], 1)
            self.input[:, :, :FITTED] = torch.einsum("cy,nyhw->nchw", self.to_bgr,
                                                     yuv.float()).clamp_(0, 255)
            self.run_model()
            scores = self.output[..., 4] * self.output[..., 5]
            frame, cell = torch.nonzero(scores >= 0.1, as_tuple=True)
            raw, grid = self.output[frame, cell], self.cells[cell]
            centre = (raw[:, :2] + grid[:, :2]) * grid[:, 2:]
            half = raw[:, 2:4].exp() * grid[:, 2:] / 2
            boxes = torch.cat([centre - half, centre + half], 1)
            return boxes[torchvision.ops.batched_nms(boxes, scores[frame, cell], frame, 0.45)].cpu()


def decode(path, batches, stop):
    """Fills two batches in turn, so that it goes on while one is at the model."""
    stream, context, free = torch.cuda.Stream(), ctypes.c_void_p(), queue.Queue()
    with torch.cuda.stream(stream):
        for _ in range(2):
            free.put(torch.zeros((BATCH, HEIGHT * 3 // 2, WIDTH), dtype=torch.uint8, device="cuda"))
        ctypes.CDLL("libcuda.so.1").cuCtxGetCurrent(ctypes.byref(context))
        demuxer = nvc.CreateDemuxer(filename=path)
        decoder = nvc.CreateDecoder(gpuid=0, codec=demuxer.GetNvCodecId(), usedevicememory=True,
                                    cudacontext=context.value, cudastream=stream.cuda_stream)
        frames = (frame for packet in demuxer for frame in decoder.Decode(packet))
        while not stop.is_set():
            batch = free.get()
            for place, frame in zip(batch, frames):
                place.copy_(torch.from_dlpack(frame))
            stream.synchronize()
            batches.put((batch, free))


def rate(step):
    began, count = time.time(), 0
    while time.time() < began + SECONDS:
        step()
        count += BATCH
    return count / (time.time() - began)


def loop_rate(detector, path, n_streams):
    batches, stop, found = queue.Queue(), threading.Event(), []

    def step():
        batch, free = batches.get(timeout=10)
        found.append(len(detector.find_people(batch)))
        free.put(batch)

    threads = [threading.Thread(target=decode, args=(path, batches, stop), daemon=True)
               for _ in range(n_streams)]
    for thread in threads:
        thread.start()
    for _ in range(3 * n_streams):
        step()
    result = rate(step)
    stop.set()
    while any(thread.is_alive() for thread in threads):
        if not batches.empty():
            step()
    assert sum(found), "the loop has found nobody"
    return result


if __name__ == "__main__":
    # The model's thread would otherwise wait 5 ms for Python's lock, at each of its calls.
    sys.setswitchinterval(1e-4)
    detector, half = Detector(sys.argv[1]), Detector(sys.argv[2])
    print(json.dumps({"model": rate(detector.run_model), "half": rate(half.run_model),
                      "loop": max(loop_rate(detector, sys.argv[3], n) for n in (8, 16))}))
