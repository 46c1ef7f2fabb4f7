#include <math.h>

#include "kernels/floats.h"
#include "nodes/network/labels.h"

typedef struct Params {
    int top;
    bool softmax;
    const char *labels;
    int classes;
} Params;

enum {
    SOFTMAX = 1 /* among the params */
};

typedef struct Guess {
    int32_t class_number;
    float score;
} Guess;

static const SgColumn columns[] = {
    { "class", SG_COLUMN_INT32, .offset = offsetof(Guess, class_number) },
    { "score", SG_COLUMN_FLOAT, .offset = offsetof(Guess, score) },
};
static const SgRowType row = { columns, SG_COUNT(columns), .bytes = sizeof(Guess) };

static SgStatus open_classify(SgNode *node, SgError *error)
{
    return sg_labels_open(node, ((const Params *)node->params)->labels, error);
}

static SgStatus configure(SgSetup *setup)
{
    Params *params = setup->params;
    const SgTensorType *type = sg_tensor_type(setup->in[0]);
    bool fits = type->item == SG_ITEM_F32 || type->item == SG_ITEM_F16;
    params->classes = 1;
    for (int i = 0; i < type->rank; i++) {
        fits &= params->classes == 1 || type->dims[i] == 1;
        params->classes *= (int)type->dims[i];
    }
    if (!fits)
        return sg_error_set(setup->error, SG_ERROR_GRAPH,
                            "it needs f32 or f16 [1, classes], but the model gives %s; wire a "
                            "classifier's output, or use detect or segment",
                            sg_tensor_text(type).text);
    if (!sg_is_given(setup, SOFTMAX))
        params->softmax = type->scores == SG_SCORES_FOR_SOFTMAX;
    if (params->softmax && type->scores == SG_SCORES_PROBABILITIES)
        return sg_error_set(setup->error, SG_ERROR_GRAPH,
                            "the model gives probabilities already; leave softmax to the model");
    setup->out[0].height = sg_min(params->top, params->classes);
    return sg_labels_attach(setup, &row, (SgClasses){ params->classes, false, type->labels });
}

/* A logit may be minus infinity, for a class that is ruled out. */
static SgStatus check_scores(SgFloats scores, int classes, bool probabilities, SgError *error)
{
    for (int number = 0; number < classes; number++) {
        const float score = sg_float_at(scores, number);
        if (probabilities ? !sg_is_probability(score) : !(score < INFINITY))
            return sg_error_set(error, SG_ERROR_GRAPH,
                                "the model gives a %s of %.4g; check its preset, or its input",
                                probabilities ? "probability" : "score", (double)score);
    }
    return SG_OK;
}

/* Of equal scores the first class wins. Returns how many there are, which leaves out any that is
 * not a finite number. */
static int find_best(Guess *best, int room, SgFloats scores, int classes)
{
    int count = 0;
    for (int number = 0; number < classes; number++) {
        const float score = sg_float_at(scores, number);
        if (!isfinite(score) || (count == room && score <= best[room - 1].score))
            continue;
        count += count < room;
        int at = count - 1;
        for (; at && best[at - 1].score < score; at--)
            best[at] = best[at - 1];
        best[at] = (Guess){ number, score };
    }
    return count;
}

static void apply_softmax(Guess *best, int count, SgFloats scores, int classes)
{
    const float highest = best[0].score;
    double sum = 0;
    for (int number = 0; number < classes; number++)
        sum += (double)sg_exp(sg_float_at(scores, number) - highest);
    for (int i = 0; i < count; i++)
        best[i].score = sg_exp(best[i].score - highest) / (float)sum;
}

static SgStatus run_cpu(const SgJob *job)
{
    const Params *params = job->params;
    const SgTensorType *type = sg_tensor_type(&job->in[0]->shape);
    const SgFloats scores = { job->in[0]->data[0], type->item == SG_ITEM_F16 };
    SG_TRY(
        check_scores(scores, params->classes, type->scores == SG_SCORES_PROBABILITIES, job->error));
    SgTableHeader *table = (SgTableHeader *)job->out[0]->data[0];
    Guess *best = (Guess *)(table + 1);
    const int count = find_best(best, job->out[0]->shape.height, scores, params->classes);
    if (params->softmax && count)
        apply_softmax(best, count, scores, params->classes);
    *table = (SgTableHeader){ (uint32_t)count, (uint32_t)count };
    return SG_OK;
}

static const SgPort inputs[] = {
    { .name = "scores", .formats = FORMAT(TENSOR), .help = "A classifier's output" },
};
static const SgPort outputs[] = {
    { .name = "classes", .formats = FORMAT(TABLE), .help = "class and score, best first" },
};
static const SgParam params[] = {
    { PARAM("top", INT, top), .initial = "5", .min = 1, .max = 1 << 16,
      .help = "How many classes to give" },
    [SOFTMAX] = { PARAM("softmax", BOOL, softmax), .initial = "false",
                  .help = "Turns logits into probabilities; otherwise the scores are the model's "
                          "own. A preset sets it" },
    { PARAM("labels", STRING, labels), .initial = "",
      .help =
          "A text file with a line for each class; without one, the model's own names are used" },
};

const SgNodeType sg_node_classify = {
    NODE_PORTS,
    NODE_PARAMS,
    .name = "classify",
    .help = "Turns a classifier's output into a table of the likeliest classes",
    .flags = SG_NODE_PURE,
    .state_size = sizeof(SgLabelFile),
    .open = open_classify,
    .close = sg_labels_close,
    .configure = configure,
    .run_cpu = run_cpu,
};
