#include "kernels/redact/redact.h"

void sg_redact_mark_host(const SgRedact *args)
{
    for (uint32_t row = 0; row < sg_figures_count(&args->boxes); row++)
        sg_redact_mark(args, row, 0, 1);
}

void sg_redact_paint_host(const void *args, SgRange range)
{
    const int across = sg_tiles_along(((const SgRedact *)args)->canvas.width);
    for (int line = range.first; line < range.end; line++)
        for (int column = 0; column < across; column++)
            sg_redact_tile(args, column, line);
}
