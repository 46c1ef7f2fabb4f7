#include "measuring.hpp"

#include <algorithm>
#include <cstring>
#include <random>

static Frames film_still_scene()
{
    Frames frames({ photos()[2] }, WIDTH, HEIGHT);
    const std::vector<uint8_t> scene(frames.bytes.data(), frames.bytes.data() + frames.frame_bytes);
    const Image &other = photos()[0];
    std::minstd_rand noise(WIDTH); // NOLINT(cert-msc*): every run gets the same frames
    for (int frame = 0; frame < frames.count; frame++) {
        uint8_t *bytes = frames.view(frame).data[0];
        for (size_t i = 0; i < scene.size(); i++)
            bytes[i] = uint8_t(std::min<size_t>(scene[i] + noise() % 8, 255));
        for (size_t patch = 0; patch < 4; patch++)
            for (size_t y = 40 + 260 * patch; y < 240 + 260 * patch; y++)
                memcpy(bytes + y * frames.row_bytes + 3 * (100 * patch + size_t(20) * frame),
                       &other.bytes[y * other.row_bytes() + 3000], 300);
    }
    return frames;
}

Frames &fixed_camera_frames()
{
    static Frames frames = film_still_scene();
    return frames;
}

Frames green_of(const Frames &colour)
{
    Frames gray = gray_frames();
    gray.count = colour.count;
    for (size_t i = 0; i < gray.frame_bytes * gray.count; i++)
        gray.bytes[i] = colour.bytes[3 * i + 1];
    return gray;
}

Frames grain_masks()
{
    Frames masks({ load_image(data_path("pairs/zircon_bse_a.jpg")) }, WIDTH, HEIGHT);
    for (uint8_t &pixel : masks.bytes)
        pixel = pixel > 64 ? 255 : 0;
    return masks;
}

static Frames &page_frames()
{
    static Frames frames({ photos()[3] }, WIDTH, HEIGHT);
    return frames;
}

static Frames &wide_depth_frames()
{
    static Frames frames = depth_frames(WIDTH, HEIGHT);
    return frames;
}

const std::vector<Job> &measuring_jobs()
{
    static const std::vector<Job> all = {
        { "manuscript", "scan", { "out" }, page_frames },
        { "depth-clean", "depth", { "out" }, wide_depth_frames },
    };
    return all;
}

Pipeline::Setup setup_of(const Job &job, const char *device, SgDevice results, int threads)
{
    Pipeline::Setup setup = job.setup(device, results, threads);
    if (!strcmp(job.graph, "depth-clean"))
        setup.settings = { { "cloud.enabled", "false" } };
    return setup;
}
