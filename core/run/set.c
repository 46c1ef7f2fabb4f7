/* Changing a param while a run goes on. */
#include <stdlib.h>

#include "core/graph/params.h"
#include "core/graph/settings.h"
#include "core/run/run.h"
#include "core/run/trial.h"

/* Lists the inputs of the frames that wait at the inlets: a row for each frame, and in it one for
 * each inlet. An inlet with no frame for a row repeats its latest. Returns the number of rows,
 * which is 1 if no frame waits. */
static int list_coming_inputs(const SgPart *part, SgInput *rows)
{
    const SgFrameContext *context = &part->flight.context;
    const int width = context->n_inlets;
    int count = 1;
    sg_executor_lock(context->executor);
    for (int row = 0; row < count; row++) {
        for (int i = 0; i < width; i++) {
            const SgParcelQueue *queue = &part->admission.inlets[i].pushed;
            count = queue->ring.count > count ? queue->ring.count : count;
            rows[row * width + i] = row < queue->ring.count
                                        ? sg_parcel_input(sg_parcel_queue_at(queue, row))
                                    : row ? rows[(row - 1) * width + i]
                                          : part->nodes[context->inlet_ids[i]]->spec.input;
        }
    }
    sg_executor_unlock(context->executor);
    return count;
}

static SgStatus plan_for_each(SgTrial *trial, const SgInput *rows, int count, SgError *error)
{
    const SgFrameContext *context = &trial->part->flight.context;
    for (int row = 0; row < count; row++) {
        bool differs = !row;
        for (int i = 0; i < context->n_inlets; i++) {
            SgInput *input = &trial->request.nodes[context->inlet_ids[i]].input;
            differs |= !sg_input_equal(input, &rows[row * context->n_inlets + i]);
            *input = rows[row * context->n_inlets + i];
        }
        if (differs && !sg_trial_find_unknown_source(trial))
            SG_TRY(sg_trial_plan(trial, error));
    }
    return SG_OK;
}

/* Whether the trial's params suit the frames that would be the first to get them. */
static SgStatus try_params(SgTrial *trial, SgError *error)
{
    const SgFlight *flight = &trial->part->flight;
    SgInput *rows =
        malloc((size_t)flight->params.in_flight * (size_t)flight->context.n_inlets * sizeof(*rows));
    if (!rows)
        return sg_out_of_memory(error);
    const SgStatus status =
        plan_for_each(trial, rows, list_coming_inputs(trial->part, rows), error);
    free(rows);
    return status;
}

/* Puts a changed copy in the place of `params`. Gives SG_AGAIN if it has that value already. */
static SgStatus change(SgParamSet **params, const SgParam *param, const char *value, SgError *error)
{
    SgParamSet *changed = sg_param_set_copy(*params);
    if (!changed)
        return sg_out_of_memory(error);
    SgStatus status = sg_param_parse(param, value, changed->values, error);
    sg_param_set_mark_given(changed, param);
    if (!status && changed->given == (*params)->given && sg_param_set_equal(changed, *params))
        status = SG_AGAIN;
    SgParamSet *unwanted = status ? changed : *params;
    *params = status ? *params : changed;
    sg_param_set_unref(&unwanted);
    return status;
}

static SgStatus set_after_trial(SgTrial *trial, SgRunNode *node, const SgParam *param,
                                const char *value, SgError *error)
{
    SgPart *part = trial->part;
    SgParamSet **params = &trial->request.nodes[node->id].params;
    SG_TRY(change(params, param, value, error));
    if (part->nodes_state == SG_NODES_OPEN)
        SG_TRY(try_params(trial, error));
    sg_executor_lock(part->services->executor);
    SgParamSet *earlier = node->spec.params;
    node->spec.params = sg_param_set_ref(*params);
    part->plans.params_changed = true;
    sg_executor_unlock(part->services->executor);
    sg_param_set_unref(&earlier);
    return SG_OK;
}

static SgStatus set(SgRun *run, SgRunNode *node, const SgParam *param, const char *value,
                    SgError *error)
{
    if (!sg_run_has_parts(run))
        return change(&node->spec.params, param, value, error);
    SgTrial trial;
    SgStatus status = sg_trial_begin(&trial, &run->parts[node->part], error);
    if (!status)
        status = set_after_trial(&trial, node, param, value, error);
    sg_trial_end(&trial);
    return status;
}

SgStatus sg_run_set(SgRun *run, const char *key, const char *value, SgError *error)
{
    SgTarget target;
    const SgParam *param = NULL;
    const char *input;
    SG_TRY(sg_graph_find_key(run->graph, "", key, &target, error));
    SgRunNode *node = run->nodes[target.first];
    if (!sg_key_is_general(run->graph, target) && !sg_key_is_input(target.rest, &input) &&
        !sg_key_is_tap(run->graph, target))
        SG_TRY(sg_param_find(node->spec.type, target.rest, &param, error));
    if (!param || param->flags & SG_PARAM_FIXED || param->type == SG_PARAM_STRING)
        return sg_error_set(error, SG_ERROR_USAGE,
                            "%s cannot change during a run; set it on the graph and make a new run",
                            key);
    SgError unwanted;
    const SgStatus status = set(run, node, param, value, error ? error : &unwanted);
    return status == SG_AGAIN ? SG_OK : status;
}
