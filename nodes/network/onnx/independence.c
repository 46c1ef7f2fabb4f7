/* Three calls on a batch, which all have the same frame among different neighbours. They have the
 * same size, so that the model computes in the same way. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/floats.h"
#include "nodes/network/onnx/inputs.h"
#include "nodes/network/onnx/share.h"

/* What a frame's place may change, as a share of the difference that another picture makes. */
static const double MOST_INFLUENCE = 0.01;

typedef enum Arrangement {
    FIRST_AMONG_BLANKS,
    FIRST_BEFORE_WILD, /* which shows a least, a greatest or a mean that is taken over the batch */
    LAST_AFTER_WILD,
    ARRANGEMENTS,
} Arrangement;

typedef struct Trial {
    SgCall call;
    uint8_t *in[SG_MAX_PORTS], *out[SG_MAX_PORTS];
} Trial;

static void release(Trial *trial)
{
    sg_call_release(&trial->call);
    for (int i = 0; i < SG_MAX_PORTS; i++) {
        free(trial->in[i]);
        free(trial->out[i]);
    }
}

static SgStatus add(SgArguments *arguments, const char *name, const SgShape *shape, uint8_t **items,
                    SgError *error)
{
    *items = calloc(1, sg_shape_bytes(shape));
    return *items ? sg_arguments_add(arguments, name, shape, *items, sg_ort.host_memory, error)
                  : sg_infer_no_memory(error);
}

static SgStatus run(Trial *trial, SgModel *model, const SgCallShapes *shapes,
                    Arrangement arrangement, SgError *error)
{
    const size_t last = (size_t)shapes->room - 1, own = arrangement == LAST_AFTER_WILD ? last : 0;
    for (int i = 0; i < model->in.count; i++) {
        const size_t bytes = sg_item_bytes(shapes, &shapes->in[i]);
        SG_TRY(add(&trial->call.in, model->in.names[i], &shapes->in[i], &trial->in[i], error));
        if (shapes->is_supplied[i]) {
            sg_input_supply(model, shapes->in, i, trial->in[i]);
            continue;
        }
        const SgItemType item = shapes->in[i].tensor.item;
        sg_input_fill_with_noise(trial->in[i] + own * bytes, bytes, item, false);
        if (arrangement != FIRST_AMONG_BLANKS)
            sg_input_fill_with_noise(trial->in[i] + (last - own) * bytes, bytes, item, true);
    }
    for (int i = 0; i < model->out.count; i++)
        if (shapes->out[i].format)
            SG_TRY(
                add(&trial->call.out, model->out.names[i], &shapes->out[i], &trial->out[i], error));
    pthread_mutex_lock(&model->lock);
    const SgStatus status = sg_model_call(model, &trial->call, error);
    pthread_mutex_unlock(&model->lock);
    return status;
}

/* Items other than floats only count as equal or not. */
static double distance(const uint8_t *a, const uint8_t *b, size_t bytes, SgItemType item)
{
    const size_t size = (size_t)sg_item_info(item)->bytes;
    const bool is_half = item == SG_ITEM_F16;
    double sum = 0;
    for (size_t i = 0; i < bytes / size; i++) {
        if (!memcmp(a + i * size, b + i * size, size))
            continue;
        sum += item == SG_ITEM_F32 || is_half
                   ? fabs((double)sg_float_at((SgFloats){ a, is_half }, (int64_t)i) -
                          (double)sg_float_at((SgFloats){ b, is_half }, (int64_t)i))
                   : 1;
    }
    return sum;
}

static SgStatus compare(const Trial trials[ARRANGEMENTS], const SgModel *model,
                        const SgCallShapes *shapes, SgError *error)
{
    for (int i = 0; i < model->out.count; i++) {
        if (!shapes->out[i].format)
            continue;
        const size_t bytes = sg_item_bytes(shapes, &shapes->out[i]);
        const SgItemType item = shapes->out[i].tensor.item;
        const uint8_t *own = trials[FIRST_AMONG_BLANKS].out[i],
                      *wild = trials[LAST_AFTER_WILD].out[i];
        const double moved = distance(own, wild + (size_t)(shapes->room - 1) * bytes, bytes, item);
        if (memcmp(own, trials[FIRST_BEFORE_WILD].out[i], bytes) != 0 ||
            (moved != 0 && !(moved <= MOST_INFLUENCE * distance(own, wild, bytes, item))))
            return sg_error_set(error, SG_ERROR_NODE,
                                "its output \"%s\" for one frame of a batch depends on the others",
                                model->out.names[i]);
    }
    return SG_OK;
}

SgStatus sg_model_check_independence(SgModel *model, const SgCallShapes *shapes, SgError *error)
{
    Trial trials[ARRANGEMENTS] = { 0 };
    SgStatus status = SG_OK;
    for (Arrangement each = 0; each < ARRANGEMENTS && !status; each++)
        status = run(&trials[each], model, shapes, each, error);
    status = status ? sg_error_prefix(error, "a trial with a batch of %d went wrong", shapes->room)
                    : compare(trials, model, shapes, error);
    for (int i = 0; i < ARRANGEMENTS; i++)
        release(&trials[i]);
    return status;
}
