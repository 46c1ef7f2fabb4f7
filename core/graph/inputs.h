/* What a run's sources read, and what its nodes then need of them. */
#ifndef SG_CORE_INPUTS_H
#define SG_CORE_INPUTS_H

#include "core/graph/graph.h"

/* A setting's level says who made it: the command line or the program, then the graph's own file,
 * then the files that that includes, and so on. */
enum {
    SG_LEVEL_OUTSIDE = 0
};
int sg_level_of_file(const SgInclusion *inside);

/* The rest are for a selection, once its nodes are bound. */

/* Fails if a source was given an empty input, or would draw beside real input although whoever gave
 * that did not ask it to. */
SgStatus sg_graph_check_inputs(const SgGraph *graph, SgError *error);

bool sg_graph_draws_all_input(const SgGraph *graph);

/* Sets each node's `alpha_fates`: a bit for each SgAlphaUse that the alpha of its images ends in.
 */
void sg_graph_follow_alpha(SgGraph *graph);

#endif
