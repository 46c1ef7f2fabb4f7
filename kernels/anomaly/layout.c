#include "kernels/anomaly/patches.h"

SgSheetSize sg_sheet_size(int width, int height)
{
    SgSheetSize size = {
        .width = width,
        .height = height,
        .pitch = width / 2 + 2,
        .rows = height / 2 + 2,
        .shrink = sg_div_up(sg_max(width, height), SG_ANOMALY_COARSE_SIDE << SG_COPY_COARSE),
    };
    /* The CPU takes a plane as one run, and so reads a little past its last row. */
    size.plane_bytes = (int)sg_whole_lines((size_t)size.pitch * (size_t)size.rows + 64);
    for (SgCopy which = 0; which < SG_COPIES; which++) {
        const Copy copy = copy_of(&size, which);
        size.copies_bytes += copy.width * copy.height * (int)sizeof(uint32_t);
    }
    return size;
}

static SgPlane take_plane(void *scratch, size_t *used, SgSheetSize size, int pixel_bytes)
{
    const ptrdiff_t stride = size.width * pixel_bytes;
    return (SgPlane){ sg_take_bytes(scratch, used, (size_t)stride * (size_t)size.height), stride,
                      size.width, size.height };
}

void sg_anomaly_lay_out(SgAnomaly *args, void *scratch, size_t *used)
{
    const SgSheetSize size = args->size;
    args->lab = take_plane(scratch, used, size, 3);
    args->alignment = sg_take_bytes(scratch, used, sizeof(SgAlignment));
    args->copies = sg_take_bytes(scratch, used, (size_t)size.copies_bytes);
    args->sheet = sg_take_bytes(scratch, used, sg_sheet_bytes(size));
    args->distances = sg_take_bytes(scratch, used, (size_t)size.plane_bytes * sizeof(uint32_t));
    args->map = take_plane(scratch, used, size, 1);
}

int sg_anomaly_items(const SgAnomaly *args, SgAnomalyPhase phase)
{
    switch (phase) {
    case SG_ANOMALY_SEARCH:
    case SG_ANOMALY_REFINE:
        return SG_ANOMALY_ANGLES;
    case SG_ANOMALY_ALIGN:
        return args->size.rows;
    case SG_ANOMALY_COMPARE:
        return sg_div_up(args->size.pitch * (args->size.rows - 2 * EDGE), SG_PATCHES_AN_ITEM);
    case SG_ANOMALY_MARK:
        return args->map.data ? args->size.height : 0;
    default:
        return 1;
    }
}
