#include "nodes/support/nodes.h"

typedef struct Params {
    int x, y, width, height;
} Params;

static SgStatus configure(SgSetup *setup)
{
    const Params *params = setup->params;
    SgShape *part = &setup->out[0];
    *part = *setup->in[0];
    part->width = params->width ? params->width : sg_max(part->width - params->x, 1);
    part->height = params->height ? params->height : sg_max(part->height - params->y, 1);
    setup->is_view = true;
    setup->view_x = params->x;
    setup->view_y = params->y;
    return SG_OK;
}

static const SgPort inputs[] = {
    { .name = "image", .formats = SG_ANY_IMAGE, .help = "For YUV, x and y must be even" },
};
static const SgPort outputs[] = {
    { .name = "image", .formats = SG_ANY_IMAGE, .help = "The rectangle, in the same format" },
};
static const SgParam params[] = {
    { PARAM("x", INT, x), .initial = "0", .min = 0, .max = SG_MAX_IMAGE_SIDE,
      .help = "Its left column" },
    { PARAM("y", INT, y), .initial = "0", .min = 0, .max = SG_MAX_IMAGE_SIDE,
      .help = "Its top row" },
    { PARAM("width", INT, width), .flags = SG_PARAM_FIXED, .initial = "0", .min = 0,
      .max = SG_MAX_IMAGE_SIDE, .help = "0 reaches the right edge" },
    { PARAM("height", INT, height), .flags = SG_PARAM_FIXED, .initial = "0", .min = 0,
      .max = SG_MAX_IMAGE_SIDE, .help = "0 reaches the bottom" },
};

const SgNodeType sg_node_crop = {
    NODE_PORTS,
    NODE_PARAMS,
    .name = "crop",
    .help = "Gives a rectangle of an image as a view, with no pixels moved",
    .flags = SG_NODE_VIEW,
    .configure = configure,
};
