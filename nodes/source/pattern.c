/* With nothing to read, a source draws a pattern. */
#include "nodes/source/feed.h"
#include "nodes/source/patterns/patterns.h"

static bool takes(const SgFed *source)
{
    return !*source->params->path && !*source->params->gst;
}

static SgStatus open_pattern(SgFed *source, SgError *error)
{
    (void)error;
    source->node->live = source->params->fps > 0;
    return SG_OK;
}

static SgStatus next_frame(SgFed *source, SgArrival *arrival, SgError *error)
{
    const SgSourceParams *params = source->params;
    const SgPattern *pattern = &sg_patterns[params->pattern];
    if (!params->frames && pattern->frames && source->position == pattern->frames)
        return SG_END;
    arrival->loan.view.shape =
        (SgShape){ .format = pattern->format, .width = params->width, .height = params->height };
    arrival->cookie[0] = (uint64_t)source->position;
    return sg_shape_check(&arrival->loan.view.shape, error);
}

static void draw(const SgFed *source, const uint64_t cookie[2], SgPlane image, int first_row,
                 int end_row)
{
    sg_patterns[source->params->pattern].draw(image, (int)cookie[0], first_row, end_row);
}

static bool is_still(const SgFed *source)
{
    return sg_patterns[source->params->pattern].frames == 1;
}

const SgFeed sg_feed_pattern = {
    .takes = takes,
    .open = open_pattern,
    .next = next_frame,
    .draw = draw,
    .is_still = is_still,
};
