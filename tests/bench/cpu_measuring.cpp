// The nodes and graphs that clean up and measure, beside OpenCV.
#include <map>

#include <opencv2/imgproc.hpp>
#include <opencv2/video/background_segm.hpp>

#include "cpu.hpp"
#include "measuring.hpp"

using cv::Mat;
using Step = std::function<void(const Mat &in, Mat &out)>;

// The usual recipe: a marker on each high peak of the distance, and a watershed from those.
struct OpenCvSplit {
    Mat distance, widest, peaks, markers, relief, relief_rgb;

    void operator()(const Mat &mask, Mat &out)
    {
        cv::distanceTransform(mask, distance, cv::DIST_L2, cv::DIST_MASK_5);
        distance.convertTo(relief, CV_8U);
        cv::dilate(relief, widest, Mat::ones(31, 31, CV_8U));
        cv::compare(relief, widest, peaks, cv::CMP_EQ);
        cv::bitwise_and(peaks, mask, peaks);
        cv::connectedComponents(peaks, markers);
        cv::compare(mask, 0, peaks, cv::CMP_EQ);
        markers.setTo(INT32_MAX, peaks);
        cv::cvtColor(relief, relief_rgb, cv::COLOR_GRAY2RGB);
        cv::watershed(relief_rgb, markers);
        cv::inRange(markers, 1, INT32_MAX - 1, out);
    }
};

static void measure_contours(const Mat &mask, std::vector<std::vector<cv::Point>> &contours)
{
    cv::findContours(mask, contours, cv::RETR_EXTERNAL, cv::CHAIN_APPROX_SIMPLE);
    for (const auto &contour : contours)
        cv::moments(contour), cv::arcLength(contour, true);
}

// `tolerance` is negative where the peer's result is of another kind.
static void compare(const std::string &name, const std::string &node, Frames &frames,
                    const Step &peer, int tolerance = -1)
{
    Pipeline ours(
        { "nodes: {a: {type: source}, out: {type: sink, in: node},\nnode: {in: a, type: " + node +
              "}}",
          {},
          { "a" },
          { "out" },
          "cpu",
          {},
          1 });
    Mat expected;
    const auto feed = [&](int frame) { ours.push(0, frames.view(frame)); };
    const auto step = [&](int frame) { peer(mat_of(frames.view(frame)), expected); };
    const auto times = race(8, { ours.streaming(feed, 1), one_by_one(step) });
    feed(1);
    step(1);
    ours.pull([&](const SgView &got) {
        if (tolerance >= 0 && cv::norm(mat_of(got), expected, cv::NORM_INF) > tolerance)
            fail(name + " differs from OpenCV");
    });
    print_row({ name, time_cell(times[0]), peer_cell(times[1], times[0]) });
}

static void median(const std::string &format, Frames &frames, int size)
{
    compare(
        "median " + format + ", " + std::to_string(size), "median, size: " + std::to_string(size),
        frames, [=](auto in, auto &out) { cv::medianBlur(in, out, size); }, 0);
}

static const Benchmark nodes("measuring", [] {
    cv::setNumThreads(1);
    print_heading({ "Node, one thread", "Ours:", "OpenCV:" });
    Frames depth = depth_frames(WIDTH, HEIGHT), masks = grain_masks();
    for (const int size : { 3, 5, 7, 15 })
        median("gray8", gray_frames(), size);
    for (const int size : { 3, 5 })
        median("gray16", depth, size);
    for (const int size : { 5, 9 })
        compare(
            "bilateral gray8, " + std::to_string(size), "bilateral, size: " + std::to_string(size),
            gray_frames(),
            [=](auto in, auto &out) { cv::bilateralFilter(in, out, size, 25, size / 2.0); }, 1);

    Frames still = green_of(fixed_camera_frames());
    const auto mixture = cv::createBackgroundSubtractorMOG2(100, 16, false);
    compare("background, beside MOG2", "background", still,
            [&](auto in, auto &out) { mixture->apply(in, out); });
    Mat mean(HEIGHT, WIDTH, CV_32F, 0.0), rounded;
    compare("background, beside a running mean that ignores the light", "background", still,
            [&](auto in, auto &out) {
                mean.convertTo(rounded, CV_8U);
                cv::absdiff(in, rounded, out);
                cv::accumulateWeighted(in, mean, 0.01);
            });
    compare("split, beside a watershed", "split", masks, OpenCvSplit());
    std::vector<std::vector<cv::Point>> contours;
    compare("blobs with shapes, beside contours", "blobs, measure: shape", masks,
            [&](auto in, auto &) { measure_contours(in, contours); });
});

// The graphs' chains, with every Mat kept between frames.
struct MeasuringChains {
    Mat gray, soft, ground, apart, near, mask, strong, labels, floats, out;
    OpenCvSplit split;
    std::vector<std::vector<cv::Point>> contours;
    std::vector<uint8_t> shades;

    void manuscript(const Mat &scan)
    {
        cv::cvtColor(scan, gray, cv::COLOR_RGB2GRAY);
        cv::morphologyEx(gray, ground, cv::MORPH_CLOSE, Mat::ones(31, 31, CV_8U));
        cv::subtract(ground, gray, apart);
        cv::max(ground, 96, ground);
        cv::divide(apart, ground, apart, 255);
        const double level = cv::threshold(apart, mask, 0, 255, cv::THRESH_OTSU);
        cv::erode(apart, near, Mat::ones(5, 5, CV_8U));
        cv::subtract(apart, near, near);
        cv::threshold(near, strong, level, 255, cv::THRESH_BINARY);
        shades.assign(cv::connectedComponents(mask, labels), 255);
        out.create(gray.size(), CV_8U);
        const int *label = labels.ptr<int>();
        const uint8_t *is_strong = strong.data;
        uint8_t *shade = shades.data(), *result = out.data;
        const size_t pixels = out.total();
        for (size_t i = 0; i < pixels; i++)
            if (is_strong[i])
                shade[label[i]] = 0;
        for (size_t i = 0; i < pixels; i++)
            result[i] = shade[label[i]];
    }

    // OpenCV filters depth only as floats. The normals are those of the slopes, with no camera.
    void depth_clean(const Mat &depth)
    {
        depth.convertTo(floats, CV_32F);
        cv::bilateralFilter(floats, soft, 9, 100, 4.5);
        cv::Sobel(soft, apart, CV_32F, 1, 0, 1);
        cv::Sobel(soft, near, CV_32F, 0, 1, 1);
        cv::magnitude(apart, near, ground);
        cv::magnitude(ground, soft, ground);
        for (Mat *part : { &apart, &near, &soft })
            cv::divide(*part, ground, *part);
        cv::merge(std::vector<Mat>{ apart, near, soft }, out);
    }
};

static const Benchmark whole("measuring-jobs", [] {
    const std::map<std::string, void (MeasuringChains::*)(const Mat &)> peers = {
        { "manuscript", &MeasuringChains::manuscript },
        { "depth-clean", &MeasuringChains::depth_clean },
    };
    print_heading({ "Graph, 1080p", "Threads:", "Ours:", "OpenCV:", "OpenCV's fastest way" });
    for (const Job &job : measuring_jobs()) {
        for (const int threads : { 1, 2 }) {
            Frames &frames = job.frames();
            std::vector<MeasuringChains> chains(threads);
            const auto step = [&](int thread, int frame) {
                (chains[thread].*peers.at(job.graph))(mat_of(frames.view(frame)));
            };
            Pipeline ours(setup_of(job, "cpu", {}, threads));
            const auto feed = [&](int frame) { ours.push(0, frames.view(frame)); };
            const Outcome outcome = race(8 * threads, { ours.streaming(feed, threads + 1) },
                                         opencv_ways(threads, step));
            print_row({ job.graph, std::to_string(threads), time_cell(outcome.times[0]),
                        peer_cell(outcome.peer, outcome.times[0]), outcome.way });
        }
    }
});
