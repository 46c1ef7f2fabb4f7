/* Finds the boxes that touch a given one, without trying them all. */
#ifndef SG_TRACKING_BOX_TREE_H
#define SG_TRACKING_BOX_TREE_H

#include "nodes/support/boxes.h"

typedef struct SgBounds {
    double low[2], high[2];
} SgBounds;

typedef struct SgBranch {
    SgBounds own, all; /* `all` takes in the branches below it too */
    int index;
} SgBranch;

/* Start with room in `branches` and `found` for all the boxes, add them, and then build it. */
typedef struct SgBoxTree {
    SgBranch *branches;
    int *found;
    int count;
} SgBoxTree;

void sg_box_tree_add(SgBoxTree *tree, SgBox box, int index);
void sg_box_tree_build(const SgBoxTree *tree);

/* Puts their indexes in `found`, and returns how many there are. */
int sg_box_tree_search(const SgBoxTree *tree, SgBox box);

#endif
