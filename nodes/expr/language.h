/* The language of expr, filter and column, which docs/expressions.md describes. One parser checks
 * the names and types, and gives a tree. That is then worked out in doubles, or turned into a
 * formula. */
#ifndef SG_EXPR_LANGUAGE_H
#define SG_EXPR_LANGUAGE_H

#include "nodes/support/nodes.h"

enum {
    SG_MAX_EXPRESSION_BYTES = 4096,
    SG_MAX_EXPRESSION_ITEMS = 1024,
    SG_MAX_EXPRESSION_DEPTH = 64,
    SG_EACH_CHANNEL = -1,
    SG_LABEL_OF_CLASS = -2, /* in place of a column */
};

/* What the names in an expression can stand for. */
typedef struct SgScope {
    const SgPort *inputs;
    const SgShape *const *shapes; /* of each input */
    int n_inputs;
    const SgShape *image;    /* the first among them, or NULL */
    bool has_rows;           /* the columns of the first input are names, as in filter */
    bool has_previous;       /* the node was opened as an ordered one */
    const SgShape *previous; /* its result, if that is an image whose format is known by now */
} SgScope;

typedef enum SgItemKind {
    SG_ITEM_NUMBER,
    SG_ITEM_QUOTATION,
    SG_ITEM_OPERATION,
    SG_ITEM_SAMPLE,   /* `input` may be SG_FORMULA_PREVIOUS */
    SG_ITEM_READING,  /* `channel` is the column */
    SG_ITEM_COLUMN,   /* of the row at hand */
    SG_ITEM_PREVIOUS, /* where the result is a number */
} SgItemKind;

typedef struct SgItem {
    SgItemKind kind;
    bool is_truth, is_text;
    SgOperation operation;
    int n_operands, of[3]; /* earlier items */
    double number;
    int input, channel, dx, dy, row;
    SgReading reading;
    const char *at;   /* in the text */
    SgCell quotation; /* its text lies in the tree's own memory */
} SgItem;

/* Each item comes after its operands, so the last is the result. */
typedef struct SgTree {
    int count;
    SgItem items[];
} SgTree;

/* The caller frees the tree, also after a failure. `error_at` is then set, to a character of the
 * text or to its end. */
SgStatus sg_tree_parse(SgTree **tree, const char *text, const SgScope *scope, const char **error_at,
                       SgError *error);

/* Whether the text could use `previous` or `first`, which has to be known before the shapes are. */
bool sg_text_uses_history(const char *text, const char *const *input_names);
/* Whether one of them could read an input called `when`. */
bool sg_texts_name_when(SgStrings texts);
/* Whether one of these letters follows a point, as in "in.a". */
bool sg_text_names_channel(const char *text, const char *letters);

/* For prepare(): the result is the tree, which free() releases. */
SgStatus sg_tree_prepare(SgPreparation *preparation, const char *text, const SgScope *scope);

/* NaN is not true. Nor is `not` of it, as it stands for a value that is missing. */
static inline bool sg_is_true(double value)
{
    return value < 0 || value > 0;
}

/* evaluate.c. `row` is the one whose columns are names, if any, and starts at 0 for each job.
 * `values` has room for each item, and keeps from row to row what does not change. */
double sg_tree_evaluate(const SgTree *tree, const SgJob *job, int row, double previous,
                        double *values);

/* lower.c. `terms` has room for each item, and starts as zeros. Calls for several channels that
 * share it also share the numbers. */
SgTerm sg_tree_lower(const SgTree *tree, const SgScope *scope, int channel, SgTerm *terms,
                     SgFormula *formula);

/* Whether an image that has alpha takes part in each channel. */
bool sg_tree_reads_alpha(const SgTree *tree, const SgScope *scope);

/* ports.c: the state of a node whose inputs are the keys of `in`. */
typedef struct SgNamedInputs {
    SgPort ports[SG_MAX_PORTS];
    int count;
    bool ordered;
} SgNamedInputs;

/* For open(). The first input takes `first_formats`, and the others `formats`. */
void sg_name_inputs(SgNode *node, uint64_t first_formats, uint64_t formats);
SgScope sg_scope_of(const SgNamedInputs *inputs, const SgShape *const *shapes);

/* rows.c, for a node whose params start with the SgStrings of an expression over a table's rows. */
SgStatus sg_rows_open(SgNode *node, SgError *error);
/* For configure(). `needs` is the message for a list, and `is_truth` may be NULL. */
SgStatus sg_rows_check(SgSetup *setup, const char *needs, bool *is_truth);
SgStatus sg_rows_prepare(SgPreparation *preparation);
bool sg_rows_read_when(const void *params);

#define NODE_OF_ROWS                                                      \
    .flags = SG_NODE_PURE | SG_NODE_QUICK | SG_NODE_OWN_PORTS,            \
    .state_size = sizeof(SgNamedInputs), .reads_when = sg_rows_read_when, \
    .prepare = sg_rows_prepare, .release = free

#define SG_READABLE (FORMAT(SCALAR) | FORMAT(RECORD) | FORMAT(TABLE))

#endif
