/* The names of a model's classes: from a file with one to a line, perhaps numbered, or else from
 * the model. */
#ifndef SG_NETWORK_LABELS_H
#define SG_NETWORK_LABELS_H

#include "nodes/support/nodes.h"

/* The state of a node that has a `labels` param. */
typedef struct SgLabelFile {
    char *text; /* NULL if there is no file */
} SgLabelFile;

/* For open(). An empty path means that there is no file. */
SgStatus sg_labels_open(SgNode *node, const char *path, SgError *error);
SgStatus sg_labels_close(SgNode *node, SgError *error);

/* The classes that a tensor scores. */
typedef struct SgClasses {
    int count;           /* 0 if the tensor does not show it */
    bool has_background; /* as class 0, which the labels may leave out */
    const char *stated;  /* the model's own labels, or "" */
} SgClasses;

/* For configure(): makes the first output's row type, with the labels if there are any. */
SgStatus sg_labels_attach(SgSetup *setup, const SgRowType *row, SgClasses classes);

/* Replaces the list with a copy that lasts as long as the library. */
SgStatus sg_labels_keep(SgStrings *labels, SgError *error);

/* In bytes, and at least `least`. */
size_t sg_labels_longest(SgStrings labels, size_t least);

#endif
