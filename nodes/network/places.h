/* Which row of a table has which place in a tensor of crops, and the way back from a model's answer
 * for each place to a text and a score in each row. */
#ifndef SG_NETWORK_PLACES_H
#define SG_NETWORK_PLACES_H

#include "nodes/support/figures.h"

/* Where the rows do not all fit, the first goes round by the golden ratio, so that no `every` and
 * no pattern of drops always leaves out the same ones. */
static inline uint32_t sg_row_at_place(const SgJob *job, uint32_t rows, int places, int place)
{
    const uint64_t turn = (uint32_t)((uint64_t)job->frame * 0x9e3779b9U),
                   first = rows > (uint32_t)places ? turn * rows >> 32 : 0;
    return (uint32_t)((first + (uint32_t)place) % rows);
}

/* The inputs of a node that gives answers. */
enum {
    SG_ANSWERS_SCORES,
    SG_ANSWERS_TABLE,
};

extern const SgPort sg_answers_inputs[2];

/* The start of its descriptor. Its state is an SgLabelFile. */
#define NODE_OF_ANSWERS                                                                            \
    .abi = SG_NODE_ABI, .inputs = sg_answers_inputs, .n_inputs = SG_COUNT(sg_answers_inputs),      \
    .outputs = outputs, .n_outputs = SG_COUNT(outputs), .flags = SG_NODE_PURE | SG_NODE_OWN_PORTS, \
    .state_size = sizeof(SgLabelFile), .close = sg_labels_close

typedef struct SgAnswers {
    const SgColumn *columns[2]; /* the text, and its score */
    SgFigures boxes;
    int width, height; /* of the image, or 0 if they are not known */
} SgAnswers;

/* For open(). Beside a table, the node also runs where the scores are held back. */
void sg_answers_open(SgNode *node);

/* For configure(): makes the output the table's rows, or else one row, with the columns `name` and
 * NAME_score. */
SgStatus sg_answers_configure(SgAnswers *answers, SgSetup *setup, const char *name,
                              size_t text_bytes);

/* Writes the model's answer for one place into the row. */
typedef SgStatus SgAnswerFunction(const SgJob *job, int place, uint8_t *row);

/* A row that has no answer gets an empty text, and NaN as its score. */
SgStatus sg_answers_write(const SgAnswers *answers, const SgJob *job, SgAnswerFunction *answer);

/* For the configure() of a node that reads only the output for a whole image. */
SgStatus sg_refuse_crops(const SgSetup *setup);

#endif
