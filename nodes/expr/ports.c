#include "nodes/expr/language.h"

void sg_name_inputs(SgNode *node, uint64_t first_formats, uint64_t formats)
{
    SgNamedInputs *inputs = node->state;
    /* With nothing wired, the type's own port stays, so that the message says what to add. */
    for (; node->wired[inputs->count]; inputs->count++)
        inputs->ports[inputs->count] =
            (SgPort){ .name = node->wired[inputs->count],
                      .formats = inputs->count ? formats : first_formats };
    node->inputs = inputs->count ? inputs->ports : node->inputs;
    node->n_inputs = inputs->count ? inputs->count : node->n_inputs;
    inputs->ordered = node->ordered;
}

SgScope sg_scope_of(const SgNamedInputs *inputs, const SgShape *const *shapes)
{
    SgScope scope = { .inputs = inputs->ports,
                      .shapes = shapes,
                      .n_inputs = inputs->count,
                      .has_previous = inputs->ordered };
    for (int i = inputs->count - 1; i >= 0; i--)
        if (SG_FORMAT_BIT(shapes[i]->format) & SG_ANY_IMAGE)
            scope.image = shapes[i];
    return scope;
}
