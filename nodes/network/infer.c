/* The infer node's description. Its functions are in the module that onnx/ builds. */
#include "nodes/network/onnx/params.h"
#include "nodes/support/module.h"
#include "nodes/support/nodes.h"

typedef SgInferParams Params;

static SgStatus load(SgNodeType *type, SgError *error)
{
    static SgModule module = { "infer", "ONNX Runtime", "libstreamgraph1", .loaded_by = 0 };
    return sg_module_load_type(&module, type, error);
}

static const SgPort inputs[] = {
    { .name = "input",
      .formats = FORMAT(TENSOR),
      .help = "One for each of the model's, by its name" },
};
static const SgPort outputs[] = {
    { .name = "output",
      .formats = FORMAT(TENSOR),
      .help = "One for each of the model's, by its name" },
};
static const char *const providers[] = { [SG_PROVIDER_AUTO] = "auto",
                                         [SG_PROVIDER_CPU] = "cpu",
                                         [SG_PROVIDER_CUDA] = "cuda",
                                         [SG_PROVIDER_TENSORRT] = "tensorrt",
                                         NULL };
static const char *const precisions[] = {
    [SG_PRECISION_FULL] = "full", [SG_PRECISION_FAST] = "fast", NULL
};
static const char *const replays[] = {
    [SG_REPLAY_AUTO] = "auto", [SG_REPLAY_YES] = "true", [SG_REPLAY_NO] = "false", NULL
};
static const char *const assumptions[] = { [SG_ASSUME_NOTHING] = "nothing",
                                           [SG_ASSUME_YOLO] = "yolo",
                                           [SG_ASSUME_IMAGENET] = "imagenet",
                                           NULL };
static const SgParam params[] = {
    { PARAM("model", STRING, model), .initial = "", .help = "An .onnx file" },
    { PARAM("preset", CHOICE, preset), .flags = SG_PARAM_FIXED, .initial = "auto",
      .choices = sg_preset_names,
      .help = "The model's family, which sets up the nodes before and after it; auto is what its "
              "metadata says" },
    { PARAM("assume", CHOICE, assume), .flags = SG_PARAM_FIXED, .initial = "nothing",
      .choices = assumptions,
      .help = "For a model of no known family: yolo tells YOLOX by its output, and gives others a "
              "YOLO's input but no layout. Params that are set go before it" },
    { PARAM("provider", CHOICE, provider), .flags = SG_PARAM_FIXED, .initial = "auto",
      .choices = providers,
      .help =
          "What runs the model; auto is cuda on a CUDA device if that works, and otherwise cpu" },
    { PARAM("precision", CHOICE, precision), .flags = SG_PARAM_FIXED, .initial = "full",
      .choices = precisions, .help = "fast allows TF32 on CUDA, and half floats in TensorRT" },
    { PARAM("replay", CHOICE, replay), .flags = SG_PARAM_FIXED, .initial = "auto",
      .choices = replays,
      .help = "On a GPU, captures the model once for each input size, and replays it as a CUDA "
              "graph; auto is true where that can disturb no other user of CUDA, as in sgrun" },
    { PARAM("max-rows", INT, max_rows), .flags = SG_PARAM_FIXED, .initial = "0", .min = 0,
      .max = 1 << 24,
      .help = "Pads with zeros an output whose length depends on the picture; 0 is 1000 for one "
              "that is empty when the input is blank" },
    { PARAM("max-batch", INT, max_batch), .flags = SG_PARAM_FIXED, .initial = "0", .min = 0,
      .max = SG_MAX_BATCH,
      .help = "The most frames of different cameras, or boxes of tables, that share a run of the "
              "model; 0 is 32 on a "
              "GPU, up to 4 on the CPU, or the model's fixed batch" },
    { PARAM("cache", STRING, cache), .initial = "",
      .help = "The folder for TensorRT's engines; by default ~/.cache/streamgraph" },
};

const SgNodeType sg_node_infer = {
    NODE_PORTS,
    NODE_PARAMS,
    .name = "infer",
    .help = "Runs a neural network with ONNX Runtime",
    .flags = SG_NODE_OWN_PORTS | SG_NODE_BLOCKS | SG_NODE_PURE | SG_NODE_LOADS_CUDA,
    .load = load,
};
