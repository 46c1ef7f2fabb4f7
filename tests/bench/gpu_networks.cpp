// Neural networks on the GPU, with their frames on the device.
#include <chrono>
#include <random>
#include <thread>

#include "gpu_node.hpp"
#include "networks.hpp"

static const Benchmark tensor("tensor", [] {
    const PeopleFrames frames;
    const int outputs = 16;
    const size_t output_bytes = 8 * PeopleFrames::FRAME_BYTES / 5;
    const DeviceBytes input(frames.bytes.size(), frames.bytes.data()),
        output(outputs * output_bytes);
    const CudaStream stream;
    const auto in = [&](int frame) { return frames.view(frame, input.data, GPU); };
    const auto out = [&](int frame) { return output.data + frame % outputs * output_bytes; };
    print_heading({ "tensor, 1080p NV12 to f32 640x640, one stream",
                    "Ours:", "Moving the frame and the tensor:" });
    for (const std::string fit : { "letterbox", "stretch" }) {
        LoneNode ours("tensor, in: a, width: 640, height: 640, mean: 114, std: 58, fit: " + fit,
                      { in(0) }, stream.handle);
        const auto times =
            race(500, { queued([&](int frame) { ours({ in(frame) }, out(frame)); }),
                        queued([&](int frame) {
                            CHECK(move_bytes(in(frame).data[0], 5, out(frame), 8,
                                             PeopleFrames::FRAME_BYTES / 5, stream.handle));
                        }) });
        print_row({ fit, time_cell(times[0]), peer_cell(times[1], times[0]) });
    }
});

// An output of YOLOv8's layout. As in a real one, each object has ten candidates that nearly
// coincide.
static std::vector<float> candidates_of(int objects, size_t count, size_t classes)
{
    std::minstd_rand noise(objects); // NOLINT(cert-msc*): every run gets the same candidates
    const auto between = [&](float low, float high) {
        return std::uniform_real_distribution<float>(low, high)(noise);
    };
    std::vector<float> numbers((4 + classes) * count);
    for (float &number : numbers)
        number = between(0, 0.01F);
    for (int object = 0; object < objects; object++) {
        const float box[] = { between(0, 640), between(0, 640), between(20, 60), between(40, 120) };
        for (int i = 0; i < 10; i++) {
            const size_t candidate = noise() % count;
            for (size_t n = 0; n < 4; n++)
                numbers[n * count + candidate] = box[n] + between(-2, 2);
            numbers[(4 + object % 3) * count + candidate] = between(0.3F, 0.9F);
        }
    }
    return numbers;
}

static const Benchmark detect("detect", [] {
    const SgTensorType type = { SG_ITEM_F32, 3, { 1, 84, 8400 } };
    SgShape shape;
    CHECK(sg_tensor_shape(&shape, &type, nullptr));
    const size_t bytes = sg_shape_bytes(&shape), copies = 64;
    const DeviceBytes input(copies * bytes), table(1 << 16);
    const PinnedBytes host(bytes);
    const CudaStream stream;
    const auto in = [&](int frame) {
        return SgView{ shape, GPU, { input.data + frame % copies * bytes } };
    };
    print_heading({ "detect, 8,400 candidates of 80 classes, one stream",
                    "Ours:", "Only downloading them:" });
    for (const int objects : { 20, 100 }) {
        const std::vector<float> numbers = candidates_of(objects, 8400, 80);
        for (size_t i = 0; i < copies; i++)
            CHECK(cudaMemcpy(input.data + i * bytes, numbers.data(), bytes, cudaMemcpyDefault));
        CHECK(cudaDeviceSynchronize());
        LoneNode ours("detect, in: a, layout: yolov8", { in(0) }, stream.handle);
        const auto times =
            race(200, { queued([&](int frame) { ours({ in(frame) }, table.data); }),
                        queued([&](int frame) {
                            CHECK(cudaMemcpyAsync(host.data, in(frame).data[0], bytes,
                                                  cudaMemcpyDefault, stream.handle));
                        }) });
        print_row({ std::to_string(objects) + " objects", time_cell(times[0]),
                    peer_cell(times[1], times[0]) });
    }
});

// The model alone, captured once and replayed on memory that stays where it is.
class ReplayedModel
{
  public:
    ReplayedModel()
    {
        const auto run = [&] {
            session.run(reinterpret_cast<float *>(input.data),
                        reinterpret_cast<float *>(output.data), true);
        };
        run();
        run();
        CHECK(cudaStreamSynchronize(stream.handle));
        cudaGraph_t graph;
        CHECK(cudaStreamBeginCapture(stream.handle, cudaStreamCaptureModeRelaxed));
        run();
        CHECK(cudaStreamEndCapture(stream.handle, &graph));
        CHECK(cudaGraphInstantiateWithFlags(&replay, graph, 0));
        CHECK(cudaGraphDestroy(graph));
    }
    ReplayedModel(const ReplayedModel &) = delete;
    ~ReplayedModel()
    {
        CHECK(cudaGraphExecDestroy(replay));
    }
    void queue() const
    {
        CHECK(cudaGraphLaunch(replay, stream.handle));
    }

  private:
    CudaStream stream;
    Session session{ stream.handle };
    DeviceBytes input{ 4 * INPUT_FLOATS, std::vector<float>(INPUT_FLOATS, 114).data() },
        output{ 4 * OUTPUT_FLOATS };
    cudaGraphExec_t replay = nullptr;
};

// Microseconds of the whole process's processor time for each frame at 30 frames a second.
static double paced_cost(const Contender &run)
{
    const int warming = 8, frames = 45;
    auto due = std::chrono::steady_clock::now();
    std::clock_t start = 0;
    for (int frame = -warming; frame < frames; frame++) {
        start = frame ? start : std::clock();
        run(warming + frame, 1);
        std::this_thread::sleep_until(due += std::chrono::microseconds(33333));
    }
    return 1e6 * double(std::clock() - start) / CLOCKS_PER_SEC / frames;
}

// The plain loop is given its frames in host memory, and so is spared a download.
static const Benchmark networks("networks", [] {
    if (!has_onnxruntime())
        return;
    PeopleFrames frames;
    const DeviceBytes resident(frames.bytes.size(), frames.bytes.data());
    Pipeline ours(tracking_graph(yolox_node() + ", provider: cuda", "cuda", 0));
    const auto feed = [&](int frame) { ours.push(0, frames.view(frame, resident.data, GPU)); };
    ours.streaming(feed, 1)(0, 8);
    print_heading({ "Processor time for a frame", "Ours:", "Only sleeping:" });
    print_row({ "30 frames a second", time_cell(paced_cost(ours.streaming(feed, 1))),
                time_cell(paced_cost([](int, int) {})) });

    const ReplayedModel alone;
    const CudaStream stream;
    const Session session(stream.handle);
    ByHand theirs;
    const auto loop_on = [&](int threads) -> Contender {
        return [&, threads](int first, int count) {
            cv::setNumThreads(threads);
            for (int frame = first; frame < first + count; frame++) {
                theirs.before(frames.mat(frame));
                session.run(theirs.input.data(), theirs.output.data(), false);
                theirs.after(theirs.output.data());
            }
        };
    };
    loop_on(1)(0, 1);
    check_same_boxes("cuda", frames.view(0, resident.data, GPU), theirs);
    const Outcome outcome =
        race(24, { ours.streaming(feed, DEPTH), ours.streaming(feed, 1), queued([&](int) {
                       alone.queue();
                   }) },
             { { "one thread", loop_on(1) },
               { "its own threads", loop_on(std::min(cv::getNumberOfCPUs(), 16)) } });
    print_heading({ "YOLOX-nano, 1080p NV12 to tracked boxes", "Ours:", "The replayed model alone:",
                    "A plain loop of OpenCV and ONNX Runtime:" });
    for (const int i : { 0, 1 })
        print_row({ i ? "one frame at a time" : "8 frames in flight", time_cell(outcome.times[i]),
                    peer_cell(outcome.times[2], outcome.times[i]),
                    peer_cell(outcome.peer, outcome.times[i]) });
});
