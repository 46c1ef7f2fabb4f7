/* What the infer nodes that use one model in one way have in common. It is what they prepare, so
 * the run gives the frames of such nodes to one call, as a batch. */
#ifndef SG_ONNX_SHARE_H
#define SG_ONNX_SHARE_H

#include "nodes/network/onnx/call.h"
#include "nodes/network/onnx/items.h"

/* The tensors of one call. An output that is not wanted has no format. */
typedef struct SgCallShapes {
    int room; /* for items, each at the same place of every first dimension */
    SgShape in[SG_MAX_PORTS], out[SG_MAX_PORTS];
    bool is_supplied[SG_MAX_PORTS]; /* see inputs.h */
} SgCallShapes;

typedef struct SgShare {
    SgModel *model;
    SgInferParams params; /* of its first node; its strings last only while that is prepared */
    SgCallShapes least;   /* for one item, or the model's fixed batch */
    void *context;        /* the run's CUcontext, or NULL on the CPU */
    bool captures;
    int users;
    struct SgShare *next;

    /* The lock guards the rest. */
    pthread_mutex_t lock;
    int most_items;          /* it becomes 1 if the model turns out to mix items up */
    struct SgStages *stages; /* on a GPU */
    uint8_t *memory;         /* on the CPU, for the tensors of a batch */
    double load_from, load;  /* in seconds; see sg_share_add_load() */
    bool is_said_slow;
} SgShare;

/* A node's prepare() and release(). */
SgStatus sg_share_prepare(SgPreparation *preparation);
void sg_share_release(void *prepared);

/* With room for that many items, or for more if the model's batch is fixed. */
SgCallShapes sg_share_shapes(const SgShare *share, int items);

/* If the model mixes up the items of its largest batch, this says so and sets `most_items` to 1. */
void sg_share_check_batches(SgShare *share, SgNode *node);

/* The bytes of one item in a tensor of such a call. */
static inline size_t sg_item_bytes(const SgCallShapes *shapes, const SgShape *tensor)
{
    return sg_shape_bytes(tensor) / (size_t)shapes->room;
}

/* Needs the lock. The model has been fully taken up for so long. If it hardly ever rests, and
 * batches would help, this says so. */
void sg_share_add_load(SgShare *share, const SgJob *job, double seconds);

/* In independence.c: fails unless a frame's results are the same wherever it is in a batch, and
 * whatever the others are. A free first dimension does not promise that. */
SgStatus sg_model_check_independence(SgModel *model, const SgCallShapes *shapes, SgError *error);

#define SG_UNBATCHED_NOTICE "the model takes fewer frames at a time, which is slower, because %s"

#endif
