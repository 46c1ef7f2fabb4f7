#include "core/graph/inputs.h"

int sg_level_of_file(const SgInclusion *inside)
{
    int level = SG_LEVEL_OUTSIDE + 1;
    for (; inside; inside = inside->at.inside)
        level++;
    return level;
}

static const SgParam *param_with(const SgGraphNode *node, uint32_t flag)
{
    for (int i = 0; i < node->type->n_params; i++)
        if (node->type->params[i].flags & flag)
            return &node->type->params[i];
    return NULL;
}

/* Whether a source has something to read. If not, `empty` gets a param that was given as "". */
static bool has_input(const SgGraphNode *source, const SgParam **empty)
{
    *empty = NULL;
    for (int i = 0; i < source->type->n_params; i++) {
        const SgParam *param = &source->type->params[i];
        if (!(param->flags & SG_PARAM_INPUT) || !(source->params->given >> i & 1))
            continue;
        if (**(const char *const *)(const void *)(source->params->values + param->offset))
            return true;
        *empty = param;
    }
    return false;
}

static bool draws(const SgGraphNode *source)
{
    return !source->bound && param_with(source, SG_PARAM_DRAWING) &&
           !has_input(source, &(const SgParam *){ NULL });
}

static int level_of_input(const SgGraphNode *source)
{
    return source->bound ? SG_LEVEL_OUTSIDE : source->input_level;
}

/* Of the sources with real input, the one that got it at the outermost level, or NULL. */
static const SgGraphNode *find_real_source(const SgGraph *graph)
{
    const SgGraphNode *real = NULL;
    for (const SgGraphNode *node = graph->nodes; node < graph->nodes + graph->n_nodes; node++)
        if (sg_is_source(node->type) && !draws(node) &&
            (!real || level_of_input(node) < level_of_input(real)))
            real = node;
    return real;
}

static bool is_read(const SgGraph *graph, const SgGraphNode *source)
{
    for (const SgGraphNode *node = graph->nodes; node < graph->nodes + graph->n_nodes; node++)
        for (const SgWire *wire = node->in; wire < node->in + SG_MAX_PORTS; wire++)
            if (wire->node == source - graph->nodes)
                return true;
    return false;
}

static SgStatus check_source(const SgGraph *graph, const SgGraphNode *source,
                             const SgGraphNode *real, SgError *error)
{
    const SgParam *empty, *input = param_with(source, SG_PARAM_INPUT),
                          *drawing = param_with(source, SG_PARAM_DRAWING);
    if (source->bound || has_input(source, &empty))
        return SG_OK;
    if (empty)
        return sg_error_set(error, SG_ERROR_GRAPH,
                            "its %s is empty, perhaps from a variable that is not set; give it "
                            "something to read",
                            empty->name);
    if (!real || !input || !drawing || source->drawing_level <= level_of_input(real) ||
        !is_read(graph, source))
        return SG_OK;
    return sg_error_set(
        error, SG_ERROR_GRAPH,
        "\"%s\" has real input, but this would only draw a test pattern; set %s.%s, "
        "or set %s.%s if a drawing is meant",
        real->name, source->name, input->name, source->name, drawing->name);
}

SgStatus sg_graph_check_inputs(const SgGraph *graph, SgError *error)
{
    const SgGraphNode *real = find_real_source(graph);
    for (const SgGraphNode *node = graph->nodes; node < graph->nodes + graph->n_nodes; node++)
        if (check_source(graph, node, real, error))
            return sg_graph_blame(graph, node->mark, node, error);
    return SG_OK;
}

bool sg_graph_draws_all_input(const SgGraph *graph)
{
    return !find_real_source(graph);
}

static SgAlphaUse alpha_use_of(const SgGraphNode *node)
{
    const SgNodeType *type = node->type;
    if (type->alpha_use && !node->bound)
        return type->alpha_use(node->params->values);
    return node->bound || type->flags & (SG_NODE_PURE | SG_NODE_VIEW) ? SG_ALPHA_PASSED_ON
                                                                      : SG_ALPHA_READ;
}

void sg_graph_follow_alpha(SgGraph *graph)
{
    for (int i = graph->n_nodes - 1; i >= 0; i--) {
        const SgGraphNode *node = &graph->nodes[graph->order[i]];
        const SgAlphaUse use = alpha_use_of(node);
        const bool gives_image =
            !sg_is_sink(node->type) && node->type->outputs->formats & SG_ANY_IMAGE;
        const unsigned fates = use != SG_ALPHA_PASSED_ON ? 1U << use
                               : gives_image             ? node->alpha_fates
                                                         : 0;
        for (const SgWire *wire = node->in; wire < node->in + SG_MAX_PORTS; wire++)
            if (wire->node >= 0)
                graph->nodes[wire->node].alpha_fates |= fates;
    }
}
