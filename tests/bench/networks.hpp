// What the benchmarks of neural networks share: frames with people in them, and YOLOX-nano run by hand
// with OpenCV and ONNX Runtime.
#pragma once

#include <opencv2/core.hpp>

#include "bench.hpp"
#include "nodes/network/onnx/onnxruntime.h"

constexpr int SIDE = 416, CELLS = 3549, NUMBERS = 85;
constexpr size_t INPUT_FLOATS = size_t(3) * SIDE * SIDE, OUTPUT_FLOATS = size_t(CELLS) * NUMBERS;

// 1080p NV12 frames, one after another.
struct PeopleFrames {
    static constexpr size_t FRAME_BYTES = size_t(1920) * 1620;
    int count;
    std::vector<uint8_t> bytes;

    PeopleFrames();
    SgView view(int index, uint8_t *base, SgDevice device = {}) const;
    cv::Mat mat(int index);
};

// From the source `video` through `model`, which is a node from its type on, to tracked boxes in the sink `out`.
Pipeline::Setup tracking_graph(const std::string &model, const char *device, int threads);
std::string yolox_node();

// Says so on stderr if there is none.
bool has_onnxruntime();

// A session of the ONNX Runtime that our infer node has loaded, with the same options.
class Session
{
  public:
    // With no stream, it runs on one CPU thread.
    explicit Session(void *cuda_stream);
    Session(const Session &) = delete;
    ~Session();

    // With memory on the GPU, it does not wait.
    void run(float *input, float *output, bool on_gpu) const;

  private:
    OrtSession *session = nullptr;
    OrtRunOptions *no_wait = nullptr;
    OrtMemoryInfo *host = nullptr, *gpu = nullptr;
};

// The work around the model, with every buffer kept between frames. It tracks nothing.
struct ByHand {
    cv::Mat bgr, padded{ SIDE, SIDE, CV_8UC3, cv::Scalar::all(114) }, planes[3];
    std::vector<float> input = std::vector<float>(INPUT_FLOATS), output = std::vector<float>(OUTPUT_FLOATS);
    std::vector<std::pair<float, cv::Rect2f>> candidates;
    std::vector<cv::Rect2f> boxes;

    void before(const cv::Mat &nv12);
    void after(const float *raw);
};

// Fails unless the graph's detector finds about as many boxes in this frame as the code by hand.
void check_same_boxes(const char *device, const SgView &frame, const ByHand &theirs);
