#include "kernels/anomaly/patches.h"

enum {
    MOST_CELLS = SG_PATCHES_AN_ITEM + 2 * (SG_ANOMALY_MOST_SIDE / 2 + 2) + 2
};

static inline uint8_t apart(uint8_t a, uint8_t b)
{
    return (uint8_t)((a > b ? a : b) - (a > b ? b : a));
}

static void compare_cells(uint16_t *restrict cells, const uint8_t *sheet, const uint8_t *good,
                          const SgSheetSize *size, int shift, int count)
{
    const uint8_t *theirs[SG_SHEET_PLANES];
    for (int plane = 0; plane < SG_SHEET_PLANES; plane++)
        theirs[plane] = good + shifted_plane(size, plane, shift);
    const ptrdiff_t plane_bytes = size->plane_bytes;
    for (int i = 0; i < count; i++) {
        uint16_t sum = 0;
#pragma GCC unroll 12
        for (int plane = 0; plane < SG_SHEET_PLANES; plane++)
            sum = (uint16_t)(sum + apart(sheet[plane * plane_bytes + i], theirs[plane][i]));
        cells[i] = sum;
    }
}

/* Takes the rows as one run, margins and all. What that gives in the margins is never read. */
static void compare_patches(const SgAnomaly *args, int item)
{
    const int pitch = args->size.pitch, start = EDGE * pitch + EDGE,
              first = start + item * SG_PATCHES_AN_ITEM, corner = first - pitch - 1;
    const int count = sg_min(SG_PATCHES_AN_ITEM, (args->size.rows - EDGE) * pitch - EDGE - first);
    uint16_t cells[MOST_CELLS], columns[SG_PATCHES_AN_ITEM + 2], least[SG_PATCHES_AN_ITEM];
    memset(least, 255, sizeof(least));
    for (int i = 0; i < args->n_good * SHIFTS && count > 0; i++) {
        if (i / SHIFTS == args->left_out)
            continue;
        const uint8_t *good = args->good + sg_sheet_bytes(args->size) * (size_t)(i / SHIFTS);
        compare_cells(cells, args->sheet + corner, good + corner, &args->size, i % SHIFTS,
                      count + 2 * pitch + 2);
        for (int x = 0; x < count + 2; x++)
            columns[x] = (uint16_t)(cells[x] + cells[x + pitch] + cells[x + 2 * pitch]);
        for (int x = 0; x < count; x++) {
            const uint16_t distance = (uint16_t)(columns[x] + columns[x + 1] + columns[x + 2]);
            least[x] = distance < least[x] ? distance : least[x];
        }
    }
    for (int x = 0; x < count; x++)
        args->distances[first + x] = least[x];
}

static void align_cells(const SgAnomaly *args, int row)
{
    const SgPlacing to_picture = undoing(args->alignment->best);
    for (int y = 2 * row; y < 2 * row + 2; y++)
        for (int x = 0; x < 2 * args->size.pitch; x++)
            align_pixel(args, to_picture, args->alignment->gain, x, y);
}

static void run_item(const SgAnomaly *args, SgAnomalyPhase phase, int item)
{
    uint32_t canvas[CANVAS_SIDE * CANVAS_SIDE];
    switch (phase) {
    case SG_ANOMALY_PREPARE:
        prepare_picture(args);
        break;
    case SG_ANOMALY_SEARCH:
        slide_at_angle(args, item, canvas);
        break;
    case SG_ANOMALY_REFINE:
        refine_at_angle(args, item);
        break;
    case SG_ANOMALY_SETTLE:
        settle(args);
        break;
    case SG_ANOMALY_ALIGN:
        align_cells(args, item);
        break;
    case SG_ANOMALY_COMPARE:
        compare_patches(args, item);
        break;
    case SG_ANOMALY_JUDGE:
        judge(args);
        break;
    default:
        for (int x = 0; x < args->size.width; x++)
            mark_pixel(args, args->alignment->best, x, item);
    }
}

void SG_THIS_VERSION(sg_anomaly_run)(const SgAnomaly *args, SgAnomalyPhase phase, SgRange range)
{
    const SgAnomaly copy = *args; /* which no store to a plane can change */
    for (int item = range.first; item < range.end; item++)
        run_item(&copy, phase, item);
}
