#include <math.h>
#include <stdio.h>

#include "kernels/floats.h"
#include "nodes/network/labels.h"
#include "nodes/network/places.h"
#include "nodes/support/columns.h"

typedef struct Params {
    int top;
    bool softmax;
    const char *labels, *name;
    int classes;
    SgStrings names; /* of the classes */
    SgAnswers answers;
} Params;

enum {
    SOFTMAX = 1, /* among the params */
    MOST_DIGITS = 10,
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
    sg_answers_open(node);
    return sg_labels_open(node, ((const Params *)node->params)->labels, error);
}

static SgStatus configure(SgSetup *setup)
{
    Params *params = setup->params;
    const SgTensorType *type = sg_tensor_type(setup->in[0]);
    const bool has_table = setup->in[SG_ANSWERS_TABLE];
    SG_TRY(has_table ? SG_OK : sg_refuse_crops(setup));
    bool fits = type->item == SG_ITEM_F32 || type->item == SG_ITEM_F16;
    params->classes = 1;
    fits &= type->rank >= has_table;
    for (int i = has_table; i < type->rank; i++) {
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
    SG_TRY(sg_labels_attach(setup, &row, (SgClasses){ params->classes, false, type->labels }));
    params->names = setup->out[0].row->labels;
    return has_table ? sg_answers_configure(&params->answers, setup, params->name,
                                            sg_labels_longest(params->names, MOST_DIGITS))
                     : SG_OK;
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

static SgStatus guess(const SgJob *job, int place, Guess *best, int room, int *count)
{
    const Params *params = job->params;
    const SgTensorType *type = sg_tensor_type(&job->in[0]->shape);
    const size_t bytes = (size_t)params->classes * (size_t)sg_item_info(type->item)->bytes;
    const SgFloats scores = { job->in[0]->data[0] + (size_t)place * bytes,
                              type->item == SG_ITEM_F16 };
    SG_TRY(
        check_scores(scores, params->classes, type->scores == SG_SCORES_PROBABILITIES, job->error));
    *count = find_best(best, room, scores, params->classes);
    if (params->softmax && *count)
        apply_softmax(best, *count, scores, params->classes);
    return SG_OK;
}

static SgStatus answer(const SgJob *job, int place, uint8_t *made)
{
    const Params *params = job->params;
    Guess best;
    int count;
    SG_TRY(guess(job, place, &best, 1, &count));
    if (!count)
        return SG_OK;
    char number[MOST_DIGITS + 1];
    snprintf(number, sizeof(number), "%d", best.class_number);
    const char *label = params->names.count ? params->names.items[best.class_number] : "";
    sg_text_write(params->answers.columns[0], made, *label ? label : number);
    sg_number_write(params->answers.columns[1], made, (double)best.score);
    return SG_OK;
}

static SgStatus run_cpu(const SgJob *job)
{
    if (job->in[SG_ANSWERS_TABLE])
        return sg_answers_write(&((const Params *)job->params)->answers, job, answer);
    const SgView *out = job->out[0];
    int count;
    SG_TRY(guess(job, 0, (Guess *)sg_table_row(out, 0), out->shape.height, &count));
    sg_table_finish(out, (uint32_t)count, false);
    return SG_OK;
}

static const SgPort outputs[] = {
    { .name = "classes",
      .formats = FORMAT(TABLE),
      .help = "class and score, best first; or the table's rows, each with its best class and that "
              "one's score" },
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
    { PARAM("name", STRING, name), .initial = "kind",
      .help = "With a table, the column for the label, or else the class's number; NAME_score gets "
              "the score" },
};

const SgNodeType sg_node_classify = {
    NODE_OF_ANSWERS,
    NODE_PARAMS,
    .name = "classify",
    .help = "Turns a classifier's output into a table of the likeliest classes, or into a class "
            "for each box",
    .open = open_classify,
    .configure = configure,
    .run_cpu = run_cpu,
};
