/* An item is what the model takes at one place of its first dimension: a frame's picture, or the
 * box of one of its rows. */
#ifndef SG_ONNX_ITEMS_H
#define SG_ONNX_ITEMS_H

#include "nodes/network/onnx/params.h"

/* They start with a job's `first`, and go on through the later jobs of its batch. */
typedef struct SgItems {
    const SgJob *job;
    int first, count;
} SgItems;

static inline int sg_places_of(const SgJob *job)
{
    const int places = ((const SgInferParams *)job->params)->places;
    return places ? places : 1;
}

static inline int sg_count_items(const SgJob *job)
{
    return job->rows && job->rows < (uint32_t)sg_places_of(job) ? (int)job->rows
                                                                : sg_places_of(job);
}

static inline SgItems sg_items_of_batch(const SgJob *first)
{
    SgItems items = { first, 0, 0 };
    for (const SgJob *job = first; job; job = job->next_in_batch)
        items.count += sg_count_items(job);
    return items;
}

/* Takes up to that many from the front. */
static inline SgItems sg_items_take(SgItems *rest, int most)
{
    const SgItems taken = { rest->job, rest->first, rest->count < most ? rest->count : most };
    rest->count -= taken.count;
    for (rest->first += taken.count;
         rest->job->next_in_batch && rest->first >= sg_count_items(rest->job);
         rest->job = rest->job->next_in_batch)
        rest->first -= sg_count_items(rest->job);
    return taken;
}

typedef struct SgBytes {
    uint8_t *data;
    size_t count;
} SgBytes;

/* For items that lie in one job: their part of one of its tensors. */
static inline SgBytes sg_items_in(SgItems items, const SgView *tensor)
{
    const size_t each = sg_shape_bytes(&tensor->shape) / (size_t)sg_places_of(items.job);
    return (SgBytes){ tensor->data[0] + (size_t)items.first * each, (size_t)items.count * each };
}

/* Takes the items of the first job, and gives their part of one of its inputs or outputs. */
static inline SgBytes sg_items_take_bytes(SgItems *rest, bool input, int port)
{
    const SgItems items = sg_items_take(rest, sg_count_items(rest->job) - rest->first);
    return sg_items_in(items, input ? items.job->in[port] : items.job->out[port]);
}

/* The part of an output that has no item. */
static inline SgBytes sg_spare_bytes(const SgJob *job, int port)
{
    const int used = sg_count_items(job);
    return job->out[port]
               ? sg_items_in((SgItems){ job, used, sg_places_of(job) - used }, job->out[port])
               : (SgBytes){ 0 };
}

#endif
