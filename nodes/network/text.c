#include <math.h>

#include "kernels/floats.h"
#include "nodes/network/labels.h"
#include "nodes/network/places.h"
#include "nodes/support/columns.h"

typedef enum Blank {
    BLANK_FIRST,
    BLANK_LAST,
} Blank;

typedef struct Params {
    const char *labels;
    Blank blank;
    SgStrings characters; /* for each class */
    int steps;
    bool classes_come_first; /* in the tensor */
    SgAnswers answers;
} Params;

/* The best class at one step along the line. */
typedef struct Pick {
    int number;
    double probability;
} Pick;

static SgStatus open_text(SgNode *node, SgError *error)
{
    sg_answers_open(node);
    return sg_labels_open(node, ((const Params *)node->params)->labels, error);
}

/* A line may be a space, so none is trimmed. Returns their count. */
static int split_lines(char *text, const char **lines)
{
    int count = 0;
    for (char *line; text && *text && (line = strsep(&text, "\n")); lines[count++] = line)
        line[strcspn(line, "\r")] = '\0';
    return count;
}

/* A list may have a line for the blank, lack that, or also lack the space that ends PaddleOCR's.
 * `lines` has room for one more at each end. */
static SgStatus keep_characters(SgSetup *setup, const char **lines, int count)
{
    Params *params = setup->params;
    const SgTensorType *type = sg_tensor_type(setup->in[0]);
    params->classes_come_first = type->dims[2] < count || type->dims[2] > count + 2;
    params->steps = (int)type->dims[params->classes_come_first ? 2 : 1];
    const int classes = (int)type->dims[params->classes_come_first ? 1 : 2];
    if (!count || classes < count || classes > count + 2)
        return sg_error_set(setup->error, SG_ERROR_GRAPH,
                            "there are %d characters, but the model gives %s; set labels to a file "
                            "with each of its characters on a line",
                            count, sg_tensor_text(type).text);
    if (classes == count + 2)
        lines[count++] = " ";
    lines -= classes > count && params->blank == BLANK_FIRST;
    lines[params->blank == BLANK_FIRST ? 0 : classes - 1] = "";
    params->characters = (SgStrings){ lines, classes };
    return sg_labels_keep(&params->characters, setup->error);
}

static SgStatus read_characters(SgSetup *setup)
{
    const char *file = ((const SgLabelFile *)setup->state)->text;
    char *text = strdup(file ? file : setup->in[0]->tensor.labels);
    const char **lines = text ? (const char **)calloc(strlen(text) + 3, sizeof(*lines)) : NULL;
    const SgStatus status = lines ? keep_characters(setup, lines + 1, split_lines(text, lines + 1))
                                  : sg_no_memory(setup->error);
    free((void *)lines);
    free(text);
    return status;
}

static SgStatus configure(SgSetup *setup)
{
    Params *params = setup->params;
    const SgTensorType *type = sg_tensor_type(setup->in[0]);
    const bool has_table = setup->in[SG_ANSWERS_TABLE];
    SG_TRY(has_table ? SG_OK : sg_refuse_crops(setup));
    if ((type->item != SG_ITEM_F32 && type->item != SG_ITEM_F16) || type->rank != 3 ||
        (!has_table && type->dims[0] != 1))
        return sg_error_set(setup->error, SG_ERROR_GRAPH,
                            "it needs f32 or f16 [1, steps, classes], but the model gives %s; wire "
                            "the output of a recogniser that was trained with CTC",
                            sg_tensor_text(type).text);
    SG_TRY(read_characters(setup));
    return sg_answers_configure(&params->answers, setup, "text",
                                (size_t)params->steps * sg_labels_longest(params->characters, 1));
}

/* Scores that are not probabilities are logits. Returns false if they are neither. */
static bool pick_best(Pick *pick, SgFloats scores, int64_t first, int64_t stride, int classes)
{
    float least = INFINITY, most = -INFINITY;
    double sum = 0;
    for (int number = 0; number < classes; number++) {
        const float score = sg_float_at(scores, first + number * stride);
        pick->number = score > most ? number : pick->number;
        most = score > most ? score : most;
        least = score < least ? score : least;
        sum += (double)score;
    }
    if (isnan(sum) || !isfinite(most))
        return false;
    pick->probability = (double)most;
    if (least >= 0 && fabs(sum - 1) < 0.02)
        return true;
    sum = 0;
    for (int number = 0; number < classes; number++)
        sum += (double)sg_exp(sg_float_at(scores, first + number * stride) - most);
    pick->probability = 1 / sum;
    return true;
}

/* A character lasts for as many steps as it is the best, so a blank parts two that are the same. */
static SgStatus answer(const SgJob *job, int place, uint8_t *row)
{
    const Params *params = job->params;
    const SgFloats scores = { job->in[0]->data[0], job->in[0]->shape.tensor.item == SG_ITEM_F16 };
    const int classes = params->characters.count,
              blank = params->blank == BLANK_FIRST ? 0 : classes - 1;
    const bool by_class = params->classes_come_first;
    /* It has room for a whole character past the most that the column takes. */
    char text[SG_MAX_TEXT_BYTES + 5], *end = text;
    double sum = 0, count = 0;
    Pick pick = { blank, 0 };
    for (int step = 0; step < params->steps; step++) {
        const int before = pick.number;
        if (!pick_best(&pick, scores,
                       (int64_t)place * classes * params->steps + step * (by_class ? 1 : classes),
                       by_class ? params->steps : 1, classes))
            return sg_error_set(job->error, SG_ERROR_GRAPH,
                                "the model gives a score that is no number; check its preset, or "
                                "its input");
        if (pick.number == blank || pick.number == before)
            continue;
        const char *character = params->characters.items[pick.number];
        end = mempcpy(end, character, strnlen(character, (size_t)(text + sizeof(text) - end)));
        sum += pick.probability, count++;
    }
    sg_cell_write(params->answers.columns[0], row,
                  (SgCell){ .text = text, .length = (size_t)(end - text) });
    sg_number_write(params->answers.columns[1], row, count > 0 ? sum / count : 0);
    return SG_OK;
}

static SgStatus run_cpu(const SgJob *job)
{
    return sg_answers_write(&((const Params *)job->params)->answers, job, answer);
}

static const SgPort outputs[] = {
    { .name = "rows",
      .formats = FORMAT(TABLE),
      .help = "The table's rows, or else one row, with text, and text_score, the mean of its "
              "characters' probabilities" },
};
static const char *const blanks[] = { [BLANK_FIRST] = "first", [BLANK_LAST] = "last", NULL };
static const SgParam params[] = {
    { PARAM("labels", STRING, labels), .initial = "",
      .help = "A text file with a line for each character; without one, the model's own are used" },
    { PARAM("blank", CHOICE, blank), .initial = "first", .choices = blanks,
      .help = "Which class stands for no character" },
};

const SgNodeType sg_node_text = {
    NODE_OF_ANSWERS,
    NODE_PARAMS,
    .name = "text",
    .help = "Turns the output of a CTC recogniser, such as a plate reader, into a line of text",
    .open = open_text,
    .configure = configure,
    .run_cpu = run_cpu,
};
