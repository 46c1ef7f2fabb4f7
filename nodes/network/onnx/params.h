/* What the built-in infer node and the module behind it share. */
#ifndef SG_ONNX_PARAMS_H
#define SG_ONNX_PARAMS_H

#include "nodes/network/presets.h"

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

typedef enum SgAssumption {
    SG_ASSUME_NOTHING,
    SG_ASSUME_YOLO,
    SG_ASSUME_IMAGENET,
} SgAssumption;

typedef struct SgInferParams {
    const char *model;
    SgPresetId preset;
    SgAssumption assume;
    SgProvider provider;
    SgPrecision precision;
    SgReplayChoice replay;
    const char *cache;
    int max_rows, max_batch;

    /* configure() sets the rest. */
    bool pads;                     /* the size of an output depends on the data */
    int fixed_batch;               /* more than 1 if the model has to get that many items */
    int places;                    /* for the rows of a table, or 0 if a frame is one item */
    int most_items;                /* in one call */
    bool wants_batches;            /* it is fixed at 1, and several parts use it */
    bool is_batched[SG_MAX_PORTS]; /* for each output */
    SgShape taken[SG_MAX_PORTS];   /* each input, as the model gets it for one item */
} SgInferParams;

typedef struct SgInferState {
    SgNode *node;
    struct SgModel *model;
    SgTensorType wish; /* the first input, with all that is known of the model */
    SgPort inputs[SG_MAX_PORTS];
    char why[160];
} SgInferState;

#endif
