#include <string.h>

#include "kernels/histogram/histogram.h"

void sg_tally_row_scalar(SgTally *tally, const uint8_t *pixels, int width, const uint8_t *upcoming,
                         int upcoming_step)
{
    (void)upcoming, (void)upcoming_step;
    for (int x = 0; x < width; x++)
        tally->singles[pixels[x]]++;
}

SgTallyRow *sg_tally_row_for(int width, int rows, SgIsa isa)
{
    return SG_PICK(width * rows < 30000 ? SG_ISA_SCALAR : isa, sg_tally_row);
}

void sg_tally_move_to(SgTally *tally, uint32_t bins[SG_BINS])
{
    for (ptrdiff_t second = 0; tally->has_pairs && second < SG_BINS; second++) {
        uint32_t count = 0;
        for (int first = 0; first < SG_BINS; first++) {
            count += tally->pairs[second * SG_BINS + first];
            tally->singles[first] += tally->pairs[second * SG_BINS + first];
        }
        tally->singles[second] += count;
        if (count)
            memset(&tally->pairs[second * SG_BINS], 0, sizeof(tally->singles));
    }
    tally->has_pairs = false;
    for (int bin = 0; bin < SG_BINS; bin++) {
        __atomic_fetch_add(&bins[bin], tally->singles[bin], __ATOMIC_RELAXED);
        tally->singles[bin] = 0;
    }
}

void sg_histogram_rows(uint32_t bins[SG_BINS], SgPlane image, int first, int end, SgTally *tally,
                       SgIsa isa)
{
    SgTallyRow *const tally_row = sg_tally_row_for(image.width, end - first, isa);
    for (int y = first; y < end; y++)
        tally_row(tally, sg_plane_row(image, y), image.width,
                  sg_plane_row(image, sg_min(y + 1, end - 1)), 1);
    sg_tally_move_to(tally, bins);
}

void sg_histogram16_rows(uint32_t bins[SG_BINS16], SgPlane image, int first, int end,
                         SgTally16 *tally)
{
    for (int y = first; y < end; y++) {
        const uint16_t *pixels = (const uint16_t *)sg_plane_row(image, y);
        for (int x = 0; x < image.width; x++)
            tally->bins[pixels[x]]++;
    }
    for (int bin = 0; bin < SG_BINS16; bin++) {
        if (tally->bins[bin])
            __atomic_fetch_add(&bins[bin], tally->bins[bin], __ATOMIC_RELAXED);
        tally->bins[bin] = 0;
    }
}
