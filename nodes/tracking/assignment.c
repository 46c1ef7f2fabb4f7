/* The Hungarian method by shortest augmenting paths. A pair costs the negative of its gain, and a
 * left member may stay alone at no cost. Choices are asked for as needed, so there is no matrix,
 * and a search touches only the members that it reaches. */
#include "nodes/tracking/assignment.h"

#include <math.h>

typedef struct Problem {
    SgMember *lefts, *rights;
    SgChoicesFunction *list_choices;
    const void *context;
    int reached; /* the first in a list of the right members that this search has reached */
} Problem;

/* A path ends at a free right member, or else with a left one that gives up its partner. */
typedef struct PathEnd {
    int left, right;
    double distance;
} PathEnd;

enum {
    END_OF_LIST = -1,
    TOO_MANY_CHOICES = SG_UNPAIRED - 1,
};

/* Follows the edges of `left`, and returns the nearest right member that is not yet visited. */
static int relax(Problem *problem, int left, double distance)
{
    SgMember *rights = problem->rights;
    SgChoice choices[SG_MOST_CHOICES];
    const int n_choices = problem->list_choices(problem->context, left, choices);
    if (n_choices < 0)
        return TOO_MANY_CHOICES;
    for (const SgChoice *choice = choices; choice < choices + n_choices; choice++) {
        SgMember *right = &rights[choice->right];
        const double through = distance - choice->gain - problem->lefts[left].price - right->price;
        if (right->visited || through >= right->distance)
            continue;
        if (isinf(right->distance)) {
            right->next_reached = problem->reached;
            problem->reached = choice->right;
        }
        right->distance = through;
        right->reached_from = left;
    }
    int nearest = SG_UNPAIRED;
    double least = INFINITY;
    for (int i = problem->reached; i != END_OF_LIST; i = rights[i].next_reached)
        if (!rights[i].visited &&
            (rights[i].distance < least ||
             (rights[i].distance == least && rights[i].partner == SG_UNPAIRED)))
            least = rights[i].distance, nearest = i;
    return nearest;
}

static PathEnd find_path(Problem *problem, int left)
{
    problem->reached = END_OF_LIST;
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

static bool add_left(Problem *problem, int added)
{
    SgMember *lefts = problem->lefts, *rights = problem->rights;
    const PathEnd end = find_path(problem, added);
    if (end.right == TOO_MANY_CHOICES)
        return false;
    lefts[added].price = end.distance;
    for (int i = problem->reached; i != END_OF_LIST; i = rights[i].next_reached) {
        SgMember *right = &rights[i];
        if (right->visited) {
            lefts[right->partner].price += end.distance - right->distance;
            right->price -= end.distance - right->distance;
        }
        right->visited = false;
        right->distance = INFINITY;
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

bool sg_assign(SgMember *lefts, int n_lefts, SgMember *rights, int n_rights,
               SgChoicesFunction *list_choices, const void *context)
{
    Problem problem = { lefts, rights, list_choices, context, END_OF_LIST };
    for (int i = 0; i < n_rights; i++)
        rights[i] = (SgMember){ .partner = SG_UNPAIRED, .distance = INFINITY };
    for (int i = 0; i < n_lefts; i++) {
        lefts[i] = (SgMember){ .partner = SG_UNPAIRED };
        if (!add_left(&problem, i))
            return false;
    }
    return true;
}
