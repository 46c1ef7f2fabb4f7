/* Tables whose rows are poses, as locate gives. */
#ifndef SG_SUPPORT_POSES_H
#define SG_SUPPORT_POSES_H

#include "kernels/poses.h"
#include "nodes/support/nodes.h"

static inline bool sg_find_float(const SgShape *rows, const char *name, uint32_t *offset)
{
    const SgColumn *column = sg_column_find(rows->row, name);
    *offset = column ? column->offset : 0;
    return column && column->type == SG_COLUMN_FLOAT;
}

/* For configure(): sets all but the table, for the poses at one input and the image at another. */
static inline SgStatus sg_poses_find(SgPoses *poses, const SgSetup *setup, int table, int image)
{
    const SgTransform to = sg_place_transform(setup->in_place[table], setup->in_place[image]);
    *poses = (SgPoses){ .scale_x = to.scale_x,
                        .scale_y = to.scale_y,
                        .shift_x = to.x + (to.scale_x - 1) / 2,
                        .shift_y = to.y + (to.scale_y - 1) / 2 };
    if (!sg_find_float(setup->in[table], "origin_x", &poses->x_offset) ||
        !sg_find_float(setup->in[table], "origin_y", &poses->y_offset) ||
        !sg_find_float(setup->in[table], "angle", &poses->angle_offset))
        return sg_error_set(
            setup->error, SG_ERROR_GRAPH,
            "the table needs the floats origin_x, origin_y and angle, as locate gives");
    return SG_OK;
}

#endif
