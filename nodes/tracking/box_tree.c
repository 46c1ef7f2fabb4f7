/* A k-d tree in an array: the middle of each range is its root, and the halves are its children. */
#include "nodes/tracking/box_tree.h"

#include "nodes/tracking/overlap.h"

enum {
    LONGEST_UNSORTED = 16
};

static SgBounds bounds_of(SgBox box)
{
    return (SgBounds){ { box.x, box.y }, { box.x + box.width, box.y + box.height } };
}

void sg_box_tree_add(SgBoxTree *tree, SgBox box, int index)
{
    tree->branches[tree->count++] = (SgBranch){ .own = bounds_of(box), .index = index };
}

/* Hoare's selection. qsort() may allocate. */
static void split_at_median(SgBranch *branches, int count, int axis)
{
    for (int first = 0, last = count - 1; first < last;) {
        const double pivot = branches[count / 2].own.low[axis];
        int up = first, down = last;
        while (up <= down) {
            while (branches[up].own.low[axis] < pivot)
                up++;
            while (branches[down].own.low[axis] > pivot)
                down--;
            if (up > down)
                break;
            const SgBranch swapped = branches[up];
            branches[up++] = branches[down];
            branches[down--] = swapped;
        }
        first = down < count / 2 ? up : first;
        last = up > count / 2 ? down : last;
    }
}

static void build(SgBranch *branches, int count)
{
    if (count <= LONGEST_UNSORTED)
        return;
    SgBounds all = branches->own;
    double last_start[2] = { all.low[0], all.low[1] };
    for (const SgBranch *each = branches; each < branches + count; each++) {
        for (int axis = 0; axis < 2; axis++) {
            all.low[axis] = sg_lesser(all.low[axis], each->own.low[axis]);
            all.high[axis] = sg_greater(all.high[axis], each->own.high[axis]);
            last_start[axis] = sg_greater(last_start[axis], each->own.low[axis]);
        }
    }
    split_at_median(branches, count, last_start[1] - all.low[1] > last_start[0] - all.low[0]);
    const int middle = count / 2;
    branches[middle].all = all;
    build(branches, middle);
    build(branches + middle + 1, count - middle - 1);
}

void sg_box_tree_build(const SgBoxTree *tree)
{
    build(tree->branches, tree->count);
}

/* It has no branches, since the processor could not predict them. */
static int touch(const SgBounds *a, const SgBounds *b)
{
    return (a->low[0] < b->high[0]) & (b->low[0] < a->high[0]) & (a->low[1] < b->high[1]) &
           (b->low[1] < a->high[1]);
}

/* Returns the end of what it has added to `found`. */
static int *search(const SgBranch *branches, int count, const SgBounds *wanted, int *found)
{
    if (count <= LONGEST_UNSORTED) {
        for (int i = 0; i < count; i++) {
            *found = branches[i].index;
            found += touch(&branches[i].own, wanted);
        }
        return found;
    }
    const int middle = count / 2;
    if (!touch(&branches[middle].all, wanted))
        return found;
    found = search(branches, middle, wanted, found);
    found = search(branches + middle, 1, wanted, found);
    return search(branches + middle + 1, count - middle - 1, wanted, found);
}

int sg_box_tree_search(const SgBoxTree *tree, SgBox box)
{
    const SgBounds wanted = bounds_of(box);
    return (int)(search(tree->branches, tree->count, &wanted, tree->found) - tree->found);
}
