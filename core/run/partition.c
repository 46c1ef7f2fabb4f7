/* Dividing a run's nodes into parts. */
#include <stdlib.h>

#include "core/run/run.h"

/* An island is a set of nodes that wires join. Following `joined_to` leads to the one node that
 * stands for it, and the other fields are that node's alone. */
typedef struct Island {
    int joined_to;
    bool live;
    int part; /* counted from 1; 0 until it has one */
    int size;
} Island;

static Island *island_of(Island *islands, int node)
{
    while (islands[node].joined_to != node)
        node = islands[node].joined_to = islands[islands[node].joined_to].joined_to;
    return &islands[node];
}

/* The sources of one file advance together, unless they are wired to a live one. `first_source` has
 * an island for each file, and starts as NULLs. */
static void join_by_file(const SgGraph *graph, Island *islands, const Island **first_source)
{
    for (int i = 0; i < graph->n_nodes; i++) {
        const SgInclusion *file = graph->nodes[i].mark.inside;
        const Island **first = &first_source[file ? file->number : 0];
        Island *island = island_of(islands, i);
        if (island->live || !sg_is_source(graph->nodes[i].type))
            continue;
        *first = *first ? *first : island;
        island->joined_to = island_of(islands, (*first)->joined_to)->joined_to;
    }
}

/* Returns the number of parts. */
static int assign_parts(SgRun *run, Island *islands, const Island **first_source)
{
    const SgGraph *graph = run->graph;
    for (int i = 0; i < graph->n_nodes; i++)
        islands[i].joined_to = i;
    for (int i = 0; i < graph->n_nodes; i++)
        for (const SgWire *wire = graph->nodes[i].in; wire < graph->nodes[i].in + SG_MAX_PORTS;
             wire++)
            if (wire->node >= 0)
                island_of(islands, wire->node)->joined_to = island_of(islands, i)->joined_to;
    for (int i = 0; i < graph->n_nodes; i++)
        island_of(islands, i)->live |=
            run->nodes[i]->node->live && sg_is_source(graph->nodes[i].type);
    join_by_file(graph, islands, first_source);

    int count = 0;
    for (int i = 0; i < graph->n_nodes; i++) {
        Island *island = island_of(islands, i);
        island->part = island->part ? island->part : ++count;
        island->size++;
    }
    return count;
}

static SgStatus hand_nodes_over(SgRun *run, Island *islands, int n_parts, SgError *error)
{
    const SgGraph *graph = run->graph;
    run->parts = calloc((size_t)n_parts + 1, sizeof(*run->parts));
    if (!run->parts)
        return sg_out_of_memory(error);
    for (; run->n_parts < n_parts; run->n_parts++) {
        sg_part_init(&run->parts[run->n_parts], &run->services, graph);
        run->parts[run->n_parts].one_of_several = n_parts > 1;
    }
    for (int i = 0; i < graph->n_nodes; i++) {
        const Island *island = island_of(islands, graph->order[i]);
        SgPart *part = &run->parts[island->part - 1];
        if (!part->nodes && !(part->nodes = calloc((size_t)island->size, sizeof(SgRunNode *))))
            return sg_out_of_memory(error);
        SgRunNode *node = part->nodes[part->n_nodes] = run->nodes[graph->order[i]];
        node->part = island->part - 1;
        node->id = part->n_nodes++;
    }
    return SG_OK;
}

SgStatus sg_run_partition(SgRun *run, SgError *error)
{
    Island *islands = calloc((size_t)run->graph->n_nodes, sizeof(*islands));
    const Island **first_source =
        calloc((size_t)sg_graph_count_files(run->graph), sizeof(Island *));
    const SgStatus status =
        islands && first_source
            ? hand_nodes_over(run, islands, assign_parts(run, islands, first_source), error)
            : sg_out_of_memory(error);
    free((void *)first_source);
    free(islands);
    return status;
}
