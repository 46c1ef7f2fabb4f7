#include "kernels/means/means.h"

void sg_means_host(const void *args, SgRange range)
{
    for (uint32_t row = (uint32_t)range.first; row < (uint32_t)range.end; row++)
        sg_means_write(args, row, sg_means_sum(args, row, 0, 1, 1));
}
