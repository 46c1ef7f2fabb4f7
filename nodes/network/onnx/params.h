/* What the built-in infer node and the module behind it share. */
#ifndef SG_ONNX_PARAMS_H
#define SG_ONNX_PARAMS_H

#include <streamgraph/node.h>

typedef enum SgProvider {
    SG_PROVIDER_AUTO,
    SG_PROVIDER_CPU,
    SG_PROVIDER_CUDA,
    SG_PROVIDER_TENSORRT,
} SgProvider;

typedef enum SgPrecision {
    SG_PRECISION_FULL,
    SG_PRECISION_FAST,
} SgPrecision;

typedef enum SgReplayChoice {
    SG_REPLAY_AUTO,
    SG_REPLAY_YES,
    SG_REPLAY_NO,
} SgReplayChoice;

typedef struct SgInferParams {
    const char *model;
    SgProvider provider;
    SgPrecision precision;
    SgReplayChoice replay;
    const char *cache;
    int max_rows;
    bool pads; /* set by configure(): the size of an output depends on the data */
} SgInferParams;

typedef struct SgInferState {
    SgNode *node;
    struct SgModel *model;
    char why[160];
} SgInferState;

#endif
