/* The Hungarian method by shortest augmenting paths. A pair costs the negative of its gain, and a
 * left member may stay alone at no cost. Gains are asked for as needed, so there is no matrix. */
#include "nodes/tracking/assignment.h"

#include <math.h>

typedef struct Problem {
    SgMember *lefts, *rights;
    int n_rights;
    SgGainFunction *gain;
    const void *context;
} Problem;

/* A path ends at a free right member, or else with a left one that gives up its partner. */
typedef struct PathEnd {
    int left, right;
    double distance;
} PathEnd;

enum {
    TOO_MANY_CHOICES = SG_UNPAIRED - 1
};

/* Follows the edges of `left`, and returns the nearest right member that is not yet visited. */
static int relax(const Problem *problem, int left, double distance)
{
    int nearest = SG_UNPAIRED, choices = 0;
    double least = INFINITY;
    for (int i = 0; i < problem->n_rights; i++) {
        SgMember *right = &problem->rights[i];
        if (right->visited)
            continue;
        const double gain = problem->gain(problem->context, left, i);
        const double through = distance - gain - problem->lefts[left].price - right->price;
        choices += gain > 0;
        if (gain > 0 && through < right->distance) {
            right->distance = through;
            right->reached_from = left;
        }
        if (right->distance < least)
            least = right->distance, nearest = i;
    }
    return choices > SG_MOST_CHOICES ? TOO_MANY_CHOICES : nearest;
}

static PathEnd find_path(const Problem *problem, int left)
{
    for (int i = 0; i < problem->n_rights; i++) {
        problem->rights[i].visited = false;
        problem->rights[i].distance = INFINITY;
    }
    PathEnd alone = { left, SG_UNPAIRED, 0 };
    for (double distance = 0;;) {
        if (distance - problem->lefts[left].price < alone.distance)
            alone = (PathEnd){ left, SG_UNPAIRED, distance - problem->lefts[left].price };
        const int nearest = relax(problem, left, distance);
        if (nearest == TOO_MANY_CHOICES)
            return (PathEnd){ left, nearest, 0 };
        if (nearest == SG_UNPAIRED || alone.distance <= problem->rights[nearest].distance)
            return alone;
        SgMember *right = &problem->rights[nearest];
        if (right->partner == SG_UNPAIRED)
            return (PathEnd){ right->reached_from, nearest, right->distance };
        right->visited = true;
        distance = right->distance;
        left = right->partner;
    }
}

static bool add_left(const Problem *problem, int added)
{
    SgMember *lefts = problem->lefts, *rights = problem->rights;
    const PathEnd end = find_path(problem, added);
    if (end.right == TOO_MANY_CHOICES)
        return false;
    lefts[added].price = end.distance;
    for (SgMember *right = rights; right < rights + problem->n_rights; right++) {
        if (!right->visited)
            continue;
        lefts[right->partner].price += end.distance - right->distance;
        right->price -= end.distance - right->distance;
    }
    for (int left = end.left, right = end.right;; left = rights[right].reached_from) {
        const int given_up = lefts[left].partner;
        lefts[left].partner = right;
        if (right != SG_UNPAIRED)
            rights[right].partner = left;
        if (left == added)
            return true;
        right = given_up;
    }
}

bool sg_assign(SgMember *lefts, int n_lefts, SgMember *rights, int n_rights, SgGainFunction *gain,
               const void *context)
{
    const Problem problem = { lefts, rights, n_rights, gain, context };
    for (int i = 0; i < n_rights; i++)
        rights[i] = (SgMember){ .partner = SG_UNPAIRED };
    for (int i = 0; i < n_lefts; i++) {
        lefts[i] = (SgMember){ .partner = SG_UNPAIRED };
        if (!add_left(&problem, i))
            return false;
    }
    return true;
}
