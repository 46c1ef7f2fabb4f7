/* Finds the regions of a plan: connected nodes with formulas that could all run as one step.
 *
 * No path may leave a region and come back to it, or the step would wait for itself. So each node
 * gets a stage, which has to rise along every wire that no step can hold, and only nodes of one
 * stage are joined. */
#include <limits.h>
#include <stdlib.h>

#include "core/formula/formula.h"
#include "core/plan/plan.h"

typedef struct Member {
    int stage;
    int latest,
        wanted; /* of a region: the last stage that it could have, and that of a neighbour */
} Member;

static bool is_free_to_join(const SgPlanNode *node)
{
    return node->formula && !node->fusion && !node->absorbed;
}

/* Whether one step could hold both ends of the wire to this input. */
static bool can_hold(const SgPlan *plan, const SgPlanNode *node, int input)
{
    const SgPlanNode *from = &plan->nodes[node->spec.from[input].node];
    if (input == SG_WHEN || !is_free_to_join(node) || !is_free_to_join(from) ||
        node->device != from->device || node->gate != from->gate)
        return false;
    /* A sampled image has the size of the outputs. */
    return (node->formula->sampled & ~node->formula->sampled_around) >> input & 1;
}

static int region_of(int *regions, int node)
{
    while (regions[node] != node)
        node = regions[node] = regions[regions[node]];
    return node;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are declared. */
#define EACH_WIRE(plan, to, input, from)                             \
    for (int to = 0; (to) < (plan)->n_nodes; (to)++)                 \
        for (int input = 0, from; (input) < SG_MAX_WIRES; (input)++) \
            if (((from) = (plan)->nodes[to].spec.from[input].node) != SG_NONE)
/* NOLINTEND(bugprone-macro-parentheses) */

static void connect(const SgPlan *plan, const Member *members, int *regions)
{
    for (int i = 0; i < plan->n_nodes; i++)
        regions[i] = i;
    EACH_WIRE(plan, to, input, from)
    {
        if (members[to].stage == members[from].stage) {
            const int joined = region_of(regions, to);
            regions[joined] = region_of(regions, from);
        }
    }
    for (int i = 0; i < plan->n_nodes; i++)
        regions[i] = region_of(regions, i);
}

/* A region that is ready early waits, if it can then join one that reads it. */
static void postpone(const SgPlan *plan, Member *members, const int *regions)
{
    for (int i = 0; i < plan->n_nodes; i++)
        members[i].latest = members[i].wanted = INT_MAX;
    EACH_WIRE(plan, to, input, from)
    {
        Member *region = &members[regions[from]];
        const bool held = can_hold(plan, &plan->nodes[to], input);
        const int stage = members[to].stage - !held;
        if (regions[from] != regions[to] && stage < region->latest)
            region->latest = stage;
        if (regions[from] != regions[to] && held && stage < region->wanted)
            region->wanted = stage;
    }
    for (int i = 0; i < plan->n_nodes; i++) {
        const Member *region = &members[regions[i]];
        if (region->wanted != INT_MAX && region->wanted == region->latest)
            members[i].stage = region->wanted;
    }
}

SgStatus sg_plan_find_regions(const SgPlan *plan, int *regions, SgError *error)
{
    Member *members = calloc((size_t)plan->n_nodes, sizeof(*members));
    if (!members)
        return sg_out_of_memory(error);
    EACH_WIRE(plan, to, input, from)
    {
        const int stage = members[from].stage + !can_hold(plan, &plan->nodes[to], input);
        members[to].stage = stage > members[to].stage ? stage : members[to].stage;
    }
    connect(plan, members, regions);
    postpone(plan, members, regions);
    connect(plan, members, regions);
    free(members);
    return SG_OK;
}
