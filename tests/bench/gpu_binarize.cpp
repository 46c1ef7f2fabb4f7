// The binarize job on the GPU, beside NPP and the floors that the hardware sets.
#include "npp_job.hpp"

// One of the two shipped graphs, fed from a copy of the frames at `base`.
struct Job {
    Frames &frames;
    uint8_t *base;
    SgDevice memory;
    Pipeline gpu, cpu;

    Job(const char *graph, Frames &frames, uint8_t *base, SgDevice memory,
        const Settings &settings = {})
        : frames(frames), base(base), memory(memory),
          gpu({ graph_path(graph), settings, { "photo" }, { "out" }, "cuda", memory }),
          cpu({ graph_path(graph), settings, { "photo" }, { "out" } })
    {
    }
    void feed(int frame)
    {
        gpu.push(0, frames.view(frame, base, memory));
    }
    Contender streaming(int depth = DEPTH)
    {
        return gpu.streaming([this](int frame) { feed(frame); }, depth);
    }
    // After the timing, so that it sees the same replayed graphs.
    void check()
    {
        for (int frame = 0; frame < DEPTH; frame++)
            feed(frame);
        for (int frame = 0; frame < DEPTH; frame++) {
            cpu.push(0, frames.view(frame));
            compare_results(gpu, cpu);
        }
    }
};

static std::string size_of(const Frames &frames)
{
    return std::to_string(frames.shape.width) + "x" + std::to_string(frames.shape.height);
}

// NPP's Gaussian has other taps and borders, so its mask is close and not equal.
static void check_peer(NppJob &npp, Job &job)
{
    npp.in_lockstep()(0, 1);
    const Image theirs = npp.first_lanes_mask();
    job.feed(0);
    job.gpu.pull([&](const SgView &view) {
        const Image ours = download(view);
        size_t different = 0;
        for (size_t i = 0; i < ours.bytes.size(); i++)
            different += ours.bytes[i] != theirs.bytes[i];
        if (different > ours.bytes.size() / 50)
            fail("NPP's mask is not the same job");
    });
}

static void print_beside_npp(const std::string &name, double ours, const Outcome &npp,
                             const std::string &floor)
{
    print_row({ name, time_cell(ours), peer_cell(npp.peer, ours), npp.way, time_cell(npp.first_way),
                floor });
}

static void on_device(int width, int height)
{
    Frames frames(photos(), width, height);
    const size_t pixels = size_t(width) * height;
    const DeviceBytes input(frames), output(DEPTH * pixels);
    const CudaStream streams[DEPTH];
    Job host_step("binarize", frames, input.data, GPU),
        resident("binarize-resident", frames, input.data, GPU);
    NppJob npp(frames, input.data);
    const auto move = [&](int stream, int frame) {
        CHECK(move_bytes(frames.view(frame, input.data).data[0], 3,
                         output.data + frame % DEPTH * pixels, 1, pixels, streams[stream].handle));
    };
    const Outcome outcome = race(1000, { host_step.streaming(), resident.streaming() }, npp.ways());
    const std::string floor = time_cell(race(1000, {}, on_streams(move)).peer);
    host_step.check();
    resident.check();
    check_peer(npp, resident);
    print_beside_npp(size_of(frames) + ", host step", outcome.times[0], outcome, floor);
    print_beside_npp(size_of(frames) + ", resident", outcome.times[1], outcome, floor);
}

static const Benchmark throughput("device", [] {
    print_heading({ "Frames on the device", "Ours:", "NPP, overlapped:", "NPP's fastest way",
                    "NPP, one stream:", "Moving 4 bytes a pixel:" });
    on_device(3840, 2160);
    on_device(1920, 1080);
    on_device(640, 480);
});

static const Benchmark latency("latency", [] {
    Frames frames(photos(), 640, 480);
    const DeviceBytes input(frames);
    NppJob npp(frames, input.data);
    print_heading({ "One frame at a time, 640x480, resident", "Ours:", "NPP:" });
    for (const int buffers : { frames.count, 4 }) {
        frames.count = buffers;
        Job job("binarize-resident", frames, input.data, GPU);
        const auto times = race(1000, { job.streaming(1), npp.in_lockstep() });
        job.check();
        print_row({ "rotating through " + std::to_string(buffers) + " buffers", time_cell(times[0]),
                    peer_cell(times[1], times[0]) });
    }
});

// The floor is the upload alone. Downloads slow the uploads that they overlap, by an amount that
// depends on how they are scheduled, so a job can beat any one way of timing both.
static void from_pinned(int width, int height)
{
    Frames frames(photos(), width, height);
    const size_t pixels = size_t(width) * height;
    const PinnedBytes input(frames), masks(DEPTH * pixels);
    const DeviceBytes uploaded(DEPTH * frames.frame_bytes);
    const CudaStream streams[DEPTH];
    Job job("binarize", frames, input.data, {});
    NppJob npp(frames, input.data, NppJob::Memory::PINNED, masks.data);
    const auto upload = [&](int stream, int frame) {
        CHECK(cudaMemcpyAsync(uploaded.data + stream * frames.frame_bytes,
                              frames.view(frame, input.data).data[0], frames.frame_bytes,
                              cudaMemcpyHostToDevice, streams[stream].handle));
    };
    const Outcome outcome = race(200, { job.streaming() }, npp.ways());
    const double floor = race(200, {}, on_streams(upload)).peer;
    job.check();
    check_peer(npp, job);
    print_beside_npp("pinned, " + size_of(frames), outcome.times[0], outcome, time_cell(floor));
}

static void from_pageable(int width, int height)
{
    Frames frames(photos(), width, height);
    std::vector<uint8_t> masks(size_t(DEPTH) * width * height);
    Job job("binarize", frames, frames.bytes.data(), {});
    NppJob npp(frames, job.base, NppJob::Memory::PAGEABLE, masks.data());
    const auto feed = [&](int frame) {
        job.gpu.lend({ { SG_FORMAT_GRAY8, width, height },
                       {},
                       { &masks[size_t(frame % DEPTH) * width * height] },
                       { width } });
        job.feed(frame);
    };
    const Outcome outcome = race(64, { job.gpu.streaming(feed, DEPTH) }, npp.ways());
    job.check();
    check_peer(npp, job);
    print_beside_npp("pageable, " + size_of(frames), outcome.times[0], outcome, "");
}

static const Benchmark host_to_host("host", [] {
    print_heading({ "Host to host", "Ours:", "NPP, overlapped:", "NPP's fastest way",
                    "NPP, one stream:", "The upload alone:" });
    from_pinned(1920, 1080);
    from_pinned(3840, 2160);
    from_pageable(3840, 2160);
});

static const Benchmark hard_cases("hard", [] {
    Frames usual(photos(), 3840, 2160), odd(photos(), 3838, 2160);
    Frames flat({ { { SG_FORMAT_RGB, 1, 1 }, { 200, 200, 200 } } }, 3840, 2160);
    const DeviceBytes usual_input(usual), odd_input(odd), flat_input(flat);
    const char *graph = "binarize-resident";
    Job jobs[] = { { graph, usual, usual_input.data, GPU },
                   { graph, flat, flat_input.data, GPU },
                   { graph, odd, odd_input.data, GPU },
                   { graph, usual, usual_input.data, GPU, { { "gray.size", "15" } } } };
    const char *names[] = { "photos", "a flat image", "width 3838", "size 15" };
    const auto times = race(1000, { jobs[0].streaming(), jobs[1].streaming(), jobs[2].streaming(),
                                    jobs[3].streaming() });
    print_heading({ "Hard cases, 3840x2160, resident", "Ours:" });
    for (int i = 0; i < 4; i++) {
        jobs[i].check();
        print_row({ names[i], time_cell(times[i]) });
    }
});
