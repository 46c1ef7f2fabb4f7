#include "kernels/foreground/field.h"

/* clang-format off */
#define FILTER(task, from, to, reach)                                             \
    { SG_TASK_##task, SG_LAYER_##from, SG_LAYER_HALFWAY, SG_REACH_##reach, false }, \
    { SG_TASK_##task, SG_LAYER_HALFWAY, SG_LAYER_##to, SG_REACH_##reach, true }
#define DO(name) { .task = SG_TASK_##name }
#define LOOK DO(SHRINK), FILTER(BLUR, FINE, SOFT, BLUR), DO(COUNT), DO(LEVELS)

static const SgChore all_chores[] = {
    DO(SURVEY), DO(DISTANCE),
    /* The parts' size tells how much to blur, and that in turn shows their size better. */
    LOOK, DO(MEASURE), DO(RESCALE),
    LOOK, DO(MEASURE), DO(RESCALE),
    LOOK, FILTER(GROW, SOFT, LEVEL, TOP), DO(CUT), DO(CHOOSE),
    /* All holes are filled, and those that are gaps between parts are opened again. */
    DO(HOLES), DO(GAPS), DO(CHOOSE), DO(OPEN),
    FILTER(GROW, SOFT, STRONG, CREASE), FILTER(WEAR, STRONG, STRONG, CREASE), DO(CREASES),
    /* Fringes and specks go. */
    FILTER(WEAR, WEAK, WEAK, FRINGE), FILTER(GROW, WEAK, PARTS, FRINGE),
    FILTER(WEAR, PARTS, STRONG, CORE), FILTER(GROW, SOFT, WEAK, SHADOW), DO(CORES), DO(CHOOSE),
    DO(MARGIN), DO(PAINT),
};
/* clang-format on */

int sg_foreground_chores(const SgChore **chores)
{
    *chores = all_chores;
    return (int)(sizeof(all_chores) / sizeof(*all_chores));
}

void sg_foreground_survey(const SgForeground *args)
{
    survey_picture(args->work, args);
}

static SgPlane take_plane(void *scratch, size_t *used, SgPlane like)
{
    like.stride = (ptrdiff_t)sg_whole_lines((size_t)like.width);
    like.data = sg_take_bytes(scratch, used, (size_t)like.stride * (size_t)like.height);
    return like;
}

size_t sg_foreground_lay_out(SgForeground *args, void *scratch, bool on_cuda)
{
    const SgPlane mask = args->mask;
    size_t used = 0;
    args->found = sg_take_bytes(scratch, &used, sizeof(SgFindings));
    args->field = sg_take_bytes(scratch, &used, sizeof(SgStretch) * (size_t)mask.height);
    for (int i = 0; i < SG_LAYERS; i++)
        args->layers[i] = take_plane(scratch, &used, mask);
    /* The colours are done with before the last three layers are first written. */
    args->rgb = args->layers[SG_LAYERS - 3];
    args->rgb.stride *= 3;
    const size_t choosing = on_cuda ? sg_forest_bytes(mask.width, mask.height)
                                    : sg_hysteresis_scratch_bytes(mask.width, mask.height);
    args->work =
        sg_take_bytes(scratch, &used, choosing > sizeof(Survey) ? choosing : sizeof(Survey));
    return used;
}
